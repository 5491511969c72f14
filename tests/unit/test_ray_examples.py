"""The examples' files. tests/e2e/test_real_ray.py runs them."""

import re

import pytest
from pydantic import ValidationError

from rayfleet.cli.main import main
from rayfleet.spec.ray.runtime_env import RuntimeEnvSpec
from tests.support.real_ray.package_addresses import ADDRESSES
from tests.support.stacks import ROOT

EXAMPLES = ROOT / "examples" / "ray"
FOLDERS = sorted(path.parent for path in EXAMPLES.glob("*/main.py"))
each_example = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


@each_example
def test_the_stack_file_passes_the_checks(folder, capsys):
    assert main(["check", str(folder / f"Pulumi.{folder.name}.yaml")]) == 0, capsys.readouterr()


@each_example
def test_it_names_the_version_of_ray_that_it_was_run_with(folder):
    tested = re.findall(r'"ray\[.*\]==([\d.]+)', (ROOT / "pyproject.toml").read_text())
    files = [*folder.glob("Pulumi.*.yaml"), *folder.glob("Dockerfile")]
    named = [re.search(r'(?:version: "|/ray:)(2\.[\d.]+)', file.read_text())[1] for file in files]

    assert set(named) == set(tested)


def test_the_index_lists_every_example():
    listed = re.findall(r"^\| \[[\w-]+\]\(([\w-]+)/\)", (EXAMPLES / "README.md").read_text(), re.M)

    assert sorted(listed) == [folder.name for folder in FOLDERS]


@pytest.mark.parametrize(("address", "taken_by_ray"), ADDRESSES.items())
def test_code_that_ray_would_not_fetch_is_refused_at_once(address, taken_by_ray):
    def is_accepted(**keys):
        try:
            RuntimeEnvSpec.model_validate(keys)
        except ValidationError:
            return False
        return True

    assert (is_accepted(workingDir=address), is_accepted(pyModules=[address])) == taken_by_ray

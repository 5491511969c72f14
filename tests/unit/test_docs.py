"""Every block of YAML, JSON and Python in the manual is put to use."""

import ast
import inspect
import re
from importlib import import_module
from textwrap import dedent
from unittest.mock import MagicMock

import pytest
import yaml

import rayfleet
from rayfleet.checks.scope import Scope
from rayfleet.checks.subjects import object_subject
from rayfleet.cli.main import main
from rayfleet.cli.settings import load_settings
from rayfleet.graph.loaded import render_loaded
from scripts.config_reference import reference
from tests.support.aws.stacks import SymbolicMocks
from tests.support.json_schema import is_part_of_a_stack, schema_errors
from tests.support.mocks import registered_by
from tests.support.stacks import CLUSTERS, ROOT, config_in, load_text
from tests.support.two_of_each import components

PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("examples/**/*.md")),
]
# The first keys of blocks that are for Kubernetes, pre-commit, GitHub or Pulumi.yaml.
FOREIGN_KEYS = (
    "apiVersion",
    "metadata",
    "spec",
    "repos",
    "on",
    "name",
    "jobs",
    "runtime",
    "uses",
    "run",
    "exclude",
)


def blocks(language, wanted=lambda _: True, pages=PAGES):
    return [
        pytest.param(block, id=f"{page.name}-{index}")
        for page in pages
        for index, block in enumerate(
            map(dedent, re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S))
        )
        if wanted(block)
    ]


def first_key(block):
    return re.search(r"^[- ]*(?![# ])(\S+):", block, re.M)[1]


def is_stack(block):
    return first_key(block) == "config" or first_key(block).startswith("rayfleet:")


def is_base(block):
    return block.startswith("# stacks/base.yaml")


def is_whole_stack(block):
    return (
        is_stack(block)
        and not is_base(block)
        and bool(re.search("rayfleet:(clusters|bootstrap)", block))
    )


def is_program(block):
    return bool(re.search(r"^(import|from) (pulumi|rayfleet import|rayfleet$)", block, re.M))


def as_stack(block):
    data = yaml.safe_load(block)
    return data if "config" in data else {"config": data}


def platforms():
    """For a team's own stack: the manual's platforms, and the shipped ones."""
    paths = sorted(ROOT.glob("stacks/Pulumi.*.yaml"))
    shipped = (yaml.safe_dump({"config": config_in(path)}) for path in paths)
    return [*(p.values[0] for p in blocks("yaml", is_whole_stack)), *shipped]


@pytest.mark.parametrize("block", blocks("yaml", is_whole_stack))
def test_a_stack_file_passes_the_checks_and_the_schema(block, tmp_path, capsys):
    path, stack = tmp_path / "Pulumi.docs.yaml", as_stack(block)
    path.write_text(block if first_key(block) == "config" else yaml.safe_dump(stack))
    for base in blocks("yaml", is_base):
        (tmp_path / "base.yaml").write_text(base.values[0])
    for name, cluster in stack["config"].get("rayfleet:clusters", {}).items():
        if team := cluster.get("existing", {}).get("team"):
            text = next(
                text
                for text in platforms()
                if team in as_stack(text)["config"].get("rayfleet:teams", ())
                and name in as_stack(text)["config"]["rayfleet:clusters"]
            )
            platform = cluster["existing"]["stack"].rpartition("/")[2]
            (tmp_path / f"Pulumi.{platform}.yaml").write_text(text)

    assert main(["check", str(path)]) == 0, capsys.readouterr()
    assert schema_errors(stack) == []


@pytest.mark.parametrize("block", blocks("yaml", lambda b: is_stack(b) and not is_whole_stack(b)))
def test_sections_on_their_own_suit_the_schema(block):
    config = {"rayfleet:clusters": CLUSTERS} | as_stack(block)["config"]

    assert schema_errors({"config": config}) == []


@pytest.mark.parametrize("block", blocks("yaml", lambda block: not is_stack(block)))
def test_an_excerpt_has_the_keys_and_types_of_a_stack_file(block, tmp_path, capsys):
    excerpts = list(yaml.safe_load_all(block))

    if first_key(block) == "apiVersion":
        (tmp_path / "objects.yaml").write_text(block)
        assert main(["check", str(tmp_path)]) == 0, capsys.readouterr()
    assert first_key(block) in FOREIGN_KEYS or all(map(is_part_of_a_stack, excerpts))


@pytest.mark.parametrize("block", blocks("json", lambda block: '"settings"' in block))
def test_settings_load(block, tmp_path):
    (tmp_path / "settings.json").write_text(block)

    assert load_settings(tmp_path / "settings.json").spec.model_fields_set


@pytest.mark.parametrize("block", blocks("python", is_program))
def test_a_program_registers_its_components(block):
    resources = registered_by(lambda: exec(block, {}), SymbolicMocks()).values()

    assert any(resource.type.startswith("rayfleet:") for resource in resources)


@pytest.mark.parametrize("block", blocks("python", lambda block: not is_program(block)))
def test_an_excerpt_of_python_imports_only_what_is_there(block):
    for node in ast.walk(ast.parse(block)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("rayfleet"):
            assert all(hasattr(import_module(node.module), name.name) for name in node.names)


@pytest.mark.parametrize("block", blocks("python", lambda block: "@rule(" in block))
def test_the_example_of_a_rule_finds_its_fault(block):
    names = {}
    exec(block, names)
    body = {"apiVersion": "ray.io/v1", "kind": "RayCluster", "metadata": {"name": "a"}, "spec": {}}
    subject = object_subject(body, lambda _: None)

    (finding,) = names["example"].findings(subject, Scope([subject]))

    assert finding.path == "spec.rayVersion"


STORAGE = [ROOT / "docs" / "storage.md"]


@pytest.mark.parametrize("block", blocks("python", lambda block: "STORE_" in block, STORAGE))
def test_code_for_a_pod_reads_variables_that_the_pod_has(block):
    """Ray and pyarrow are stand-ins."""
    stack = as_stack(blocks("yaml", is_whole_stack, STORAGE)[0].values[0])
    (corpus,) = blocks("yaml", lambda block: first_key(block) == "corpus", STORAGE)
    config = stack["config"]
    config["rayfleet:storage"] |= yaml.safe_load(corpus.values[0])
    config["rayfleet:secrets"] = {"cosKey": {"secure": "ciphertext"}}
    for workloads in config["rayfleet:ray"].values():
        for workload in workloads.values():
            workload["stores"] = [*workload.get("stores", ()), "corpus"]
    (cluster,) = render_loaded(load_text(yaml.safe_dump(stack))).clusters.values()
    variables = re.findall(r"'name': '(STORE_\w+)'", repr([m.body for m in cluster.manifests]))
    libraries = MagicMock()

    process = MagicMock(environ=dict.fromkeys(variables, ""))
    exec(block, {"os": process, "ray": libraries.ray, "pyarrow": libraries.pyarrow})

    assert libraries.mock_calls


def test_the_library_s_page_names_the_public_api_and_nothing_else():
    page = (ROOT / "docs" / "library.md").read_text()
    rows = re.findall(r"^\| (`.*?) \|(?: (`\w+Spec`) \|)?", page, re.M)

    assert set(re.findall(r"`(\w+)`", str(rows))) == set(rayfleet.__all__)


def test_the_library_s_page_gives_each_component_s_arguments():
    page = (ROOT / "docs" / "library.md").read_text()
    for name, component in components().items():
        row = re.search(rf"^\|[^|]*`{name}`.*", page, re.M)[0]
        arguments = set(inspect.signature(component).parameters) - {"name", "spec", "opts"}
        assert arguments == set(re.findall(r"`(\w+)`", row.split("|")[3])), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())

    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_configuration_reference_is_current():
    assert (ROOT / "docs" / "configuration.md").read_text() == reference(), "run `make docs`"

"""A new user's first minutes, in a clean environment outside the checkout.

pip, the engine, the Kubernetes provider and the policy packs are real. The AWS plugin and the
charts are stand-ins.
"""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support.aws.charts import with_stand_in_charts
from tests.support.own_project import OwnProject
from tests.support.preview import offline_project
from tests.support.stacks import ROOT, config_in

CLEAN = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")}
PIP = (".venv/bin/python", "-m", "pip", "install", "--quiet", "--no-compile")


def run(folder, *command):
    result = subprocess.run(
        list(map(str, command)), cwd=folder, env=CLEAN, capture_output=True, text=True, timeout=1500
    )
    assert result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
    return result.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(folder, sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT)
    (built,) = folder.glob("*.whl")
    return built


def test_the_wheel_carries_every_file_of_the_package(wheel):
    source = ROOT / "components"
    files = (path for path in (source / "rayfleet").rglob("*") if path.is_file())
    expected = {str(path.relative_to(source)) for path in files if "__pycache__" not in path.parts}

    with zipfile.ZipFile(wheel) as archive:
        carried = {name for name in archive.namelist() if name.startswith("rayfleet/")}

    assert carried == expected


def test_a_wheel_starts_a_project_that_previews(wheel, tmp_path):
    download = tmp_path / wheel.name
    shutil.copy(wheel, download)
    folder = new_project(tmp_path, download)
    download.unlink()

    assert (folder / "requirements.txt").read_text() == f"./vendor/{wheel.name}\n"
    check_and_preview(folder, tmp_path)


@pytest.mark.long
def test_a_git_url_starts_a_project_that_previews(tmp_path):
    repository = tmp_path / "repository"
    shutil.copytree(ROOT / "components", repository / "components")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, repository)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com")
    for words in ("init --quiet", "add --all", "commit --quiet --no-gpg-sign --message=all"):
        run(repository, *git, *words.split())
    url, commit = f"git+{repository.as_uri()}", run(repository, *git, "rev-parse", "HEAD")

    folder = new_project(tmp_path, url)

    assert (folder / "requirements.txt").read_text() == f"{url}@{commit}"
    check_and_preview(folder, tmp_path)


def new_project(parent, source):
    folder = parent / "platform"
    folder.mkdir()
    run(folder, sys.executable, "-m", "venv", ".venv")
    run(folder, *PIP, "--constraint", ROOT / "requirements.lock", source)
    run(folder, ".venv/bin/rayfleet", "init")
    return folder


def check_and_preview(folder, scratch):
    run(folder, *PIP, "--no-deps", "--force-reinstall", "--requirement", "requirements.txt")
    where = run(folder, ".venv/bin/python", "-c", "import rayfleet.api as a; print(a.__file__)")
    assert where.startswith(str(folder / ".venv"))
    assert "no errors" in run(folder, ".venv/bin/rayfleet", "check", ".")
    assert "MONTHLY COST" in run(folder, ".venv/bin/rayfleet", "plan", "stacks/Pulumi.prod.yaml")

    offline = offline_project(scratch / "offline").environment
    environment = {k: v for k, v in offline.items() if k in CLEAN or k not in os.environ}
    project = OwnProject(folder, environment, "prod", "stacks")
    config = with_stand_in_charts(config_in(project.stack_file), scratch / "charts")
    # The rest of the cluster must then come from the base.
    config["rayfleet:ray"]["clusters"] = {"train": {"workers": {"gpu": {"max": 16}}}}
    project.set_config(config | {"rayfleet:extends": "base.yaml"})
    packs = [f"--policy-pack=policy_packs/{pack}" for pack in ("baseline", "production")]

    output = project.run("preview", *packs)

    for expected in ("aws:eks:NodeGroup", "v1:RayCluster", "rayfleet-baseline", "-production"):
        assert expected in output

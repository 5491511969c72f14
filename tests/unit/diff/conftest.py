import json
import os
import subprocess

import pytest

from rayfleet.cli.main import main
from tests.support.edits import write


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main(["diff", *map(str, arguments)])
        output = capsys.readouterr()
        return status, output.out, output.err

    return run


@pytest.fixture
def files(tmp_path):
    return lambda old, new: (
        write(tmp_path / "old" / "Pulumi.prod.yaml", old),
        write(tmp_path / "new" / "Pulumi.prod.yaml", new),
    )


@pytest.fixture
def stacks(run):
    def stacks(*arguments):
        status, output, _ = run(*arguments, "--format", "json")
        return status, {stack["stack"]: stack for stack in json.loads(output)["stacks"]}

    return stacks


@pytest.fixture
def commit(tmp_path, monkeypatch):
    """Commits stack files, by name, to a repository that is the working directory."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.chdir(tmp_path)
    subprocess.run(["git", "init", "--quiet"], check=True)

    def commit(**configs):
        for name, config in configs.items():
            path = tmp_path / "stacks" / f"Pulumi.{name}.yaml"
            write(path, config) if config else path.unlink()
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", "add", "stacks"], check=True)
        subprocess.run(["git", *identity, "commit", "--quiet", "-m", "Edit"], check=True)

    return commit

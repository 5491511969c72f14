"""The order and the stops of .github/scripts/pulumi.sh. `pulumi` is a stand-in that keeps a log."""

import os
import subprocess
import sys

import pytest

from tests.support.sandbox import eventually
from tests.support.stacks import ROOT

STAND_IN = """
import signal, sys, time

def note(text):
    with open("log", "a") as log:
        print(text, file=log)

signal.signal(signal.SIGINT, lambda *_: (note("stopped"), sys.exit(1)))
note(" ".join(sys.argv[1:]))
print("```\\n# A name")
time.sleep(120 * ("slow" in sys.argv))
sys.exit("broken" in sys.argv)
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "pulumi").write_text(f"#!{sys.executable} -S{STAND_IN}")
    (tmp_path / "pulumi").chmod(0o755)
    (tmp_path / "log").touch()

    def start(operation, stacks, target="staging"):
        variables = {"OPERATION": operation, "STACKS": stacks, "TARGET": target}
        variables |= {"PATH": f"{tmp_path}:{os.environ['PATH']}", "RUNNER_TEMP": str(tmp_path)}
        variables["GITHUB_STEP_SUMMARY"] = str(tmp_path / "summary")
        command = ["bash", ROOT / ".github" / "scripts" / "pulumi.sh"]
        return subprocess.Popen(command, cwd=tmp_path, env=variables)

    return start


def calls(folder):
    return (folder / "log").read_text().splitlines()


@pytest.mark.parametrize(
    ("operation", "target", "reached", "packs"),
    [
        ("up", "staging", ["infra", "broken"], 1),
        ("up", "prod", ["infra", "broken"], 2),
        ("plan", "prod", ["infra", "broken", "last"], 2),
        ("drift", "prod", ["infra", "broken", "last"], 0),
    ],
)
def test_a_failure_fails_the_job_and_ends_only_a_deploy(
    start, tmp_path, operation, target, reached, packs
):
    assert start(operation, "infra broken last", target).wait() == 1
    assert [call.split()[2] for call in calls(tmp_path)] == reached
    assert {call.count("--policy-pack") for call in calls(tmp_path)} == {packs}
    assert {call.split()[0] for call in calls(tmp_path)} == {
        "up" if operation == "up" else "preview"
    }


def test_pulumis_output_stays_text_in_the_summary(start, tmp_path):
    assert start("plan", "prod").wait() == 0
    assert (tmp_path / "summary").read_text() == "## prod\n\n    ```\n    # A name\n\n"


def test_a_cancelled_deploy_lets_pulumi_stop_and_starts_no_other_stack(start, tmp_path):
    with start("up", "slow next") as script:
        eventually(lambda: calls(tmp_path), interval=0.02)
        script.terminate()
        assert script.wait() == 1
    assert calls(tmp_path)[1:] == ["stopped"]


def test_a_section_outside_config_stops_a_deploy_before_pulumi_can_drop_it(start, tmp_path):
    (tmp_path / ".venv").symlink_to(sys.prefix)
    (tmp_path / "stacks").mkdir()
    edit = ROOT / "tests" / "edits" / "section-outside-config" / "new.yaml"
    (tmp_path / "stacks" / "Pulumi.infra.yaml").write_text(edit.read_text())

    assert start("up", "infra").wait() == 1
    assert calls(tmp_path) == []

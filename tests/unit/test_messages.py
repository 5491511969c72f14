"""Hints are right, one mistake gives one finding, and no output ends in a traceback."""

import copy
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from rayfleet.checks.catalogue import unknown_rule_fix
from rayfleet.errors import RayfleetError
from rayfleet.spec.problems import choices, nearest
from tests.support.stacks import EVERYTHING, ROOT, load_text, spec_errors

SMALL = str(ROOT / "tests" / "edits" / "ascii-locale" / "Pulumi.small.yaml")
COMMANDS = [
    ["check", SMALL],
    ["render", SMALL],
    ["plan", SMALL],
    ["diff", os.devnull, SMALL],
    ["schema"],
    ["init"],
    ["sandbox", "down"],
    ["--help"],
]


@pytest.mark.parametrize(
    ("typed", "names", "meant"),
    [
        ("reserch", "research default", "research"),
        ("mx", "min max", "max"),
        ("cup", "cpu gpu", "cpu"),
        ("instance_type", "instanceType instanceTypes", "instanceType"),
        ("GPUs", "cpu gpu", "gpu"),
        ("timeout", "timeoutSeconds teardown", "timeoutSeconds"),
        ("queueName", "queue namespace", "queue"),
        ("g6.12xlarg", "g6.12xlarge g6.16xlarge g5.12xlarge", "g6.12xlarge"),
        ("annotations", "applications labels", None),
        ("tolerations", "operator applications", None),
        ("image", "imagePullSecret", None),
        ("maxReplicas", "replicas max", None),
        ("tpu", "cpu memory", None),
        ("3.1", "3.10 3.14", None),
        ("p9.48xlarge", "p5.48xlarge", None),
        ("team-c", "team-a team-b", None),
    ],
)
def test_a_hint_is_given_only_for_one_name_that_is_near(typed, names, meant):
    assert nearest(typed, names.split()) == meant


def test_a_value_is_never_suggested_for_itself():
    assert choices("1", ["1", "2"]) == "Allowed: 1, 2."


def test_a_rule_is_found_without_its_group():
    assert "'ray/host-network-without-dns'" in unknown_rule_fix("host-network-without-dns")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("config:", "```yaml\nconfig:", "Markdown fence"),
        ("  rayfleet:ray:", "<<<<<<< HEAD\n  rayfleet:ray:", "merge conflict"),
        ("      train:", "\ttrain:", "Indent with spaces"),
        ("value: 1000", "value:\u00a01000", "no-break space"),
        ("context: my", "context:\u00a0my", "plain space after the colon"),
        ("pool: gpu", "pool: GPU", "Did you mean 'gpu'?"),
        ("max: 4", "max: '4'", "Write a whole number, without quotes."),
        ("max: 4", "max: four", "Write a whole number."),
        ("teardown: true", "teardown: yes", "Write true or false."),
    ],
)
def test_a_typing_slip_gets_a_message_that_names_it(old, new, words):
    with pytest.raises(RayfleetError) as caught:
        load_text(Path(SMALL).read_text("utf-8").replace(old, new))

    (line,) = str(caught.value).splitlines()
    assert words in line


def key_paths(data, path=()):
    for key, value in data.items():
        yield (*path, key)
        if isinstance(value, dict) and key not in ("patch", "values", "env", "rayfleet:secrets"):
            yield from key_paths(value, (*path, key))


MISTAKES = {
    "misspelt": lambda holder, key: holder.update({key + key[-1].upper(): holder.pop(key)}),
    "wrong type": lambda holder, key: holder.update({key: [[True]]}),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_one_mistake_in_any_key_gives_at_most_one_error(mistake):
    config = yaml.safe_load(EVERYTHING.read_text())["config"]
    counts = {}
    for path in key_paths(config):
        holder = edited = copy.deepcopy(config)
        for step in path[:-1]:
            holder = holder[step]
        MISTAKES[mistake](holder, path[-1])
        # Shared maps are written as anchors, so an edit of one is one mistake.
        text = yaml.dump({"config": edited}, Dumper=yaml.CSafeDumper, sort_keys=False)
        counts[path] = len(spec_errors(text))

    assert {path: count for path, count in counts.items() if count > 1} == {}
    assert sum(counts.values()) > 0.7 * len(counts) > 100


def rayfleet(arguments, folder, environment=None, **streams):
    variables = os.environ | {"RAYFLEET_SANDBOX_DIR": str(folder / "sandbox")} | (environment or {})
    return subprocess.run(
        [sys.executable, "-m", "rayfleet", *arguments],
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams,
        cwd=folder,
        env=variables,
        timeout=120,
    )


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_a_full_disk_gives_one_line(command, tmp_path):
    with Path("/dev/full").open("w") as full:
        result = rayfleet(command, tmp_path, {"PYTHONUNBUFFERED": ""}, stdout=full)

    (line,) = result.stderr.splitlines()
    assert b"No space left on device" in line
    assert result.returncode == 2


@pytest.mark.parametrize("command", COMMANDS[1::3], ids=lambda command: command[0])
def test_a_closed_pipe_ends_quietly(command, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    result = rayfleet(command, tmp_path, {"PYTHONUNBUFFERED": ""}, stdout=writer)
    os.close(writer)

    assert (result.returncode, result.stderr) == (141, b"")


def test_closed_standard_streams_count_as_empty(tmp_path):
    result = rayfleet(["check", "-"], tmp_path, preexec_fn=lambda: os.closerange(0, 2))

    assert (result.returncode, result.stderr) == (0, b"")


def test_on_an_ascii_terminal_data_stays_utf_8_and_text_is_escaped(tmp_path):
    ascii_only = {"PYTHONIOENCODING": "ascii"}
    (tmp_path / "a.yaml").write_text("config: {'rayfleet:é': {}}", "utf-8")

    rendered = rayfleet(["render", SMALL], tmp_path, ascii_only)
    checked = rayfleet(["check", "a.yaml"], tmp_path, ascii_only)

    assert "description: Mië Fövô-Tiçfégî".encode() in rendered.stdout
    assert b"Unknown key '\\xe9'" in checked.stdout
    assert (rendered.stderr, checked.stderr) == (b"", b"")

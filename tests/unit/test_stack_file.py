"""A stack file as Pulumi reads it. tests/e2e/test_stack_file.py compares with the real engine."""

import re

import pytest
import yaml

from rayfleet.cli.main import main
from rayfleet.errors import RayfleetError
from rayfleet.load.stack import load_stack, stack_document
from tests.support.misplaced import MISTAKES, moved
from tests.support.stacks import ROOT, load_text

EDITS = ROOT / "tests" / "edits"
GOOD = (EDITS / "section-outside-config" / "old.yaml").read_text()


@pytest.fixture
def check(tmp_path, capsys):
    """Checks the folder that holds the text, and returns the status and the lines about it."""

    def run(text):
        (tmp_path / "Pulumi.test.yaml").write_text(text, "utf-8")
        status = main(["check", str(tmp_path)])
        lines = "".join(capsys.readouterr()).splitlines()
        if any("error [input/unreadable]" in line for line in lines):
            # In a folder that is a finding. By name, the file is refused.
            status = main(["check", str(tmp_path / "Pulumi.test.yaml")])
            lines = "".join(capsys.readouterr()).splitlines()
        return status, [line for line in lines if "[spec]" in line or status == 2]

    return run


def case(name, file="Pulumi.t.yaml"):
    return (EDITS / name / file).read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (case("null-section"), "rayfleet:monitoring: This section has no value. Write {}"),
        (case("huge-integer"), "args.seed: Pulumi crashes on a whole number"),
        (case("python-unquoted"), 'got the number 3.1. Put it in quotes: "3.10".'),
        (case("python-unquoted").replace("3.10", "3.12"), 'Put it in quotes: "3.12".'),
        (case("section-outside-config", "new.yaml"), "rayfleet would ignore this key"),
        (GOOD + "  other:key: {a: .inf}\n", "JSON has no such number"),
        (GOOD + "  other:key: {a: https://a/?b}\n", "unquoted '?'"),
        (GOOD + "  other:key: !!int x\n", "Remove the tag"),
        (GOOD + "  a:b:c: 1\n", "two colons"),
        (GOOD + "  rayfleet:config:ray: {}\n", "set twice"),
    ],
    ids=range(10),
)
def test_what_pulumi_would_not_deploy_is_one_error(check, text, words):
    status, (line,) = check(text)

    assert status == 1
    assert words in line
    assert "Did you mean" not in line


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("---\n# a licence\n---\n" + GOOD, "only the first YAML document"),
        (GOOD + "  rayfleet:storage: '" + '{"a": ' * 500 + "1" + "}" * 500 + "'", "nested over"),
        ("%YAML 1.2\n---\n" + GOOD, "%YAML"),
        (GOOD + "  a:b: {<<: {c: 1}, <<: {d: 1}}\n", "a second <<"),
    ],
    ids=range(4),
)
def test_unreadable_text_is_refused_with_its_cause(check, text, words):
    status, (line,) = check(text)

    assert status == 2
    assert words in line


def test_a_bare_key_stays_off_and_gets_a_warning(check):
    status, lines = check(case("null-switch"))
    train = load_stack(EDITS / "null-switch" / "Pulumi.t.yaml").spec.ray.clusters["train"]

    assert (status, train.fault_tolerance, train.network.egress) == (0, None, None)
    assert [re.search(r"warning .*\.(\w+): .*stays off. Write {}", line)[1] for line in lines] == [
        "faultTolerance",
        "egress",
    ]
    assert check(re.sub(r"(faultTolerance|egress):", r"\1: null", case("null-switch"))) == (0, [])


def test_numbers_and_tags_render_as_the_program_gets_them(capsys):
    assert main(["render", str(EDITS / "whole-floats" / "Pulumi.t.yaml")]) == 0
    (service,) = (
        o for o in yaml.safe_load_all(capsys.readouterr().out) if o["kind"] == "RayService"
    )

    args = yaml.safe_load(service["spec"]["serveConfigV2"])["applications"][0]["args"]
    numbers = [repr(args[key]) for key in ("one", "mill", "neg", "big", "oct", "o8", "z")]
    assert numbers == ["1", "1000000", "0", "9007199254740993", "8", "8", "0.1"]
    head = service["spec"]["rayClusterConfig"]["headGroupSpec"]["template"]["spec"]
    assert {"name": "U", "value": "hi"} in head["containers"][0]["env"]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("{1.10: a}", "reads the key 1.10 as '1.1'"),
        ("{id: 123456789012345678901}", "rounds this number to 123456789012345680000"),
    ],
)
def test_a_value_that_pulumi_changes_gets_a_warning(check, args, words):
    status, (line,) = check(case("huge-integer").replace("{seed: 12345678901234567890}", args))

    assert status == 0
    assert "warning" in line
    assert words in line


@pytest.mark.parametrize("name", MISTAKES)
def test_a_misplaced_section_is_one_error(check, name):
    mistake, complaint = MISTAKES[name]
    status, (line,) = check(mistake(GOOD))

    assert status != 0
    assert complaint in line


def test_a_key_that_may_be_the_programs_own_gets_only_a_warning(check):
    status, lines = check(GOOD + "  monitoring: true\n  queue: mine\n")

    assert status == 0
    assert ["write it as PROJECT:" in line for line in lines] == [True, True]


def test_other_tools_files_that_mention_rayfleet_are_passed_over(check, tmp_path):
    (tmp_path / "compose.yaml").write_text("services: {rayfleet-monitoring: {kind: a}}")

    assert check(GOOD) == (0, [])


def test_a_chart_s_values_do_not_swallow_a_section(check):
    above = "  rayfleet:monitoring:\n    operator:\n      values:\n"
    status, (line,) = check(moved(above, 8)(GOOD))

    assert status == 1
    assert "It is inside rayfleet:monitoring.operator.values." in line


@pytest.mark.parametrize(
    "text",
    [
        "x-notes: {owner: ml}\nenvironment: [aws/prod]\n" + GOOD,
        "x-job: &job {version: '2.58.0', entrypoint: a}\n" + GOOD,
        GOOD + "  defaults: &d {version: '2.58.0', entrypoint: a}\n",
        GOOD + "  templates: {job: &job {version: '2.58.0', entrypoint: a}}\n",
        GOOD + "  platform:storage: {size: 10}\n  database: {engine: postgres}\n",
        GOOD + "  aws:defaultTags: {tags: {'rayfleet:teams': ml}}\n  aws:region: us-east-1\n",
        "environment: {values: {pulumiConfig: {'rayfleet:monitoring': {}}}}\n" + GOOD,
        GOOD.replace("config:", "base: &base") + "config: {<<: *base}\n",
        GOOD.replace("rayfleet:ray:", "rayfleet:config:ray:"),
        GOOD.replace("replicas: 2", "replicas: 2.0"),
        "--- # a stack\n" + GOOD + "---\n# nothing\n",
    ],
    ids=range(11),
)
def test_a_file_that_deploys_keeps_its_meaning_and_gets_no_finding(text):
    stack = load_text(text)

    assert stack.document.findings == ()
    assert stack.spec == load_text(GOOD).spec


def dedents(text):
    """The file with one block of keys moved out of its section, for every block."""
    lines = text.splitlines(keepends=True)
    depths = [len(line) - len(line.lstrip()) for line in lines]
    for start, depth in enumerate(depths):
        end = next((n for n in range(start + 1, len(lines)) if depths[n] <= depth), len(lines))
        for indent in range(0, min(depth, 3), 2):
            block = [line[depth - indent :] for line in lines[start:end]]
            yield lines[start].strip(), "".join([*lines[:start], *block, *lines[end:]])


def test_no_key_can_be_dedented_out_of_its_section_without_a_finding():
    config = yaml.safe_load((ROOT / "stacks" / "Pulumi.prod-fleet.yaml").read_text())["config"]
    sections = {key: value for key, value in config.items() if key.startswith("rayfleet:")}
    text = yaml.safe_dump({"config": sections}, sort_keys=False, default_flow_style=None, width=999)
    unnoticed, tried = [], 0
    for line, edited in dedents(text):
        tried += 1
        try:
            if not stack_document(edited, "Pulumi.test.yaml").findings:
                load_text(edited)
                unnoticed.append(line)
        except RayfleetError:
            pass

    assert tried > 100
    assert unnoticed == []

"""What must hold for the rules as a whole."""

import re

import pytest
import yaml

from rayfleet.checks.catalogue import catalogue
from rayfleet.checks.manifests import subjects_of
from rayfleet.checks.review import Review
from rayfleet.checks.rule import Rule
from rayfleet.checks.run import run_rules
from rayfleet.checks.scope import Scope
from rayfleet.checks.stack import check_stack
from rayfleet.load.inputs import read_inputs
from rayfleet.load.stack import load_stack
from rayfleet.report.findings.reference import rule_reference
from tests.support.rules import (
    CASES,
    SHARED,
    as_yaml,
    findings_in,
    needs_shared,
    ray_cluster,
    subjects_for,
)
from tests.support.stacks import ROOT

SAMPLES = sorted((SHARED / "upstream").glob("*/samples/**/*.yaml"))
STACKS = sorted((ROOT / "stacks").glob("Pulumi.*.yaml"))

# Samples that really are faulty or unsafe: the rules that must say so, and why.
_FOR_THE_WEBHOOK = "Volcano ships it as an example of what its webhook denies."
FAULTY_SAMPLES = {
    "duplicatedPolicyEvent-webhook-deny.yaml": (["volcano/invalid-policy"], _FOR_THE_WEBHOOK),
    "duplicatedTaskName-webhook-deny.yaml": (["volcano/invalid-task"], _FOR_THE_WEBHOOK),
    "minAvailable-webhook-deny.yaml": (["volcano/min-available-above-replicas"], _FOR_THE_WEBHOOK),
}


def findings_of(path):
    return findings_in(subjects_of(read_inputs([str(path)]).manifests))


@pytest.mark.parametrize("case", sorted(CASES.glob("*/")), ids=lambda path: path.name)
def test_a_reported_fault_is_named_and_its_fix_passes(case):
    bad, good = findings_of(case / "bad.yaml"), findings_of(case / "good.yaml")
    assert [str(finding) for finding in good if finding.severity == "error"] == []
    in_good = {finding.rule for finding in good if finding.severity != "unchecked"}
    new = [
        f"{finding.path} {finding.message} {finding.fix}".lower()
        for finding in bad
        if finding.severity != "unchecked" and finding.rule not in in_good
    ]
    mentions = [
        word.lower() for word in yaml.safe_load((case / "case.yaml").read_text())["mentions"]
    ]
    assert any(word in text for word in mentions for text in new), (mentions, new)


@needs_shared
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_upstreams_samples_get_no_false_error(sample):
    text = sample.read_text()
    errors = [f for f in findings_in(subjects_for(text)) if f.severity == "error"]
    rules, _why = FAULTY_SAMPLES.get(sample.name, ((), ""))
    assert {finding.rule for finding in errors} == set(rules), "\n".join(map(str, errors))


@pytest.mark.parametrize("stack", STACKS, ids=lambda path: path.name)
def test_shipped_stacks_pass_their_packs(stack):
    packs = ("baseline", "production") if ".prod" in stack.name else ("baseline",)
    findings = check_stack(load_stack(stack), Review(packs))
    assert [str(f) for f in findings if f.severity == "error" or "waiver/" in f.rule] == []


def test_every_rule_has_a_well_formed_id_and_an_explanation():
    for rule in catalogue().values():
        assert re.fullmatch(r"[a-z]+/[a-z0-9]+(-[a-z0-9]+)*", rule.id)
        assert rule.explanation.partition("\n\n")[0].endswith((".", ".`")), rule.id


def test_the_reference_is_current():
    fix = "Run: rayfleet check --list --format markdown > docs/rules.md"
    is_current = (ROOT / "docs" / "rules.md").read_text() == rule_reference() + "\n"
    assert is_current, fix


def test_a_rule_that_crashes_is_unchecked_and_the_others_go_on():
    rules = [Rule("test/crashes", (), lambda *_: [1 / 0]), catalogue()["schema/unknown-field"]]
    scope = Scope(subjects_for(as_yaml(ray_cluster({"nonsense": 1}))))
    found = [(f.rule, f.severity) for _, f in run_rules(scope, rules, survive_crashes=True)]
    assert found == [("test/crashes", "unchecked"), ("schema/unknown-field", "error")]

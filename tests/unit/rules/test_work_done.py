"""What several rules or objects need is worked out once."""

from rayfleet.checks.field import Field
from rayfleet.checks.rule import Rule, warning
from rayfleet.checks.run import run_rules
from rayfleet.checks.scope import BATCH, Scope, Subject, per_subject
from rayfleet.render.late import Ref

SUBJECTS = [Subject("AB"[n % 2], str(n), None, Field({})) for n in range(5 * BATCH)]


def test_rules_share_a_reader_and_findings_keep_the_order_of_the_input():
    read = []
    reader = per_subject(read.append)

    def judge(subject, _):
        reader(subject)
        yield warning(subject.body, "", "")

    found = run_rules(Scope(SUBJECTS), [Rule(name, (), judge) for name in "xy"])

    assert [(s, f.rule) for s, f in found] == [(s, name) for s in SUBJECTS for name in "xy"]
    assert len(read) == len(SUBJECTS)


def test_an_index_that_needs_an_unknown_value_is_tried_once():
    tries = []

    def index(scope):
        tries.append(scope)
        return Field(Ref("node", "name")).text()

    rule = Rule("x", (), lambda _, scope: scope.derived(index), needs_others=True)
    found = [finding.severity for _, finding in run_rules(Scope(SUBJECTS), [rule])]

    assert found == ["unchecked"] * len(SUBJECTS)
    assert len(tries) == 1

"""The second side of a diff reuses the first one's faults, and gets what it would get alone."""

import pytest

from rayfleet.checks.bundles import cluster_scope, nowhere
from rayfleet.checks.catalogue import catalogue
from rayfleet.checks.rule import Rule
from rayfleet.checks.run import run_rules
from rayfleet.checks.scope import Scope
from rayfleet.checks.verdicts import Verdicts, stands_alone
from rayfleet.graph.loaded import render_loaded
from rayfleet.load.stack import load_stack
from rayfleet.render.bundle import NodeShape
from tests.support import fault_table
from tests.support.faults import tables
from tests.support.rules import CASES, as_yaml, ray_cluster, subjects_for
from tests.support.stacks import ROOT

RULES = list(catalogue().values())
A, B = ray_cluster(name="a"), ray_cluster({"suspend": True}, name="b")
POOL = NodeShape(pool="cpu", allocatable={}, labels={}, taints=(), min_count=1, max_count=1)


def findings(text, verdicts=None):
    return [f for _, f in run_rules(Scope(subjects_for(text)), RULES, verdicts=verdicts)]


@pytest.mark.parametrize("case", sorted(CASES.glob("*/")), ids=lambda path: path.name)
def test_findings_and_their_lines_are_those_of_a_fresh_run(case):
    good, bad = ((case / name).read_text() for name in ("good.yaml", "bad.yaml"))
    verdicts = Verdicts()
    for text in (good, bad, "# Moved down.\n" + bad):
        assert findings(text, verdicts) == findings(text)


@pytest.mark.parametrize(
    ("objects", "options", "again"),
    [
        ([A, B], {}, ""),
        ([A, ray_cluster({"suspend": 1}, name="b")], {}, "others:a own:b others:b"),
        ([B, A], {}, "others:b others:a"),
        ([A], {}, "others:a"),
        ([A, B], {"pools": [POOL]}, "others:a others:b"),
        ([A, B], {"settings": {"own": {"most": 1}}}, "own:a others:a own:b others:b"),
    ],
)
def test_a_rule_runs_again_only_if_what_it_can_read_has_changed(objects, options, again):
    calls, verdicts = [], Verdicts()

    def counted(name, **traits):
        return Rule(name, (), lambda one, _: calls.append(f"{name}:{one.name}") or (), **traits)

    rules = [counted("own"), counted("others", needs_others=True)]
    for scope in (
        Scope(subjects_for(as_yaml(A, B))),
        Scope(subjects_for(as_yaml(*objects)), **options),
    ):
        calls.clear()
        list(run_rules(scope, rules, verdicts=verdicts))

    assert sorted(calls) == sorted(again.split())


class BlindScope:
    def __init__(self):
        self.settings = {rule.id: rule.defaults for rule in RULES}

    def derived(self, derive):
        return derive(self)


def test_a_rule_without_needs_others_reads_only_its_object_and_settings():
    subjects = [one for path in CASES.glob("*/bad.yaml") for one in subjects_for(path.read_text())]
    for name in ("prod", "prod-fleet"):
        for server in render_loaded(load_stack(ROOT / f"stacks/Pulumi.{name}.yaml")).api_servers():
            subjects += cluster_scope(server, nowhere).subjects
    subjects += (one for row in tables.FAULTS for one in fault_table.subjects(row.bad))
    blind = BlindScope()
    readers = set()
    for subject in (one for one in subjects if stands_alone(one) and not one.partial):
        for rule in RULES:
            if not rule.needs_others and subject.kind in (rule.kinds or [subject.kind]):
                try:
                    rule.faults(subject, blind)
                except AttributeError:
                    readers.add(rule.id)

    assert readers == set(), "These read the scope, so give them needs_others=True."

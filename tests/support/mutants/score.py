"""Compares the rules' verdicts with what the real parts did."""

from collections import Counter
from dataclasses import dataclass

from rayfleet.checks.subjects import object_subject
from tests.support.mutants.manifests import TAG, shared_objects, surroundings, tagged
from tests.support.mutants.mutators import Mutant
from tests.support.mutants.real_parts import FAILURES, IDLE, RUNS, Outcome
from tests.support.rules import findings_in

_SAFETY = ("security/", "aws/unencrypted")
"""Their errors say that something is unsafe, not that it cannot work."""
NEEDS_REAL_NODES = (
    "kubernetes/invalid-image",
    "kubernetes/missing-key",
    "kubernetes/probe-on-unknown-port",
    "kubernetes/wrong-unit",
    "ray/autoscaler-cannot-start",
    "ray/head-port-missing",
    "ray/invalid-group-resource",
    "ray/no-entrypoint",
    "ray/port-mismatch",
    "ray/serve-port-mismatch",
    "ray/submission-mode",
    "volcano/plugin-task-missing",
    "volcano/several-masters",
)
"""Rules on what a kubelet or a program does. A simulated pod runs in spite of such a fault."""


def verdict(mutant):
    """The errors and warnings, but none on the scheduler's configuration, which all share."""
    around = (*shared_objects(), *surroundings(TAG, mutant.seed))
    objects = (*around, *tagged(mutant.objects, mutant.seed, TAG))
    subjects = [object_subject(body, lambda _: None, is_template=True) for body in objects]
    found = (f for f in findings_in(subjects) if f.object != str(subjects[0]))
    return [f for f in found if f.severity != "unchecked" and not f.rule.startswith(_SAFETY)]


@dataclass(frozen=True)
class Result:
    mutant: Mutant
    outcome: Outcome
    findings: list

    @property
    def fails(self):
        return self.outcome.name in FAILURES

    @property
    def errors(self):
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def is_missed(self):
        return self.fails and not self.findings

    @property
    def is_false_error(self):
        return self.outcome.name == RUNS and any(
            error.rule not in NEEDS_REAL_NODES for error in self.errors
        )

    @property
    def is_undecided(self):
        """It runs, and all its errors are about what simulated nodes do not show."""
        return self.outcome.name == RUNS and bool(self.errors) and not self.is_false_error

    def __str__(self):
        mutant = self.mutant
        return (
            f"{mutant.seed}: {mutant.mutation} at {mutant.kind} {mutant.path}: "
            f"{self.outcome.name} {self.outcome.evidence} {[str(one) for one in self.findings]}"
        )


def judged(outcomes):
    return [Result(mutant, outcome, verdict(mutant)) for mutant, outcome in outcomes]


def share_flagged(results):
    failing = [result for result in results if result.fails]
    return sum(bool(result.findings) for result in failing) / len(failing)


def report(results):
    """Markdown tables."""
    groupings = {
        "Outcome": lambda result: result.outcome.name,
        "Changed object": lambda result: result.mutant.kind,
        "Mutation": lambda result: result.mutant.mutation.replace("_", " "),
    }
    tables = [_table(title, key, results) for title, key in groupings.items()]
    unseen = Counter(
        rule
        for result in results
        if result.outcome.name in (RUNS, IDLE)
        for rule in {error.rule for error in result.errors}
    )
    return "\n\n".join((*tables, f"Errors on mutants that did not fail: {dict(unseen)}"))


def _table(title, key, results):
    groups = {name: [] for name in sorted(map(key, results))}
    for result in results:
        groups[key(result)].append(result)
    lines = [
        f"| {title} | Mutants | Fail | Flagged | As errors | False errors | Undecided |",
        "|---|---:|---:|---:|---:|---:|---:|",
    ]
    for name, group in (groups | {"All": results}).items():
        failing = [result for result in group if result.fails]
        counts = (
            len(group),
            len(failing),
            sum(bool(result.findings) for result in failing),
            sum(bool(result.errors) for result in failing),
            sum(result.is_false_error for result in group),
            sum(result.is_undecided for result in group),
        )
        lines.append(f"| {name} | {' | '.join(map(str, counts))} |")
    return "\n".join(lines)

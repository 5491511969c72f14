"""Checks objects that no stack renders, alone or beside a cluster's."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import starmap

from rayfleet.checks.operator_versions import with_operator_version
from rayfleet.checks.review import Review
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.waivers import Waiver
from rayfleet.finding import Finding


def check_manifests(
    subjects: Sequence[Subject],
    review: Review,
    waivers: Sequence[Waiver] = (),
    beside: Scope | None = None,
) -> list[Finding]:
    """`beside` holds the cluster's other objects. A manifest replaces one of the same name."""
    scope = with_context(subjects, beside) if beside else Scope(subjects)
    findings = list(starmap(with_operator_version, review.judge(scope, waivers, subjects=subjects)))
    return review.with_audit(findings, (), subjects)


def with_context(subjects: Sequence[Subject], beside: Scope) -> Scope:
    own = Scope(subjects)
    context = [
        replace(subject, implied=True)
        for subject in beside.subjects
        if not own.find(subject.kind, subject.name, subject.namespace)
    ]
    return Scope([*context, *subjects], beside.pools)

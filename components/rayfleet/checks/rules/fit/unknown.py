"""The rule that reports when fit could not be checked."""

from collections.abc import Iterator

from rayfleet.checks.faults.fit.workload import DIAGNOSES
from rayfleet.checks.fit.workloads import FIT_KINDS
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.rule import Fault, rule, unchecked
from rayfleet.checks.scope import Scope, Subject


@rule("fit/not-known", *FIT_KINDS, needs_others=True)
def not_known(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Fit is judged only when the nodes and the workload's sizes are known.

    Without nodes, the first workload gets one finding for all. Queues, quotas and Ray's demands
    are still checked.
    """
    if any(diagnosis.found(subject, scope) is None for diagnosis in DIAGNOSES):
        yield unchecked(
            subject.body["spec"],
            "Whether it fits depends on a value that is not known yet.",
            "Preview again once the resources that the value comes from exist.",
        )
    elif subject is scope.derived(_first_workload) and not known_pools(scope):
        yield unchecked(
            subject.body["spec"],
            "No nodes are known, so it is not checked whether any workload fits on them.",
            "Add the output of `kubectl get nodes -o yaml`, or describe nodePools in a stack file "
            "and pass it with --stack.",
        )


def _first_workload(scope: Scope) -> Subject | None:
    return next((s for s in scope.subjects if s.kind in FIT_KINDS and not s.implied), None)

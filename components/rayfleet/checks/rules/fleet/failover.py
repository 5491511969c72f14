"""Placements that ask for failover, and have no second member."""

from collections.abc import Iterator

from rayfleet.checks.model.karmada import policies
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject


@rule("fleet/nowhere-to-fail-over", *policies.PROPAGATION, needs_others=True)
def nowhere_to_fail_over(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A policy with cluster failover admits a second member.

    With one, the workload is taken off a member that may only be out of reach, and goes nowhere.
    """
    at = subject.body["spec"]["failover"]["cluster"]
    members = policies.destinations(subject, scope) if at else None
    if members and len(members) == 1 and scope.of_kind("cluster.karmada.io/Cluster"):
        yield warning(
            at,
            f"It can run only on {min(members)}, so it has no member to fail over to.",
            "Give a second member its pools, widen the placement, or remove failover.",
        )

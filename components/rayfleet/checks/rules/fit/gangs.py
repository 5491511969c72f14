"""Rules on a workload's pods taken together."""

from collections.abc import Iterable

from rayfleet.checks.faults.fit.gangs import gang_faults
from rayfleet.checks.fit.workloads import FIT_KINDS
from rayfleet.checks.rule import Fault, rule
from rayfleet.checks.scope import Scope, Subject


@rule("fit/gang-exceeds-nodes", *FIT_KINDS, needs_others=True)
def gang_exceeds_nodes(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """A gang's minimum must fit on the nodes at once, with every pool at its maximum.

    Volcano starts all of a gang or none of it, and a RayJob is submitted only to a whole cluster.
    Anti-affinity and host ports count. It is an error where that is proved impossible, and a
    warning where it depends on an estimate or the search could not decide.
    """
    return gang_faults.faults("gang", subject, scope)


@rule("fit/gang-depends-on-order", *FIT_KINDS, needs_others=True)
def gang_depends_on_order(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """A gang should fit in whatever order its pods are placed.

    Volcano places one pod at a time and never moves one. When a small pod takes the room that a
    large one needed, it drops the attempt, and may repeat it in every cycle.
    """
    return gang_faults.faults("order", subject, scope)


@rule("fit/gang-lacks-pods", *FIT_KINDS, needs_others=True)
def gang_lacks_pods(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """A PodGroup's minMember must not be above the number of pods that join it.

    Volcano schedules none of them until there are that many.
    """
    return gang_faults.faults("incomplete", subject, scope)


@rule("fit/maximum-exceeds-nodes", *FIT_KINDS, needs_others=True)
def maximum_exceeds_nodes(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """The nodes should hold all the replicas that a workload asks for or may scale to.

    It starts without the rest, which stay Pending. Each group is judged at its maximum with the
    other groups at their minimum.
    """
    return gang_faults.faults("maximum", subject, scope)

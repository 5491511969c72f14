"""Rules on Ray's demands: tasks, actors, placement groups and Serve replicas."""

from collections.abc import Iterable

from rayfleet.checks import kinds
from rayfleet.checks.faults.fit.demands import declared_demands, demand_faults
from rayfleet.checks.rule import Fault, rule
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import DEMANDS_ANNOTATION


@rule("fit/demand-larger-than-any-pod", *kinds.RAY_KINDS, needs_others=True)
def demand_larger_than_any_pod(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """A task, actor, bundle, Serve replica or job entrypoint must fit on one Ray pod.

    Ray does not add pods up, so it waits for ever whatever the cluster has in total. The same
    holds for a custom resource, accelerator type or label that no group has.
    """
    return demand_faults.faults("size", subject, scope)


@rule("fit/demand-exceeds-cluster", *kinds.RAY_KINDS, needs_others=True)
def demand_exceeds_cluster(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """Actors, placement groups and Serve's minimum replicas must fit on the Ray pods at once.

    Groups count at their maximum, or at what the nodes and the queue allow. A demand is judged
    beside the entrypoint and Serve's deployments, but not beside other demands.
    """
    return demand_faults.faults("together", subject, scope)


@rule("fit/demand-may-wait", *kinds.RAY_KINDS, needs_others=True)
def demand_may_wait(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """Demands should fit at their maximum, and in whatever order Ray places them.

    Otherwise tasks take turns, Serve stops short of max_replicas, or a small actor takes the room
    that a large one needed.
    """
    return demand_faults.faults("wait", subject, scope)


@rule("fit/demand-invalid", *kinds.RAY_KINDS)
def demand_invalid(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """The annotation rayfleet.io/demands must be a JSON map from names to demands.

    Its keys are those of `demands` in a stack file.
    """
    return declared_demands(subject.body["metadata"]["annotations"][DEMANDS_ANNOTATION])[1]

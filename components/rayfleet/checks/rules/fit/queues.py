"""Rules on queue capabilities and guarantees."""

from collections.abc import Iterable, Iterator

from rayfleet.checks import kinds
from rayfleet.checks.faults.fit.queues import queue_faults
from rayfleet.checks.fit.cluster import optimistic_nodes
from rayfleet.checks.fit.queues import queues
from rayfleet.checks.fit.workloads import FIT_KINDS
from rayfleet.checks.model.amounts import figure, show
from rayfleet.checks.model.volcano.queue_tree import ROOT
from rayfleet.checks.rule import Fault, error, rule
from rayfleet.checks.scope import Scope, Subject


@rule("fit/exceeds-queue-capability", *FIT_KINDS, needs_others=True)
def exceeds_queue_capability(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """A gang's minimum must fit in the capability of its queue, and of that queue's ancestors.

    Otherwise it stays Pending on an idle cluster. KubeRay's autoscaler sidecar and a RayJob's
    submitter count, and so does a PodGroup's minResources where the enqueue action runs.

    In Kueue the limit is the ClusterQueue's quota with all that it may borrow, in a flavor that the
    pods can take. A resource that the queue does not cover has a quota of none.
    """
    return queue_faults.faults("capability", subject, scope)


@rule("fit/guarantees-leave-too-little", *FIT_KINDS, needs_others=True)
def guarantees_leave_too_little(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """A gang's minimum must fit in what other queues' guarantees leave.

    Volcano never lends a guarantee, even while its queue is idle.
    """
    return queue_faults.faults("guarantees", subject, scope)


@rule("fit/maximum-exceeds-queue", *FIT_KINDS, needs_others=True)
def maximum_exceeds_queue(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """A queue should hold all the replicas that a workload asks for or may scale to.

    The rest stay Pending, and a node autoscaler may start nodes that they cannot use.
    """
    return queue_faults.faults("maximum", subject, scope)


@rule("fit/flavor-cannot-run-pod", *FIT_KINDS, needs_others=True)
def flavor_cannot_run_pod(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """The flavor that Kueue picks for a pod must stand for nodes that can run it.

    Kueue takes the first flavor with quota, whatever the size of its nodes, and adds its labels to
    the pod's selector. The pod then stays Pending, and holds the quota.
    """
    return queue_faults.faults("flavor", subject, scope)


@rule("fit/guarantees-exceed-cluster", kinds.QUEUE, needs_others=True)
def guarantees_exceed_cluster(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The queues' guarantees must add up to no more than the nodes have.

    Otherwise they cannot all be kept, and a queue with no guarantee gets none of that resource.
    """
    known = scope.derived(queues)
    queue = known.by_name.get(subject.name)
    if queue is None or queue.name == ROOT or (known.is_tree and queue.parent != ROOT):
        return
    for resource, own in queue.guarantee.items():
        whole, promised = (
            scope.derived(optimistic_nodes).total(resource),
            known.guaranteed[resource],
        )
        if own and whole is not None and promised > whole:
            yield error(
                subject.body["spec"]["guarantee"]["resource"][resource],
                f"The queues' guarantees add up to {show(resource, promised)}, of which this "
                f"queue has {figure(resource, own)}; all nodes together have at most "
                f"{figure(resource, whole)}.",
                f"Lower the guarantees by {figure(resource, promised - whole)}, or add nodes.",
            )

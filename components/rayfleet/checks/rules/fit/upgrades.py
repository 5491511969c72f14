"""The rule on the extra capacity that an upgrade needs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import add

from rayfleet.checks import kinds
from rayfleet.checks.faults.fit.diagnosis import Diagnosis, TaggedFault
from rayfleet.checks.faults.fit.queues import shortfalls
from rayfleet.checks.faults.fit.quotas import exceeded_quota
from rayfleet.checks.faults.fit.wording import more_nodes, queue_fix, why_no_room
from rayfleet.checks.fit.cluster import optimistic_nodes
from rayfleet.checks.fit.search import fits
from rayfleet.checks.fit.serving import pods_for_replicas
from rayfleet.checks.fit.workload import Workload
from rayfleet.checks.fit.workloads import workload_of
from rayfleet.checks.kinds import DEPLOYMENT
from rayfleet.checks.model.amounts import show
from rayfleet.checks.model.kubernetes.rollouts import only_surges
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import SIDE_BY_SIDE, UPGRADE_ANNOTATION
from rayfleet.conventions.operators import INCREMENTAL
from rayfleet.render.objects import MANAGED_BY

_KINDS = (kinds.RAY_SERVICE, kinds.RAY_CLUSTER, DEPLOYMENT)
_RECREATE = "set upgrade: recreate"


@Diagnosis
def upgrade_faults(subject: Subject, scope: Scope) -> Iterator[TaggedFault]:
    spec, workload = subject.body["spec"], workload_of(subject, scope)
    running = [pods.start for pods in workload.sets]
    metadata = subject.body["metadata"]
    if subject.kind == kinds.RAY_SERVICE:
        at = spec["upgradeStrategy"]
        if at["type"].text() not in (None, "NewCluster", INCREMENTAL):
            return
        running = list(map(max, running, pods_for_replicas(subject, scope)))
        during = [2 * count for count in running]
        step = "An upgrade starts a second RayCluster beside the first"
        otherwise = "set upgradeStrategy.type to NewClusterWithIncrementalUpgrade or None"
        if all(metadata["labels"][key].raw == value for key, value in MANAGED_BY.items()):
            otherwise = _RECREATE
        if at["type"].text() == INCREMENTAL:
            percent = at["clusterUpgradeOptions"]["maxSurgePercent"].integer() or 100
            added = pods_for_replicas(subject, scope, percent)
            during = list(map(add, running, added))
            step = (
                f"An incremental upgrade starts a second RayCluster with {percent}% of the replicas"
            )
            otherwise = "lower the surge or the fewest replicas"
            if added == [pods.least for pods in workload.sets]:
                step = "An incremental upgrade starts a second RayCluster at its groups' minimum"
                otherwise = "lower that minimum, and let Serve's min_replicas hold the workers"
    elif (at := metadata["annotations"][UPGRADE_ANNOTATION]).raw == SIDE_BY_SIDE:
        during = [2 * count for count in running]
        step, otherwise = "An upgrade starts a second RayCluster beside the first", _RECREATE
    elif subject.kind == DEPLOYMENT and only_surges(at := spec["strategy"], running[0]):
        during = [running[0] + 1]
        step = "maxUnavailable comes to 0, so a rolling update starts a pod before it stops one"
        otherwise = "set strategy.rollingUpdate.maxUnavailable to 1"
    else:
        return
    short = _shortage(workload, during, otherwise, scope)
    if short and not _shortage(workload, running, otherwise, scope):
        why, fix = short
        yield "upgrade", warning(at, f"{step}. It then {why}. The upgrade never ends.", fix)


@rule("fit/no-room-for-upgrade", *_KINDS, needs_others=True)
def no_room_for_upgrade(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """The nodes, the queue and the quota should have room for what an upgrade adds.

    A RayService starts a whole second cluster before it stops the first, and so does a cluster
    with `upgrade: sideBySide`. An incremental upgrade adds one surge of the fewest replicas. A
    Deployment of up to three replicas by default starts one more pod. Without room the old version
    runs for ever.
    """
    return upgrade_faults.faults("upgrade", subject, scope)


def _shortage(
    workload: Workload, counts: Sequence[int], otherwise: str, scope: Scope
) -> tuple[str, str] | None:
    for resource, need, limit in shortfalls(workload, counts, scope):
        if limit.cause != "pools":
            why = f"needs {show(resource, need)}; {limit.reason}"
            return why, queue_fix(limit, resource, need, otherwise)
    if taken := exceeded_quota(workload, counts, scope):
        return f"takes {taken}", f"Raise the quota, or {otherwise}."
    if known_pools(scope) and any(counts):
        layout = scope.derived(optimistic_nodes).layout(workload)
        layout = replace(layout, packing=layout.packing.with_counts(counts))
        if fits(layout.packing) is False:
            return why_no_room(workload, layout), more_nodes(layout, otherwise)
    return None

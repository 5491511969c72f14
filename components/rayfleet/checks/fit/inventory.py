"""Every pod that the fit rules count on a cluster, for reports and comparisons."""

from typing import NamedTuple

from rayfleet.checks import kinds
from rayfleet.checks.fit.cluster import optimistic_nodes
from rayfleet.checks.fit.requests import pod_requests
from rayfleet.checks.fit.workloads import FIT_KINDS, workload_of
from rayfleet.checks.model.amounts import Amounts
from rayfleet.checks.model.installed.pods import daemon_sets, installation
from rayfleet.checks.model.node_matching import can_schedule
from rayfleet.checks.scope import Scope, Subject


class KnownPods(NamedTuple):
    """Identical pods."""

    subject: Subject
    """Their Deployment, DaemonSet, RayCluster or the like."""
    group: str
    """Which of the subject's pods, such as `the head` or `worker group gpu`."""
    requests: Amounts
    """Of one pod with its sidecars, in thousandths."""
    replicas: int | None
    """At the start. None for a DaemonSet, which has one on each node of `pools`."""
    pools: list[str]
    """Those that its selectors and tolerations allow."""
    owner: Subject | None
    """For the platform's pods, the release, add-on or object that creates them."""


def known_pods(scope: Scope) -> list[KnownPods]:
    """Without the Jobs of charts' hooks, which end before the install does."""
    owners = {one.subject: one.owner for one in scope.derived(installation).members}
    nodes, found = scope.derived(optimistic_nodes), []
    for subject in scope.derived(daemon_sets):
        spec = subject.body["spec"]["template"]["spec"]
        pools = [room.pool.pool for room in nodes.rooms if can_schedule(spec, room.pool)]
        owner = owners.get(subject)
        found.append(KnownPods(subject, "the pod", pod_requests(spec), None, pools, owner))
    for subject in dict.fromkeys([*owners, *scope.of_kind(*FIT_KINDS)]):
        if subject.kind in (kinds.DAEMON_SET, kinds.POD_GROUP):
            continue
        for pods in workload_of(subject, scope).sets:
            ways = zip(nodes.rooms, nodes.obstacles(pods), strict=True)
            pools = [room.pool.pool for room, obstacles in ways if not obstacles]
            owner = owners.get(subject)
            found.append(KnownPods(subject, pods.name, pods.requests, pods.start, pools, owner))
    return found

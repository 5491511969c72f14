"""Reads what decides whether pods get a place: pools, nodes, queues and their other users."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rayfleet.errors import RayfleetError
from rayfleet.live.api import ApiServer, ForbiddenError
from rayfleet.live.diagnosis import has_ended
from rayfleet.live.observation import Surroundings, at, holds, is_unscheduled
from rayfleet.live.publication import read_publication
from rayfleet.render.bundle import Data

_VOLCANO = "scheduling.volcano.sh/v1beta1"
_KARPENTER = "karpenter.sh/v1"
_KUEUE = "kueue.x-k8s.io/v1beta2"
_NOT_ENDED = "status.phase!=Succeeded,status.phase!=Failed"


def lacks_pods(
    subject: Data, cluster: Data | None, pods: list[Data], submitter: Data | None
) -> bool:
    """Whether the surroundings can matter, because a pod is missing or has no node."""
    tasks = at(subject, "spec", "tasks") or ()
    return not has_ended(subject) and (
        len(pods) < max(sum(task.get("replicas", 0) for task in tasks), 1)
        or any(map(is_unscheduled, pods))
        or holds(cluster or subject, "ReplicaFailure")
        or bool(submitter and not at(submitter, "status", "active"))
    )


@contextmanager
def noting(unread: list[str], what: str) -> Iterator[None]:
    """Swallows a failure to read something, and notes it."""
    try:
        yield
    except ForbiddenError:
        unread.append(f"{what} (these credentials may not)")
    except RayfleetError as error:
        unread.append(f"{what} ({error})")


def read_surroundings(api: ApiServer, namespace: str) -> tuple[Surroundings, list[str]]:
    """And the parts that could not be read. A kind that is not installed is empty."""
    unread: list[str] = []

    def read(
        version: str, kind: str, within: str | None = None, fields: str = ""
    ) -> list[Data] | None:
        with noting(unread, f"{kind}s"):
            return api.items(version, kind, within, field_selector=fields)
        return None

    gangs = None
    # Only for the names of holders elsewhere. A team's member gets their sum from the queue.
    with suppress(RayfleetError):
        gangs = api.items(_VOLCANO, "PodGroup", None, field_selector="")
    pools = []
    with noting(unread, "the platform's pools"):
        published = read_publication(api, namespace)
        pools = list(published.publication.platform.pools.values())
        unread += ["the platform's pools (none are published)"] * (not pools)
    around = Surroundings(
        pools=pools,
        nodes=read("v1", "Node"),
        queues=read(_VOLCANO, "Queue"),
        gangs=gangs or read(_VOLCANO, "PodGroup", namespace) or [],
        neighbours=read("v1", "Pod", namespace, _NOT_ENDED) or [],
        node_pools=read(_KARPENTER, "NodePool") or [],
        node_claims=read(_KARPENTER, "NodeClaim") or [],
        kueue_workloads=read(_KUEUE, "Workload", namespace),
        local_queues=read(_KUEUE, "LocalQueue", namespace),
        cluster_queues=read(_KUEUE, "ClusterQueue") or [],
    )
    return around, unread

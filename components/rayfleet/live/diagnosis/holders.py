"""Who holds a resource: workloads by name in the reader's namespace, and queues beyond it."""

from collections import Counter
from collections.abc import Iterable, Mapping

from rayfleet.checks.field import Field
from rayfleet.checks.fit.requests import pod_requests
from rayfleet.checks.model.amounts import Amounts, figure, read_amounts
from rayfleet.checks.model.volcano.queue_tree import ROOT
from rayfleet.conventions.labels import GROUP_NAME_ANNOTATION
from rayfleet.live.observation import Observation, at, is_unscheduled, name_of
from rayfleet.render.bundle import Data
from rayfleet.wording import listed

_MOST_HOLDERS = 5


def shares(resource: str, held: Mapping[str, int]) -> str:
    """Such as `8 by RayJob tune, 4 by Job mpi`, the largest first."""
    ranked = sorted(held.items(), key=lambda item: (-item[1], item[0]))
    return listed((f"{figure(resource, n)} by {who}" for who, n in ranked if n > 0), _MOST_HOLDERS)


def owner_name(seen: Observation, body: Data) -> str:
    """The workload that made a pod, a PodGroup or one of Kueue's Workloads."""
    owner = next(iter(at(body, "metadata", "ownerReferences") or ()), None)
    if owner is None:
        return f"{body['kind']} {name_of(body)}"
    # Kueue's Workload for gated pods belongs to those pods.
    for pod in seen.around.neighbours if owner["kind"] == "Pod" else ():
        if name_of(pod) == owner["name"]:
            return owner_name(seen, gangs_here(seen).get(gang_name(pod), pod))
    own = {at(one, "metadata", "uid") for one in (seen.subject, seen.cluster)}
    return "itself" if owner["uid"] in own else f"{owner['kind']} {owner['name']}"


def by_workload(seen: Observation, resource: str, pods: Iterable[Data]) -> Counter[str]:
    gangs = gangs_here(seen)
    held: Counter[str] = Counter()
    for pod in pods:
        who = owner_name(seen, gangs.get(gang_name(pod), pod))
        held[who] += pod_requests(Field(pod["spec"])).get(resource, 0)
    return held


def by_queue(seen: Observation, resource: str) -> dict[str, int]:
    """Of the top-level queues, each of which counts its children."""
    return {
        f"queue {name_of(queue)}": allocated(queue).get(resource, 0)
        for queue in seen.around.queues or ()
        if name_of(queue) != ROOT and (at(queue, "spec", "parent") or ROOT) == ROOT
    }


def held_by(seen: Observation, resource: str) -> str:
    """Such as `: 8 by queue a, 4 by queue b; in this namespace, 4 by RayJob tune`."""
    placed = (pod for pod in seen.around.neighbours if not is_unscheduled(pod))
    here = shares(resource, by_workload(seen, resource, placed))
    parts = [shares(resource, by_queue(seen, resource)), here and f"in this namespace, {here}"]
    return ": " * any(parts) + "; ".join(filter(None, parts))


def allocated(queue: Data) -> Amounts:
    return read_amounts(Field(queue)["status"]["allocated"])


def gangs_here(seen: Observation) -> dict[str, Data]:
    namespace = seen.subject["metadata"].get("namespace")
    return {name_of(g): g for g in seen.around.gangs if g["metadata"]["namespace"] == namespace}


def gang_name(pod: Data) -> str:
    return at(pod, "metadata", "annotations", GROUP_NAME_ANNOTATION) or ""

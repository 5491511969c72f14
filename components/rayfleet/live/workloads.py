"""Finds a namespace's Ray and Volcano workloads by name."""

from collections.abc import Sequence

from rayfleet.conventions.labels import WORKLOAD_LABEL
from rayfleet.errors import InputError
from rayfleet.live.api import ForbiddenError
from rayfleet.live.observation import at
from rayfleet.live.session import Session
from rayfleet.render.bundle import Data
from rayfleet.spec.problems import choices

KINDS = {
    "rayjob": ("ray.io/v1", "RayJob"),
    "rayservice": ("ray.io/v1", "RayService"),
    "raycluster": ("ray.io/v1", "RayCluster"),
    "vcjob": ("batch.volcano.sh/v1alpha1", "Job"),
    "raycronjob": ("ray.io/v1", "RayCronJob"),
    "cronvcjob": ("batch.volcano.sh/v1alpha1", "CronJob"),
}
"""By kubectl's names."""


class NoSuchWorkloadError(InputError):
    pass


def workloads(session: Session, kinds: Sequence[str]) -> list[tuple[str, Data]]:
    """Each with its kind. A role may cover only some kinds, as KubeRay's own roles do."""
    found, refusals = [], []
    for kind in kinds:
        try:
            found += [(kind, body) for body in session.items(*KINDS[kind], session.namespace)]
        except ForbiddenError as refusal:
            refusals.append(refusal)
    if refusals and len(refusals) == len(kinds):
        raise refusals[0]
    return found


def find_workload(session: Session, name: str, kinds: Sequence[str] = tuple(KINDS)) -> Data:
    """`name` may be `KIND/NAME`, and must be where two workloads share a name."""
    kind, _, bare = name.rpartition("/")
    if kind and kind.lower() not in kinds:
        raise InputError(f"'{kind}' is no kind that this takes. {choices(kind, list(kinds))}")
    everything = workloads(session, [kind.lower()] if kind else kinds)
    # A side-by-side cluster has a suffix to the name that its author gave it.
    for names_of in (_own_name, _given_name):
        found = [(one, body) for one, body in everything if names_of(body) == bare]
        if len({one for one, _ in found}) > 1:
            spelt = " or ".join(f"{one}/{bare}" for one, _ in found)
            raise InputError(f"Several workloads are called {bare}. Write {spelt}.")
        if found:
            return max(
                (body for _, body in found), key=lambda b: b["metadata"]["creationTimestamp"]
            )
    names = sorted({_own_name(body) for _, body in everything})
    fix = choices(bare, names) if names else "Choose another namespace with -n."
    raise NoSuchWorkloadError(f"Namespace {session.namespace} has no workload '{bare}'. {fix}")


def _own_name(body: Data) -> str:
    return str(body["metadata"]["name"])


def _given_name(body: Data) -> object:
    if body["metadata"].get("ownerReferences"):
        return None
    return at(body, "spec", "headGroupSpec", "template", "metadata", "labels", WORKLOAD_LABEL)

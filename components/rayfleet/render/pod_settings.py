"""A group's pod settings over its workload's, and the fields of the pod that they give."""

from itertools import product
from typing import Any, TypeVar

from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Data
from rayfleet.render.objects import present
from rayfleet.render.patch import merged
from rayfleet.render.pod_specs import map_at, maps_in
from rayfleet.spec.pod_settings import PodSettings
from rayfleet.spec.problems import Problem, SpecError
from rayfleet.spec.workload import PodSpec, WorkloadSpec

Pod = TypeVar("Pod", bound=PodSpec)

_SHARED = ("env", *PodSettings.model_fields)
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_MATCH = "matchExpressions"
_FOR_THE_WORK = ("env_from", "mounts", "sidecars", "init_containers")


def with_workload_settings(pod: Pod, workload: WorkloadSpec, *, is_helper: bool = False) -> Pod:
    """A helper, such as a job's submitter, runs none of the user's code and needs less."""
    names = [name for name in _SHARED if not (is_helper and name in _FOR_THE_WORK)]
    return pod.model_copy(
        update={name: _over(getattr(workload, name), getattr(pod, name)) for name in names}
    )


def _over(shared: Any, own: Any) -> Any:
    if isinstance(own, dict):
        return dict(sorted((shared | own).items()))
    if isinstance(own, list):
        return [*(item for item in shared if item not in own), *own]
    return shared if own is None else own


def pod_security_context(pod: PodSpec) -> Data:
    return present(
        seccompProfile={"type": "RuntimeDefault"},
        runAsUser=pod.run_as_user,
        runAsGroup=pod.run_as_group,
        fsGroup=pod.fs_group,
    )


def with_own_placement(place: Data, pod: PodSpec, origin: FieldPath) -> Data:
    """Adds the pod's own selector, tolerations and affinity to those that rayfleet derived."""
    selector, tolerations = place.get("nodeSelector", {}), place.get("tolerations", [])
    for key, value in pod.node_selector.items():
        if selector.get(key, value) != value:
            message = f"nodeSelector has {key}: {value}, and the pool's is {selector[key]}."
            raise SpecError([Problem(origin, message, "Remove it, or name another pool.")])
    own = (one.model_dump(by_alias=True, exclude_none=True) for one in pod.tolerations)
    return place | present(
        nodeSelector=selector | pod.node_selector,
        tolerations=[*tolerations, *(one for one in own if one not in tolerations)],
        affinity=_both(place.get("affinity", {}), pod.affinity),
    )


def _both(derived: Data, own: Data) -> Data:
    """An affinity for the nodes that meet both. Terms are alternatives, so each pair is joined."""
    affinity: Data = merged(derived, own)
    required, preferred = (
        [map_at(one, "nodeAffinity", *path[:-1]).get(path[-1]) for one in (derived, own)]
        for path in ((_REQUIRED, "nodeSelectorTerms"), (_PREFERRED,))
    )
    if all(map(maps_in, required)):
        affinity["nodeAffinity"][_REQUIRED]["nodeSelectorTerms"] = [
            term | {_MATCH: [*ours[_MATCH], *maps_in(term.get(_MATCH))]}
            for ours, term in product(*map(maps_in, required))
        ]
    if all(map(maps_in, preferred)):
        affinity["nodeAffinity"][_PREFERRED] = [one for each in preferred for one in maps_in(each)]
    return affinity

"""A workload with a `placement`: its template and policies on the control plane.

It is rendered for each member as if it ran there alone. The first member's copy is the template,
and an OverridePolicy turns that into the others.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rayfleet.conventions.labels import KUEUE_QUEUE_LABEL
from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Data, Manifest, WorkloadObjects
from rayfleet.render.karmada.names import DIVIDED_ANNOTATION
from rayfleet.render.karmada.policies import placement_policies
from rayfleet.render.karmada.reach import divisible_pods, largest_share, on_member
from rayfleet.render.objects import REVISION_ANNOTATION, revision_of
from rayfleet.render.patch import merged
from rayfleet.render.platform import Platform
from rayfleet.render.pod_defaults.editions import restart_key
from rayfleet.render.pod_specs import map_at, pod_templates
from rayfleet.render.ray.workloads import render_ray_workload
from rayfleet.render.volcano.job import render_volcano_job
from rayfleet.render.written import WAIT_FIELDS
from rayfleet.spec.problems import Problem, SpecError
from rayfleet.spec.ray.cluster import LongRunningSpec, RayWorkloadSpec
from rayfleet.spec.volcano.job import VolcanoJobSpec
from rayfleet.spec.workload import WorkloadSpec

_READY = {"RayCluster": "jsonpath={.status.state}=ready", "RayService": "condition=Ready"}


@dataclass(frozen=True)
class Destination:
    """A member that a workload can be sent to."""

    provider: Any
    """The member's Kubernetes provider."""
    platform: Platform = field(default_factory=Platform)
    after: Sequence[Any] = ()
    """The resources that the workload needs there, such as its namespace."""


@dataclass(frozen=True)
class Placed:
    policies: list[Manifest]
    """In the order of their creation."""
    template: Manifest
    companions: Mapping[str, list[Manifest]]
    """Supporting objects by member, created there directly. So a network policy exists before
    any pod, and no secret is stored on the control plane."""
    copies: Mapping[str, Manifest]
    """The Ray object or Job that each member may get from Karmada, at its largest share."""
    restart_keys: Mapping[str, str]
    """By member, the `restart_key` of its copy."""


def render_placed(
    name: str, spec: WorkloadSpec, members: Mapping[str, Platform], origin: FieldPath = ()
) -> Placed:
    placement = spec.placement
    assert placement
    # The same on every member, so that no edition of the pod defaults needs an OverridePolicy that
    # another does not.
    restricted = tuple({n for there in members.values() for n in there.restricted_namespaces})
    members = {m: replace(there, restricted_namespaces=restricted) for m, there in members.items()}
    specs = {member: on_member(spec, member, origin) for member in sorted(members)}
    if placement.is_divided:
        _require_same_pods(spec, specs, origin)
    rendered = {m: _render(name, own, members[m], origin) for m, own in specs.items()}
    whole = {member: _marked(objects.workload, spec) for member, objects in rendered.items()}
    template = next(iter(whole.values()))
    return Placed(
        placement_policies(template, placement, {m: c.body for m, c in whole.items()}),
        template,
        {member: objects.companions for member, objects in rendered.items()},
        {
            m: _render(name, largest_share(s, m), members[m], origin).workload
            for m, s in specs.items()
        },
        {member: restart_key(copy.body) for member, copy in whole.items()},
    )


def _render(
    name: str, spec: WorkloadSpec, platform: Platform, origin: FieldPath
) -> WorkloadObjects:
    if isinstance(spec, VolcanoJobSpec):
        return render_volcano_job(name, spec, platform, origin)
    assert isinstance(spec, RayWorkloadSpec)
    return render_ray_workload(name, spec, platform, origin)


def _require_same_pods(
    spec: WorkloadSpec, specs: Mapping[str, WorkloadSpec], origin: FieldPath
) -> None:
    pods = divisible_pods(spec, origin)
    for member, own in specs.items():
        if divisible_pods(own, origin) != pods:
            at = (*origin, "placement", "overrides", member)
            message = f"Karmada decides how many of the {pods[1]} pods of {pods[0]} it gets."
            raise SpecError([Problem(at, message, "Set weights instead.")])


def _marked(manifest: Manifest, spec: WorkloadSpec) -> Manifest:
    assert spec.placement
    annotations: Data = {DIVIDED_ANNOTATION: "true"} if spec.placement.is_divided else {}
    if REVISION_ANNOTATION in manifest.body["metadata"].get("annotations", {}):
        # A hash of the spec, not of the copy, so that no job reruns when a member joins or leaves.
        written = spec.model_dump(
            exclude={"placement", *WAIT_FIELDS}, exclude_defaults=True, warnings=False
        )
        labels = (map_at(one, "metadata", "labels") for one in pod_templates(manifest.body))
        # Pods that have started cannot enter Kueue or leave it.
        in_kueue = [True] * any(KUEUE_QUEUE_LABEL in one for one in labels)
        revision = revision_of([written, spec.placement.overrides, *in_kueue])
        annotations[REVISION_ANNOTATION] = revision
        authored = revision_of([manifest.written, spec.placement.overrides])
        manifest = replace(manifest, written=authored)
    if isinstance(spec, LongRunningSpec) and spec.wait:
        annotations["pulumi.com/waitFor"] = _READY[manifest.kind]
        annotations["pulumi.com/timeoutSeconds"] = str(spec.timeout_seconds)
    return replace(manifest, body=merged(manifest.body, {"metadata": {"annotations": annotations}}))

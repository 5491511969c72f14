"""An entry with a `placement`: Karmada places each object that makes pods, and every member that
can get one has the other objects."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Manifest
from rayfleet.render.karmada.policies import placement_policies
from rayfleet.render.karmada.reach import on_member
from rayfleet.render.manifests.objects import kind_of, render_manifests
from rayfleet.render.platform import Platform
from rayfleet.render.pod_specs import map_at, pod_templates
from rayfleet.spec.karmada.placement import PlacementSpec
from rayfleet.spec.manifests import ManifestsSpec
from rayfleet.spec.problems import Problem, SpecError

_DIVISIBLE = ("apps/Deployment", "apps/StatefulSet")
_PLACEABLE = (*_DIVISIBLE, "apps/DaemonSet", "batch/Job", "batch/CronJob", "Pod")


@dataclass(frozen=True)
class PlacedObjects:
    policies: list[Manifest]
    templates: list[Manifest]
    companions: Mapping[str, list[list[Manifest]]]
    """By member, in steps."""
    copies: Mapping[str, list[Manifest]]
    """By member, what it may get from Karmada, at its largest share."""


def render_placed_manifests(
    spec: ManifestsSpec,
    members: Mapping[str, Platform],
    origin: FieldPath = (),
    *,
    namespaces: bool = True,
) -> PlacedObjects:
    placement = spec.placement
    assert placement
    steps = {
        name: render_manifests(on_member(spec, name, origin), there, origin, namespaces=namespaces)
        for name, there in sorted(members.items())
    }
    placed = {
        name: {one.identity: one for step in own for one in step if _makes_pods(one)}
        for name, own in steps.items()
    }
    first = next(iter(placed.values()))
    problems = [problem for one in first.values() if (problem := _refusal(one, placement))]
    if any(own.keys() != first.keys() for own in placed.values()):
        message = "The overrides add or remove an object that Karmada places."
        problems.append(Problem((*origin, "placement", "overrides"), message, "Use patches."))
    if problems:
        raise SpecError(problems)
    policies = [
        policy
        for identity, template in first.items()
        for policy in placement_policies(
            replace(template, origin=origin),
            placement,
            {name: own[identity].body for name, own in placed.items()},
        )
    ]
    return PlacedObjects(
        policies,
        list(first.values()),
        {m: [[o for o in step if not _makes_pods(o)] for step in own] for m, own in steps.items()},
        {m: [_share(one, placement, m) for one in own.values()] for m, own in placed.items()},
    )


def _makes_pods(manifest: Manifest) -> bool:
    return manifest.namespace is not None and any(pod_templates(manifest.body))


def _refusal(manifest: Manifest, placement: PlacementSpec) -> Problem | None:
    kind = kind_of(manifest.body)
    if kind not in _PLACEABLE:
        message = f"Only Kubernetes' own workloads can be placed from here, and not a {kind}."
        return Problem(manifest.origin, message, "Use its own section, or name a cluster.")
    if placement.is_divided and kind not in _DIVISIBLE:
        message = f"A {manifest.kind} has no replicas to divide."
        return Problem(manifest.origin, message, "Use strategy one or duplicated.")
    return None


def _share(manifest: Manifest, placement: PlacementSpec, member: str) -> Manifest:
    spec = map_at(manifest.body, "spec")
    total = spec.get("replicas", 1)
    if not placement.is_divided or not isinstance(total, int):
        return manifest
    share = {"replicas": placement.largest_share(total, member)}
    return replace(manifest, body=manifest.body | {"spec": spec | share})

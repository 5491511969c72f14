"""The renderers of the components for `rayfleet:manifests`."""

from collections.abc import Mapping
from itertools import chain

from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Rendered, RenderedComponent
from rayfleet.render.karmada.workloads import Destination
from rayfleet.render.manifests.objects import render_manifests
from rayfleet.render.manifests.placed import render_placed_manifests
from rayfleet.render.platform import Platform
from rayfleet.spec.manifests import ManifestsSpec


def manifests(
    name: str, spec: ManifestsSpec, *, platform: Platform, origin: FieldPath, **_: object
) -> RenderedComponent:
    return RenderedComponent.of(chain(*render_manifests(spec, platform, origin, namespaces=False)))


def placed_manifests(
    name: str,
    spec: ManifestsSpec,
    *,
    members: Mapping[str, Destination],
    origin: FieldPath,
    **_: object,
) -> RenderedComponent:
    platforms = {member: there.platform for member, there in members.items()}
    placed = render_placed_manifests(spec, platforms, origin, namespaces=False)
    on_members = {
        there.provider: Rendered(
            tuple(chain(*placed.companions[member])), propagated=tuple(placed.copies[member])
        )
        for member, there in members.items()
    }
    return RenderedComponent(Rendered((*placed.policies, *placed.templates)), on_members)

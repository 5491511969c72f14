"""The base of components that register objects on more than one API server."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import pulumi

from rayfleet.errors import RayfleetError
from rayfleet.kubernetes.objects import KubernetesComponent
from rayfleet.render.bundle import Manifest
from rayfleet.resolve import Sources
from rayfleet.spec.karmada.placement import PlacementSpec
from rayfleet.spec.karmada.section import CONTROL_PLANE


class SpanningComponent(KubernetesComponent):
    def _register_on(
        self,
        provider: pulumi.ProviderResource | None,
        instance: str,
        manifests: Iterable[Manifest],
        sources: Sources | None = None,
        after: Sequence[pulumi.Resource] = (),
    ) -> list[pulumi.CustomResource]:
        """Registers `manifests` in order, with `provider` or else the component's own."""
        registered: list[pulumi.CustomResource] = []
        for manifest in manifests:
            own = pulumi.ResourceOptions(
                provider=provider, retain_on_delete=manifest.patch_only or None
            )
            options = self._child_options([*after, *registered]).merge(own)
            registered += self._register_and_wait(instance, manifest, options, sources)
        return registered


class CopyOnMember(pulumi.ComponentResource):
    """A placeholder for a copy that Karmada may have put on a member.

    Pulumi does not see those copies. With this, a preview lists the ones that a change deletes.
    """

    def __init__(
        self, instance: str, member: str, template: Manifest, parent: pulumi.Resource
    ) -> None:
        # A stack has one fleet. A user's program may have several, with the same members.
        own = "" if instance.partition(".")[0] == CONTROL_PLANE else f"{instance}: "
        what = "/".join(filter(None, (template.kind, template.namespace, template.name)))
        options = pulumi.ResourceOptions(parent=parent)
        super().__init__("rayfleet:index:CopyOnMember", f"{own}{what} on {member}", None, options)
        self.register_outputs({})


def with_output(manifest: Manifest, field: str) -> Manifest:
    """Declares `field`, since a resource has an Output only for the fields that it was given."""
    return replace(manifest, body={**manifest.body, field: None})


def check_members(name: str, placement: PlacementSpec | None, members: Collection[str]) -> None:
    if not placement or not members or set(placement.weights) not in (set(), set(members)):
        raise RayfleetError(
            f"{name} needs a placement in its spec, and at least one entry in `members`: "
            "those of the placement's weights, if it has any."
        )

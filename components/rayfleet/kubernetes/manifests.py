"""Components for any Kubernetes objects."""

from collections.abc import Iterable, Mapping, Sequence

import pulumi

from rayfleet.kubernetes.karmada.spanning import CopyOnMember, check_members
from rayfleet.kubernetes.objects import KubernetesComponent, Secrets
from rayfleet.render.bundle import Manifest
from rayfleet.render.karmada.workloads import Destination
from rayfleet.render.late import CONFIG_SECRETS
from rayfleet.render.manifests.objects import PREREQUISITE_STEPS, render_manifests
from rayfleet.render.manifests.placed import render_placed_manifests
from rayfleet.render.platform import Platform
from rayfleet.spec.manifests import ManifestsSpec


class _InSteps(KubernetesComponent):
    def _register_steps(
        self,
        instance: str,
        steps: Iterable[list[Manifest]],
        secrets: Secrets | None,
        after: Sequence[pulumi.Resource] = (),
        provider: pulumi.ProviderResource | None = None,
    ) -> list[pulumi.Resource]:
        """The objects of a step are created side by side, after the last step that has any."""
        registered: list[pulumi.Resource] = []
        sources = {CONFIG_SECRETS: secrets or {}}
        for step in filter(None, steps):
            options = self._child_options(after).merge(pulumi.ResourceOptions(provider=provider))
            after = [
                resource
                for one in step
                for resource in self._register_and_wait(
                    f"{instance}.{one.namespace or ''}".rstrip("."), one, options, sources
                )
            ]
            registered += after
        return registered


class Manifests(_InSteps):
    """Objects as they are written, each after those that it may need."""

    prerequisites: list[pulumi.Resource]
    """Those that pods refer to, such as ConfigMaps, claims and accounts."""

    def __init__(
        self,
        name: str,
        spec: ManifestsSpec,
        *,
        platform: Platform | None = None,
        secrets: Secrets | None = None,
        create_namespaces: bool = True,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        steps = render_manifests(spec, platform or Platform(), namespaces=create_namespaces)
        super().__init__(name, opts)
        self.prerequisites = self._register_steps(name, steps[:PREREQUISITE_STEPS], secrets)
        self._register_steps(name, steps[PREREQUISITE_STEPS:], secrets, self.prerequisites)
        self.register_outputs({})


class PlacedManifests(_InSteps):
    """Objects with a `placement`. Its provider is the control plane's.

    Karmada places each that makes pods. All of `members` get the others directly.
    """

    def __init__(
        self,
        name: str,
        spec: ManifestsSpec,
        *,
        members: Mapping[str, Destination],
        secrets: Secrets | None = None,
        create_namespaces: bool = True,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        check_members(name, spec.placement, members)
        platforms = {member: there.platform for member, there in members.items()}
        placed = render_placed_manifests(spec, platforms, namespaces=create_namespaces)
        super().__init__(name, opts)
        needs: list[pulumi.Resource] = []
        for member, there in sorted(members.items()):
            steps, instance = placed.companions[member], f"{name}.{member}"
            needs += there.after
            needs += self._register_steps(instance, steps, secrets, there.after, there.provider)
            for template in placed.templates:
                CopyOnMember(name, member, template, self)
        overrides = [one for one in placed.policies if one.kind == "OverridePolicy"]
        others = [one for one in placed.policies if one.kind != "OverridePolicy"]
        self._register_steps(name, [overrides, others, placed.templates], None, needs)
        self.register_outputs({})

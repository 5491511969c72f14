"""Components on the control plane: CRDs and interpreters, queues, and placed workloads."""

from collections.abc import Collection, Mapping
from typing import Any

import pulumi

from rayfleet.kubernetes.connection import connection_of
from rayfleet.kubernetes.editions import placed_in_kept_edition, platform_editions
from rayfleet.kubernetes.karmada.spanning import CopyOnMember, SpanningComponent, check_members
from rayfleet.kubernetes.objects import KubernetesComponent, Secrets, checked_name, register_object
from rayfleet.kubernetes.ray import gcs_sources
from rayfleet.kubernetes.readiness.commentary import explain_wait
from rayfleet.live.observation import Target
from rayfleet.render.karmada.kinds import fleet_kinds, render_definition, render_interpreter
from rayfleet.render.karmada.queues import shared_objects, sharing_policy
from rayfleet.render.karmada.reach import on_member
from rayfleet.render.karmada.workloads import Destination, render_placed
from rayfleet.render.late import CONFIG_SECRETS
from rayfleet.render.ray.access import access_details
from rayfleet.spec.ray.cluster import RayClusterSpec, RayWorkloadSpec
from rayfleet.spec.ray.section import RayClusterName, RayOwnerName
from rayfleet.spec.volcano.job import VolcanoJobSpec
from rayfleet.spec.volcano.section import VolcanoJobName, VolcanoSpec
from rayfleet.spec.workload import WorkloadSpec

_NAME_TYPES: dict[type, object] = {RayClusterSpec: RayClusterName, VolcanoJobSpec: VolcanoJobName}


class KarmadaKinds(KubernetesComponent):
    """CRDs and interpreters for Ray's and Volcano's kinds. Members must depend on it."""

    def __init__(
        self,
        name: str,
        *,
        ray: bool = True,
        volcano: bool = True,
        crds: bool = True,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__(name, opts)
        for kind in fleet_kinds(ray=ray, volcano=volcano):
            definition = [render_definition(kind)] if crds else []
            self._register_in_order([*definition, render_interpreter(kind)])
        self.register_outputs({})


class FleetQueues(KubernetesComponent):
    """The spec's queues and priority classes, copied to `members`. It is done when each queue is
    open on all of them."""

    def __init__(
        self,
        name: str,
        spec: VolcanoSpec,
        *,
        members: Collection[str],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__(name, opts)
        shared = shared_objects(spec)
        policy = self._register_in_order([sharing_policy(shared, members)] if shared else [])
        queues: dict[str, pulumi.Resource] = {}
        for manifest in shared:
            parent = queues.get(manifest.body.get("spec", {}).get("parent"))
            options = self._child_options([parent] if parent else policy)
            resource = register_object(name, manifest, options)
            if manifest.kind == "Queue":
                queues[manifest.name] = resource
            for member in members:
                CopyOnMember(name, member, manifest, self)
        self.register_outputs({})


class PlacedWorkload(SpanningComponent):
    """A Ray workload or Volcano Job with a `placement`. Its provider is the control plane's.

    It can go to all of `members`: narrowing them by region, label or pool is the caller's part.
    """

    resource: pulumi.CustomResource
    access: dict[str, pulumi.Output[dict[str, str]]]
    """For a Ray workload, by member: how to reach it while it runs there."""

    def __init__(
        self,
        name: str,
        spec: WorkloadSpec,
        *,
        members: Mapping[str, Destination],
        object_name: str | None = None,
        secrets: Secrets | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        check_members(name, spec.placement, members)
        platforms = [platform_editions(spec, there.platform) for there in members.values()]
        own_name = checked_name(object_name or name, _NAME_TYPES.get(type(spec), RayOwnerName))
        editions = [
            render_placed(own_name, spec, dict(zip(members, edition, strict=True)))
            for edition in zip(*platforms, strict=True)
        ]
        super().__init__(name, opts)
        placed = placed_in_kept_edition(name, editions, connection_of(self), self._child_options())
        needs: list[pulumi.Resource] = []
        for member, there in sorted(members.items()):
            objects, instance = placed.companions[member], f"{name}.{member}"
            sources: dict[str, Any] = {CONFIG_SECRETS: secrets or {}}
            if isinstance(spec, RayWorkloadSpec):
                sources |= gcs_sources(instance, on_member(spec, member), self)
            needs += there.after
            needs += self._register_on(there.provider, instance, objects, sources, there.after)
            CopyOnMember(name, member, placed.template, self)
        needs += self._register_on(None, name, placed.policies, after=needs)
        (self.resource,) = self._register_on(None, name, [placed.template], after=needs)
        if spec.wait:
            self._explain_wait(Target.of(placed.template.body), members, needs)
        self.access = {
            member: _access(own_name, on_member(spec, member), there.provider)
            for member, there in members.items()
            if isinstance(spec, RayWorkloadSpec)
        }
        self.register_outputs({"access": self.access})

    def _explain_wait(
        self, workload: Target, members: Mapping[str, Destination], after: list[pulumi.Resource]
    ) -> None:
        """The cause is either that Karmada finds no member, or on the member that it chose."""
        options, name = self._child_options(after), f"{workload.name}-{workload.kind.lower()}"
        binding = Target("work.karmada.io/v1alpha2", "ResourceBinding", workload.namespace, name)
        explain_wait(self.resource, binding, connection_of(self), options)
        for member, there in members.items():
            explain_wait(self.resource, workload, connection_of(there.provider), options, member)


def _access(
    name: str, spec: RayWorkloadSpec, provider: pulumi.ProviderResource
) -> pulumi.Output[dict[str, str]]:
    context = pulumi.Output.from_input(vars(provider).get("context"))
    return context.apply(lambda known: access_details(name, spec, known))

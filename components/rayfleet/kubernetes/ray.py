"""Ray's components."""

from typing import ClassVar

import pulumi

from rayfleet.errors import RayfleetError
from rayfleet.kubernetes.charts import register_chart
from rayfleet.kubernetes.connection import connection_of
from rayfleet.kubernetes.editions import in_kept_edition, platform_editions
from rayfleet.kubernetes.group_sizes import GroupSizes
from rayfleet.kubernetes.objects import KubernetesComponent, Secrets, checked_name, register_object
from rayfleet.kubernetes.password import Password
from rayfleet.render.late import CONFIG_SECRETS
from rayfleet.render.platform import Platform
from rayfleet.render.ray.access import access_details
from rayfleet.render.ray.gcs_server import GCS_PASSWORD, own_server
from rayfleet.render.ray.operator import kuberay_release
from rayfleet.render.ray.workloads import render_ray_workload
from rayfleet.resolve import Sources
from rayfleet.spec.ray.cluster import RayClusterSpec, RayWorkloadSpec
from rayfleet.spec.ray.job import RayJobSpec
from rayfleet.spec.ray.section import KubeRayOperatorSpec, RayClusterName, RayOwnerName
from rayfleet.spec.ray.service import RayServiceSpec


class KubeRayOperator(KubernetesComponent):
    """The operator, after its CRDs.

    With `volcano`, every Ray pod on the cluster is gang-scheduled, and this must depend on
    Volcano. `cron_jobs` lets it run jobs that have a schedule, and `tls` workloads with that key.
    """

    def __init__(
        self,
        name: str,
        spec: KubeRayOperatorSpec,
        *,
        volcano: bool = False,
        cron_jobs: bool = False,
        tls: bool = False,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__(name, opts)
        if spec.install:
            release = kuberay_release(spec, volcano=volcano, cron_jobs=cron_jobs, tls=tls)
            register_chart(name, release, self._child_options())
        self.register_outputs({})


def gcs_sources(name: str, spec: RayWorkloadSpec, parent: pulumi.Resource) -> Sources:
    """The password of the workload's own Valkey or Redis, where it has one."""
    if not own_server(spec):
        return {}
    return {GCS_PASSWORD.source: {GCS_PASSWORD.attribute: Password(f"{name}.gcs", parent).value}}


class RayWorkload(KubernetesComponent):
    """`object_name` is its name in Kubernetes, if not `name`. `secrets` gives the values that the
    spec's `fromConfig` entries name."""

    _spec_type: ClassVar[type[RayWorkloadSpec]]
    _name_type: ClassVar[object] = RayOwnerName

    resource: pulumi.CustomResource
    access: pulumi.Output[dict[str, str]]
    """Addresses, commands and the versions that a client needs, once the workload is up."""

    def __init__(
        self,
        name: str,
        spec: RayWorkloadSpec,
        *,
        object_name: str | None = None,
        platform: Platform | None = None,
        secrets: Secrets | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        if not isinstance(spec, self._spec_type):
            raise RayfleetError(
                f"{type(self).__name__} takes a {self._spec_type.__name__}, not a "
                f"{type(spec).__name__}. Build one with {self._spec_type.__name__}(**settings)."
            )
        ray_name = checked_name(object_name or name, self._name_type)
        platforms = platform_editions(spec, platform or Platform())
        editions = [render_ray_workload(ray_name, spec, one) for one in platforms]
        super().__init__(name, opts)
        connection = connection_of(self)
        objects = in_kept_edition(name, editions, connection, self._child_options())
        sources = {CONFIG_SECRETS: secrets or {}, **gcs_sources(name, spec, self)}
        self.resource = self._register_workload(objects, sources)

        last: pulumi.Resource = self.resource
        if isinstance(spec, RayServiceSpec):
            GroupSizes(name, editions[-1].workload, self.resource, self._child_options())
        if spec.wait:
            last = self._wait_for(name, objects.workload, self.resource, spec.timeout_seconds)
        for manifest in objects.ways_in:
            last = register_object(name, manifest, self._child_options([self.resource, last]))
        if objects.active_service:
            # The engine deletes the previous cluster last, and not at all after a failure.
            last = register_object(name, objects.active_service, self._child_options([last]))
        self.access = pulumi.Output.all(connection.context, last.urn).apply(
            lambda known: access_details(ray_name, spec, known[0])
        )
        self.register_outputs({"access": self.access})


class RayCluster(RayWorkload):
    """A Ray cluster that stays up."""

    _spec_type = RayClusterSpec
    _name_type = RayClusterName


class RayJob(RayWorkload):
    """A job on a cluster of its own. An edit runs it anew."""

    _spec_type = RayJobSpec


class RayService(RayWorkload):
    """Serve applications."""

    _spec_type = RayServiceSpec

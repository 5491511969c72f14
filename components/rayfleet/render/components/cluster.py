"""The renderers of the components in `rayfleet.kubernetes` that stay on one cluster."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws.addons import installed_addons
from rayfleet.render.aws.controllers import autoscaler_release, load_balancer_release
from rayfleet.render.aws.handles import ClusterHandle
from rayfleet.render.aws.stores import StoreIds
from rayfleet.render.bundle import Manifest, NodeShape, Rendered, RenderedComponent
from rayfleet.render.gpu.efa import render_efa_plugin
from rayfleet.render.gpu.nvidia import render_nvidia_plugin
from rayfleet.render.ingress.backends import DashboardTargets
from rayfleet.render.ingress.objects import render_ingress
from rayfleet.render.kueue import installation as kueue_installation
from rayfleet.render.kueue.queues import render_local_queues
from rayfleet.render.monitoring.installation import render_installation
from rayfleet.render.monitoring.watched import Watched
from rayfleet.render.nodes import node_shapes
from rayfleet.render.platform import Platform
from rayfleet.render.ray.operator import kuberay_release
from rayfleet.render.ray.workloads import render_ray_workload
from rayfleet.render.serve.gateway import envoy_gateway_release, gateway_class
from rayfleet.render.storage.volumes import render_volumes
from rayfleet.render.teams.team import render_team
from rayfleet.render.volcano.job import render_volcano_job
from rayfleet.render.volcano.operator import render_volcano
from rayfleet.render.volcano.queues import described_queues, render_priority_class, render_queue
from rayfleet.spec.aws.eks import EksSpec
from rayfleet.spec.ingress import IngressSpec
from rayfleet.spec.kueue import KueueSpec
from rayfleet.spec.monitoring.section import MonitoringSpec
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.operator import ChartSpec
from rayfleet.spec.ray.cluster import RayWorkloadSpec
from rayfleet.spec.ray.section import KubeRayOperatorSpec
from rayfleet.spec.storage import StoreSpec
from rayfleet.spec.teams.team import TeamSpec
from rayfleet.spec.volcano.job import VolcanoJobSpec
from rayfleet.spec.volcano.section import VolcanoSpec, parents_first


def bare_object(name: str, manifest: Manifest, **_: object) -> RenderedComponent:
    return RenderedComponent.of([manifest])


def eks_addons(
    name: str, spec: EksSpec | None, stores: Collection[StoreSpec], origin: FieldPath
) -> RenderedComponent:
    return RenderedComponent(Rendered(addons=installed_addons(spec, stores, origin)))


def nvidia_plugin(
    name: str,
    spec: ChartSpec,
    *,
    pools: Mapping[str, NodePoolSpec],
    own_nodes: bool,
    origin: FieldPath,
) -> RenderedComponent:
    shapes = node_shapes(pools, name, own=own_nodes)
    return RenderedComponent(render_nvidia_plugin(spec, pools, shapes, origin))


def efa_plugin(
    name: str,
    spec: ChartSpec,
    *,
    pools: Mapping[str, NodePoolSpec],
    own_nodes: bool,
    origin: FieldPath,
) -> RenderedComponent:
    return RenderedComponent(
        render_efa_plugin(spec, node_shapes(pools, name, own=own_nodes), origin)
    )


def cluster_autoscaler(
    name: str,
    spec: ChartSpec,
    *,
    cluster: ClusterHandle,
    pools: Collection[NodeShape],
    origin: FieldPath,
) -> RenderedComponent:
    return RenderedComponent(Rendered(charts=(autoscaler_release(spec, cluster, pools, origin),)))


def load_balancer_controller(
    name: str, spec: ChartSpec, *, cluster: ClusterHandle, vpc_id: Any, origin: FieldPath
) -> RenderedComponent:
    release = load_balancer_release(spec, cluster, vpc_id, origin)
    return RenderedComponent(Rendered(charts=(release,)))


def envoy_gateway(name: str, spec: ChartSpec, *, origin: FieldPath) -> RenderedComponent:
    release = envoy_gateway_release(spec, origin)
    return RenderedComponent(Rendered((gateway_class(origin),), charts=(release,)))


def store_volumes(
    name: str,
    spec: StoreSpec,
    *,
    namespaces: Collection[str],
    store_name: str,
    ids: StoreIds | None,
    read_only_in: Collection[str],
    origin: FieldPath,
    **_: object,
) -> RenderedComponent:
    return RenderedComponent.of(
        render_volumes(store_name, spec, namespaces, ids or {}, origin, read_only_in)
    )


def team(
    name: str, spec: TeamSpec, *, team_name: str, platform: Platform, **_: object
) -> RenderedComponent:
    """Without its namespace, which a stack registers apart."""
    return RenderedComponent.of(render_team(team_name, spec, platform))


def volcano(name: str, spec: VolcanoSpec, *, platform: Platform, **_: object) -> RenderedComponent:
    operator = render_volcano(spec, platform)
    manifests = (
        *operator.manifests,
        *(render_queue(queue, spec.queues[queue]) for queue in parents_first(spec.queues)),
        *(render_priority_class(*item) for item in sorted(spec.priority_classes.items())),
    )
    implied = (*operator.implied, *described_queues(spec))
    return RenderedComponent(replace(operator, manifests=manifests, implied=implied))


def volcano_job(
    name: str,
    spec: VolcanoJobSpec,
    *,
    object_name: str,
    platform: Platform,
    origin: FieldPath,
    **_: object,
) -> RenderedComponent:
    return RenderedComponent.of(render_volcano_job(object_name, spec, platform, origin))


def kueue(name: str, spec: KueueSpec, *, platform: Platform, **_: object) -> RenderedComponent:
    return RenderedComponent(kueue_installation.render_installation(spec, platform).whole())


def local_queues(
    name: str, queues: Collection[str], *, namespace: str, **_: object
) -> RenderedComponent:
    return RenderedComponent.of(render_local_queues(queues, namespace))


def kuberay_operator(
    name: str, spec: KubeRayOperatorSpec, *, volcano: bool, cron_jobs: bool, tls: bool, **_: object
) -> RenderedComponent:
    release = kuberay_release(spec, volcano=volcano, cron_jobs=cron_jobs, tls=tls)
    return RenderedComponent(Rendered(charts=(release,) if spec.install else ()))


def ray_workload(
    name: str,
    spec: RayWorkloadSpec,
    *,
    object_name: str,
    platform: Platform,
    origin: FieldPath,
    **_: object,
) -> RenderedComponent:
    return RenderedComponent.of(render_ray_workload(object_name, spec, platform, origin))


def monitoring(
    name: str,
    spec: MonitoringSpec,
    *,
    watched: Watched,
    private_from: Collection[str] = (),
    **_: object,
) -> RenderedComponent:
    return RenderedComponent(render_installation(spec, watched, private_from).whole())


def dashboard_ingress(
    name: str, spec: IngressSpec, *, targets: DashboardTargets, origin: FieldPath, **_: object
) -> RenderedComponent:
    return RenderedComponent.of(render_ingress(spec, targets, origin).manifests())

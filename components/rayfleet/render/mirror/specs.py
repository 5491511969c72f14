"""Each section of a stack, with the images that it deploys pointed at the mirror.

The result is what a user could have written by hand, so the renderers and components need not
know about mirrors. Workloads are not here: their images depend on their pools, and
`Platform.image_mirror` covers them.
"""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, TypeVar

from rayfleet import versions
from rayfleet.render.mirror.charts import mirrored_values
from rayfleet.render.mirror.images import mirror_containers, mirrored_image
from rayfleet.spec.base import Spec
from rayfleet.spec.cluster import ClusterSpec
from rayfleet.spec.image_mirror import ImageMirrorSpec
from rayfleet.spec.karmada.section import ControlPlaneSpec, KarmadaSpec
from rayfleet.spec.kueue import KueueSpec
from rayfleet.spec.monitoring.section import MonitoringSpec
from rayfleet.spec.operator import ChartSpec
from rayfleet.spec.ray.section import RaySpec
from rayfleet.spec.volcano.section import VolcanoSpec

Section = TypeVar("Section", bound=Spec)
Chart = TypeVar("Chart", bound=ChartSpec | ControlPlaneSpec)
Mirror = ImageMirrorSpec | None


def mirrored_chart(spec: Chart, chart: versions.PinnedChart, mirror: Mirror) -> Chart:
    return _with(spec, values=mirrored_values(chart, spec.values, mirror)) if mirror else spec


def mirrored_cluster(spec: ClusterSpec) -> ClusterSpec:
    """The login proxy, and the nodes' right to fill a pull-through cache."""
    mirror = spec.image_mirror
    if mirror and spec.ingress:
        proxy = _mirrored_pod(spec.ingress.proxy, mirror, ":".join(versions.LOGIN_PROXY_IMAGE))
        spec = _with(spec, ingress=_with(spec.ingress, proxy=proxy))
    if mirror and spec.eks:
        repositories = sorted({*spec.eks.pull_through_repositories, *mirror.ecr_repositories()})
        spec = _with(spec, eks=_with(spec.eks, pull_through_repositories=repositories))
    return spec


def mirrored_ray(spec: RaySpec, mirror: Mirror) -> RaySpec:
    return _with(spec, operator=mirrored_chart(spec.operator, versions.KUBERAY_CHART, mirror))


def mirrored_volcano(spec: VolcanoSpec, mirror: Mirror) -> VolcanoSpec:
    if mirror and (load := spec.load_aware) and load.descheduler:
        descheduler = _mirrored_pod(load.descheduler, mirror, load.descheduler.image)
        spec = _with(spec, load_aware=_with(load, descheduler=descheduler))
    return _with(spec, operator=mirrored_chart(spec.operator, versions.VOLCANO_CHART, mirror))


def mirrored_kueue(spec: KueueSpec, mirror: Mirror) -> KueueSpec:
    return _with(spec, operator=mirrored_chart(spec.operator, versions.KUEUE_CHART, mirror))


def mirrored_monitoring(spec: MonitoringSpec, mirror: Mirror) -> MonitoringSpec:
    if mirror is None:
        return spec
    return _with(
        spec,
        operator=mirrored_chart(spec.operator, versions.PROMETHEUS_STACK_CHART, mirror),
        dcgm_exporter=mirrored_chart(spec.dcgm_exporter, versions.DCGM_EXPORTER_CHART, mirror),
        grafana=_with(spec.grafana, ray_image=mirrored_image(spec.grafana.ray_image, mirror)),
    )


def mirrored_fleet(spec: KarmadaSpec, clusters: Mapping[str, ClusterSpec]) -> KarmadaSpec:
    """Each part pulls through the mirror of the cluster that it runs on."""
    for name, member in spec.members.items():
        if member.mode == "pull" and (mirror := clusters[name].image_mirror):
            image = mirrored_image(member.agent_image or versions.KARMADA_AGENT_IMAGE, mirror)
            spec = _with(spec, members=spec.members | {name: _with(member, agent_image=image)})
    if not (spec.host and (mirror := clusters[spec.host].image_mirror)):
        return spec
    plane = mirrored_chart(spec.control_plane, versions.KARMADA_CHART, mirror)
    backup = spec.backup and _mirrored_pod(spec.backup, mirror, versions.AWS_CLI_IMAGE)
    dispatcher = spec.volcano_global
    if dispatcher:
        controller = dispatcher.controller_image or versions.VOLCANO_GLOBAL_CONTROLLER_IMAGE
        webhook = dispatcher.webhook_image or versions.VOLCANO_GLOBAL_WEBHOOK_IMAGE
        dispatcher = _with(
            dispatcher,
            controller_image=mirrored_image(controller, mirror),
            webhook_image=mirrored_image(webhook, mirror),
        )
    return _with(spec, control_plane=plane, backup=backup, volcano_global=dispatcher)


def _mirrored_pod(spec: Section, mirror: ImageMirrorSpec, default: str) -> Section:
    """For a spec with an `image`, and a `patch` that may add containers."""
    image, patch = vars(spec)["image"], deepcopy(vars(spec)["patch"])
    mirror_containers(patch, mirror)
    return _with(spec, image=mirrored_image(image or default, mirror), patch=patch)


def _with(spec: Section, **fields: Any) -> Section:
    return spec.model_copy(update=fields)

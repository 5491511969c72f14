"""The chart values that point each pinned chart's images at the mirror.

They cover the images that a chart's optional parts, its hooks and its operator start. A test holds
the table against the charts' own values.
"""

from functools import reduce

from rayfleet import versions
from rayfleet.conventions.images import ImageRef
from rayfleet.render.bundle import Data
from rayfleet.render.mirror.images import mirrored_image
from rayfleet.render.patch import merged
from rayfleet.render.pod_specs import map_at
from rayfleet.spec.image_mirror import EKS_REGISTRY, ImageMirrorSpec

_KARMADA = {
    "docker.io": "cfssl kubectl scheduler webhook controllerManager aggregatedApiServer "
    "metricsAdapter agent schedulerEstimator descheduler search",
    "registry.k8s.io": "apiServer kubeControllerManager etcd.internal",
}
_PROMETHEUS_STACK = {
    "docker.io": "crds.upgradeJob.image.busybox grafana.image grafana.testFramework.image "
    "grafana.downloadDashboardsImage grafana.initChownData.image grafana.imageRenderer.image",
    "ghcr.io": "prometheusOperator.admissionWebhooks.patch.image prometheus-windows-exporter.image",
    "quay.io": "alertmanager.alertmanagerSpec.image prometheus.prometheusSpec.image "
    "thanosRuler.thanosRulerSpec.image prometheusOperator.image prometheusOperator.thanosImage "
    "prometheusOperator.prometheusConfigReloader.image grafana.sidecar.image "
    "prometheusOperator.admissionWebhooks.deployment.image kube-state-metrics.kubeRBACProxy.image "
    "prometheus-node-exporter.image prometheus-node-exporter.kubeRBACProxy.image "
    "prometheus-node-exporter.permissionInitContainer.image",
    "registry.k8s.io": "crds.upgradeJob.image.kubectl kube-state-metrics.image",
}

DEFAULT_SOURCES: dict[str, dict[str, str]] = {
    versions.KUBERAY_CHART.name: {"image.repository": "quay.io/kuberay/operator"},
    versions.VOLCANO_CHART.name: {"basic.image_registry": "docker.io"},
    versions.KUEUE_CHART.name: {
        "controllerManager.manager.image.repository": versions.KUEUE_IMAGE,
        "kueueViz.backend.image.repository": f"{versions.KUEUE_IMAGE}viz-backend",
        "kueueViz.frontend.image.repository": f"{versions.KUEUE_IMAGE}viz-frontend",
    },
    versions.AUTOSCALER_CHART.name: {
        "image.repository": "registry.k8s.io/autoscaling/cluster-autoscaler"
    },
    versions.NVIDIA_DEVICE_PLUGIN_CHART.name: {
        "image.repository": "nvcr.io/nvidia/k8s-device-plugin",
        "nfd.image.repository": "registry.k8s.io/nfd/node-feature-discovery",
    },
    versions.EFA_DEVICE_PLUGIN_CHART.name: {
        "image.repository": f"{EKS_REGISTRY}/eks/aws-efa-k8s-device-plugin"
    },
    versions.LOAD_BALANCER_CONTROLLER_CHART.name: {
        "image.repository": "public.ecr.aws/eks/aws-load-balancer-controller"
    },
    versions.KARPENTER_CHART.name: {
        "controller.image.repository": "public.ecr.aws/karpenter/controller"
    },
    versions.ENVOY_GATEWAY_CHART.name: {"global.imageRegistry": "docker.io"},
    versions.DCGM_EXPORTER_CHART.name: {"image.repository": "nvcr.io/nvidia/k8s/dcgm-exporter"},
    versions.KARMADA_CHART.name: {
        f"{part}.image.registry": registry
        for registry, parts in _KARMADA.items()
        for part in parts.split()
    },
    versions.PROMETHEUS_STACK_CHART.name: {
        "crds.upgradeJob.image.busybox.repository": "busybox",
        **{
            f"{part}.registry": registry
            for registry, parts in _PROMETHEUS_STACK.items()
            for part in parts.split()
        },
    },
}
"""By chart and by the path of a value, its default: a registry, or a repository."""


def mirrored_values(chart: versions.PinnedChart, values: Data, mirror: ImageMirrorSpec) -> Data:
    """The user's `values`, with every image in the mirror, also those that the user chose."""
    defaults, result = DEFAULT_SOURCES[chart.name], values
    for name, default in defaults.items():
        *parents, key = name.split(".")
        own = map_at(values, *parents)
        source = own.get(key) or default
        if not isinstance(source, str):
            continue
        if key != "repository":
            repository = own.get("repository") or defaults.get(f"{'.'.join(parents)}.repository")
            edit = _mirrored_registry(key, source, repository, mirror)
        elif f"{'.'.join(parents)}.registry" not in defaults:
            edit = {key: mirrored_image(source, mirror)}
        else:
            continue
        if edit and edit[key] != source:
            result = merged(result, reduce(lambda inner, step: {step: inner}, parents[::-1], edit))
    return result


def _mirrored_registry(
    key: str, registry: str, repository: object, mirror: ImageMirrorSpec
) -> Data:
    """For a chart that gives the registry apart from the repository."""
    if not (location := mirror.locations().get(registry)):
        return {}
    if registry == "docker.io" and isinstance(repository, str) and "/" not in repository:
        return {key: location, "repository": ImageRef.parse(repository).repository}
    return {key: location}

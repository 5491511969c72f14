"""Every program that can be asked for by name. To add one, add a line to `CATALOGUE`."""

from collections.abc import Mapping
from dataclasses import dataclass

from rayfleet import versions
from rayfleet.conventions.version_numbers import version_of
from rayfleet.versions import ToolVersion

PROVIDER = "pulumi-resource-kubernetes"


@dataclass(frozen=True)
class CondaPackages:
    """conda-forge packages of one version, which are installed in an environment of their own."""

    names: tuple[str, ...]
    version: str


@dataclass(frozen=True)
class GoModule:
    """A Go module in a folder beside this file."""

    name: str
    title: str
    cold_seconds: int
    """On two cores, after the modules before it in `GO_MODULES`, whose packages it shares."""
    target: str = "tool"
    link_flags: str = ""
    tags: str = ""


@dataclass(frozen=True)
class Program:
    source: CondaPackages | GoModule
    version: ToolVersion | None = None
    """None for a program that is never taken from PATH, such as one that cannot tell its own."""
    version_arguments: tuple[str, ...] = ("--version",)
    file: str | None = None
    """The executable's file name, if it differs from the program's name in `CATALOGUE`."""


def _conda(version: ToolVersion, *packages: str, asked: str = "--version") -> Program:
    return Program(CondaPackages(packages, version.pinned), version, tuple(asked.split()))


_PROVIDER_MODULE = GoModule(
    "provider",
    "Pulumi's Kubernetes provider",
    420,
    target=".",
    link_flags="-X github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/version.Version="
    f"v{versions.BUILT_KUBERNETES_PROVIDER}",
)
KUBERAY_MODULE = GoModule("kuberay", "KubeRay, kwok and controller-gen", 110)
VOLCANO_MODULE = GoModule("volcano", "Volcano", 150)
KUEUE_MODULE = GoModule("kueue", "Kueue", 170)
KARPENTER_MODULE = GoModule("karpenter", "Karpenter", 120, target=".")
_AGENT_MODULE = GoModule("volcano-agent", "Volcano's agent", 70)
KARMADA_MODULE = GoModule("karmada", "Karmada", 170)
# The version in Karmada's chart. conda-forge's is too old to have etcdutl.
_ETCD_MODULE = GoModule("etcd", "etcd with its tools", 40)
# For the tests. conda-forge's engine, which the sandbox uses, is the oldest that rayfleet supports.
_ENGINE_MODULE = GoModule(
    "pulumi",
    f"Pulumi {versions.CURRENT_PULUMI}",
    420,
    link_flags="-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version="
    f"v{versions.CURRENT_PULUMI}",
)
_KUBE_ROUTER_MODULE = GoModule("kube-router", "kube-router's policy controller", 20, target=".")
# The versions in kube-prometheus-stack. Each cloud's service discovery would add its whole SDK.
_PROMETHEUS_MODULE = GoModule(
    "prometheus",
    "Prometheus, its operator and kube-state-metrics",
    300,
    tags="remove_all_sd,enable_kubernetes_sd",
)
GO_MODULES = (
    _PROVIDER_MODULE,
    KUBERAY_MODULE,
    VOLCANO_MODULE,
    KUEUE_MODULE,
    KARPENTER_MODULE,
    _AGENT_MODULE,
    KARMADA_MODULE,
    _ETCD_MODULE,
    _ENGINE_MODULE,
    _KUBE_ROUTER_MODULE,
    _PROMETHEUS_MODULE,
)

_KUBERNETES = (versions.KUBERNETES, "kubernetes-server", "kubernetes-client")
_volcano = version_of(versions.VOLCANO_CHART.version)
_NODE_PACKAGES = CondaPackages(("kubernetes-node",), versions.KUBERNETES.pinned)
_VOLCANO = ToolVersion(versions.VOLCANO_CHART.version, _volcano, (*_volcano[:2], _volcano[2] + 1))

CATALOGUE: Mapping[str, Program] = {
    "etcd": _conda(versions.ETCD, "etcd"),
    "karmada-etcd": Program(_ETCD_MODULE, file="server"),
    "etcdctl": Program(_ETCD_MODULE),
    "etcdutl": Program(_ETCD_MODULE),
    "valkey-server": _conda(versions.VALKEY, "valkey-server"),
    "valkey-cli": _conda(versions.VALKEY, "valkey-server"),
    "aws": _conda(versions.AWS_CLI, "awscli"),
    "kube-apiserver": _conda(*_KUBERNETES),
    "kube-controller-manager": _conda(*_KUBERNETES),
    "kube-scheduler": _conda(*_KUBERNETES),
    "kubectl": _conda(*_KUBERNETES, asked="version --client"),
    "kubelet": Program(_NODE_PACKAGES),
    "kube-proxy": Program(_NODE_PACKAGES),
    "coredns": Program(CondaPackages(("coredns",), versions.COREDNS)),
    "helm": _conda(versions.HELM, "kubernetes-helm", asked="version --short"),
    "pulumi": _conda(versions.PULUMI, "pulumi-core", "pulumi-sdk-python", asked="version"),
    "current-pulumi": Program(_ENGINE_MODULE, file="pulumi"),
    "go": _conda(versions.GO, "go-nocgo", asked="version"),
    "tofu": _conda(versions.OPENTOFU, "opentofu", asked="version"),
    "prometheus": _conda(versions.PROMETHEUS, "prometheus"),
    "rclone": _conda(versions.RCLONE, "rclone"),
    PROVIDER: Program(_PROVIDER_MODULE, file="provider"),
    "kuberay-operator": Program(KUBERAY_MODULE, file="ray-operator"),
    "controller-gen": Program(KUBERAY_MODULE),
    "kwok": Program(KUBERAY_MODULE, versions.KWOK),
    "vc-scheduler": Program(VOLCANO_MODULE, _VOLCANO, file="scheduler"),
    "vc-controller-manager": Program(VOLCANO_MODULE, _VOLCANO, file="controller-manager"),
    "vc-webhook-manager": Program(VOLCANO_MODULE, _VOLCANO, file="webhook-manager"),
    "vc-agent": Program(_AGENT_MODULE, file="agent"),
    "kueue": Program(KUEUE_MODULE),
    "karpenter": Program(KARPENTER_MODULE),
    "karmada-aggregated-apiserver": Program(KARMADA_MODULE, file="aggregated-apiserver"),
    "karmada-controller-manager": Program(KARMADA_MODULE, file="controller-manager"),
    "karmada-scheduler": Program(KARMADA_MODULE, file="scheduler"),
    "karmada-webhook": Program(KARMADA_MODULE, file="webhook"),
    "karmada-agent": Program(KARMADA_MODULE, file="agent"),
    "kube-router": Program(_KUBE_ROUTER_MODULE),
    "current-prometheus": Program(_PROMETHEUS_MODULE, file="prometheus"),
    "prometheus-operator": Program(_PROMETHEUS_MODULE, file="operator"),
    "prometheus-config-reloader": Program(_PROMETHEUS_MODULE),
    "kube-state-metrics": Program(_PROMETHEUS_MODULE),
}

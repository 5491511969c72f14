"""Every chart and tool version. The sandbox's go.mod files must agree; a test holds that."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PinnedChart:
    name: str
    version: str
    repository: str
    sha256: str | None = None


# For `rayfleet submit`, where neither the platform nor the user names a version.
RAY = "2.58.0"
KUBERAY_CHART = PinnedChart(
    "kuberay-operator", "1.7.0", "https://ray-project.github.io/kuberay-helm"
)
VOLCANO_CHART = PinnedChart(
    "volcano",
    "1.15.1",
    "https://volcano-sh.github.io/helm-charts",
    "a8135a7430fd48a57d791faac3bbea210106611a826b22ed089ae2dbaad1e7c3",
)
KUEUE_CHART = PinnedChart("kueue", "0.17.8", "oci://registry.k8s.io/kueue/charts")
KUEUE_IMAGE = "registry.k8s.io/kueue/kueue"


@dataclass(frozen=True)
class ToolVersion:
    """What is installed when PATH has nothing from `oldest` up to, but not including, `below`."""

    pinned: str
    oldest: tuple[int, ...]
    below: tuple[int, ...]

    def accepts(self, version: tuple[int, ...]) -> bool:
        return self.oldest <= version < self.below


KUBERNETES = ToolVersion("1.34", (1, 34), (1, 36))
ETCD = ToolVersion("3.4.16", (3, 4, 16), (4,))
HELM = ToolVersion("4.2", (3, 14), (5,))
PULUMI = ToolVersion("3.125", (3, 125), (4,))
CURRENT_PULUMI = "3.277.0"
GO = ToolVersion("1.26", (1, 26), (2,))
KWOK = ToolVersion("0.8.0", (0, 8), (0, 9))
# For the sandbox's real node, and the newest on conda-forge.
COREDNS = "1.8.4"
# For tests, and the newest on conda-forge. A cluster runs the one that the chart names.
PROMETHEUS = ToolVersion("2.34", (2, 34), (4,))
BUILT_KUBERNETES_PROVIDER = "4.25.0"

AUTOSCALER_CHART = PinnedChart(
    "cluster-autoscaler",
    "9.59.0",
    "https://kubernetes.github.io/autoscaler",
    "90276dafe65cf5d4328ef8313baf6cfb9d130683e0c9f3c28a03b4d8a9ed8f6e",
)
AUTOSCALER_IMAGES = {"1.33": "v1.33.6", "1.34": "v1.34.5", "1.35": "v1.35.2", "1.36": "v1.36.1"}
NVIDIA_DEVICE_PLUGIN_CHART = PinnedChart(
    "nvidia-device-plugin",
    "0.20.0",
    "https://nvidia.github.io/k8s-device-plugin",
    "9e5642bcdd3805c6e931f9d3ca542677d1f714d68c14c1364892011e67d9a606",
)
EFA_DEVICE_PLUGIN_CHART = PinnedChart(
    "aws-efa-k8s-device-plugin",
    "v0.5.30",
    "https://aws.github.io/eks-charts",
    "43b3d666f81a40b7f7ac88ee04a64954abaaa061b1e5f54dc7ce4beb3374e32a",
)
LOAD_BALANCER_CONTROLLER_CHART = PinnedChart(
    "aws-load-balancer-controller",
    "3.5.0",
    "https://aws.github.io/eks-charts",
    "45051f634b33e10baccb3354d0681b7de787c60445e599fa276e0c9aedd4ccd5",
)
KARPENTER_CHART = PinnedChart("karpenter", "1.14.1", "oci://public.ecr.aws/karpenter")
ENVOY_GATEWAY_CHART = PinnedChart("gateway-helm", "v1.9.0", "oci://docker.io/envoyproxy")
# That chart's own default, named so that a mirror applies to it.
ENVOY_IMAGE = "docker.io/envoyproxy/envoy:distroless-v1.39.0"
OPENTOFU = ToolVersion("1.11", (1, 9), (2,))
TERRAFORM_AWS_PROVIDER = "6.46"

# The newest release in the chart's index.
KARMADA_CHART = PinnedChart(
    "karmada",
    "v1.18.1",
    "https://raw.githubusercontent.com/karmada-io/karmada/master/charts",
    "2ca8c6ce70cb257b6423a26b5f66e674effe45a44b693eceb8363ae3cd7a48e8",
)
KARMADA_MODULE_VERSION = "1.18.2"
# The chart's init containers need bash with kubectl or curl, and default to `latest`.
KARMADA_KUBECTL_IMAGE = ("alpine/k8s", "1.34.1")
KARMADA_CFSSL_IMAGE = ("cfssl/cfssl", "v1.6.5")
KARMADA_AGENT_IMAGE = f"docker.io/karmada/karmada-agent:{KARMADA_CHART.version}"
VOLCANO_GLOBAL = "v0.3.0"
VOLCANO_GLOBAL_CONTROLLER_IMAGE = (
    f"docker.io/volcanosh/volcano-global-controller-manager:{VOLCANO_GLOBAL}"
)
VOLCANO_GLOBAL_WEBHOOK_IMAGE = (
    f"docker.io/volcanosh/volcano-global-webhook-manager:{VOLCANO_GLOBAL}"
)
# That of the pinned chart. Its tools make and restore the snapshots.
KARMADA_ETCD_IMAGE = "registry.k8s.io/etcd:3.6.6-0"
AWS_CLI = ToolVersion("2.36.47", (2, 13), (3,))
AWS_CLI_IMAGE = f"public.ecr.aws/aws-cli/aws-cli:{AWS_CLI.pinned}"

VALKEY = ToolVersion("9.1.0", (8,), (10,))
GCS_SERVER_IMAGES = {"valkey": f"valkey/valkey:{VALKEY.pinned}", "redis": "redis:7.2.11"}

LOGIN_PROXY_IMAGE = ("quay.io/oauth2-proxy/oauth2-proxy", "v7.15.3")

PROMETHEUS_OPERATOR = "0.93.1"
PROMETHEUS_STACK_CHART = PinnedChart(
    "kube-prometheus-stack", "88.5.3", "https://prometheus-community.github.io/helm-charts"
)
DCGM_EXPORTER_CHART = PinnedChart(
    "dcgm-exporter",
    "4.8.2",
    "https://nvidia.github.io/dcgm-exporter/helm-charts",
    "1c5535c03ebab3f021444df6016fce1cd7871385122e115c6ed24c804b623803",
)
RCLONE = ToolVersion("1.73.3", (1, 68), (2,))
RCLONE_IMAGE = f"rclone/rclone:{RCLONE.pinned}"

# The newest edition of the pod defaults: see render/pod_defaults/editions.py.
LATEST_POD_DEFAULTS = 2

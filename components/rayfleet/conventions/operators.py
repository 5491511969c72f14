"""Names and versions of the operators that both renderers and rules need.

Rules take them from here, so that a check of plain manifests loads no stack file's models.
"""

# KubeRay
HTTP_PROBES_SINCE = (2, 53, 0)
INCREMENTAL = "NewClusterWithIncrementalUpgrade"
GATEWAY_API = "gateway.networking.k8s.io"

# Ray Serve LLM
CUDA_13_SINCE = (2, 56, 0)

# Volcano
SCHEDULER_CONFIG_KEY = "volcano-scheduler.conf"
CONTROLLER_CONFIG_KEY = "volcano-controller.conf"
NAMESPACE_QUEUE_WEBHOOK = "/podgroups/mutate"
"""The webhook that moves a PodGroup from the queue `default` to its namespace's queue."""

# Kueue
CONFIG_KEY = "controller_manager_config.yaml"
ELASTIC_GATE = "ElasticJobsViaWorkloadSlices"


def proxy_labels(name: str) -> dict[str, str]:
    """Of the pods that serve the Gateway of a RayService's incremental upgrade."""
    return {f"{GATEWAY_API}/gateway-name": f"{name}-gateway"}


def deployment_name(model_id: str) -> str:
    """As Ray Serve LLM names a model's deployment."""
    return "LLMServer:" + model_id.replace("/", "--").replace(".", "_")


def llm_build(version: tuple[int, ...]) -> str:
    """The one build of `rayproject/ray-llm` that each release has."""
    return "py312-cu130" if version >= CUDA_13_SINCE else "py311-cu128"

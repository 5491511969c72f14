"""Names and versions of the operators that both renderers and rules need.

Rules take them from here, so that a check of plain manifests loads no stack file's models.
"""

# KubeRay
HTTP_PROBES_SINCE = (2, 53, 0)
INCREMENTAL = "NewClusterWithIncrementalUpgrade"
GATEWAY_API = "gateway.networking.k8s.io"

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

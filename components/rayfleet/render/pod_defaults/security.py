"""Pod defaults that limit what a container can see and do."""

import re

from rayfleet.render.bundle import Data
from rayfleet.render.patch import merged
from rayfleet.render.pod_specs import containers, map_at, maps_in, pod_templates, ray_cluster_in
from rayfleet.render.pods import WorkloadPods
from rayfleet.render.teams.names import ACCELERATOR, VISIBLE_DEVICES


def hide_unrequested_gpus(body: Data, pods: WorkloadPods) -> None:
    """CUDA images set NVIDIA_VISIBLE_DEVICES to `all`, and NVIDIA's runtime obeys it.

    So a container that asked for no GPU would see all of its node's, and Ray would offer them to
    tasks. The device plugin sets the variable only for containers that did ask.
    """
    for container in _all_containers(body):
        env = container.get("env") or []
        is_set = any(variable.get("name") == VISIBLE_DEVICES for variable in maps_in(env))
        if isinstance(env, list) and not is_set and not _asks_for_devices(container):
            container["env"] = [*env, {"name": VISIBLE_DEVICES, "value": "void"}]


def meet_restricted_level(body: Data, pods: WorkloadPods) -> None:
    """Adds what Pod Security's `restricted` level demands, in a namespace that enforces it."""
    if pods.spec.namespace not in pods.platform.restricted_namespaces:
        return
    for template in pod_templates(body):
        _fill_security_context(template["spec"], {"runAsNonRoot": True})
    for container in _all_containers(body):
        unprivileged = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
        _fill_security_context(container, unprivileged)


def _all_containers(body: Data) -> list[Data]:
    """With the options from which KubeRay makes the autoscaler's container."""
    found = [container for template in pod_templates(body) for container in containers(template)]
    autoscaler = map_at(ray_cluster_in(body), "autoscalerOptions")
    return [*found, autoscaler] if autoscaler else found


def _asks_for_devices(container: Data) -> bool:
    resources = map_at(container, "resources")
    amounts = map_at(resources, "requests") | map_at(resources, "limits")
    return bool(resources.get("claims")) or any(
        re.search(ACCELERATOR, name) and str(amount) != "0" for name, amount in amounts.items()
    )


def _fill_security_context(owner: Data, defaults: Data) -> None:
    owner["securityContext"] = merged(defaults, owner.get("securityContext") or {})

"""The pods of the charts of the device plugins and the DCGM exporter."""

from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import strings
from rayfleet.checks.model.installed.values import (
    Controller,
    container,
    controller,
    daemon_set,
    extra,
    full_name,
    is_on,
    requests,
    tolerating,
    with_defaults,
)
from rayfleet.conventions.labels import GPU_PRESENT_LABEL, INSTANCE_TYPE_LABEL
from rayfleet.render.node_terms import required_nodes
from rayfleet.spec.quantity import GPU

CRITICAL_ADDONS = tolerating("CriticalAddonsOnly")
CONTROL_PLANE = tolerating("node-role.kubernetes.io/control-plane", "NoSchedule")
ON_GPU_NODES = required_nodes([[{"key": GPU_PRESENT_LABEL, "operator": "In", "values": ["true"]}]])

_NVIDIA_DEFAULTS = {
    "devicePlugin": {"enabled": True},
    "affinity": ON_GPU_NODES,
    "tolerations": [CRITICAL_ADDONS, tolerating(GPU, "NoSchedule")],
    "nfd": {
        "master": requests("100m", "128Mi") | {"tolerations": [CONTROL_PLANE]},
        "gc": requests("10m", "128Mi"),
        "worker": requests("5m", "64Mi") | {"tolerations": [{"key": GPU, "value": "present"}]},
    },
}
_DCGM_PORT = 9400


def nvidia_device_plugin(release: str, values: Field) -> Iterator[Controller]:
    values = with_defaults(values, _NVIDIA_DEFAULTS)
    name, nfd = full_name(values, release, "nvidia-device-plugin"), values["nfd"]
    if is_on(values["devicePlugin"]["enabled"]):
        yield daemon_set(name, values)
        # The MPS daemon runs only on nodes that are labelled for a config which uses it.
        if any("mps:" in config for config in values["config"]["map"].texts().values()):
            yield daemon_set(f"{name}-mps-control-daemon", values)
    if is_on(values["gfd"]["enabled"]):
        yield daemon_set(f"{name}-gpu-feature-discovery", values)
    if is_on(nfd["enabled"] or values["gfd"]["enabled"]):
        prefix = f"{release}-node-feature-discovery"
        yield daemon_set(f"{prefix}-worker", nfd["worker"])
        for key in ("master", "gc"):
            yield controller(f"{prefix}-{key}", nfd[key], replicas=nfd[key]["replicaCount"])


def efa_device_plugin(release: str, values: Field) -> Iterator[Controller]:
    """The chart's own list of instance types is not modelled: rayfleet always replaces it."""
    defaults = requests("10m", "20Mi") | {
        "supportedInstanceLabels": {"keys": [INSTANCE_TYPE_LABEL]}
    }
    values = with_defaults(values, defaults)
    selected = values["supportedInstanceLabels"]
    terms = [
        [{"key": key, "operator": "In", "values": strings(selected["values"])}]
        for key in strings(selected["keys"])
    ]
    yield daemon_set(
        full_name(values, release, "aws-efa-k8s-device-plugin"),
        values,
        affinity=required_nodes(terms),
        tolerations=[CRITICAL_ADDONS, *extra(values["tolerations"])],
    )


def dcgm_exporter(release: str, values: Field) -> Iterator[Controller]:
    values = with_defaults(values, requests("100m", "128Mi") | {"tolerations": [CONTROL_PLANE]})
    port = values["service"]["port"].integer() or _DCGM_PORT
    yield daemon_set(
        full_name(values, release, "dcgm-exporter"),
        values,
        containers=[container(values["resources"], ports=[port])],
        initContainers=extra(values["initContainers"]),
        hostNetwork=is_on(values["hostNetwork"]),
    )

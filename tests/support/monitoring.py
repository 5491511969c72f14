"""What monitors select, and the late values of monitoring against Pulumi's mocks."""

from pulumi.runtime import rpc
from pydantic.alias_generators import to_snake

from rayfleet.checks.field import Field
from rayfleet.checks.model.selectors import selects
from rayfleet.sandbox.ports import LOOPBACK, Ports

MONITORS = ("PodMonitor", "ServiceMonitor")


def symbolic_answers(args):
    """For mocks: outputs that spell out the late value that they stand for."""
    if args.typ.endswith(":Password"):
        return {"value": "${grafana|password}"}
    if args.typ.endswith("v1:Secret"):
        return {"metadata": args.inputs["metadata"] | {"resourceVersion": "${grafana|revision}"}}
    return {}


def revealed(data):
    """Registered inputs, without the wrappers of secrets."""
    data = rpc.unwrap_rpc_secret(data)
    if isinstance(data, dict):
        return {key: revealed(value) for key, value in data.items()}
    return list(map(revealed, data)) if isinstance(data, list) else data


def endpoints_of(monitor):
    return monitor["spec"].get("podMetricsEndpoints") or monitor["spec"]["endpoints"]


def targets_of(monitor, objects):
    """The ports by name of each pod, pod template or Service that it selects, by object name."""
    spec, found = monitor["spec"], {}
    where = spec.get("namespaceSelector", {})
    namespaces = where.get("matchNames") or [monitor["metadata"]["namespace"]]
    for body in objects:
        if not (where.get("any") or body["metadata"].get("namespace") in namespaces):
            continue
        if monitor["kind"] == "ServiceMonitor" and body["kind"] == "Service":
            target, ports = body, {p.get("name"): p["port"] for p in body["spec"]["ports"]}
        elif monitor["kind"] == "PodMonitor" and body["kind"] in ("Pod", "Deployment", "DaemonSet"):
            target = body["spec"].get("template", body)
            declared = (p for c in target["spec"]["containers"] for p in c.get("ports") or ())
            ports = {port.get("name"): port["containerPort"] for port in declared}
        else:
            continue
        if selects(Field(spec["selector"]), target["metadata"].get("labels") or {}):
            found[body["metadata"]["name"]] = ports
    return found


def scrape_config(endpoint, **discovery):
    """A stand-in for what the Prometheus Operator makes of a PodMonitor's endpoint. Its targets
    are found and labelled, and every scrape goes to a proxy that is not there."""
    port = {"sourceLabels": ["__meta_kubernetes_pod_container_port_name"], "action": "keep"}
    steps = [port | {"regex": endpoint["port"]}] if "port" in endpoint else []
    for label in ("namespace", "pod_name"):
        target = label.removesuffix("_name")
        steps.append({"sourceLabels": [f"__meta_kubernetes_{label}"], "targetLabel": target})
    return {
        "job_name": endpoint.get("port", "any"),
        "proxy_url": f"http://{LOOPBACK}:{Ports()['nobody']}",
        "relabel_configs": [
            {to_snake(key): value for key, value in step.items()}
            for step in (*steps, *endpoint["relabelings"])
        ],
        **discovery,
    }

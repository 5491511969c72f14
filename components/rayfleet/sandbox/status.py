"""What `rayfleet sandbox status` prints."""

import os
import shlex
import shutil
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from rayfleet.conventions.labels import GROUP_NAME_ANNOTATION, NODE_POOL_LABEL
from rayfleet.render.bundle import Data
from rayfleet.sandbox.cluster import Cluster
from rayfleet.sandbox.folders import SANDBOX_VARIABLE
from rayfleet.sandbox.karmada import CLUSTERS
from rayfleet.sandbox.karpenter import NODE_CLAIMS, NODE_POOLS, SETTINGS
from rayfleet.sandbox.kueue import WORKLOADS
from rayfleet.sandbox.lifecycle import Sandbox
from rayfleet.sandbox.nodes import NODES, PODS, POOL_ANNOTATION
from rayfleet.sandbox.status_elastic import describe_held, describe_purchases
from rayfleet.sandbox.status_tables import condition, gpus_in, table

_POD_GROUPS = "/apis/scheduling.volcano.sh/v1beta1/podgroups"
_RAY_CLUSTERS = "/apis/ray.io/v1/rayclusters"
_RAY_JOBS = "/apis/ray.io/v1/rayjobs"
_BINDINGS = "/apis/work.karmada.io/v1alpha2/resourcebindings"
_POLL_SECONDS = 0.3


def wait_for_pods(sandbox: Sandbox, seconds: float) -> None:
    """Waits until every gang has its pods and every pod has started, or the time is up."""
    deadline = time.monotonic() + seconds
    clusters = [cluster for cluster in sandbox.clusters() if not cluster.is_stopped]
    while not all(map(_is_settled, clusters)) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


def _is_settled(cluster: Cluster) -> bool:
    gangs = cluster.api.items(_POD_GROUPS)
    pods = cluster.api.items(PODS)
    rays = cluster.api.items(_RAY_CLUSTERS)
    bindings = cluster.api.items(_BINDINGS)
    workloads = cluster.api.items(WORKLOADS)
    return (
        all(condition(workload, "QuotaReserved") for workload in workloads)
        and not (workloads and any(map(_is_starting, cluster.api.items(_RAY_JOBS))))
        and all(p["status"]["phase"] != "Pending" or (workloads and _is_gated(p)) for p in pods)
        and not any(map(_why_waiting, gangs))
        and all(binding.get("status", {}).get("aggregatedStatus") for binding in bindings)
        and all(ray.get("status", {}).get("state") for ray in rays)
    )


def _is_starting(job: Data) -> bool:
    state = job.get("status", {}).get("jobDeploymentStatus")
    return not job["spec"].get("suspend") and state not in ("Running", "Complete", "Failed")


def _is_gated(pod: Data) -> bool:
    return bool(pod["spec"].get("schedulingGates"))


def describe(sandbox: Sandbox) -> str:
    sections = [describe_processes(sandbox), *map(_describe_cluster, sandbox.clusters())]
    return "\n\n".join([*sections, _next_commands(sandbox)])


def describe_processes(sandbox: Sandbox) -> str:
    rows = [
        (record.name, str(record.pid), "running" if record.find() else "dead")
        for record in sandbox.processes.records()
    ]
    rows += ((name, "-", "stopped") for name in sandbox.processes.stopped())
    return table(("PROCESS", "PID", "STATE"), rows)


def _describe_cluster(cluster: Cluster) -> str:
    api = cluster.api
    if cluster.is_stopped:
        return f"Cluster {cluster.context} is stopped."
    if members := api.get(CLUSTERS):
        fleet = describe_fleet(members["items"], api.items(_BINDINGS))
        return f"Karmada {cluster.context} at {cluster.url}\n\n{fleet}"
    placement = describe_placement(api.items(NODES), api.items(PODS), api.items(_POD_GROUPS))
    bought = describe_purchases(api.items(NODE_POOLS), api.items(NODE_CLAIMS))
    sections = (placement, bought, describe_held(api.items(WORKLOADS)))
    return "\n\n".join([f"Cluster {cluster.context} at {cluster.url}", *filter(None, sections)])


def describe_fleet(members: Sequence[Data], bindings: Sequence[Data]) -> str:
    if not members:
        return "No members."
    member_rows = [
        (m["metadata"]["name"], m["spec"]["syncMode"], condition(m, "Ready").get("status", "-"))
        for m in members
    ]
    workload_rows = [
        (
            "{kind}/{namespace}/{name}".format_map(binding["spec"]["resource"]),
            ", ".join(
                f"{target['name']} ({target.get('replicas', 1)})"
                for target in binding["spec"].get("clusters", ())
            )
            or condition(binding, "Scheduled").get("message", "-"),
        )
        for binding in bindings
    ]
    tables = [table(("MEMBER", "MODE", "READY"), member_rows)]
    return "\n\n".join([*tables, table(("WORKLOAD", "PLACED ON"), workload_rows)])


def describe_placement(nodes: Sequence[Data], pods: Sequence[Data], gangs: Sequence[Data]) -> str:
    pools = {node["metadata"]["name"]: _pool_of(node["metadata"]) for node in nodes}
    queues = {_qualified(gang): gang.get("spec", {}).get("queue", "-") for gang in gangs}
    pod_rows = sorted(_pod_row(pod, pools, queues) for pod in pods)
    sections = [
        table(("POOL", "NODES", "IN USE", "GPUS IN USE"), _pool_rows(nodes, pods, pools))
        if nodes
        else "No nodes.",
        table(("POD", "STATE", "NODE", "POOL", "GPUS", "QUEUE", "GANG"), pod_rows)
        if pods
        else "No pods.",
        "\n".join(filter(None, map(_why_waiting, gangs))),
    ]
    return "\n\n".join(filter(None, sections))


def _pool_of(node: Data) -> str:
    bought_for = node.get("labels", {}).get(NODE_POOL_LABEL, "-")
    return str(node.get("annotations", {}).get(POOL_ANNOTATION, bought_for))


def _pool_rows(
    nodes: Sequence[Data], pods: Sequence[Data], pools: dict[str, str]
) -> list[tuple[str, ...]]:
    live = [pod for pod in pods if pod["status"]["phase"] in ("Pending", "Running")]
    rows: list[tuple[str, ...]] = []
    for pool in sorted(set(pools.values())):
        members = [node for node in nodes if pools[node["metadata"]["name"]] == pool]
        placed = [pod for pod in live if pools.get(pod["spec"].get("nodeName")) == pool]
        offered = sum(gpus_in(node["status"].get("allocatable", {})) for node in members)
        gpus = f"{sum(map(_pod_gpus, placed))} of {offered}" if offered else "-"
        in_use = {pod["spec"]["nodeName"] for pod in placed}
        rows.append((pool, str(len(members)), str(len(in_use)), gpus))
    return rows


def _pod_row(pod: Data, pools: dict[str, str], queues: dict[str, str]) -> tuple[str, ...]:
    node = pod["spec"].get("nodeName", "-")
    gang = pod["metadata"].get("annotations", {}).get(GROUP_NAME_ANNOTATION, "-")
    queue = queues.get(f"{pod['metadata']['namespace']}/{gang}", "-")
    gpus = str(_pod_gpus(pod) or "-")
    return _qualified(pod), _pod_state(pod), node, pools.get(node, "-"), gpus, queue, gang


def _pod_state(pod: Data) -> str:
    for container in pod["status"].get("containerStatuses", ()):
        if reason := container["state"].get("waiting", {}).get("reason"):
            return str(reason)
    return "SchedulingGated" if _is_gated(pod) else str(pod["status"]["phase"])


def _why_waiting(gang: Data) -> str | None:
    status = gang.get("status", {})
    if status.get("phase") in ("Running", "Completed"):
        return None
    reasons = [
        one.get("message", "")
        for one in status.get("conditions", ())
        if one.get("type") == "Unschedulable"
    ]
    return f"Gang {_qualified(gang)} waits: {reasons[-1] if reasons else 'not yet scheduled'}"


def _pod_gpus(pod: Data) -> int:
    containers = pod["spec"]["containers"]
    return sum(
        gpus_in(container.get("resources", {}).get("limits", {})) for container in containers
    )


def _qualified(item: Data) -> str:
    return f"{item['metadata']['namespace']}/{item['metadata']['name']}"


def _next_commands(sandbox: Sandbox) -> str:
    lines = [
        f'eval "$({_own_command(sandbox)} sandbox env)"',
        "kubectl get pods --all-namespaces --output wide",
        "kubectl get rayclusters,podgroups,queues --all-namespaces",
        "pulumi stack output",
    ]
    if sandbox.has_real_nodes:
        lines += (
            "kubectl logs --namespace NAMESPACE POD",
            "kubectl exec --stdin --tty --namespace NAMESPACE POD -- bash",
            "kubectl port-forward --namespace NAMESPACE POD 8265",
        )
    if any(cluster.runs("karpenter") for cluster in sandbox.clusters()):
        lines += (
            "kubectl get nodeclaims,rayjobs --all-namespaces",
            "kubectl annotate pods --namespace NAMESPACE --selector job-name=RAYJOB "
            "rayfleet.sandbox/exit-code=0  # ends a job",
            f"kubectl patch configmap {SETTINGS} --namespace kube-system "
            """--patch '{"data": {"soldOut": "spot"}}'""",
        )
    simulated = "" if sandbox.has_real_nodes else " (nodes are simulated, so no container runs)"
    return "\n".join(
        [
            f"Look around{simulated}:",
            *(f"  {line}" for line in lines),
            f"Logs are in {sandbox.processes.logs}",
        ]
    )


def _own_command(sandbox: Sandbox) -> str:
    script = Path(sys.executable).with_name("rayfleet")
    on_path = shutil.which("rayfleet") == str(script) or not script.exists()
    shown = script.relative_to(Path.cwd()) if script.is_relative_to(Path.cwd()) else script
    command = "rayfleet" if on_path else shlex.quote(str(shown))
    if os.environ.get(SANDBOX_VARIABLE):
        return f"{SANDBOX_VARIABLE}={shlex.quote(str(sandbox.folder))} {command}"
    return command

"""How `rayfleet check` grows when objects that refer to each other all multiply by ten.

    .venv/bin/python -m benchmarks.shape_growth

Each figure is that of a fresh process, and the mean of several runs taken in turns. Growth leaves
out start-up, which is a check of the same shape with four workloads.
"""

import argparse
import copy
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.checks_input import Data, as_text, platform, workloads
from benchmarks.checks_speed import CHECK, keep_bytecode_in, mean_costs

_KUEUE = "kueue.x-k8s.io/v1beta2"
_FAMILIES = {"cpu": ["m7i", "r7i"], "gpu": ["g6", "g6e", "p5"]}
_QUOTAS = {"cpu": "200", "memory": "2Ti", "nvidia.com/gpu": "32"}


def _object(version: str, kind: str, name: str, spec: Data, **metadata: object) -> Data:
    metadata = {"name": name, **metadata}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}


def files(count: int) -> Iterator[Data]:
    """Each goes into a folder of its own."""
    yield from workloads(count)


def queues(count: int) -> Iterator[Data]:
    """A namespace and a Volcano queue for each workload."""
    yield from platform()
    for workload in workloads(count):
        name = workload["metadata"]["name"]
        workload["metadata"] |= {"namespace": name, "labels": {"volcano.sh/queue-name": name}}
        workload["spec"] |= {"queue": name} if "queue" in workload["spec"] else {}
        spec = {"parent": "team-0", "capability": {"nvidia.com/gpu": "96"}}
        yield _object("scheduling.volcano.sh/v1beta1", "Queue", name, spec)
        yield from (_object("v1", "Namespace", name, {}), workload)


def kueue(count: int) -> Iterator[Data]:
    """A ClusterQueue for each workload, in one cohort, on Karpenter's NodePools."""
    for pool, families in _FAMILIES.items():
        key = "karpenter.k8s.aws/instance-family"
        node = {
            "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "any"},
            "requirements": [{"key": key, "operator": "In", "values": families}],
        }
        template = {"metadata": {"labels": {"pool": pool}}, "spec": node}
        spec = {"limits": {"cpu": "4000"}, "template": template}
        yield _object("karpenter.sh/v1", "NodePool", pool, spec)
        yield _object(_KUEUE, "ResourceFlavor", pool, {"nodeLabels": {"pool": pool}})
    quotas = [{"name": name, "nominalQuota": amount} for name, amount in _QUOTAS.items()]
    flavors = [{"name": pool, "resources": quotas} for pool in _FAMILIES]
    groups = [{"coveredResources": list(_QUOTAS), "flavors": flavors}]
    spec = {"namespaceSelector": {}, "cohortName": "all", "resourceGroups": groups}
    for workload in workloads(count):
        name, namespace = workload["metadata"]["name"], workload["metadata"]["namespace"]
        workload["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": name}
        yield _object(_KUEUE, "ClusterQueue", name, spec)
        yield _object(_KUEUE, "LocalQueue", name, {"clusterQueue": name}, namespace=namespace)
        yield workload


def selectors(count: int) -> Iterator[Data]:
    """Deployments of one namespace, each with a Service, two monitors and two policies."""
    monitoring = "monitoring.coreos.com/v1"
    yield _object(monitoring, "Prometheus", "main", {"podMonitorSelector": {}})
    for name in (f"app-{index}" for index in range(count)):
        labels = {"app": name}
        own, scraped = {"matchLabels": labels}, [{"port": "http"}]
        ports = [{"name": "http", "containerPort": 80}]
        pod = {"containers": [{"name": "main", "image": "nginx:1.27", "ports": ports}]}
        template = {"metadata": {"labels": labels}, "spec": pod}
        yield _object("apps/v1", "Deployment", name, {"selector": own, "template": template})
        service = {"selector": labels, "ports": [{"name": "http", "port": 80}]}
        yield _object("v1", "Service", name, service, labels=labels)
        for version, kind, spec in (
            (monitoring, "ServiceMonitor", {"selector": own, "endpoints": scraped}),
            (monitoring, "PodMonitor", {"selector": own, "podMetricsEndpoints": scraped}),
            ("networking.k8s.io/v1", "NetworkPolicy", {"podSelector": own}),
            ("policy/v1", "PodDisruptionBudget", {"selector": own, "maxUnavailable": 1}),
        ):
            yield _object(version, kind, name, spec)


def nodes(count: int) -> Iterator[Data]:
    """A node for every four workloads, and no two nodes alike."""
    patterns = [one for one in platform() if one["kind"] == "Node"]
    yield from (one for one in platform() if one["kind"] != "Node")
    for index in range(max(count // 4, len(patterns))):
        node = copy.deepcopy(patterns[index % len(patterns)])
        node["metadata"]["name"] = f"node-{index}"
        node["status"]["allocatable"]["memory"] = f"{768 * 2**20 - 4 * index}Ki"
        yield node
    yield from workloads(count)


_SHAPES = {shape.__name__: shape for shape in (files, queues, kueue, selectors, nodes)}


def _write(folder: str, shape: str, count: int) -> Path:
    root, objects = Path(folder, f"{shape}-{count}"), list(_SHAPES[shape](count))
    for index, group in enumerate([[one] for one in objects] if shape == "files" else [objects]):
        (root / str(index)).mkdir(parents=True)
        (root / str(index) / "objects.yaml").write_text(as_text(group))
    return root


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(_SHAPES), help=", ".join(_SHAPES))
    parser.add_argument("--workloads", type=int, default=250)
    parser.add_argument("--runs", type=int, default=6)
    arguments = parser.parse_args()
    sizes = (4, arguments.workloads, 10 * arguments.workloads)
    # Another process writes the input, since a child's peak memory starts at its parent's.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:
        for shape in arguments.shapes:
            checks = [(*CHECK, writer.submit(_write, folder, shape, n).result()) for n in sizes]
            keep_bytecode_in(folder, checks[0])
            start, small, large = mean_costs(checks[:2], arguments.runs, long=checks[2])
            less, more = small - start, large - start
            print(
                f"{shape:10}{small.seconds:5.1f} s to {large.seconds:4.1f} s, "
                f"{small.mebibytes:.0f} to {large.mebibytes:.0f} MiB; without start-up "
                f"{more.seconds / less.seconds:.1f} x the time and "
                f"{more.mebibytes / less.mebibytes:.1f} x the memory",
                flush=True,
            )


if __name__ == "__main__":
    main()

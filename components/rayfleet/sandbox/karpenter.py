"""Karpenter as a local process.

The controllers are upstream's, and so is the code that derives a type's labels and allocatable
resources. programs/karpenter/ stands in for the calls to AWS.
"""

import json

from rayfleet.sandbox.cluster import Cluster
from rayfleet.sandbox.control_plane import QPS, Host
from rayfleet.sandbox.folders import write_private
from rayfleet.sandbox.ports import LOOPBACK, is_listening
from rayfleet.sandbox.simulated_ec2 import SimulatedEc2, described_region

PROGRAM = "karpenter"
NODE_POOLS = "/apis/karpenter.sh/v1/nodepools"
NODE_CLAIMS = "/apis/karpenter.sh/v1/nodeclaims"
PRICE_ANNOTATION = "rayfleet.sandbox/usd-per-hour"
SETTINGS = "simulated-ec2"

_CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps"


def start(cluster: Cluster, host: Host, ec2: SimulatedEc2) -> None:
    configure(cluster, ec2)
    region = cluster.folder / "karpenter" / "region.json"
    write_private(region, json.dumps(described_region(ec2.region)))
    flags = {
        "cluster-name": cluster.context,
        "disable-leader-election": "true",
        "feature-gates": f"NodeOverlay={str(ec2.overlays).lower()}",
        "kube-client-qps": QPS,
        "kube-client-burst": 2 * QPS,
    }
    cluster.run(
        host,
        PROGRAM,
        flags,
        KUBECONFIG=str(cluster.kubeconfig),
        REGION_FILE=str(region),
        METRICS_ADDRESS=f"{LOOPBACK}:{cluster.port(PROGRAM)}",
    )


def wait_until_ready(cluster: Cluster) -> None:
    port = cluster.port(PROGRAM)
    cluster.processes.wait_until(lambda: is_listening(port), cluster.qualified(PROGRAM))


def configure(cluster: Cluster, ec2: SimulatedEc2) -> None:
    """Takes effect at once."""
    data = {
        "bootTime": f"{ec2.boot_seconds}s",
        "timeLapse": str(ec2.time_lapse),
        "soldOut": " ".join(ec2.sold_out),
        "reservations": json.dumps(ec2.reservations),
    }
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": SETTINGS}, "data": data}
    cluster.api.apply(_CONFIG_MAPS, body)


def ever_started(cluster: Cluster) -> bool:
    return (cluster.folder / "karpenter").exists()

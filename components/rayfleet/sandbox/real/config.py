"""The configuration of a node's programs: containerd, the CNI plugins, kubelet and kube-proxy."""

import json
import math
import uuid
from collections.abc import Mapping
from fractions import Fraction

from rayfleet.render.bundle import Data
from rayfleet.sandbox.images.catalogue import PAUSE_IMAGE
from rayfleet.sandbox.real import network

KUBECONFIG = "/etc/kubernetes/kubeconfig"
AUTHORITY = "/etc/kubernetes/ca.crt"
KUBELET_CONFIG = "/etc/kubernetes/kubelet.json"
CONTAINERD_SOCKET = "/run/containerd/containerd.sock"

KUBE_PROXY_FLAGS = {
    "kubeconfig": KUBECONFIG,
    "proxy-mode": "nftables",
    "cluster-cidr": network.POD_RANGE,
    # Otherwise it would resize the machine's table of connections.
    "conntrack-max-per-core": 0,
    "conntrack-tcp-timeout-established": 0,
    "conntrack-tcp-timeout-close-wait": 0,
    "oom-score-adj": 0,
}

_CONTAINERD = f"""\
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE_IMAGE}"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
conf_dir = "/etc/cni/net.d"
"""
# The kubelet sets these unless they already have these values.
_KERNEL_SETTINGS = {
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
}


def node_files(index: int, allocatable: Mapping[str, Fraction]) -> dict[str, str]:
    """The files of a node's folder. boot.sh mounts those under overrides/ over the kernel's."""
    cores, kibibytes = math.ceil(allocatable["cpu"]), math.ceil(allocatable["memory"] / 1024)
    kubelet = kubelet_config(network.node_address(index)) | {
        "maxPods": int(allocatable["pods"]),
        "kubeReserved": {
            "cpu": f"{math.ceil((cores - allocatable['cpu']) * 1000)}m",
            "memory": str(math.ceil(kibibytes * 1024 - allocatable["memory"])),
        },
        # The node has no cgroup controllers, and its disk is the machine's.
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "localStorageCapacityIsolation": False,
        "oomScoreAdj": 0,
    }
    return {
        KUBELET_CONFIG.lstrip("/"): json.dumps(kubelet),
        "etc/containerd/config.toml": _CONTAINERD,
        "etc/cni/net.d/10-pods.conflist": json.dumps(cni_config(network.pod_range(index))),
        "etc/machine-id": uuid.uuid4().hex,
        "etc/hosts": "127.0.0.1 localhost\n",
        "etc/resolv.conf": "",
        "etc/passwd": "root:x:0:0::/:/bin/sh\n",
        # With no file there, the kubelet would zero the logical GPUs when it registers.
        "var/lib/kubelet/device-plugins/logical-devices": "",
        **{f"overrides/proc/sys/{name}": f"{value}\n" for name, value in _KERNEL_SETTINGS.items()},
        **_logical_hardware(cores, kibibytes),
    }


def kubelet_config(address: str) -> Data:
    """The settings for any kubelet of the sandbox, with cgroups or without."""
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "address": address,
        "healthzPort": 0,
        "authentication": {"x509": {"clientCAFile": AUTHORITY}},
        "containerRuntimeEndpoint": f"unix://{CONTAINERD_SOCKET}",
        "clusterDNS": [network.DNS_ADDRESS],
        "clusterDomain": "cluster.local",
        "resolvConf": "",
        "failSwapOn": False,
        "makeIPTablesUtilChains": False,
        # How soon a pod sees an edit of a ConfigMap.
        "syncFrequency": "10s",
        # Neither evict nor delete images when the machine's disk is full: none could be pulled.
        "evictionHard": {"memory.available": "0%"},
        "imageGCHighThresholdPercent": 100,
    }


def cni_config(pods: str) -> Data:
    routes = [{"dst": "0.0.0.0/0"}]
    addresses = {"type": "host-local", "subnet": pods, "routes": routes, "dataDir": "/run/cni"}
    return {"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": addresses}]}


def _logical_hardware(cores: int, kibibytes: int) -> dict[str, str]:
    """Files from which the kubelet reads the pool's size, and not the machine's."""
    processors = "overrides/sys/devices/system/cpu"
    sizes = dict.fromkeys(("MemTotal", "MemFree", "MemAvailable"), kibibytes)
    sizes |= {"SwapTotal": 0, "SwapFree": 0}
    files = {
        "overrides/proc/meminfo": "".join(f"{name}: {size} kB\n" for name, size in sizes.items()),
        f"{processors}/online": f"0-{cores - 1}\n",
    }
    for core in range(cores):
        files[f"{processors}/cpu{core}/topology/core_id"] = f"{core}\n"
        files[f"{processors}/cpu{core}/topology/physical_package_id"] = "0\n"
    return files

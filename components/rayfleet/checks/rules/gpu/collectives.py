"""The network that NCCL and Gloo are told to use, against the one that the pod has."""

import re
from collections.abc import Iterator

from rayfleet.checks.model.accessors import items, known, mapping, minimum_pods, pods_of
from rayfleet.checks.model.kubernetes.commands import Process, is_privileged, processes_of
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS

_NCCL, _GLOO = "NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME"
_MORE_NETWORKS = {"k8s.v1.cni.cncf.io/networks", "networking.gke.io/interfaces"}
_RDMA = re.compile(r"rdma/[\w.-]+|\.com/(rdma|mlnx|roce)[\w.-]*")
_OWN_INTERFACE = "eth0"


@rule("gpu/network-not-in-pod", *WORKLOAD_KINDS, needs_others=True)
def network_not_in_pod(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """NCCL and Gloo are given an interface that the pod has, and RDMA the right to pin memory.

    Whatever its node has, a pod has only eth0 and lo unless it is on the host's network or asks
    for more. Gloo takes whole names, and none of NCCL's `^` or prefixes.
    """
    for process in processes_of(subject, scope):
        container, raw = process.container, mapping(process.container)
        if "envFrom" in raw or "_SOCKET_IFNAME" in str(raw.get("env")):
            yield from _interfaces(process)
        if _RDMA.search(str(raw.get("resources"))):
            added = items(container["securityContext"]["capabilities"]["add"])
            if not (is_privileged(container) or any("IPC_LOCK" in known(one) for one in added)):
                message = "Without IPC_LOCK, RDMA fails where the node limits locked memory."
                yield warning(container["securityContext"], message, "Add that capability.")


def _interfaces(process: Process) -> Iterator[Fault]:
    subject, pod, at = process.subject, process.pod, process.container["env"]
    for name in (_NCCL, _GLOO):
        if not (value := process.env.get(name)) or "$" in value:
            continue
        notes = mapping(pod.template.template["metadata"]["annotations"])
        has_more = pod.spec["hostNetwork"].raw or pod.spec["resourceClaims"]
        if name == _GLOO and value[0] in "^=":
            yield warning(at, f"Gloo takes {value} for an interface's name.", "Name one, as eth0.")
        elif value == "lo":
            is_one_job = subject.kind.endswith(("Job", "/LeaderWorkerSet"))
            pods = sum(minimum_pods(subject, one.template) for one in pods_of(subject))
            if is_one_job and pods > 1:
                yield warning(at, f"With {name}=lo no other pod is reached.", "Use eth0.")
        elif not (has_more or notes.keys() & _MORE_NETWORKS or _takes_own(name, value)):
            message = f"{name} is {value}, and the pod's only interface is {_OWN_INTERFACE}."
            yield warning(at, message, "Use that, or set hostNetwork.")


def _takes_own(name: str, value: str) -> bool:
    names = tuple(filter(None, value.lstrip("^=").split(",")))
    is_exact = name == _GLOO or "=" in value[:2]
    is_listed = _OWN_INTERFACE in names if is_exact else _OWN_INTERFACE.startswith(names)
    return is_listed != value.startswith("^")

"""Pods that can take over their node."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS, PodTemplate, pod_templates

_JUDGED = tuple(kind for kind in WORKLOAD_KINDS if kind != kinds.DAEMON_SET)
_ROOT_CAPABILITIES = ("ALL", "SYS_ADMIN", "SYS_MODULE")
_NODE_CONTROL = re.compile(
    r"/+|/(etc|root|proc|var/lib/kubelet|(var/)?run(/containerd)?)/?|.*/(docker|containerd|crio)\.sock"
)
# Drivers of TPUs, NPUs and RDMA cards often document privileged mode. GPUs never need it.
_PRIVILEGED_DEVICES = re.compile(r"tpu|rdma|ascend|npu|/efa|neuron|habana|fuse", re.IGNORECASE)


def _templates(subject: Subject) -> list[PodTemplate]:
    """The pod templates to check. Node agents, such as storage drivers, need their privileges."""
    owners = subject.body["metadata"]["ownerReferences"]
    if subject.namespace == "kube-system" or any(o["kind"].text() == "DaemonSet" for o in owners):
        return []
    return pod_templates(subject)


@rule("security/privileged-container", *_JUDGED, judges_patches=True)
def privileged_container(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """No workload's container is privileged.

    A privileged container is root on its node and sees every GPU there, whatever it requested. It
    is only a warning for a container that requests a TPU, an NPU or an RDMA card, and for
    capabilities such as SYS_ADMIN. DaemonSets and `kube-system` are exempt, as node agents.
    """
    for template in _templates(subject):
        for container in template.containers():
            if context := container["securityContext"]:
                yield from _privileges(container, context)


def _privileges(container: Field, context: Field) -> Iterator[Fault]:
    name = container["name"].text()
    if context["privileged"].flag():
        limits = container["resources"]["limits"].entries()
        excused = any(_PRIVILEGED_DEVICES.search(resource) for resource, _ in limits)
        yield (warning if excused else error)(
            context["privileged"],
            f"Container {name} is privileged: its code is root on the node, with all its devices.",
            "Remove privileged, and add only what it needs, such as IPC_LOCK or SYS_PTRACE.",
        )
    for capability in context["capabilities"]["add"]:
        if (capability.text() or "").upper().removeprefix("CAP_") in _ROOT_CAPABILITIES:
            message = f"{capability.text()} makes container {name} nearly privileged."
            yield warning(capability, message, "Remove it, or add a narrower capability.")


@rule("security/host-access", *_JUDGED, judges_patches=True)
def host_access(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """No workload shares its node's processes, or mounts what controls the node.

    With the container runtime's socket, or a writable `/`, `/etc` or kubelet folder, a pod can
    become root on the node: an error. `hostPID` and read-only mounts of these show it other
    tenants' secrets: a warning. DaemonSets and `kube-system` are exempt, as node agents.
    """
    for template in _templates(subject):
        if template.spec["hostPID"].flag():
            message = "hostPID shows the pod every process on its node."
            yield warning(template.spec["hostPID"], message, "Remove it.")
        for volume in template.spec["volumes"]:
            at = volume["hostPath"]["path"]
            if (path := at.text()) and _NODE_CONTROL.fullmatch(path):
                controls = path.endswith(".sock") or _is_writable(template, volume)
                effect = "control of" if controls else "the secrets of"
                yield (error if controls else warning)(
                    at,
                    f"The hostPath {path} gives the pod {effect} its node.",
                    "Mount a narrower folder, or use a volume claim.",
                )


def _is_writable(template: PodTemplate, volume: Field) -> bool:
    return any(
        mount["name"].text() == volume["name"].text() and not mount["readOnly"].flag()
        for container in template.containers()
        for mount in container["volumeMounts"]
    )

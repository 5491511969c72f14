"""The Pod Security level that a namespace enforces."""

from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import Pod, having, mapping, namespace_of, pods_of, strings
from rayfleet.checks.model.kubernetes.pod_security import enforced_level
from rayfleet.checks.rule import Fault, error, rule
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS, ray_cluster_spec
from rayfleet.conventions.labels import POD_SECURITY_LABEL
from rayfleet.wording import listed

_BASELINE_CAPABILITIES = frozenset({
    "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD",
    "NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
})  # fmt: skip
_RESTRICTED_VOLUME_KEYS = frozenset({
    "name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image",
    "persistentVolumeClaim", "projected", "secret",
})  # fmt: skip


def _baseline(pod: Pod, contexts: list[Field]) -> Iterator[str]:
    yield from (key for key in ("hostNetwork", "hostPID", "hostIPC") if pod.spec[key].flag())
    if having(pod.spec["volumes"], "hostPath"):
        yield "hostPath volumes"
    if any(
        port["hostPort"].integer() for ports in having(pod.containers, "ports") for port in ports
    ):
        yield "hostPort"
    for context in (*contexts, pod.spec["securityContext"]):
        if context["privileged"].flag():
            yield "privileged"
        for added in strings(context["capabilities"]["add"]):
            if added not in _BASELINE_CAPABILITIES:
                yield f"capability {added}"
        for profile in ("seccompProfile", "appArmorProfile"):
            if context[profile]["type"].text() == "Unconfined":
                yield f"an Unconfined {profile}"


def _restricted(pod: Pod, contexts: list[Field]) -> Iterator[str]:
    shared = pod.spec["securityContext"]
    for volume in pod.spec["volumes"]:
        yield from (f"{key} volumes" for key in mapping(volume).keys() - _RESTRICTED_VOLUME_KEYS)
    for context in contexts:
        if context["allowPrivilegeEscalation"].flag() is not False:
            yield "allowPrivilegeEscalation != false"
        if "ALL" not in strings(context["capabilities"]["drop"]):
            yield "capabilities.drop without ALL"
        for added in strings(context["capabilities"]["add"]):
            if added != "NET_BIND_SERVICE":
                yield f"capability {added}"
        if not (context["runAsNonRoot"] or shared["runAsNonRoot"]).flag():
            yield "runAsNonRoot != true"
        if 0 in (context["runAsUser"].integer(), shared["runAsUser"].integer()):
            yield "runAsUser 0"
        if not (context["seccompProfile"] or shared["seccompProfile"]):
            yield "no seccompProfile"


@rule("kubernetes/pod-security-level", *WORKLOAD_KINDS, needs_others=True)
def pod_security_level(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Pods meet the Pod Security level that their namespace enforces.

    Admission judges pods, not the objects that make them, so the apply succeeds and no pod
    appears. KubeRay's autoscaler container is judged too.
    """
    level = enforced_level(scope, namespace_of(subject))
    if level is None:
        return
    cluster = ray_cluster_spec(subject)
    for pod in pods_of(subject):
        contexts = [container["securityContext"] for container in pod.containers]
        where = "securityContext"
        if pod.template.role == "head" and cluster["enableInTreeAutoscaling"].flag():
            contexts.append(cluster["autoscalerOptions"]["securityContext"])
            where += " and autoscalerOptions.securityContext"
        violations = list(_baseline(pod, contexts))
        if level == "restricted":
            violations += _restricted(pod, contexts)
        if violations:
            yield error(
                pod.spec,
                f"Namespace {namespace_of(subject)} enforces PodSecurity {level}, which forbids "
                f"{listed(violations)}, so the pod is refused.",
                f"Correct the pod's {where}, or relax the namespace's label {POD_SECURITY_LABEL}.",
            )


@rule("kubernetes/non-root-as-root", *WORKLOAD_KINDS)
def non_root_as_root(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A container with runAsNonRoot does not run as user 0. The kubelet would not start it."""
    for pod in pods_of(subject):
        shared = pod.spec["securityContext"]
        for container in pod.containers:
            if not shared and "securityContext" not in mapping(container):
                continue
            own = container["securityContext"]
            user = own["runAsUser"] or shared["runAsUser"]
            if user.integer() == 0 and (own["runAsNonRoot"] or shared["runAsNonRoot"]).flag():
                message = "runAsUser 0 breaks runAsNonRoot, so the container never starts."
                yield error(user, message, "Use another user, or set runAsNonRoot: false there.")

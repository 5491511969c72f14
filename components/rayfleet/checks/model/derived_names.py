"""The names that KubeRay, Volcano and Kubernetes give to what they make for a workload.

Only the fixed ones: a name with a random suffix collides with nothing.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import items, known, mapping, namespace_of
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import ray_cluster_spec

STATEFUL_SET = "apps/StatefulSet"
NAMING_KINDS = (
    kinds.RAY_CLUSTER,
    kinds.RAY_JOB,
    kinds.RAY_SERVICE,
    kinds.VOLCANO_JOB,
    STATEFUL_SET,
)

_KUBERAY_KEEPS_LAST = 50
_PLUGINS_WITH_SVC = {"svc", "tensorflow", "pytorch", "mpi", "ray"}


@dataclass(frozen=True)
class Derived:
    owner: Subject
    kind: str
    name: str
    """For pods, what comes before `-<index>`."""
    at: Field
    pods: int = 0

    def __str__(self) -> str:
        return f"pod {self.name}-0" if self.pods else f"{self.kind.rpartition('/')[2]} {self.name}"


def derived_names(scope: Scope) -> dict[Subject, list[Derived]]:
    return {subject: list(_derived(subject)) for subject in scope.of_kind(*NAMING_KINDS)}


def first_takers(scope: Scope) -> dict[tuple[str, str, str], Derived]:
    """By namespace, kind and name."""
    takers: dict[tuple[str, str, str], Derived] = {}
    for subject, names in scope.derived(derived_names).items():
        for one in names:
            takers.setdefault((namespace_of(subject), one.kind, one.name), one)
    return takers


def numbered_pods(scope: Scope) -> dict[tuple[str, str], dict[int, Subject]]:
    """Pods named `<prefix>-<index>`, by namespace and prefix, and then by index."""
    found: dict[tuple[str, str], dict[int, Subject]] = defaultdict(dict)
    for pod in scope.of_kind("Pod"):
        prefix, _, index = pod.name.rpartition("-")
        if index.isdecimal() and len(index) < 10 and index == str(int(index)):
            found[namespace_of(pod), prefix][int(index)] = pod
    return found


def _derived(subject: Subject) -> Iterator[Derived]:
    at, spec = subject.body["metadata"]["name"], subject.body["spec"]
    if not (name := known(at)):
        return
    if subject.kind == STATEFUL_SET:
        if (count := _count(spec["replicas"], 1)) and not spec["ordinals"].raw:
            yield Derived(subject, "Pod", name, at, count)
    elif subject.kind == kinds.VOLCANO_JOB:
        for index, task in enumerate(items(spec["tasks"])):
            if count := _count(task["replicas"], 0):
                prefix = f"{name}-{known(task['name']) or f'default{index}'}"
                yield Derived(subject, "Pod", prefix, task["name"], count)
        yield from (Derived(subject, kind, own, at) for kind, own in _by_plugins(name, spec))
    else:
        yield from (Derived(subject, kind, own, at) for kind, own in _by_kuberay(name, subject))


def _count(replicas: Field, default: int) -> int:
    return max(replicas.raw, 0) if type(replicas.raw) is int else default


def _by_plugins(name: str, spec: Field) -> Iterator[tuple[str, str]]:
    plugins = mapping(spec["plugins"]).keys()
    if plugins & _PLUGINS_WITH_SVC:
        yield from (("Service", name), ("ConfigMap", f"{name}-svc"))
    if plugins & {"ssh", "mpi"}:
        yield "Secret", f"{name}-ssh"
    if "ray" in plugins:
        yield "Service", f"{name}-head-svc"


def _by_kuberay(name: str, subject: Subject) -> Iterator[tuple[str, str]]:
    spec, cluster = subject.body["spec"], ray_cluster_spec(subject)
    head = cluster["headGroupSpec"]
    if subject.kind == kinds.RAY_JOB:
        if not mapping(spec["clusterSelector"]):
            yield "Service", f"{name}-head-svc"
        if known(spec["submissionMode"]) in ("", "K8sJobMode"):
            yield "batch/Job", name
    elif subject.kind == kinds.RAY_SERVICE:
        yield "Service", f"{name}-head-svc"
        yield "Service", known(spec["serveService"]["metadata"]["name"]) or f"{name}-serve-svc"
    else:
        yield "Service", known(head["headService"]["metadata"]["name"]) or f"{name}-head-svc"
        if known(subject.body["metadata"]["annotations"]["ray.io/enable-serve-service"]) == "true":
            yield "Service", f"{name}-serve-svc"
        if any(_count(group["numOfHosts"], 1) > 1 for group in items(cluster["workerGroupSpecs"])):
            yield "Service", f"{name}-headless"
        auth = mapping(cluster["authOptions"])
        if auth.get("mode") == "token" and not (
            auth.get("secretName") or auth.get("enableK8sTokenAuth")
        ):
            yield "Secret", _shortened(name)
        if cluster["enableInTreeAutoscaling"].raw is True:
            yield "rbac.authorization.k8s.io/RoleBinding", _shortened(name)
        if head["enableIngress"].raw is True:
            yield "networking.k8s.io/Ingress", _shortened(f"{name}-head-ingress")


def _shortened(name: str) -> str:
    """As KubeRay's CheckName."""
    tail = name[-_KUBERAY_KEEPS_LAST:]
    return tail if tail[0].isalpha() else f"r{tail[1:]}"

"""Settings of a whole pod, and of the controller that makes it."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import having, pods_of
from rayfleet.checks.model.kubernetes.syntax import (
    LABEL_OPERATORS,
    requirement_problem,
    selector_text,
)
from rayfleet.checks.model.node_matching import REQUIRED
from rayfleet.checks.model.selectors import selects
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.wording import listed

_CONTROLLERS = ("apps/Deployment", "apps/StatefulSet", "apps/ReplicaSet", kinds.DAEMON_SET)
_MAIN_CONTAINERS = {"kubeflow.org/PyTorchJob": "pytorch", "kubeflow.org/TFJob": "tensorflow"}
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def _in_specs(subject: Subject, key: str) -> list[Field]:
    return having((pod.spec for pod in pods_of(subject)), key)


@rule("kubernetes/selector-misses-template", *_CONTROLLERS)
def selector_misses_template(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A controller's selector matches the labels of its own pod template."""
    spec = subject.body["spec"]
    labels = spec["template"]["metadata"]["labels"].texts()
    if spec["template"] and not selects(spec["selector"], labels):
        yield error(
            spec["selector"],
            f"selector {selector_text(spec['selector'])} does not match the template's labels "
            f"({listed((f'{key}={value}' for key, value in labels.items()), empty='none')}).",
            "Put the selector's labels in template.metadata.labels.",
        )


@rule("kubernetes/restart-policy", *_CONTROLLERS, "batch/Job", "batch/CronJob")
def restart_policy(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Job's pods restart Never or OnFailure, and a long-running controller's Always."""
    allowed = ("Always",) if subject.kind in _CONTROLLERS else ("Never", "OnFailure")
    for pod in pods_of(subject):
        at = pod.spec["restartPolicy"]
        if pod.spec and (at.text() or "Always") not in allowed:
            message = f"restartPolicy is {at.text() or 'Always by default'}, which is refused here."
            yield error(at, message, f"Set it to {' or '.join(allowed)}.")


@rule("kubernetes/invalid-toleration", *WORKLOAD_KINDS, kinds.RESOURCE_FLAVOR)
def invalid_toleration(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A toleration's operator, value and effect go together, also in a ResourceFlavor."""
    of_flavor = [subject.body["spec"]["tolerations"]] * (subject.kind == kinds.RESOURCE_FLAVOR)
    for tolerations in of_flavor or _in_specs(subject, "tolerations"):
        for toleration in tolerations:
            if problem := _toleration_problem(toleration):
                yield error(toleration, f"{problem[0]}, so the pod is refused.", problem[1])


def _toleration_problem(toleration: Field) -> tuple[str, str] | None:
    operator, effect = toleration["operator"].text() or "Equal", toleration["effect"].text()
    if operator not in ("Equal", "Exists", "Lt", "Gt"):
        return f"A toleration has no operator '{operator}'", "Write Equal or Exists."
    if effect and effect not in _EFFECTS:
        return f"A toleration has no effect '{effect}'", f"Write one of {listed(_EFFECTS)}."
    if operator == "Exists" and toleration["value"].text():
        return "A toleration's value must be empty when operator is Exists", "Remove value."
    if operator != "Exists" and not toleration["key"].text():
        return "A toleration with no key must have operator Exists", "Add the taint's key."
    if toleration["tolerationSeconds"] and effect != "NoExecute":
        return "tolerationSeconds needs effect NoExecute", "Remove tolerationSeconds."
    return None


@rule("kubernetes/invalid-affinity", *WORKLOAD_KINDS)
def invalid_affinity(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Affinity terms have operators that suit their values, and weights from 1 to 100."""
    for affinity in _in_specs(subject, "affinity"):
        for at, problem in _affinity_problems(affinity):
            yield error(at, f"{problem} The pod is refused.", "Correct the term.")


def _affinity_problems(affinity: Field) -> Iterator[tuple[Field, str]]:
    for kind, part in affinity.entries():
        if kind == "nodeAffinity":
            operators: tuple[str, ...] = (*LABEL_OPERATORS, "Gt", "Lt")
            terms = [*part[REQUIRED]["nodeSelectorTerms"], *having(part[_PREFERRED], "preference")]
        else:
            operators = LABEL_OPERATORS
            pod_terms = [*part[REQUIRED], *having(part[_PREFERRED], "podAffinityTerm")]
            terms = having(pod_terms, "labelSelector")
        for requirement in (item for term in terms for item in term["matchExpressions"]):
            if problem := requirement_problem(requirement, operators):
                yield requirement, problem
        for weight in having(part[_PREFERRED], "weight"):
            if (number := weight.integer()) is not None and not 1 <= number <= 100:
                yield weight, f"weight {number} is not from 1 to 100."


@rule("kubernetes/spread-selects-no-pods", *WORKLOAD_KINDS)
def spread_selects_no_pods(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A topology spread constraint has a labelSelector.

    Without one it counts no pods, so it is accepted and spreads nothing.
    """
    for constraints in _in_specs(subject, "topologySpreadConstraints"):
        for constraint in constraints:
            if not constraint["labelSelector"]:
                yield warning(
                    constraint,
                    "This item of topologySpreadConstraints has no labelSelector, so it has no "
                    "effect.",
                    "Select the pods that should be spread.",
                )


@rule(
    "kubernetes/host-network-without-cluster-dns",
    *kinds.RAY_KINDS,
    *kinds.VOLCANO_JOB_KINDS,
    superseded_by=("ray/host-network-without-dns",),
)
def host_network_without_cluster_dns(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Ray pod on the host's network sets `dnsPolicy: ClusterFirstWithHostNet`.

    Otherwise it uses the node's resolver, which does not know the head's Service. Volcano sets
    the policy itself where there is none, so only an explicit other one is reported there.
    """
    for pod in pods_of(subject):
        if not pod.spec["hostNetwork"].flag() or pod.template.role == "head":
            continue
        policy = pod.spec["dnsPolicy"].text()
        if policy in ("ClusterFirst", "Default") or not (policy or pod.template.role == "task"):
            yield warning(
                pod.spec["dnsPolicy" if pod.template.role == "worker" else "hostNetwork"],
                f"With hostNetwork and dnsPolicy {policy or 'unset'}, the pod cannot resolve the "
                "names of Services.",
                "Set dnsPolicy: ClusterFirstWithHostNet.",
            )


@rule("kubernetes/no-main-container", *_MAIN_CONTAINERS)
def no_main_container(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod of a Kubeflow job has a container named for its framework. It is refused otherwise."""
    name = _MAIN_CONTAINERS[subject.kind]
    for pod in pods_of(subject):
        if pod.containers and all(one["name"].text() != name for one in pod.containers):
            message = f"Kubeflow needs a container named '{name}' here."
            yield error(pod.containers[0]["name"], message, "Rename it.")

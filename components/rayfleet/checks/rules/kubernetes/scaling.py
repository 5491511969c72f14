"""Pod autoscalers and disruption budgets."""

import math
import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import find_one, known, minimum_pods, name_of, namespace_of
from rayfleet.checks.model.kubernetes.targets import pod_targets
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import pod_templates

_AUTOSCALERS = ("autoscaling/HorizontalPodAutoscaler", "keda.sh/ScaledObject")
_REPLICATED = ("apps/Deployment", "apps/StatefulSet")
_UNSCALABLE = dict.fromkeys(
    kinds.RAY_KINDS, "Set enableInTreeAutoscaling, with minReplicas and maxReplicas on the groups."
) | dict.fromkeys(
    (*kinds.VOLCANO_JOB_KINDS, kinds.DAEMON_SET, "batch/Job", "batch/CronJob"),
    "Remove the autoscaler, or point it at a Deployment or StatefulSet.",
)
_PERCENTAGE = re.compile(r"([0-9]{1,3})%")


def _target_of(autoscaler: Subject) -> tuple[str, str]:
    """The kind and name of an autoscaler's target. The defaults are KEDA's."""
    target = autoscaler.body["spec"]["scaleTargetRef"]
    group = (known(target["apiVersion"]) or "apps/v1").rpartition("/")[0]
    return f"{group}/{known(target['kind']) or 'Deployment'}", name_of(target)


@rule("kubernetes/target-cannot-scale", *_AUTOSCALERS)
def target_cannot_scale(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An autoscaler's target is of a kind that has a `scale` subresource.

    Ray's kinds, jobs and DaemonSets have none. The autoscaler is accepted and never acts.
    """
    kind, _ = _target_of(subject)
    if fix := _UNSCALABLE.get(kind):
        message = f"A {kind.rpartition('/')[2]} has no scale subresource, so this never scales it."
        yield error(subject.body["spec"]["scaleTargetRef"], message, fix)


@rule("kubernetes/utilization-without-request", _AUTOSCALERS[0], needs_others=True)
def utilization_without_request(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each container of a workload that scales by utilization requests that resource.

    Utilization is a share of the request. With one request missing the metric stays unknown.
    """
    for at in (metric["resource"]["name"] for metric in subject.body["spec"]["metrics"]):
        if "/" in known(at):
            message = f"The metrics API has only cpu and memory, so {at.raw} stays unknown."
            yield error(at, message, "Scale by a custom metric, such as one of the DCGM exporter.")
    target = find_one(scope, *_target_of(subject), subject.namespace)
    if target is None or target.kind not in _REPLICATED or scope.of_kind("LimitRange"):
        return
    pod = target.body["spec"]["template"]["spec"]
    for at, resource in _utilization_targets(subject.body["spec"]):
        lacking = [c for c in pod["containers"] if not _requests(c, resource)]
        if lacking and not _requests(pod, resource):
            yield warning(
                at,
                f"Container '{name_of(lacking[0])}' of {target} requests no {resource}, so its "
                "utilization is unknown and it is not scaled by that.",
                f"Request {resource} in every container.",
            )


def _utilization_targets(spec: Field) -> Iterator[tuple[Field, str]]:
    if at := spec["targetCPUUtilizationPercentage"]:
        yield at, "cpu"
    for metric in spec["metrics"]:
        resource = metric["resource"]
        if resource["target"]["averageUtilization"] and name_of(resource):
            yield resource, name_of(resource)


def _requests(holder: Field, resource: str) -> bool:
    return any(holder["resources"][key][resource] for key in ("requests", "limits"))


@rule("kubernetes/budget-blocks-drain", "policy/PodDisruptionBudget", needs_others=True)
def budget_blocks_drain(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A PodDisruptionBudget over Deployments or StatefulSets lets one pod go.

    Otherwise their nodes cannot be drained: they never scale down, and a node group's update
    fails. Ray's and Volcano's pods are not judged, since a gang may be meant to hold its nodes.
    """
    spec = subject.body["spec"]
    if not spec["selector"]:
        return
    pods = scope.derived(pod_targets).selected(spec["selector"], [namespace_of(subject)])
    owners = {pod.owner for pod in pods}
    if not owners or any(owner.kind not in _REPLICATED for owner in owners):
        return
    if not (replicas := sum(minimum_pods(owner, pod_templates(owner)[0]) for owner in owners)):
        return
    autoscaled = not owners.isdisjoint(scope.derived(_autoscaled))
    most, least = spec["maxUnavailable"], spec["minAvailable"]
    if _pods(most, replicas) == 0:
        at = most
    elif least.raw == "100%" or (not autoscaled and (_pods(least, replicas) or 0) >= replicas):
        at = least
    else:
        return
    yield warning(
        at,
        f"With {at.path[-1]} {at.raw} and replicas {replicas}, no pod may ever be evicted, so "
        "their nodes cannot be drained.",
        "Use maxUnavailable: 1.",
    )


def _autoscaled(scope: Scope) -> set[Subject | None]:
    return {scope.find(*_target_of(one), one.namespace) for one in scope.of_kind(*_AUTOSCALERS)}


def _pods(amount: Field, replicas: int) -> int | None:
    """Kubernetes rounds a percentage up, in both fields."""
    share = _PERCENTAGE.fullmatch(amount.text() or "")
    return math.ceil(int(share[1]) * replicas / 100) if share else amount.integer()


@rule("kubernetes/scaled-twice", _AUTOSCALERS[1], needs_others=True)
def scaled_twice(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The target of a ScaledObject has no other autoscaler, since KEDA refuses that."""
    other = scope.derived(_by_target).get((subject.namespace, *_target_of(subject)))
    is_taken_over = "transfer-hpa-ownership" in str(subject.body["metadata"]["annotations"].raw)
    if other and not is_taken_over and not other.name.startswith("keda-hpa-"):
        at = subject.body["spec"]["scaleTargetRef"]
        yield warning(at, f"{other} scales the same workload, so KEDA refuses this.", "Keep one.")


def _by_target(scope: Scope) -> dict[tuple[str | None, str, str], Subject]:
    return {(one.namespace, *_target_of(one)): one for one in scope.of_kind(_AUTOSCALERS[0])}

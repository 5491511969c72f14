"""Faults of pods that a ResourceQuota or a LimitRange refuses."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rayfleet.checks import kinds
from rayfleet.checks.faults.fit.diagnosis import Diagnosis, TaggedFault
from rayfleet.checks.faults.fit.wording import pod_of
from rayfleet.checks.field import Field
from rayfleet.checks.fit.limit_ranges import LimitRanges, limit_ranges
from rayfleet.checks.fit.requests import container_limits, container_requests, pod_limits
from rayfleet.checks.fit.workload import PodSet, Workload
from rayfleet.checks.fit.workloads import workload_of
from rayfleet.checks.model.amounts import ONE, Amounts, exceeded, figure, read_amounts, show, total
from rayfleet.checks.rule import Fault, error, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.wording import capital, counted, listed

_MUST_BE_STATED = ("requests.cpu", "requests.memory", "limits.cpu", "limits.memory")


@dataclass(frozen=True)
class Quota:
    name: str
    hard: Amounts


@Diagnosis
def quota_faults(subject: Subject, scope: Scope) -> Iterator[TaggedFault]:
    ranges, quotas = limit_ranges(scope, subject.namespace), quotas_of(subject, scope)
    if not ranges.items and not quotas:
        return
    workload = workload_of(subject, scope)
    own_sets = [pods for pods in workload.sets if pods.most and subject.kind != kinds.POD_GROUP]
    for pods in own_sets:
        if fault := next(_outside_ranges(pods, ranges), None):
            yield "range", fault
        if fault := next(_unstated(pods, quotas, ranges), None):
            yield "unstated", fault
    if fault := next(_above_quota(workload, scope), None):
        yield "quota", fault


def quotas_of(subject: Subject, scope: Scope) -> Sequence[Quota]:
    return scope.derived(_by_namespace).get(subject.namespace or "default", ())


def _by_namespace(scope: Scope) -> dict[str, list[Quota]]:
    found = defaultdict(list)
    for quota in scope.of_kind("ResourceQuota"):
        spec = quota.body["spec"]
        if not spec["scopes"].raw and not spec["scopeSelector"].raw:
            hard: Amounts = {}
            for name, amount in read_amounts(spec["hard"]).items():
                key = _full_name(name)
                hard[key] = min(amount, hard.get(key, amount))
            found[quota.namespace or "default"].append(Quota(quota.name, hard))
    return found


def _full_name(name: str) -> str:
    short = name in ("cpu", "memory", "ephemeral-storage") or name.startswith("hugepages-")
    return f"requests.{name}" if short else "pods" if name == "count/pods" else name


def exceeded_quota(workload: Workload, counts: Sequence[int], scope: Scope) -> str | None:
    """Such as `8 requests.cpu; ResourceQuota team allows 4`."""
    quotas = quotas_of(workload.subject, scope)
    defaults = limit_ranges(scope, workload.subject.namespace).default_limits
    charged = total(
        (_charge(pods, defaults), count)
        for pods, count in zip(workload.sets, counts, strict=True)
        if count and quotas
    )
    for quota in quotas:
        for name in exceeded(charged, quota.hard):
            allowed = figure(name, quota.hard[name])
            return f"{show(name, charged[name])}; ResourceQuota {quota.name} allows {allowed}"
    return None


def _charge(pods: PodSet, defaults: Mapping[str, int]) -> Amounts:
    limits = pod_limits(pods.spec, defaults)
    return {
        "pods": ONE,
        **{f"requests.{name}": amount for name, amount in pods.requests.items()},
        # A quota counts only the requests of extended resources.
        **{f"limits.{name}": amount for name, amount in limits.items() if "/" not in name},
    }


def _above_quota(workload: Workload, scope: Scope) -> Iterator[Fault]:
    sets, name = workload.sets, workload.subject.name
    least = [pods.least for pods in sets]
    fix = "Raise the quota, or ask for less."
    if workload.all_or_nothing and (why := exceeded_quota(workload, least, scope)):
        message = f"The {counted(sum(least), 'pod')} that {name} needs at once take {why}."
        yield error(workload.at, f"{message} It can never start.", fix)
    for pods in sets if workload.subject.kind != kinds.POD_GROUP else ():
        alone = [int(other is pods and pods.most > 0) for other in sets]
        if why := exceeded_quota(workload, alone, scope):
            yield error(pods.spec, f"{capital(pod_of(pods))} alone takes {why}.", fix)
    for pods in sets:
        wanted = pods.wanted
        counts = [wanted if other is pods else other.least for other in sets]
        if why := exceeded_quota(workload, counts, scope):
            message = f"With {counted(wanted, 'replica')} of {pods.name}, {name} takes {why}."
            yield warning(pods.count_at, f"{message} Some pods are never created.", fix)


def _containers(pods: PodSet) -> list[Field]:
    return [*pods.spec["containers"], *pods.spec["initContainers"]]


def _unstated(pods: PodSet, quotas: Sequence[Quota], ranges: LimitRanges) -> Iterator[Fault]:
    for container in () if pods.spec["resources"] else _containers(pods):
        stated = {f"requests.{r}" for r in container_requests(container, ranges.default_requests)}
        stated |= {f"limits.{r}" for r in container_limits(container, ranges.default_limits)}
        for quota in quotas:
            if missing := [n for n in _MUST_BE_STATED if n in quota.hard and n not in stated]:
                yield warning(
                    container["resources"],
                    f"Container {container['name'].text()} has no "
                    f"{listed(missing, joint=' or ')}, which ResourceQuota {quota.name} counts. "
                    "The API server refuses the pod with 'must specify', unless a LimitRange "
                    "that is not in the input fills that in.",
                    "State it on the container, or add a LimitRange with defaults.",
                )


def _outside_ranges(pods: PodSet, ranges: LimitRanges) -> Iterator[Fault]:
    if not ranges.items:
        return
    sized = [
        (
            "Container",
            f"Container {container['name'].text()} of {pods.name}",
            container["resources"],
            container_requests(container, ranges.default_requests),
            container_limits(container, ranges.default_limits),
        )
        for container in _containers(pods)
    ]
    whole = pod_limits(pods.spec, ranges.default_limits)
    sized.append(("Pod", capital(pod_of(pods)), pods.spec, pods.requests, whole))
    for kind, who, at, requests, limits in sized:
        for name, item in ranges.items:
            for why in _violations(item, requests, limits) if item["type"].text() == kind else ():
                message = f"{who} has {why} of LimitRange {name}. The API server refuses the pod."
                yield error(at, message, "State resources within the LimitRange, or widen it.")


def _violations(item: Field, requests: Amounts, limits: Amounts) -> Iterator[str]:
    for name, most in read_amounts(item["max"]).items():
        if (amount := max(limits.get(name, 0), requests.get(name, 0))) > most:
            yield f"{show(name, amount)}, above the max {figure(name, most)}"
    for name, least in read_amounts(item["min"]).items():
        if (amount := requests.get(name, 0)) < least:
            yield f"a request of {show(name, amount)}, below the min {figure(name, least)}"
    for name, default in read_amounts(item["default"]).items():
        if limits.get(name) == default and (amount := requests.get(name, 0)) > default:
            bound = figure(name, default)
            yield f"a request of {show(name, amount)}, above the default limit {bound}"
    for name, ratio in read_amounts(item["maxLimitRequestRatio"]).items():
        limit, request = limits.get(name, 0), requests.get(name, 0)
        if not limit or limit * ONE > request * ratio:
            has = f"a limit of {show(name, limit)}" if limit else f"no {name} limit"
            yield (
                f"{has} for a request of {figure(name, request)}, above the "
                f"maxLimitRequestRatio {figure('', ratio)}"
            )

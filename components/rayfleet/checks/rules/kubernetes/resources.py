"""Requests and limits. A CRD takes any, so these surface only when an operator makes the pod."""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import reduce

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import did_you_mean, having, items, pods_of
from rayfleet.checks.model.kubernetes.resources import Amount, amounts_in, resources_of
from rayfleet.checks.model.kubernetes.syntax import is_placeholder
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject, per_subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.conventions.names import is_label_key
from rayfleet.spec.quantity import GPU, MI

_STANDARD = ("cpu", "memory", "ephemeral-storage")
_SMALLEST_WORKING_SIZE = 4 * MI
_IMPLAUSIBLE_CORES = 1000
_BUDGETS = {
    kinds.QUEUE: ("capability", "deserved", "guarantee.resource"),
    kinds.POD_GROUP: ("minResources",),
    "ResourceQuota": ("hard",),
}
_NEARLY_GPU = re.compile(r"n?[vi]{1,3}d[ia]{1,3}(?:\.\w+)?/gpus?", re.IGNORECASE)


@per_subject
def _every_amount(subject: Subject) -> list[Amount]:
    return [amount for both in resources_of(subject) for side in both for amount in side.values()]


def _is_extended(name: str) -> bool:
    return "/" in name and "kubernetes.io/" not in name


def _must_equal_limit(name: str) -> bool:
    return _is_extended(name) or name.startswith("hugepages-")


@rule("kubernetes/request-above-limit", *WORKLOAD_KINDS)
def request_above_limit(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A container's request is at most its limit.

    The API server refuses the pod. Inside a Ray or Volcano object that happens only when the
    operator creates it, so the apply succeeds and no pod appears.
    """
    for requests, limits in resources_of(subject):
        for name, at, value in requests.values():
            limit = limits.get(name)
            if limit and at.raw != limit.at.raw and value > limit.value and not _is_extended(name):
                yield error(
                    at,
                    f"requests has {name} {at.raw}, above the {limit.at.raw} in limits; a request "
                    "must be less than or equal to its limit, so the pod is refused.",
                    f"Raise the limit to {at.raw}, or lower the request.",
                )


@rule("kubernetes/device-request-unlike-limit", *WORKLOAD_KINDS)
def device_request_unlike_limit(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """GPUs, other devices and huge pages are in limits, and any request equals the limit.

    They cannot be overcommitted, so the API server refuses any other pod.
    """
    for requests, limits in resources_of(subject):
        for name, at, value in requests.values():
            limit = limits.get(name)
            if _must_equal_limit(name) and (limit is None or limit.value != value):
                yield error(
                    at,
                    f"requests has {name} {at.raw} and limits has "
                    f"{limit.at.raw if limit else 'none'}. The limit must be set and equal to the "
                    "request for a resource that cannot be overcommitted, so the pod is refused.",
                    f"Write the same {name} under both, or under limits alone.",
                )


@rule("kubernetes/invalid-amount", *WORKLOAD_KINDS)
def invalid_amount(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """No amount is negative, and GPUs and other devices are whole numbers.

    Kubernetes hands out whole devices. Ray's fractional `num_gpus` shares one inside a pod.
    """
    for name, at, value in _every_amount(subject):
        if value.numerator < 0:
            yield error(at, f"{name} is {at.raw}, which is negative.", "Write 0 or more.")
        elif value.denominator != 1 and _is_extended(name):
            yield error(
                at,
                f"{name} is {at.raw}, a fraction; it must be an integer, so the pod is refused.",
                "Ask for whole devices. To share a GPU use Ray's num_gpus, time-slicing or MIG.",
            )


@rule("kubernetes/huge-pages-alone", *WORKLOAD_KINDS)
def huge_pages_alone(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A container that asks for huge pages also asks for CPU or memory, or its pod is refused."""
    for requests, limits in resources_of(subject):
        named = requests | limits
        if "cpu" not in named and "memory" not in named:
            for name in (name for name in named if name.startswith("hugepages-")):
                message = f"{name} needs cpu or memory beside it, so the pod is refused."
                yield error(named[name].at, message, "Add a memory limit.")


@rule("kubernetes/unknown-resource-name", *WORKLOAD_KINDS)
def unknown_resource_name(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A resource is cpu, memory, ephemeral-storage, huge pages, or has a vendor's prefix.

    The API server refuses other plain names. It accepts a misspelt `nvidia.com/gpu`, and the pod
    then waits for a resource that no node has.
    """
    for name, at, _ in _every_amount(subject):
        if name in _STANDARD or name == GPU or name.startswith("hugepages-"):
            continue
        if _NEARLY_GPU.fullmatch(name):
            yield error(at, f"No device plugin offers {name}.", f"Write {GPU}.")
        elif ("/" not in name or not is_label_key(name)) and not is_placeholder(name):
            guess = f"Write {GPU}. " if "gpu" in name.lower() else did_you_mean(name, _STANDARD)
            yield error(
                at,
                f"'{name}' is neither a standard resource for containers nor fully qualified, "
                "so the pod is refused.",
                f"{guess}Plain names are cpu, memory and ephemeral-storage.",
            )


@rule("kubernetes/wrong-unit", *WORKLOAD_KINDS, *_BUDGETS)
def wrong_unit(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Memory and storage have a unit such as Mi or Gi, and CPU has none or m.

    `512m` of memory is about half a byte and `8` is eight bytes. Both are valid, and the
    container cannot start. `500M` of CPU is 500 million cores.
    The sizes in queues, PodGroups and quotas are judged too.
    """
    if subject.kind in _BUDGETS:
        yield from _tiny_budgets(subject)
    for name, at, value in _every_amount(subject):
        if name == "cpu":
            if value.numerator >= _IMPLAUSIBLE_CORES * value.denominator:
                yield error(
                    at,
                    f"cpu {at.raw} means {int(value):,} cores, which no node has.",
                    "Write cores (2) or millicores (500m).",
                )
        elif name in _STANDARD and 0 < value.numerator < _SMALLEST_WORKING_SIZE * value.denominator:
            yield from _too_small(name, at, value, fatal=at.path[-2] == "limits")
    for volumes in having((pod.spec for pod in pods_of(subject)), "volumes"):
        for size in having(having(items(volumes), "emptyDir"), "sizeLimit"):
            if (limit := size.quantity()) and limit < _SMALLEST_WORKING_SIZE:
                yield from _too_small("sizeLimit", size, limit, fatal=False)


def _tiny_budgets(subject: Subject) -> Iterator[Fault]:
    for path in _BUDGETS[subject.kind]:
        amounts = amounts_in(reduce(Field.__getitem__, path.split("."), subject.body["spec"]))
        for name, at, value in amounts.values():
            is_size = name.rpartition(".")[2] in ("memory", "ephemeral-storage", "storage")
            if is_size and 0 < value < _SMALLEST_WORKING_SIZE:
                yield from _too_small(name, at, value, fatal=False)


def _too_small(name: str, at: Field, value: Fraction, *, fatal: bool) -> Iterator[Fault]:
    text = str(at.raw)
    if text.endswith("m"):
        why, fix = "m is millibytes, not megabytes", f"Write {text[:-1]}Mi."
    elif text[-1].isdigit():
        why, fix = "a number with no unit is bytes", f"Write {text}Mi or {text}Gi."
    else:
        return
    report = error if fatal else warning
    yield report(at, f"{name} {text} is {float(value):g} bytes: {why}.", fix)

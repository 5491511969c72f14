"""Pods that use the resources and annotations of Volcano's colocation agent."""

import math
from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.go_flags import GO_TRUE
from rayfleet.checks.model.volcano.pods import containers_asking, pods_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.conventions.labels import BURST, QOS_LEVEL
from rayfleet.spec.problems import choices, shown

_BURST_TIME = "volcano.sh/quota-burst-time"
_LEVELS = ("LC", "HLS", "LS", "BE")
_BATCH_CPU, _BATCH_MEMORY = "kubernetes.io/batch-cpu", "kubernetes.io/batch-memory"
_FEWEST_MILLICORES = 20


@rule("volcano/batch-cpu-unit", *WORKLOAD_KINDS)
def batch_cpu_unit(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """kubernetes.io/batch-cpu is a bare number of millicores.

    `1000` is one core. `500m` rounds up to one millicore, and `2` is two millicores, so the pod
    is throttled to almost nothing.
    """
    for _, container, _ in containers_asking(subject):
        for key in ("requests", "limits"):
            at = container["resources"][key][_BATCH_CPU]
            amount = at.quantity()
            if amount and (amount < _FEWEST_MILLICORES or str(at.raw).endswith("m")):
                certain = amount.denominator != 1 or str(at.raw).endswith("m")
                yield (error if certain else warning)(
                    at,
                    f"{_BATCH_CPU} is counted in millicores, so {at.raw} is {math.ceil(amount)} "
                    "thousandths of a core.",
                    f'Write "{math.ceil(amount * 1000)}".',
                )


@rule("volcano/batch-pod-unconfined", *WORKLOAD_KINDS)
def batch_pod_unconfined(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod on oversold resources has `volcano.sh/qos-level: BE`, and limits.

    The agent evicts only BE pods when the node's own work needs the resources back, and caps a
    pod only by its batch limits.
    """
    for pod, container, names in containers_asking(subject):
        batch = [name for name in names if name in (_BATCH_CPU, _BATCH_MEMORY)]
        level = pod.template["metadata"]["annotations"][QOS_LEVEL]
        if batch and level.text() != "BE":
            yield warning(
                level,
                f"The pod asks for {batch[0]} without the annotation {QOS_LEVEL}: BE, so it is "
                "never evicted under pressure.",
                "Add that annotation to the pod.",
            )
        for name in batch:
            if not container["resources"]["limits"][name]:
                yield warning(
                    container["resources"],
                    f"{name} has no limit, so nothing caps the pod.",
                    "Add one.",
                )


@rule("volcano/qos-annotation-ignored", *WORKLOAD_KINDS)
def qos_annotation_ignored(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The QoS level and CPU burst are annotations of the pod, with values that the agent knows.

    It ignores a label, an annotation on the workload, and an unknown level. A burst is an
    allowance above the CPU limit, so it needs one.
    """
    outer = [subject.body["metadata"][key] for key in ("annotations", "labels")]
    for pod in pods_of(subject):
        metadata = pod.template["metadata"]
        annotations = metadata["annotations"]
        for place in filter(None, (metadata["labels"], *outer)):
            for key in (QOS_LEVEL, BURST):
                if place[key] and not annotations[key]:
                    yield warning(
                        place[key],
                        f"The agent does not read {key} here.",
                        "Write it as an annotation of the pod template.",
                    )
        if annotations:
            yield from _annotations(annotations, pod.spec)


def _annotations(annotations: Field, pod: Field) -> Iterator[Fault]:
    if (level := annotations[QOS_LEVEL].text()) is not None and level not in _LEVELS:
        message = f"The agent ignores the {QOS_LEVEL} {shown(level)}."
        yield warning(annotations[QOS_LEVEL], message, choices(level, _LEVELS))
    bursts = annotations[BURST].text() in GO_TRUE
    if bursts and not any(c["resources"]["limits"]["cpu"] for c in pod["containers"]):
        yield warning(annotations[BURST], f"{BURST} does nothing without a cpu limit.", "Set one.")
    time = annotations[_BURST_TIME]
    if time and not (bursts and (time.text() or "").isdigit()):
        yield warning(
            time,
            f"{_BURST_TIME} counts only as a bare number of microseconds, beside {BURST}.",
            f'Write it like "100000", with {BURST}: "true".',
        )

"""Leaves out the instance types of a NodePool that could change no verdict.

A NodePool may allow a thousand types. One is needless if another is no dearer, no smaller, counts
no more against the limits, and suits the same pods.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from operator import le

from rayfleet.checks.field import Field, UnknownValueError
from rayfleet.checks.model.karpenter.node_pool import requirements_in
from rayfleet.checks.scope import Scope
from rayfleet.checks.templates import WORKLOAD_KINDS, pod_templates
from rayfleet.conventions.labels import ARCHITECTURE_LABEL
from rayfleet.render.bundle import NodeShape
from rayfleet.render.karpenter.shapes import list_price
from rayfleet.spec.karpenter_types import TYPE_LABEL_PREFIX, TYPE_LABELS, Requirement

_ALWAYS_TOLD_APART = (ARCHITECTURE_LABEL, TYPE_LABEL_PREFIX + "gpu-name")


def telling_variants(shape: NodeShape, scope: Scope) -> list[NodeShape]:
    if len(shape.variants) == 1:
        return list(shape.variants)
    asked = scope.derived(_asked_of_types)
    resources = sorted({resource for one in shape.variants for resource in one.allocatable})
    fronts: dict[object, list[tuple[float, ...]]] = defaultdict(list)
    scores = {
        index: (
            list_price(one),
            *(-float(one.allocatable.get(resource, 0)) for resource in resources),
            *(float(one.counted.get(key, 0)) for key in shape.limits),
        )
        for index, one in enumerate(shape.variants)
    }
    kept = []
    for index in sorted(scores, key=scores.__getitem__):
        labels = shape.variants[index].labels
        front = fronts[
            bool(shape.variants[index].allocatable),
            *map(labels.get, _ALWAYS_TOLD_APART),
            *(one.allows(labels.get(one.key)) for one in asked),
        ]
        if not any(all(map(le, better, scores[index])) for better in front):
            front.append(scores[index])
            kept.append(index)
    return [shape.variants[index] for index in sorted(kept)]


def _asked_of_types(scope: Scope) -> Collection[Requirement]:
    asked: set[Requirement] = set()
    for subject in scope.of_kind(*WORKLOAD_KINDS):
        try:
            asked.update(one for pod in pod_templates(subject) for one in _asked_by(pod.spec))
        except UnknownValueError:
            continue  # Its own fit is reported as unchecked.
    return [one for one in asked if one.key in TYPE_LABELS]


def _asked_by(spec: Field) -> Iterator[Requirement]:
    selected = spec["nodeSelector"].texts().items()
    as_terms = [{"key": key, "operator": "In", "values": [value]} for key, value in selected]
    yield from requirements_in(Field(as_terms))
    required = spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    for term in required["nodeSelectorTerms"]:
        yield from requirements_in(term["matchExpressions"])

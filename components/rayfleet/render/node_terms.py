"""Affinities and tolerations for pools. Rules use them too, so no spec is imported here."""

from collections.abc import Iterable

from rayfleet.render.bundle import Data, NodeShape, Taint
from rayfleet.spec.quantity import GPU


def required_nodes(alternatives: Iterable[list[Data]]) -> Data:
    """An affinity for the nodes that meet all the expressions of any one list."""
    terms = {"nodeSelectorTerms": [{"matchExpressions": each} for each in alternatives]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}


def is_system_pool(pool: NodeShape) -> bool:
    """Whether the pool always has a node that any pod can be scheduled on."""
    return pool.min_count > 0 and all(taint.effect == "PreferNoSchedule" for taint in pool.taints)


def tolerations_for(taints: Iterable[Taint]) -> list[Data]:
    tolerations = []
    for taint in sorted(set(taints), key=lambda taint: (taint.key, taint.value, taint.effect)):
        # Installers disagree on the GPU taint's value: true, present or none.
        any_value = taint.key == GPU or not taint.value
        match = {"operator": "Exists"} if any_value else {"operator": "Equal", "value": taint.value}
        toleration = {"key": taint.key, **match, "effect": taint.effect}
        if toleration not in tolerations:
            tolerations.append(toleration)
    return tolerations


def on_any_of(pools: Iterable[NodeShape]) -> Data:
    return required_nodes(map(pool_expressions, pools))


def pool_expressions(pool: NodeShape) -> list[Data]:
    return [{"key": k, "operator": "In", "values": [v]} for k, v in sorted(pool.selector.items())]

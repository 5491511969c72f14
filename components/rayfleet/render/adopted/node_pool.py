"""An adopted NodePool: only the requirements, limits and settings that its entry states."""

from collections.abc import Sequence

from rayfleet.conventions.labels import (
    ARCHITECTURE_LABEL,
    INSTANCE_TYPE_LABEL,
    KARPENTER_CAPACITY_LABEL,
)
from rayfleet.render.bundle import Data
from rayfleet.render.karpenter.shapes import UNLIMITED_NODES, capacity_types
from rayfleet.render.objects import present
from rayfleet.spec.aws.karpenter_pool import NODES
from rayfleet.spec.karpenter import KarpenterPoolSpec
from rayfleet.spec.karpenter_types import FAMILY_LABEL
from rayfleet.spec.node_pool import NodePoolSpec


def stated_spec(pool: NodePoolSpec, spec: KarpenterPoolSpec) -> Data:
    stated = {key: value for key, value in spec if key in spec.model_fields_set}
    allowed: dict[str, Sequence[str]] = {
        INSTANCE_TYPE_LABEL: [*(one.name for one in pool.named_types), *spec.instance_types],
        FAMILY_LABEL: spec.families,
        ARCHITECTURE_LABEL: [pool.architecture] if pool.architecture else [],
        KARPENTER_CAPACITY_LABEL: capacity_types(pool) if "spot" in pool.model_fields_set else [],
    }
    node = present(
        nodeClassRef=spec.node_class and spec.node_class.model_dump(),
        requirements=[
            *({"key": k, "operator": "In", "values": list(v)} for k, v in allowed.items() if v),
            *(present(**requirement.model_dump()) for requirement in spec.requirements),
            *spec.other_requirements,
        ],
        taints=[
            present(key=taint.key, value=taint.value or None, effect=taint.effect)
            for taint in pool.taints or ()
        ],
        expireAfter=stated.get("expire_after"),
    )
    return present(
        template=present(metadata=present(labels=dict(pool.labels)), spec=node),
        limits=spec.limits | ({NODES: str(pool.max)} if pool.max < UNLIMITED_NODES else {}),
        disruption=present(
            consolidationPolicy=stated.get("consolidation"),
            consolidateAfter=stated.get("consolidate_after"),
        ),
        weight=spec.weight,
    )

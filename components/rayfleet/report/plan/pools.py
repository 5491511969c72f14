"""The size, instance types and purchase option of each pool.

They come from the rendered node group where there is one, so that patches count.
"""

from dataclasses import dataclass
from typing import Literal

from rayfleet.checks.bundles import aws_scope, nowhere
from rayfleet.checks.model.aws.node_groups import NodeGroup, node_group
from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws import types
from rayfleet.render.bundle import NodeShape, StackBundle
from rayfleet.report.plan.span import Span
from rayfleet.spec.instance_types import InstanceType, instance_type, is_known_type
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.stack import StackSpec

Purchase = Literal["on-demand", "spot", "reservation", "capacity-block"]


@dataclass(frozen=True)
class PlannedPool:
    cluster: str
    spec: NodePoolSpec
    shape: NodeShape
    group: NodeGroup | None
    """None where the stack only describes the nodes."""

    @property
    def name(self) -> str:
        return self.shape.pool

    @property
    def nodes(self) -> Span:
        least, most = (self.group.size(end) if self.group else None for end in ("min", "max"))
        return Span(
            self.spec.min if least is None else least, self.spec.max if most is None else most
        )

    @property
    def type_names(self) -> list[str]:
        return self.group.type_names if self.group else [m.name for m in self.spec.machines]

    @property
    def machines(self) -> list[InstanceType]:
        """Its instance types, or none if any of them is unknown."""
        described = {machine.name: machine for machine in self.spec.machines}
        if not all(name in described or is_known_type(name) for name in self.type_names):
            return []
        return [described.get(name) or instance_type(name) for name in self.type_names]

    @property
    def purchase(self) -> Purchase:
        if self.spec.capacity_block:
            return "capacity-block"
        if self.group.is_spot if self.group else self.spec.spot:
            return "spot"
        return "reservation" if self.spec.reservation else "on-demand"


def planned_pools(stack: StackSpec, bundle: StackBundle) -> list[PlannedPool]:
    """The stack's pools, sorted by cluster and name."""
    groups: dict[FieldPath, NodeGroup] = {}
    for region in bundle.aws.values():
        scope = aws_scope(region, nowhere)
        for resource, subject in zip(region.resources, scope.subjects, strict=True):
            if resource.type == types.NODE_GROUP:
                groups[resource.origin] = node_group(subject, scope)
    return [
        PlannedPool(name, stack.clusters[name].node_pools[s.pool], s, groups.get(s.origin))
        for name, cluster in sorted(bundle.clusters.items())
        for s in sorted(cluster.nodes, key=lambda shape: shape.pool)
    ]

"""The size, instance types and purchase option of each pool.

They come from the rendered node group or NodePool where there is one, so that patches count.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from rayfleet.checks.bundles import aws_scope, cluster_scope, nowhere
from rayfleet.checks.field import Field
from rayfleet.checks.model.aws.node_groups import NodeGroup, node_group
from rayfleet.checks.model.karpenter.node_pool import node_pools
from rayfleet.checks.model.karpenter.shapes import karpenter_shapes
from rayfleet.checks.scope import Scope
from rayfleet.conventions.labels import KARPENTER_CAPACITY_LABEL
from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws import types
from rayfleet.render.bundle import NodeShape, StackBundle
from rayfleet.render.karpenter.shapes import most_under_limits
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
    """None where the stack only describes the nodes, and for Karpenter's."""
    disks: Sequence[Field] = ()
    """The EBS settings of each node's disks, where they are known."""

    @property
    def name(self) -> str:
        return self.shape.pool

    @property
    def nodes(self) -> Span:
        if self.shape.variants:
            return Span(self.shape.min_count, max(one.max_count for one in self.shape.variants))
        least, most = (self.group.size(end) if self.group else None for end in ("min", "max"))
        return Span(
            self.spec.min if least is None else least, self.spec.max if most is None else most
        )

    @property
    def type_names(self) -> list[str]:
        if self.shape.variants:
            return [one.instance_type or "unknown" for one in self.shape.variants]
        return self.group.type_names if self.group else [m.name for m in self.spec.machines]

    @property
    def machines(self) -> list[InstanceType]:
        """Its instance types, or none if any of them is unknown."""
        described = {machine.name: machine for machine in self.spec.machines}
        if not all(name in described or is_known_type(name) for name in self.type_names):
            return []
        return [described.get(name) or instance_type(name) for name in self.type_names]

    def at_most(self, figure: Callable[[InstanceType], float]) -> float:
        """Of a figure's sum over its nodes, in the mix of types that has the most."""
        figures = {machine: Fraction(figure(machine)) for machine in self.machines}
        most = most_under_limits(figures, self.shape.limits) if self.shape.variants else None
        return float(self.nodes.max * max(figures.values(), default=0) if most is None else most)

    @property
    def falls_back_to_on_demand(self) -> bool:
        return "on-demand" in self.shape.label_choices.get(KARPENTER_CAPACITY_LABEL, ())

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
    planned = []
    for name, cluster in sorted(bundle.clusters.items()):
        scope = (
            cluster_scope(cluster, nowhere) if stack.clusters[name].karpenter_pools else Scope([])
        )
        patched = {shape.origin: shape for shape in karpenter_shapes(scope)}
        classes = {p.subject.name: p.node_class for p in scope.derived(node_pools).values()}
        for shape in sorted(cluster.nodes, key=lambda shape: shape.pool):
            group, node_class = groups.get(shape.origin), classes.get(shape.node_pool or "")
            launch = group.template if group else node_class.spec if node_class else Field(None)
            disks = [one["ebs"] for one in launch["blockDeviceMappings"] if one["ebs"]]
            spec = stack.clusters[name].node_pools[shape.pool]
            planned.append(PlannedPool(name, spec, patched.get(shape.origin, shape), group, disks))
    return planned

"""The record of a running sandbox, which is written once everything has started."""

from dataclasses import dataclass, field
from typing import Self

from rayfleet.sandbox.nodes import node_objects
from rayfleet.sandbox.plan import ClusterPlan, Plan, karmada_contexts, real_cluster
from rayfleet.sandbox.programs.cache import digest_of


@dataclass(frozen=True)
class RunRecord:
    operators: dict[str, bool]
    """For each context, whether the sandbox runs KubeRay and Volcano there."""
    ports: dict[str, int]
    karmada: list[str] = field(default_factory=list)
    real_nodes: str | None = None
    """A digest of their shapes, which only a restart can change."""
    elastic: dict[str, str] = field(default_factory=dict)
    """For each context that has any, a digest of what elastic.py runs there."""

    @classmethod
    def of(cls, plan: Plan, ports: dict[str, int]) -> Self:
        operators = {context: cluster.operators for context, cluster in plan.items()}
        real = real_cluster(plan)
        real_nodes = digest_of(node_objects(real.nodes)) if real else None
        elastic = {
            context: _elastic_digest(one)
            for context, one in plan.items()
            if one.kueue is not None or one.karpenter or one.dashboard
        }
        return cls(operators, ports, karmada_contexts(plan), real_nodes, elastic)

    def matches(self, plan: Plan) -> bool:
        """Whether the sandbox can serve `plan` without a restart."""
        return self == RunRecord.of(plan, self.ports)


def _elastic_digest(plan: ClusterPlan) -> str:
    at_start = plan.karpenter and (plan.karpenter.region, plan.karpenter.overlays)
    return digest_of((plan.kueue, plan.ray_uses_volcano, at_start, plan.dashboard))

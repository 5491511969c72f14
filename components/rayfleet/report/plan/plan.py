"""The `Plan`: everything that `rayfleet plan` reports on a stack."""

from dataclasses import dataclass

from rayfleet.checks.bundles import cluster_scope, nowhere
from rayfleet.render.bundle import StackBundle
from rayfleet.report.plan.capacity import PoolCapacity, stack_capacity
from rayfleet.report.plan.cost import Cost, stack_cost
from rayfleet.report.plan.platform import PlatformUse, platform_use
from rayfleet.report.plan.quotas import OtherQuota, Quota, other_quotas, vcpu_quotas
from rayfleet.report.plan.shares import Share, queue_shares
from rayfleet.report.plan.workloads import WorkloadFit, workload_fits
from rayfleet.spec.stack import StackSpec


@dataclass(frozen=True)
class Plan:
    regions: dict[str, str | None]
    """The region of each cluster, by name."""
    pools: list[PoolCapacity]
    platform: list[PlatformUse]
    shares: list[Share]
    workloads: list[WorkloadFit]
    quotas: list[Quota]
    other_quotas: list[OtherQuota]
    cost: Cost

    def pools_of(self, cluster: str) -> list[PoolCapacity]:
        return [pool for pool in self.pools if pool.cluster == cluster]


def plan_stack(stack: StackSpec, bundle: StackBundle) -> Plan:
    scopes = {name: cluster_scope(c, nowhere) for name, c in sorted(bundle.clusters.items())}
    return Plan(
        {name: aws.region if (aws := stack.clusters[name].aws) else None for name in scopes},
        stack_capacity(stack, bundle),
        [platform_use(name, scope) for name, scope in scopes.items()],
        [share for name, scope in scopes.items() for share in queue_shares(name, scope)],
        [fit for name, scope in scopes.items() for fit in workload_fits(name, scope)],
        vcpu_quotas(stack, bundle),
        other_quotas(stack, bundle),
        stack_cost(stack, bundle),
    )

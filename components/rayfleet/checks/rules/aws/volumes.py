"""Rules on EBS volumes, which stay in the zone where they were made."""

from collections.abc import Iterator

from rayfleet.checks.model.aws.volumes import ebs_claims
from rayfleet.checks.model.node_matching import can_schedule
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS


@rule("aws/volume-may-be-stranded", *WORKLOAD_KINDS, HELM_RELEASE, needs_others=True)
def volume_may_be_stranded(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod with an EBS volume should be sure of a node in each zone where the volume can be made.

    After a roll or a repair, a group with fewer nodes than zones may have none in the volume's.
    The pod then stays Pending: Cluster Autoscaler takes a group to be in one zone, and cannot
    choose where it grows.
    """
    for claim in ebs_claims(subject, scope):
        pools = [pool for pool in known_pools(scope) if can_schedule(claim.pod, pool)]
        sure = {z for p in pools if len(p.zones) <= max(p.min_count, 1) for z in p.zones}
        if pool := next((pool for pool in pools if not sure.issuperset(pool.zones)), None):
            yield warning(
                claim.at,
                f"The volume stays in its zone, and {pool} spans {len(pool.zones)} zones with a "
                f"min of {pool.min_count}, so the pod can be left with no node there.",
                f"Raise the pool's min to {len(pool.zones)}, or give it one zone: that of the "
                "volume, if there is one already.",
            )
            return

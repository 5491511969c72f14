"""Node autoscaling, checked against the workloads and queues that depend on it."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.aws.node_shapes import all_pools, selected_pools
from rayfleet.checks.model.karpenter.spot import avoids_spot, buys_spot
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import pod_templates
from rayfleet.conventions.labels import (
    CAPACITY_TYPE_LABEL,
)
from rayfleet.render.bundle import NodeShape
from rayfleet.spec.quantity import GPU

_FAR_BELOW = 4


@rule(
    "aws/gang-on-spot",
    kinds.RAY_JOB,
    kinds.RAY_CRON_JOB,
    *kinds.VOLCANO_JOB_KINDS,
    needs_others=True,
)
def gang_on_spot(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A job that needs several pods at once should not run them on spot.

    EC2 takes nodes back at two minutes' notice, and one lost pod stops them all.
    """
    if not scope.derived(_has_spot):
        return
    for template in pod_templates(subject):
        key = {"worker": "minReplicas", "task": "minAvailable"}.get(template.role)
        if key is None:
            continue
        least = template.owner[key] or (
            template.owner["replicas"] if template.role == "task" else None
        )
        count = (least.integer() or 0) if least else 0
        pools = selected_pools(template, scope) if count > 1 else []
        if pools and all(_is_spot(pool) and not avoids_spot(template.spec) for pool in pools):
            yield warning(
                template.spec["nodeSelector"],
                f"{template.name} needs {count} pods at once, and pool {pools[0].pool} is spot.",
                "Use an on-demand pool, or checkpoint often and waive this.",
            )


def _is_spot(pool: NodeShape) -> bool:
    return pool.labels.get(CAPACITY_TYPE_LABEL) == "SPOT" or buys_spot(pool)


def _has_spot(scope: Scope) -> bool:
    return any(map(_is_spot, scope.derived(all_pools)))


@rule("aws/pools-outgrow-queues", kinds.QUEUE, needs_others=True)
def pools_outgrow_queues(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """On EKS, pools should not be able to grow far beyond what all queues may use.

    Pods that only a queue's capability holds back look unschedulable, so the autoscaler buys GPU
    nodes for them that stay idle. It warns when the pools hold over four times as many GPUs.
    """
    first, allowed, held = scope.derived(_gpus_allowed_and_held)
    if subject is first and held > _FAR_BELOW * allowed:
        yield warning(
            subject.body["spec"]["capability"],
            f"The queues may use {allowed} GPUs in all, and the pools can grow to {held}.",
            "Lower the pools' max: only that bounds what is bought.",
        )


def _gpus_allowed_and_held(scope: Scope) -> tuple[Subject | None, int, int]:
    growing = [
        pool
        for pool in scope.derived(all_pools)
        if pool.min_count < pool.max_count
        and (CAPACITY_TYPE_LABEL in pool.labels or pool.node_pool)
    ]
    queues = list(scope.of_kind(kinds.QUEUE)) if growing else []
    limits = [queue.body["spec"]["capability"][GPU].quantity() for queue in queues]
    if not limits or None in limits:
        return None, 0, 0
    held = sum(pool.ceiling(GPU) for pool in growing)
    return queues[0], int(sum(filter(None, limits))), int(held)

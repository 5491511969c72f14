"""Node autoscaling, checked against the workloads and queues that depend on it."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import UnknownValueError
from rayfleet.checks.model.aws.node_groups import node_group
from rayfleet.checks.model.aws.node_shapes import node_group_shapes
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS, PodTemplate, pod_templates
from rayfleet.conventions.labels import CAPACITY_TYPE_LABEL
from rayfleet.render.allocatable import DISK, EFA, HUGEPAGES
from rayfleet.render.aws import types
from rayfleet.render.aws.node_pool import RESOURCE_TAG
from rayfleet.render.bundle import NodeShape
from rayfleet.spec.quantity import GPU

_GROUP_TAG = "aws:autoscaling/tag:Tag"
_UNKNOWN_TO_AUTOSCALER = (DISK, EFA, HUGEPAGES)
_FAR_BELOW = 4


def _pools(scope: Scope) -> list[NodeShape]:
    return [*scope.pools, *node_group_shapes(scope)]


def _selected(template: PodTemplate, scope: Scope) -> list[NodeShape]:
    """The pools that a pod's node selector matches. None if it has no selector."""
    selector = template.spec["nodeSelector"].texts().items()
    return [pool for pool in scope.derived(_pools) if selector and selector <= pool.labels.items()]


@rule("aws/missing-resource-tag", types.NODE_GROUP, needs_others=True)
def missing_resource_tag(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A group that starts from zero must tell the autoscaler of its EFA devices.

    Of an empty group it knows only CPU, memory and GPUs, so a pod that asks for more never wakes
    it.
    """
    group = node_group(subject, scope)
    if group.efa_interfaces and group.size("min") == 0 and not scope.of_kind(_GROUP_TAG):
        tags = dict(subject.body["tags"].entries())
        if RESOURCE_TAG + EFA not in tags:
            yield warning(
                subject.body["tags"],
                f"The group has EFA and can be empty, and no tag names {EFA}.",
                f'Add the tag {RESOURCE_TAG}{EFA}: "{len(group.efa_interfaces)}".',
            )


@rule("aws/pool-never-wakes", *WORKLOAD_KINDS, needs_others=True)
def pool_never_wakes(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod on groups that start from zero must ask only for resources that their tags name.

    Cluster Autoscaler finds that the pod would not fit a new node, and adds none.
    """
    untagged = scope.derived(_untagged_when_empty)
    if not untagged or subject.kind == kinds.DAEMON_SET:
        return
    for template in pod_templates(subject):
        pools = _selected(template, scope)
        for container in template.spec["containers"] if pools else ():
            for resource in _UNKNOWN_TO_AUTOSCALER:
                amounts = container["resources"]
                field = amounts["requests"][resource] or amounts["limits"][resource]
                if field.quantity() and all(resource in untagged.get(p.pool, ()) for p in pools):
                    yield error(
                        field,
                        f"Node group {pools[0].pool} can be empty, and the autoscaler does not "
                        f"know that its nodes have {resource}.",
                        f"Tag the group with {RESOURCE_TAG}{resource}.",
                    )


def _untagged_when_empty(scope: Scope) -> dict[str, set[str]]:
    found = {}
    for subject in () if scope.of_kind(_GROUP_TAG) else scope.of_kind(types.NODE_GROUP):
        try:
            tags = dict(subject.body["tags"].entries())
            if node_group(subject, scope).size("min") == 0:
                found[subject.name] = {
                    r for r in _UNKNOWN_TO_AUTOSCALER if RESOURCE_TAG + r not in tags
                }
        except UnknownValueError:
            continue
    return found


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
        pools = _selected(template, scope) if count > 1 else []
        if pools and all(map(_is_spot, pools)):
            yield warning(
                template.spec["nodeSelector"],
                f"{template.name} needs {count} pods at once, and pool {pools[0].pool} is spot.",
                "Use an on-demand pool, or checkpoint often and waive this.",
            )


def _is_spot(pool: NodeShape) -> bool:
    return pool.labels.get(CAPACITY_TYPE_LABEL) == "SPOT"


def _has_spot(scope: Scope) -> bool:
    return any(map(_is_spot, scope.derived(_pools)))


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
        for pool in scope.derived(_pools)
        if pool.min_count < pool.max_count and CAPACITY_TYPE_LABEL in pool.labels
    ]
    queues = list(scope.of_kind(kinds.QUEUE)) if growing else []
    limits = [queue.body["spec"]["capability"][GPU].quantity() for queue in queues]
    if not limits or None in limits:
        return None, 0, 0
    held = sum(pool.max_count * pool.allocatable.get(GPU, 0) for pool in growing)
    return queues[0], int(sum(filter(None, limits))), int(held)

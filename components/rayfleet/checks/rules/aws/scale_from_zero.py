"""Rules on what Cluster Autoscaler knows of a node group that has no nodes."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field, UnknownValueError
from rayfleet.checks.model.accessors import known, mapping
from rayfleet.checks.model.aws.node_groups import node_group
from rayfleet.checks.model.aws.node_shapes import selected_pools
from rayfleet.checks.model.node_matching import REQUIRED, can_schedule
from rayfleet.checks.model.nodes import Pool, known_pools
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS, pod_templates
from rayfleet.conventions.labels import (
    ARCHITECTURE_LABEL,
    CAPACITY_TYPE_LABEL,
    HOSTNAME_LABEL,
    INSTANCE_TYPE_LABEL,
    OS_LABEL,
    POOL_LABEL,
    ZONE_ID_LABEL,
    ZONE_LABEL,
)
from rayfleet.render.allocatable import DISK, EFA, HUGEPAGES
from rayfleet.render.aws import types
from rayfleet.render.aws.node_group_terms import RESOURCE_TAG
from rayfleet.spec.karpenter import REQUIREMENT_KEYS

_KARPENTER_LABELS = (
    ZONE_ID_LABEL,
    "topology.kubernetes.io/region",
    *(f"karpenter.k8s.aws/capacity-reservation-{key}" for key in ("id", "type", "interruptible")),
)
_GROUP_TAG = "aws:autoscaling/tag:Tag"
_UNKNOWN_TO_AUTOSCALER = (DISK, EFA, HUGEPAGES)
# With the group's own, these are all the labels in Cluster Autoscaler's model of an empty group.
_LABELS_AT_ZERO = {
    ARCHITECTURE_LABEL,
    CAPACITY_TYPE_LABEL,
    HOSTNAME_LABEL,
    INSTANCE_TYPE_LABEL,
    OS_LABEL,
    ZONE_LABEL,
    "eks.amazonaws.com/nodegroup",
    "topology.ebs.csi.aws.com/zone",
    "topology.kubernetes.io/region",
}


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
        pools = selected_pools(template, scope)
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


@rule("aws/label-unknown-at-zero", *WORKLOAD_KINDS, needs_others=True)
def label_unknown_at_zero(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod on groups that start from zero should require only labels that the groups declare.

    Nodes get others once they run, such as `topology.k8s.aws/zone-id` and those of GPU feature
    discovery. Cluster Autoscaler does not know that of an empty group, nor Karpenter of a NodePool,
    and they add no node.
    """
    declared = scope.derived(_labels_when_empty)
    if not declared or subject.kind == kinds.DAEMON_SET:
        return
    for template in pod_templates(subject):
        pools = [pool for pool in known_pools(scope) if can_schedule(template.spec, pool)]
        if not pools or any(pool not in declared for pool in pools):
            continue
        missing = [_undeclared(template.spec, declared[pool]) for pool in pools]
        if all(missing) and missing[0]:
            key, at = missing[0]
            yield warning(
                at,
                f"The pod requires the label {key}, and the autoscaler does not know that "
                f"{pools[0]} has it while the pool is empty.",
                "Put the label on the pool itself, or select the pool by one that it has.",
            )


def _labels_when_empty(scope: Scope) -> dict[Pool, set[str]]:
    """The label keys that the autoscaler knows of each EKS group that can be empty."""
    of_groups = {}
    for group in scope.of_kind(types.NODE_GROUP):
        labels = mapping(group.body["labels"])
        of_groups[known(group.body["labels"][POOL_LABEL]) or group.name] = set(labels)
    return {
        pool: _LABELS_AT_ZERO
        | (_known_to_karpenter(pool) if pool.whole else of_groups.get(pool.pool, set(pool.labels)))
        for pool in (() if scope.of_kind(_GROUP_TAG) else known_pools(scope))
        if pool.min_count == 0 and (pool.all_labels_known or pool.pool in of_groups)
    }


def _known_to_karpenter(pool: Pool) -> set[str]:
    return {*pool.labels, *pool.label_choices, *REQUIREMENT_KEYS, *_KARPENTER_LABELS}


def _undeclared(spec: Field, keys: set[str]) -> tuple[str, Field] | None:
    """A label outside `keys` that the pod cannot do without."""
    for key, field in spec["nodeSelector"].entries():
        if key not in keys:
            return key, field
    needs = [
        [
            (name, one["key"])
            for one in term["matchExpressions"]
            if (name := one["key"].text()) and name not in keys
            if one["operator"].text() not in ("NotIn", "DoesNotExist")
        ]
        for term in spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]
    ]
    return needs[0][0] if needs and all(needs) else None

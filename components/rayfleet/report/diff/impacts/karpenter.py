"""Impacts on Karpenter's NodePools and EC2NodeClasses.

Karpenter replaces a node that no longer matches them, which it calls drift.
"""

from collections.abc import Iterator, Sequence

from rayfleet.checks import kinds
from rayfleet.checks.model.karpenter.node_pool import NodePool
from rayfleet.checks.templates import pod_templates
from rayfleet.conventions.labels import DO_NOT_DISRUPT, KARPENTER_CAPACITY_LABEL
from rayfleet.report.diff.changes import Change
from rayfleet.report.diff.fields import FieldChange
from rayfleet.report.diff.impact import Effect, Impact, Level, impact
from rayfleet.report.diff.impacts.context import DiffContext, cause
from rayfleet.report.diff.impacts.harmless import added, loosens
from rayfleet.report.diff.items import DiffItem
from rayfleet.spec.karpenter_types import TYPE_LABELS
from rayfleet.wording import listed

_REQUIREMENTS = "spec.template.spec.requirements"
# A node drifts only when its own subnet or reservation is no longer selected.
_SELECTORS = ("spec.subnetSelectorTerms", "spec.capacityReservationSelectorTerms")


def assess_node_pool(change: Change, context: DiffContext) -> Iterator[Impact]:
    old, new = change.old, change.new
    if old is None:
        return
    subject, cluster = _subject(old), old.cluster
    if new is None and _is_handed_over(old, context):
        kept = "The stack lets go of the NodePool, which stays with its nodes."
        yield impact(Effect.NO_EFFECT, subject, cluster, kept, level=Level.CAUTION)
        return
    if new is None or change.replacing:
        yield impact(
            Effect.REPLACES_NODES if new else Effect.DELETES_NODES,
            subject,
            cluster,
            "The NodePool is deleted, and the deploy waits until its instances have ended.",
            _pods(old, context),
            cause(change.replacing),
        )
        return
    before, after = (NodePool(item.subject, None, None) for item in (old, new))
    if static := [f for f in change.at("spec.template") if not f.is_at(_REQUIREMENTS)]:
        yield _drift(old, context, "every node", static)
    elif lost := _no_longer_allowed(before, after):
        yield _drift(old, context, f"the nodes that are {listed(lost, 4)}", ())
    elif change.at(_REQUIREMENTS):
        wider = "Its nodes stay, and new ones may be of other types, zones or prices."
        yield impact(Effect.IN_PLACE, subject, cluster, wider, level=Level.CAUTION)
    if lowered := [field for field in change.at("spec.limits") if not loosens(field)]:
        stay = "Nodes above the limits stay until they are idle, and no more are launched."
        yield impact(Effect.LOWERS_LIMIT, subject, cluster, stay, _steps(lowered))
    elif raised := change.at("spec.limits"):
        yield impact(Effect.IN_PLACE, subject, cluster, _steps(raised))
    if policy := change.at("spec.disruption", "spec.weight"):
        later = "Karpenter chooses and removes nodes by the new settings from now on."
        yield impact(Effect.IN_PLACE, subject, cluster, later, cause(policy), level=Level.CAUTION)


def assess_node_class(change: Change, context: DiffContext) -> Iterator[Impact]:
    old = change.old
    if not (old and change.new):
        return
    drifting = [f for f in change.at("spec") if not (f.is_at(*_SELECTORS) and added(f))]
    only_selectors = all(field.is_at(*_SELECTORS) for field in drifting)
    which = "the nodes that it no longer selects" if only_selectors else "every node"
    for pool in context.old_items_on(old.cluster) if drifting else ():
        if pool.kind == kinds.NODE_POOL and _class_name(pool) == old.subject.name:
            yield _drift(pool, context, which, drifting)


def assess_overlay(change: Change, context: DiffContext) -> Iterator[Impact]:
    if change.old:
        later = "Its nodes stay, and Karpenter plans new ones by the new figures."
        item, fields = change.old, cause(change.fields)
        subject = _subject(item) if item.origin[2:3] == ("nodePools",) else str(item)
        yield impact(Effect.IN_PLACE, subject, item.cluster, later, fields, level=Level.CAUTION)


def upgraded_pools(cluster: str, context: DiffContext) -> Iterator[Impact]:
    """An image alias stands for the image of the cluster's Kubernetes version."""
    items = context.old_items_on(cluster)
    following = {
        item.subject.name
        for item in items
        if item.kind == kinds.EC2_NODE_CLASS
        and any(term["alias"] for term in item.body["spec"]["amiSelectorTerms"])
    }
    for item in items:
        stays = item.key in context.inventory.new
        if stays and item.kind == kinds.NODE_POOL and _class_name(item) in following:
            yield _drift(item, context, "every node, for the new version's image", ())


def _drift(
    pool: DiffItem, context: DiffContext, which: str, fields: Sequence[FieldChange]
) -> Impact:
    has_gpus = any(m.accelerator_count for m in NodePool(pool.subject, None, None).machines)
    return impact(
        Effect.ROLLS_GPU_NODES if has_gpus else Effect.ROLLS_NODES,
        _subject(pool),
        pool.cluster,
        f'Pulumi says "update", and Karpenter then drains and replaces {which}.',
        _pods(pool, context),
        cause(fields),
    )


def _no_longer_allowed(before: NodePool, after: NodePool) -> list[str]:
    kept = {machine.name for machine in after.machines}
    lost = [machine.name for machine in before.machines if machine.name not in kept]
    keys = {KARPENTER_CAPACITY_LABEL, *(one.key for one in after.requirements)} - TYPE_LABELS
    for key in sorted(keys):
        added_to = [r for r in after.requirements if r.key == key and r not in before.requirements]
        if (values := before.values_of(key)) is None:
            lost += (f"outside {requirement}" for requirement in added_to)
        else:
            lost += (value for value in values if not all(r.allows(value) for r in added_to))
    return lost


def _pods(pool: DiffItem, context: DiffContext) -> str:
    protected: list[str] = []
    evicted: list[str] = []
    for item in context.workloads_on(pool.cluster, _pool_name(pool)):
        marks = (
            pod.template["metadata"]["annotations"][DO_NOT_DISRUPT]
            for pod in pod_templates(item.subject)
        )
        (protected if any(marks) else evicted).append(str(item))
    held = f"A node stays for as long as it has a pod of {listed(protected)}. Other pods"
    return f"{held if protected else 'Pods'} there are evicted" + (
        f": {listed(evicted)}." if evicted else "."
    )


def _is_handed_over(pool: DiffItem, context: DiffContext) -> bool:
    bundle = context.new.bundle.clusters.get(pool.cluster)
    read = bundle.external if bundle else ()
    return any((one.kind, one.name) == ("NodePool", pool.subject.name) for one in read)


def _steps(limits: Sequence[FieldChange]) -> str:
    steps = (f"{f.path[-1]} from {f.old or 'none'} to {f.new or 'none'}" for f in limits)
    return f"Limits: {listed(steps)}."


def _class_name(pool: DiffItem) -> str | None:
    return pool.body["spec"]["template"]["spec"]["nodeClassRef"]["name"].text()


def _pool_name(pool: DiffItem) -> str:
    return str(pool.origin[3]) if pool.origin[2:3] == ("nodePools",) else pool.subject.name


def _subject(pool: DiffItem) -> str:
    return f"pool {_pool_name(pool)}"

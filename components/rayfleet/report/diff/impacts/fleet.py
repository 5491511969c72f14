"""Impacts on a Karmada fleet: member clusters, placement policies and resource templates."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.report.diff.changes import Change
from rayfleet.report.diff.impact import Effect, Impact, impact
from rayfleet.report.diff.impacts.context import DiffContext, cause
from rayfleet.report.diff.impacts.ray import hashed_fields
from rayfleet.report.diff.impacts.removals import kept_data
from rayfleet.report.diff.impacts.workloads import assess_workload
from rayfleet.report.diff.items import DiffItem, ItemType
from rayfleet.spec.karmada.section import CONTROL_PLANE
from rayfleet.wording import listed

MEMBER = "cluster.karmada.io/Cluster"
OVERRIDES = "policy.karmada.io/OverridePolicy"
PLACEMENT = "policy.karmada.io/PropagationPolicy"

_MAY_MOVE = (
    "spec.placement.replicaScheduling",
    "spec.placement.spreadConstraints",
    "spec.placement.clusterAffinities",
)


def assess_member(change: Change, context: DiffContext) -> Iterator[Impact]:
    name = change.item.subject.name
    subject = f"member {name}"
    if not change.destroys:
        return
    copies = [str(item) for item in context.old_items_on(name) if item.type is ItemType.COPY]
    deleted = f"Karmada deletes all that it put there, others' objects too{':' if copies else '.'}"
    deleted += f" {listed(copies, 20)}." * bool(copies)
    if change.new:
        again = "Then it sends them again, and they start from the beginning."
        yield impact(Effect.REJOINS_MEMBER, subject, name, deleted, again, cause(change.replacing))
        return
    own = [c.item for c in context.inventory.changes if c.item.cluster == name and not c.new]
    namespaces = [
        i.subject.name for i in own if i.kind == "Namespace" and i.type is ItemType.OBJECT
    ]
    yield impact(
        Effect.REMOVES_MEMBER,
        subject,
        name,
        deleted,
        f"The stack deletes the namespaces {listed(namespaces)}." * bool(namespaces),
        "The cluster itself stays." * (name not in context.destroyed_clusters),
        kept_data(context),
    )


def assess_placement(change: Change, context: DiffContext) -> Iterator[Impact]:
    if change.old and change.new and (moving := change.at(*_MAY_MOVE)):
        target = change.new.body["spec"]["resourceSelectors"][0]
        subject = "/".join(target[key].text() or "" for key in ("kind", "namespace", "name"))
        anew = "Karmada places it again. What leaves a member ends there."
        yield impact(Effect.MOVES_WORKLOAD, subject, CONTROL_PLANE, anew, cause(moving))


def copies_of(template: DiffItem, context: DiffContext) -> list[DiffItem]:
    clusters = {**context.old.bundle.clusters, **context.new.bundle.clusters}
    sides = (context.inventory.new, context.inventory.old)
    found = (side.get((cluster, *template.key[1:])) for cluster in clusters for side in sides)
    return [item for item in found if item and item.type is ItemType.COPY]


def assess_template(change: Change, context: DiffContext) -> Iterator[Impact]:
    """Impacts of a template's edit on members whose copy is unchanged after overrides."""
    old, new = change.old, change.new
    if not (old and new):
        return
    for copy in copies_of(new, context):
        if context.change_of(copy.key):
            continue
        if change.replacing:
            yield from assess_workload(Change(copy, copy, change.fields, change.replacing), context)
        elif (
            new.kind == kinds.RAY_CLUSTER
            and hashed_fields(old, new)
            and _overrides_move(new, context)
        ):
            between = "It may, since its overrides change a moment before the template does."
            yield impact(Effect.RESTARTS_RAY_CLUSTER, str(copy), copy.cluster, between)


def _overrides_move(template: DiffItem, context: DiffContext) -> bool:
    namespace, name = template.subject.namespace, f"{template.subject.name}-raycluster"
    change = context.change_of((CONTROL_PLANE, OVERRIDES, namespace, name))
    return bool(change and change.operation == "update")

"""Dispatch of each change to the assessor of its kind, and default impacts for the rest."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from rayfleet.checks import kinds
from rayfleet.checks.scope import HELM_RELEASE
from rayfleet.fieldpath import format_path
from rayfleet.render.aws import types
from rayfleet.report.diff.changes import Change
from rayfleet.report.diff.impact import Effect, Impact, Level, impact
from rayfleet.report.diff.impacts import charts, fleet, nodes, objects, storage, workloads
from rayfleet.report.diff.impacts.context import STORES, WORKLOADS, DiffContext, cause
from rayfleet.report.diff.items import DiffItem, ItemType, Key
from rayfleet.report.diff.replacement import is_understood
from rayfleet.spec.karmada.section import CONTROL_PLANE
from rayfleet.wording import listed

Assessor = Callable[[Change, DiffContext], Iterable[Impact]]

_ASSESSORS: dict[str, Assessor] = {
    types.CLUSTER: nodes.assess_cluster,
    types.NODE_GROUP: nodes.assess_node_group,
    **dict.fromkeys(STORES, storage.assess_store),
    types.ADDON: nodes.assess_addon,
    types.LOG_GROUP: storage.assess_logs,
    types.KEY: storage.assess_key,
    storage.CLAIM: storage.assess_claim,
    storage.VOLUME: storage.assess_volume,
    "Namespace": storage.assess_namespace,
    **dict.fromkeys(WORKLOADS, workloads.assess_workload),
    kinds.QUEUE: objects.assess_queue,
    "networking.k8s.io/NetworkPolicy": objects.assess_network_policy,
    **dict.fromkeys(("Secret", "ConfigMap"), objects.assess_configuration),
    **dict.fromkeys(objects.CONTROLLERS, objects.assess_controller),
    **dict.fromkeys(objects.EDITS, objects.assess_edit),
    HELM_RELEASE: charts.assess_chart,
    fleet.MEMBER: fleet.assess_member,
    fleet.PLACEMENT: fleet.assess_placement,
}
_REPORTED_WITH_A_DESTROYED_CLUSTER = (types.CLUSTER, *STORES, types.LOG_GROUP, types.KEY)
_DEFAULT_EFFECTS = {
    "create": Effect.CREATES,
    "update": Effect.IN_PLACE,
    "replace": Effect.REPLACES,
    "delete": Effect.DELETES,
}
# Nodes reach images, S3 and everything else outside the VPC through these.
_EGRESS_PATH = (types.ROUTE, types.NAT_GATEWAY, types.ROUTE_TABLE_ASSOCIATION)


def impacts_of(context: DiffContext, explained: Collection[Key] = ()) -> Iterator[Impact]:
    rest = []
    for change in context.inventory.changes:
        found = _assess(change, context)
        yield from found or ()
        if found == [] and change.item.key not in explained:
            rest.append(change)
    yield from _protected(context.inventory.changes)
    yield from _default_impacts(rest, context)


def _assess(change: Change, context: DiffContext) -> list[Impact] | None:
    """None if another change's impact covers this one. Empty if it needs a default impact."""
    item = change.item
    if (
        item.cluster in context.destroyed_clusters
        and item.kind not in _REPORTED_WITH_A_DESTROYED_CLUSTER
    ):
        return None
    if item.kind == types.LAUNCH_TEMPLATE and _rolls(change, context):
        return None
    if (
        change.old
        and change.new
        and (change.old.type is ItemType.COPY) != (item.type is ItemType.COPY)
    ):
        hands = "It passes between Pulumi and Karmada, and neither adopts what the other made."
        return [impact(Effect.INTERRUPTS, str(item), item.cluster, hands)]
    if item.cluster == CONTROL_PLANE:
        copies = fleet.copies_of(item, context)
        if any(context.change_of(copy.key) for copy in copies):
            return list(fleet.assess_template(change, context)) or None
    if item.kind == fleet.OVERRIDES and context.has_changed_copies(item.origin[:3]):
        return None
    assess = _ASSESSORS.get(item.kind)
    found = list(assess(change, context)) if assess else []
    return found or (None if change.destroys and _goes_with_its_owner(item, context) else [])


def _goes_with_its_owner(item: DiffItem, context: DiffContext) -> bool:
    """Whether it is deleted with a team, member, store or workload that has its own impact."""
    match item.origin:
        case ("teams", str(team), *_):
            return (item.cluster, team) in context.removed_teams
        case ("karmada", "members", str(member), *_):
            return (CONTROL_PLANE, fleet.MEMBER, None, member) not in context.inventory.new
        case ("storage", str(store)):
            return item.type is ItemType.AWS and store in context.destroyed_stores
    return item.origin[:3] in context.deleted_workloads.get(item.cluster, ())


def _rolls(template: Change, context: DiffContext) -> bool:
    item = template.item
    name = f"{item.subject.name.removesuffix('.template')}.nodes"
    group = context.change_of((item.cluster, types.NODE_GROUP, None, name))
    return bool(group and (group.destroys or group.at("launchTemplate")))


def _protected(changes: Iterable[Change]) -> Iterator[Impact]:
    """Pulumi lets one deploy lift the protection and replace, but not lift it and delete."""
    held: dict[str, list[str]] = defaultdict(list)
    for change in changes:
        if change.destroys and change.old and change.old.protect and change.item.protect:
            held[change.item.cluster].append(change.item.subject.name)
    for cluster, names in held.items():
        what = f"Pulumi will not delete or replace {listed(names)}."
        fix = "If that is meant, deploy protect: false first."
        yield impact(Effect.REFUSED, f"protection of {cluster}", cluster, what, fix)


def _default_impacts(changes: Iterable[Change], context: DiffContext) -> Iterator[Impact]:
    groups: dict[tuple[str, str, Effect], list[Change]] = defaultdict(list)
    for change in changes:
        item = change.item
        effect = _DEFAULT_EFFECTS[change.operation]
        if change.operation == "update" and not (change.is_planned or is_understood(item)):
            effect = Effect.UNKNOWN
        elif change.operation == "delete" and (item.retain or item.type is ItemType.PATCH):
            effect = Effect.IN_PLACE
        groups[item.cluster, _owner(item, context), effect].append(change)
    for (cluster, owner, effect), group in groups.items():
        edited = [f for c in group for f in c.replacing or c.fields]
        words = [f"{_kinds([change.item for change in group])}.", cause(edited)]
        level = effect.level
        if all(change.operation == "delete" for change in group) and effect is Effect.IN_PLACE:
            words = [f"The stack lets go of, and does not delete: {words[0]}"]
        elif effect is Effect.UNKNOWN:
            words.append("Only a live preview can tell whether this is a replacement.")
        if any(c.old and c.new and c.item.kind in _EGRESS_PATH and _reroutes(c) for c in group):
            words.append("Connections that leave the VPC are dropped.")
            level = max(level, Level.CAUTION)
        yield impact(effect, owner, cluster, *words, level=level)


def _owner(item: DiffItem, context: DiffContext) -> str:
    """The key of the stack file that asked for it."""
    origin = item.origin
    if (
        origin
        and item.cluster in context.new.bundle.clusters
        and not context.old_items_on(item.cluster)
    ):
        return f"cluster {item.cluster}"
    depth = (
        4
        if {"nodePools", "namespaces"} & set(origin[2:3]) or origin[2:4] == ("eks", "network")
        else 3
    )
    return format_path(origin[: 2 if origin[:1] == ("teams",) else depth]) or str(item)


def _reroutes(change: Change) -> bool:
    return len(change.fields) > len(change.at("tags"))


def _kinds(items: list[DiffItem]) -> str:
    if len(items) <= 2:
        return ", ".join(map(str, items))
    counts = Counter(str(item).partition("/")[0] for item in items)
    return listed((f"{n} x {kind}" if n > 1 else kind for kind, n in counts.most_common()), 10)

"""Dispatch of each change to the assessor of its kind, and default impacts for the rest."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace

from rayfleet.checks import kinds
from rayfleet.checks.scope import HELM_RELEASE
from rayfleet.render.aws import types
from rayfleet.report.diff.access.cuts import AccessCuts
from rayfleet.report.diff.changes import Change
from rayfleet.report.diff.impact import Effect, Impact, Level, impact
from rayfleet.report.diff.impacts import (
    charts,
    fleet,
    karpenter,
    kueue,
    nodes,
    objects,
    serve_access,
    storage,
    workloads,
)
from rayfleet.report.diff.impacts.context import STORES, WORKLOADS, DiffContext
from rayfleet.report.diff.impacts.defaults import default_impacts
from rayfleet.report.diff.impacts.harmless import is_harmless_edit, is_inert, is_known_kind
from rayfleet.report.diff.impacts.targets import NewTargets
from rayfleet.report.diff.impacts.volumes import volume_impacts
from rayfleet.report.diff.items import DiffItem, ItemType, Key
from rayfleet.spec.karmada.section import CONTROL_PLANE
from rayfleet.wording import listed

Assessor = Callable[[Change, DiffContext], Iterable[Impact]]

_ASSESSORS: dict[str, Assessor] = {
    types.CLUSTER: nodes.assess_cluster,
    types.NODE_GROUP: nodes.assess_node_group,
    kinds.NODE_POOL: karpenter.assess_node_pool,
    kinds.NODE_OVERLAY: karpenter.assess_overlay,
    kinds.EC2_NODE_CLASS: karpenter.assess_node_class,
    **dict.fromkeys(STORES, storage.assess_store),
    types.ADDON: nodes.assess_addon,
    types.LOG_GROUP: storage.assess_logs,
    types.KEY: storage.assess_key,
    storage.CLAIM: storage.assess_claim,
    storage.VOLUME: storage.assess_volume,
    "Namespace": storage.assess_namespace,
    **dict.fromkeys(WORKLOADS, workloads.assess_workload),
    kinds.QUEUE: objects.assess_queue,
    **dict.fromkeys(kueue.KINDS, kueue.assess_queue),
    serve_access.INGRESS: serve_access.assess_ingress,
    serve_access.BUDGET: serve_access.assess_budget,
    "Service": objects.assess_service,
    **dict.fromkeys(("Secret", "ConfigMap"), objects.assess_configuration),
    **dict.fromkeys(objects.CONTROLLERS, objects.assess_controller),
    **dict.fromkeys(objects.EDITS, objects.assess_edit),
    HELM_RELEASE: charts.assess_chart,
    fleet.MEMBER: fleet.assess_member,
    fleet.PLACEMENT: fleet.assess_placement,
}
_REPORTED_WITH_A_DESTROYED_CLUSTER = (types.CLUSTER, *STORES, types.LOG_GROUP, types.KEY)
# Kinds that run pods, and so are the users of the access that is made with them.
_ACCESS_USERS = (
    *objects.CONTROLLERS,
    "batch/CronJob",
    HELM_RELEASE,
    types.NODE_GROUP,
    kinds.NODE_POOL,
)
_ROLE_PARTS = (types.ROLE, types.ROLE_POLICY, types.POLICY_ATTACHMENT)


def impacts_of(context: DiffContext, explained: Collection[Key] = ()) -> Iterator[Impact]:
    """The changes in `explained` are reported elsewhere, and get only their assessor's impacts."""
    cuts, new_targets = AccessCuts(context.inventory), NewTargets(context.inventory)
    rest = []
    for change in context.inventory.changes:
        found = _assess(change, context)
        if found is None or change.item.key in explained:
            yield from found or ()
            continue
        has_new_target = change in new_targets
        found += (*objects.lowered_limits(change), *volume_impacts(change))
        if change.new or not _has_no_user_left(change, context):
            found += cuts.impacts(change, has_new_target=has_new_target)
        if grave := [one for one in found if one.level > Level.SAFE]:
            # A resize is reported beside a roll. Other safe impacts would contradict it.
            is_resized = change.item.kind in (types.NODE_GROUP, kinds.NODE_POOL, kinds.RAY_CLUSTER)
            yield from found if is_resized else grave
        elif change.destroys and found:
            yield from (replace(one, level=Level.CAUTION) for one in found)
        elif (is_harmless := _is_harmless(change, has_new_target)) and found:
            yield from found
        else:
            rest.append((change, is_harmless))
    yield from _protected(context.inventory.changes)
    yield from default_impacts(rest, context)


def _is_harmless(change: Change, has_new_target: bool) -> bool:
    item = change.item
    if change.old is None:
        return is_inert(item) or (has_new_target and is_known_kind(item))
    return not change.destroys and all(is_harmless_edit(item, field) for field in change.fields)


def _has_no_user_left(change: Change, context: DiffContext) -> bool:
    """Whether all who had the access that a deleted object gave are deleted too."""
    item = change.item
    # Add-ons share their origin with the cluster's own access entries and security group rules.
    users = (*_ACCESS_USERS, types.ADDON) if item.kind in _ROLE_PARTS else _ACCESS_USERS
    return item.kind == types.CLUSTER or context.goes_with(item, users)


def _assess(change: Change, context: DiffContext) -> list[Impact] | None:
    """None if another change's impact covers this one. Empty if it needs a default impact."""
    item = change.item
    if (
        item.cluster in context.destroyed_clusters
        and item.kind not in _REPORTED_WITH_A_DESTROYED_CLUSTER
    ):
        return None
    if _follows_its_store(change):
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
    return context.goes_with(item, (*WORKLOADS, kinds.NODE_POOL))


def _follows_its_store(change: Change) -> bool:
    """A store's other resources are retained with it, or not, and its own impact says so."""
    is_part = change.item.origin[:1] == ("storage",) and change.item.kind not in STORES
    return is_part and bool(change.fields) and change.fields == tuple(change.at("retainOnDelete"))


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

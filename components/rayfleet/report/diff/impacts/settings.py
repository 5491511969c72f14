"""Impacts of settings that affect a deploy without changing any rendered object."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rayfleet.checks.deletions import refused_deletions
from rayfleet.checks.fixed_fields import fixed_field_problems
from rayfleet.checks.upgrades import refused_steps
from rayfleet.fieldpath import format_path
from rayfleet.graph.fixed import fixed_fields
from rayfleet.graph.inventory import Inventory
from rayfleet.load.loaded import CONFIG_PREFIX
from rayfleet.report.diff.impact import Effect, Impact, Level, impact
from rayfleet.report.diff.impacts.context import DiffContext
from rayfleet.report.diff.impacts.storage import repointed_stores
from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import leaves
from rayfleet.spec.karmada.section import CONTROL_PLANE, KarmadaSpec
from rayfleet.spec.stack import StackSpec

_CONNECTION_KEYS = {"context", "kubeconfig", "stack", "output", "address"}
# The settings by which a stack file says that somebody else makes a thing.
_NOT_OURS = {"install": False, "create": False, "hasCrds": True, "elsewhere": True}
_CLUSTERS = f"{CONFIG_PREFIX}clusters"
_KARMADA = "Karmada's control plane"
_SAME_CLUSTER = (
    "Pulumi takes it for the same cluster and creates nothing there, so the new connection must "
    "lead to the same one."
)


def changed_settings(context: DiffContext) -> Iterator[Impact]:
    old, new = context.old.spec, context.new.spec
    if not (old and new):
        return
    yield from _other_config(context.old.config, context.new.config)
    yield from (
        impact(Effect.REFUSED, "this deploy", "", why) for why in _refusals(old, new, context)
    )
    if not context.new.is_team_stack:
        yield from repointed_stores(context)
        yield from _taken_over(old, new, context)
        yield from _existing_clusters(old, new)
        yield from _control_plane(old.karmada, new.karmada)
    elif context.old.config.get(_CLUSTERS) != context.new.config.get(_CLUSTERS):
        yield impact(Effect.NO_EFFECT, _CLUSTERS, "", _SAME_CLUSTER, level=Level.CAUTION)


def _refusals(old: StackSpec, new: StackSpec, context: DiffContext) -> Iterable[str]:
    before, after = context.old.bundle, context.new.bundle
    if context.new.is_team_stack:
        # It keeps no record, but the API server rejects these in the preview's dry run.
        return fixed_field_problems(*(Inventory(fixed=fixed_fields(b)) for b in (before, after)))
    return (*refused_steps(old, new), *refused_deletions(old, before, new, after))


def _existing_clusters(old: StackSpec, new: StackSpec) -> Iterator[Impact]:
    for name in old.clusters.keys() & new.clusters.keys():
        before, after = old.clusters[name], new.clusters[name]
        if not (before.existing and after.existing):
            continue
        if _connection(before.existing) != _connection(after.existing):
            subject = f"cluster {name}"
            yield impact(Effect.NO_EFFECT, subject, name, _SAME_CLUSTER, level=Level.CAUTION)
        for pool in {**before.node_pools, **after.node_pools}:
            pair = [cluster.node_pools.get(pool) for cluster in (before, after)]
            is_made = any(one and one.karpenter and not one.karpenter.existing for one in pair)
            if pair[0] != pair[1] and (before.has_own_nodes or not is_made):
                described = "On an existing cluster a pool only describes nodes, and changes none."
                yield impact(Effect.NO_EFFECT, f"pool {pool}", name, described)


def _control_plane(old: KarmadaSpec | None, new: KarmadaSpec | None) -> Iterator[Impact]:
    if old and new and old.host != new.host:
        anew = "Every member joins a new control plane, and every placed workload starts anew."
        yield impact(Effect.REPLACES_CLUSTER, _KARMADA, CONTROL_PLANE, anew)
    elif old and new and _connection(old.existing) != _connection(new.existing):
        yield impact(Effect.NO_EFFECT, _KARMADA, CONTROL_PLANE, _SAME_CLUSTER, level=Level.CAUTION)


def _connection(existing: Spec | None) -> dict[str, Any] | None:
    return existing.model_dump(include=_CONNECTION_KEYS) if existing else None


def _taken_over(old: StackSpec, new: StackSpec, context: DiffContext) -> Iterator[Impact]:
    created = {change.item.origin for change in context.inventory.changes if change.old is None}
    if not created:
        return
    before, after = (dict(leaves(stack.model_dump(by_alias=True))) for stack in (old, new))
    for path, value in before.items():
        if path[-1] not in _NOT_OURS or value is not _NOT_OURS[str(path[-1])]:
            continue
        origin = (path[0], "operator") if path[1] == "operatorOverrides" else path[:-1]
        if after[path] is not value if path in after else origin in created:
            there = "The stack now makes it. If it is already there, the two collide."
            yield impact(Effect.CREATES, format_path(path[:-1]), "", there, level=Level.CAUTION)


def _other_config(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[Impact]:
    for key in {**old, **new}:
        if not str(key).startswith(CONFIG_PREFIX) and old.get(key) != new.get(key):
            theirs = "It is a setting of Pulumi, a provider or your own program."
            yield impact(Effect.UNASSESSED, f"config {key}", "", theirs)

"""Impacts of settings that affect a deploy without changing any rendered object."""

from collections.abc import Iterator, Mapping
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
from rayfleet.spec.freeform import leaves
from rayfleet.spec.karmada.section import CONTROL_PLANE, KarmadaSpec
from rayfleet.spec.stack import StackSpec

_CONNECTION_KEYS = {"context", "kubeconfig", "stack", "output", "address"}
# The settings by which a stack file says that somebody else makes a thing.
_NOT_OURS = {"install": False, "create": False, "hasCrds": True, "elsewhere": True}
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
    if context.new.is_team_stack:
        # It keeps no record, but the API server rejects these in the preview's dry run.
        records = (Inventory(fixed=fixed_fields(one.bundle)) for one in (context.old, context.new))
        for problem in fixed_field_problems(*records):
            yield impact(Effect.REFUSED, "this deploy", "", problem)
        return
    yield from repointed_stores(context)
    yield from _taken_over(old, new, context)
    deletions = refused_deletions(old, context.old.bundle, new, context.new.bundle)
    for step in (*refused_steps(old, new), *deletions):
        yield impact(Effect.REFUSED, "this deploy", "", step)
    for name in old.clusters.keys() & new.clusters.keys():
        before, after = old.clusters[name].existing, new.clusters[name].existing
        if not (before and after):
            continue
        if before.model_dump(include=_CONNECTION_KEYS) != after.model_dump(
            include=_CONNECTION_KEYS
        ):
            subject = f"cluster {name}"
            yield impact(Effect.NO_EFFECT, subject, name, _SAME_CLUSTER, level=Level.CAUTION)
        pools, later = old.clusters[name].node_pools, new.clusters[name].node_pools
        for pool in {**pools, **later}:
            if pools.get(pool) != later.get(pool):
                described = "On an existing cluster a pool only describes nodes, and changes none."
                yield impact(Effect.NO_EFFECT, f"pool {pool}", name, described)
    if old.karmada and new.karmada and _connection(old.karmada) != _connection(new.karmada):
        yield impact(Effect.NO_EFFECT, _KARMADA, CONTROL_PLANE, _SAME_CLUSTER, level=Level.CAUTION)
    if old.karmada and new.karmada and old.karmada.host != new.karmada.host:
        anew = "Every member joins a new control plane, and every placed workload starts anew."
        yield impact(Effect.REPLACES_CLUSTER, _KARMADA, CONTROL_PLANE, anew)


def _connection(karmada: KarmadaSpec) -> dict[str, Any] | None:
    return karmada.existing.model_dump(include=_CONNECTION_KEYS) if karmada.existing else None


def _taken_over(old: StackSpec, new: StackSpec, context: DiffContext) -> Iterator[Impact]:
    created = {change.item.origin for change in context.inventory.changes if change.old is None}
    if not created:
        return
    before, after = (dict(leaves(stack.model_dump(by_alias=True))) for stack in (old, new))
    for path, value in before.items():
        if path[-1] not in _NOT_OURS or value is not _NOT_OURS[str(path[-1])]:
            continue
        if after[path] is not value if path in after else path[:-1] in created:
            there = "The stack now makes it. If it is already there, the two collide."
            yield impact(Effect.CREATES, format_path(path[:-1]), "", there, level=Level.CAUTION)


def _other_config(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[Impact]:
    for key in {**old, **new}:
        if not str(key).startswith(CONFIG_PREFIX) and old.get(key) != new.get(key):
            theirs = "It is a setting of Pulumi, a provider or your own program."
            yield impact(Effect.UNASSESSED, f"config {key}", "", theirs)

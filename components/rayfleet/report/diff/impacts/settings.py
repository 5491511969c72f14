"""Impacts of settings that affect a deploy without changing any rendered object."""

from collections.abc import Iterator

from rayfleet.checks.deletions import refused_deletions
from rayfleet.checks.upgrades import refused_steps
from rayfleet.report.diff.impact import Effect, Impact, Level, impact
from rayfleet.report.diff.impacts.context import DiffContext
from rayfleet.spec.karmada.section import CONTROL_PLANE

_CONNECTION_KEYS = {"context", "kubeconfig", "stack", "output"}
_SAME_CLUSTER = (
    "Pulumi takes it for the same cluster and creates nothing there, so the new context must lead "
    "to the same one."
)


def changed_settings(context: DiffContext) -> Iterator[Impact]:
    old, new = context.old.spec, context.new.spec
    if not (old and new) or context.new.is_team_stack:
        return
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
    if old.karmada and new.karmada and old.karmada.host != new.karmada.host:
        anew = "Every member joins a new control plane, and every placed workload starts anew."
        yield impact(Effect.REPLACES_CLUSTER, "Karmada's control plane", CONTROL_PLANE, anew)

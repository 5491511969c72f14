"""Impacts of queues, quotas, policies, configuration and pod controllers."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.amounts import read_amounts
from rayfleet.conventions.operators import SCHEDULER_CONFIG_KEY
from rayfleet.report.diff.changes import Change
from rayfleet.report.diff.impact import Effect, Impact, Level, impact
from rayfleet.report.diff.impacts.context import DiffContext, cause
from rayfleet.report.diff.impacts.harmless import loosens
from rayfleet.report.diff.items import DiffItem, ItemType
from rayfleet.wording import listed

SCHEDULER_RELOADS = "Volcano's scheduler reloads it, and may then evict or hold back other pods."

_CAUTION = Level.CAUTION
# The field that holds each kind's limits, and what happens beyond them.
_LIMITS = {
    kinds.QUEUE: ("spec.capability", "Running pods stay, and new ones beyond it wait."),
    "ResourceQuota": ("spec.hard", "Running pods stay, and new ones beyond it are rejected."),
}
# What a harmless edit of each kind does.
EDITS = {
    "ResourceQuota": (Effect.NO_EFFECT, "It applies to pods that are made later."),
    kinds.PRIORITY_CLASS: (Effect.NO_EFFECT, "They keep the priority that they have."),
    "networking.k8s.io/NetworkPolicy": (Effect.IN_PLACE, "No pod restarts."),
    "monitoring.coreos.com/PrometheusRule": (Effect.IN_PLACE, "Prometheus reloads its rules."),
    "monitoring.coreos.com/PodMonitor": (Effect.IN_PLACE, "Prometheus reloads its targets."),
    "monitoring.coreos.com/ServiceMonitor": (Effect.IN_PLACE, "Prometheus reloads its targets."),
}


def assess_edit(change: Change, context: DiffContext) -> Iterator[Impact]:
    if change.old and change.new:
        effect, detail = EDITS[change.item.kind]
        yield impact(effect, str(change.item), change.item.cluster, detail, cause(change.fields))


def assess_queue(change: Change, context: DiffContext) -> Iterator[Impact]:
    old, new = change.old, change.new
    if old is None:
        return
    subject, cluster = str(old), old.cluster
    if new is None and old.type is ItemType.PATCH:
        yield impact(Effect.IN_PLACE, subject, cluster, "It goes back to Volcano's defaults.")
    elif new is None:
        stuck = "What others submitted to it gets no further pod scheduled."
        yield impact(Effect.DELETES, subject, cluster, stuck)
    elif _share_falls(old.body["spec"], new.body["spec"]):
        reclaimed = "Its share shrinks, so other queues may evict its pods to reclaim the rest."
        why = cause(change.fields)
        yield impact(Effect.IN_PLACE, subject, cluster, reclaimed, why, level=_CAUTION)
    elif shared := change.at("spec.weight", "spec.guarantee", "spec.priority"):
        others = "It shifts what the other queues get, so pods may be evicted to reclaim a share."
        yield impact(Effect.IN_PLACE, subject, cluster, others, cause(shared), level=_CAUTION)
    else:
        later = "The scheduler applies it to what it places from now on."
        yield impact(Effect.NO_EFFECT, subject, cluster, later, cause(change.fields))


def _share_falls(old: Field, new: Field) -> bool:
    after = read_amounts(new["deserved"])
    return new["reclaimable"].flag() is not False and (
        old["reclaimable"].flag() is False
        or (new["weight"].integer() or 1) < (old["weight"].integer() or 1)
        or any(after.get(name, 0) < n for name, n in read_amounts(old["deserved"]).items())
    )


def lowered_limits(change: Change) -> Iterator[Impact]:
    item = change.item
    if item.kind not in _LIMITS:
        return
    path, beyond = _LIMITS[item.kind]
    if lowered := [field for field in change.at(path) if not loosens(field)]:
        steps = (f"{f.path[-1]} from {f.old or 'no limit'} to {f.new}" for f in lowered)
        yield impact(Effect.LOWERS_LIMIT, str(item), item.cluster, f"{listed(steps)}.", beyond)


def assess_configuration(change: Change, context: DiffContext) -> Iterator[Impact]:
    """Secrets and ConfigMaps."""
    item = change.item
    if not (change.old and change.new and (entries := change.at("data", "stringData"))):
        return
    if all(field.path[-1] == SCHEDULER_CONFIG_KEY for field in entries):
        yield impact(Effect.IN_PLACE, str(item), item.cluster, SCHEDULER_RELOADS, level=_CAUTION)
    elif item.kind == "Secret":
        stale = "Pods that read it into a variable keep the old value until they restart."
        yield impact(
            Effect.NO_EFFECT, str(item), item.cluster, stale, cause(entries), level=_CAUTION
        )


def assess_service(change: Change, context: DiffContext) -> Iterator[Impact]:
    if change.operation == "update" and change.at("spec.selector"):
        item, moved = change.item, "New connections go to other pods."
        yield impact(Effect.IN_PLACE, str(item), item.cluster, moved, level=_CAUTION)


def assess_controller(change: Change, context: DiffContext) -> Iterator[Impact]:
    """Deployments, DaemonSets and StatefulSets."""
    old, new = change.old, change.new
    if not (old and new):
        return
    template = change.at("spec.template")
    if change.replacing:
        anew = "It is deleted and made again."
        yield impact(Effect.INTERRUPTS, str(new), new.cluster, anew, cause(change.replacing))
    elif change.at("spec.replicas") and new.body["spec"]["replicas"].integer() == 0:
        yield impact(Effect.INTERRUPTS, str(new), new.cluster, "It is scaled to no pods.")
    elif template and _has_one_pod(new):
        away = "Its one pod restarts, and does not answer until it is back."
        yield impact(Effect.INTERRUPTS, str(new), new.cluster, away, cause(template))
    elif template:
        yield impact(
            Effect.RESTARTS_PODS,
            str(new),
            new.cluster,
            "Only its own pods restart.",
            cause(template),
        )


def _has_one_pod(item: DiffItem) -> bool:
    return item.kind == "apps/StatefulSet" and item.body["spec"]["replicas"].integer() in (None, 1)


CONTROLLERS = ("apps/Deployment", "apps/StatefulSet", kinds.DAEMON_SET)

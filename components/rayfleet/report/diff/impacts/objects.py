"""Impacts of queues, quotas, policies, configuration and pod controllers."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.amounts import read_amounts
from rayfleet.render.volcano.operator import SCHEDULER_CONFIG_KEY
from rayfleet.report.diff.changes import Change
from rayfleet.report.diff.impact import Effect, Impact, Level, impact
from rayfleet.report.diff.impacts.context import DiffContext, cause
from rayfleet.report.diff.items import DiffItem, ItemType

_SAFE, _CAUTION = Level.SAFE, Level.CAUTION
_ADMISSION = "It applies to pods that are made later."
# What an edit of each kind does, where that does not depend on the field.
EDITS = {
    "ResourceQuota": (Effect.NO_EFFECT, _ADMISSION),
    "LimitRange": (Effect.NO_EFFECT, _ADMISSION),
    "scheduling.k8s.io/PriorityClass": (Effect.NO_EFFECT, "They keep the priority that they have."),
    "storage.k8s.io/StorageClass": (Effect.NO_EFFECT, "Volumes that exist stay as they are."),
    "batch/CronJob": (Effect.NO_EFFECT, "It applies from the next run."),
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


def assess_network_policy(change: Change, context: DiffContext) -> Iterator[Impact]:
    if change.old and change.new:
        rules = change.at("spec")
        narrows = any(f.old is not None or f.is_at("spec.policyTypes") for f in rules)
        cut = "Traffic that it no longer admits is cut." * narrows
        item, level = change.item, _CAUTION if narrows else _SAFE
        yield impact(Effect.IN_PLACE, str(item), item.cluster, "No pod restarts.", cut, level=level)


def assess_configuration(change: Change, context: DiffContext) -> Iterator[Impact]:
    """Secrets and ConfigMaps."""
    item = change.item
    if not (change.old and change.new and (entries := change.at("data", "stringData"))):
        return
    if all(field.path[-1] == SCHEDULER_CONFIG_KEY for field in entries):
        yield impact(Effect.IN_PLACE, str(item), item.cluster, "Volcano's scheduler reloads it.")
    elif item.kind == "Secret":
        stale = "Pods that read it into a variable keep the old value until they restart."
        yield impact(
            Effect.NO_EFFECT, str(item), item.cluster, stale, cause(entries), level=_CAUTION
        )


def assess_controller(change: Change, context: DiffContext) -> Iterator[Impact]:
    """Deployments, DaemonSets and StatefulSets."""
    old, new = change.old, change.new
    if not (old and new):
        return
    template = change.at("spec.template")
    if change.replacing:
        anew = "It is deleted and made again."
        yield impact(Effect.INTERRUPTS, str(new), new.cluster, anew, cause(change.replacing))
    elif template and _has_one_pod(new):
        away = "Its one pod restarts, and does not answer until it is back."
        yield impact(Effect.INTERRUPTS, str(new), new.cluster, away, cause(template))
    elif template:
        yield impact(Effect.RESTARTS_PODS, str(new), new.cluster, "Its own.", cause(template))


def _has_one_pod(item: DiffItem) -> bool:
    return item.kind == "apps/StatefulSet" and item.body["spec"]["replicas"].integer() in (None, 1)


CONTROLLERS = ("apps/Deployment", "apps/StatefulSet", kinds.DAEMON_SET)

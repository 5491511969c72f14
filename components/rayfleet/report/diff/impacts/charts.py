"""Impacts of Helm releases, from the chart's version and values. Templates are not rendered."""

import re
from collections.abc import Iterator

from rayfleet.report.diff.changes import Change
from rayfleet.report.diff.fields import FieldChange
from rayfleet.report.diff.impact import Effect, Impact, Level, impact
from rayfleet.report.diff.impacts.context import WORKLOADS, DiffContext, cause
from rayfleet.report.diff.impacts.objects import SCHEDULER_RELOADS
from rayfleet.report.diff.items import DiffItem

_AFTER_UNINSTALL = {
    "kuberay-operator": "No Ray workload is created, repaired or scaled after that.",
    "volcano": "No pod that names Volcano as its scheduler starts after that.",
    "kueue": "What waits in its queues stays suspended or gated, until it is made anew.",
    "nvidia-device-plugin": "Its nodes offer no GPUs to new pods, unless another plugin does.",
    "aws-efa-k8s-device-plugin": "Nodes offer no EFA devices to new pods.",
    "cluster-autoscaler": "The pools stay at the size that they have.",
    "karpenter": "No node is launched or removed, and its instances stay and are billed.",
    "aws-load-balancer-controller": "Its load balancers stay, and their targets go stale.",
    "karmada": "The fleet's control plane ends.",
}
_RETENTION = tuple(f"values.prometheus.prometheusSpec.retention{by}" for by in ("", "Size"))
_AMOUNT = re.compile(r"(\d{1,18}(?:\.\d+)?)([A-Za-z]+)")
_UNITS = {"h": 1, "d": 24, "w": 168, "y": 8760} | {
    f"{prefix}{binary}B": 1024**power for power, prefix in enumerate("KMGT") for binary in ("", "i")
}
_RELOADED = "values.custom.scheduler_config_override"


def assess_chart(change: Change, context: DiffContext) -> Iterator[Impact]:
    old, item = change.old, change.item
    subject, cluster = f"chart {item.subject.name}", item.cluster
    if old is None:
        yield impact(Effect.CREATES, subject, cluster, f"In namespace {item.subject.namespace}.")
    elif change.destroys:
        yield from _uninstalled(change, old, subject, context)
    elif change.fields == tuple(change.at("deleteCrds")):
        later = "Removing it later deletes its CRDs, and every object of their kinds."
        deletes = bool(item.body["deleteCrds"])
        level = Level.CAUTION if deletes else Level.SAFE
        yield impact(Effect.IN_PLACE, subject, cluster, later * deletes, level=level)
    elif change.fields == tuple(change.at(_RELOADED)):
        yield impact(Effect.IN_PLACE, subject, cluster, SCHEDULER_RELOADS, level=Level.CAUTION)
    else:
        steps = [f"From {field.old} to {field.new}." for field in change.at("version")]
        own = "Its pods restart if their templates change, and the chart decides what else does."
        if any(map(_shortens, change.at(*_RETENTION))):
            older = "Prometheus deletes the metrics that its new retention does not cover."
            yield impact(
                Effect.DELETES_DATA, subject, cluster, older, cause(change.at(*_RETENTION))
            )
        yield impact(Effect.RESTARTS_PODS, subject, cluster, *steps, own, cause(change.fields))


def _shortens(retention: FieldChange) -> bool:
    old, new = (
        sum(float(n) * _UNITS.get(unit, 0) for n, unit in _AMOUNT.findall(str(side)))
        for side in (retention.old, retention.new)
    )
    return 0 < new < old


def _uninstalled(
    change: Change, old: DiffItem, subject: str, context: DiffContext
) -> Iterator[Impact]:
    cluster = old.cluster
    if old.body["deleteCrds"]:
        every = "Its CRDs are deleted, and with them every object of their kinds, whoever made it."
        yield impact(Effect.DELETES_DATA, subject, cluster, every)
    if change.new:
        anew = "It is uninstalled, and then installed again."
        yield impact(Effect.INTERRUPTS, subject, cluster, anew, cause(change.replacing))
        return
    loss = _AFTER_UNINSTALL.get(old.body["chart"].text() or "", "")
    remaining = context.inventory.new.values()
    is_needed = bool(loss) and any(i.cluster == cluster and i.kind in WORKLOADS for i in remaining)
    level = Level.DISRUPTIVE if is_needed else Level.CAUTION
    yield impact(Effect.DELETES, subject, cluster, "It is uninstalled.", loss, level=level)

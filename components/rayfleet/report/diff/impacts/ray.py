"""Impacts of editing a RayCluster or RayService, following KubeRay's own behaviour."""

from collections.abc import Iterable, Iterator
from typing import Any

import yaml

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.fit.requests import pod_requests
from rayfleet.checks.model.amounts import ONE, total
from rayfleet.checks.templates import ray_cluster_spec, ray_groups
from rayfleet.report.diff.changes import Change
from rayfleet.report.diff.fields import FieldChange, changed_fields
from rayfleet.report.diff.impact import Effect, Impact, Level, impact
from rayfleet.report.diff.impacts.context import DiffContext, cause
from rayfleet.report.diff.impacts.harmless import grows
from rayfleet.report.diff.items import DiffItem
from rayfleet.wording import counted

_SIZES = ("replicas", "minReplicas", "maxReplicas")
_NO_LIMIT = 2**31 - 1
# Serve applies these without restarting a replica.
_RESTARTLESS_SERVE_KEYS = {
    "num_replicas",
    "autoscaling_config",
    "user_config",
    "max_ongoing_requests",
    "max_queued_requests",
    "graceful_shutdown_timeout_s",
    "graceful_shutdown_wait_loop_s",
    "health_check_period_s",
    "health_check_timeout_s",
}
_ON_OLD_EDITIONS = (
    "A service that still runs on edition 0 or 1 of the pod defaults, as the first release's do, "
    "starts a second cluster this once, and needs room for both."
)
_LOST_WORK = "Its running jobs, actors and objects are lost."


def assess_ray_cluster(change: Change, context: DiffContext) -> Iterator[Impact]:
    old, new = change.old, change.new
    assert old and new
    subject, cluster = str(new), new.cluster
    if old.subject.name != new.subject.name:
        after = "Once it is ready the old one is deleted, and the jobs on it end."
        why = cause(f for f in change.fields if not f.is_at("metadata.name"))
        yield _second_cluster(new, f"{after} {why}")
        yield impact(Effect.RESTARTS_RAY_CLUSTER, subject, cluster, after)
    elif change.replacing:
        anew = "It is deleted and made again."
        why = cause(change.at("metadata.namespace", "metadata.labels", "spec"))
        yield impact(Effect.RESTARTS_RAY_CLUSTER, subject, cluster, anew, _LOST_WORK, why)
    elif not (hashed := hashed_fields(old, new)):
        yield from _resized(old, new)
    elif new.body["spec"]["upgradeStrategy"]["type"].text() == "Recreate":
        every = "Every pod is replaced, the head too."
        why = cause(f for f in change.at("spec") if f.path[-1] not in _SIZES) or cause(hashed)
        yield impact(Effect.RESTARTS_RAY_CLUSTER, subject, cluster, every, _LOST_WORK, why)
    else:
        mixed = "Without the Recreate strategy only future pods get it, so old and new pods mix."
        yield impact(Effect.NO_EFFECT, subject, cluster, mixed, cause(hashed), level=Level.CAUTION)
        yield from _resized(old, new)


def assess_ray_service(change: Change, context: DiffContext) -> Iterator[Impact]:
    old, new = change.old, change.new
    assert old and new
    subject, cluster = str(new), new.cluster
    why = cause(f for f in change.fields if not f.is_at("spec.serveConfigV2"))
    if change.replacing:
        anew = "It is deleted and made again, and answers no request in between."
        yield impact(Effect.RESTARTS_RAY_CLUSTER, subject, cluster, anew, why)
        return
    strategy = new.body["spec"]["upgradeStrategy"]["type"].text()
    if hashed_fields(old, new) and strategy == "None":
        never = "With the upgrade strategy None, the running cluster never gets it."
        yield impact(Effect.NO_EFFECT, subject, cluster, never, why, level=Level.CAUTION)
    elif hashed_fields(old, new) and strategy == "NewClusterWithIncrementalUpgrade":
        steps = "A second cluster grows as traffic moves to it, in steps of maxSurgePercent."
        yield impact(Effect.NEEDS_ROOM, subject, cluster, steps, why)
        return
    elif hashed_fields(old, new):
        yield _second_cluster(new, f"The old one serves until the new one is ready. {why}")
        return
    if not hashed_fields(old, new):
        yield from _resized(old, new)
    if change.at("spec.serveConfigV2"):
        yield _serve_edit(old, new)


def hashed_fields(old: DiffItem, new: DiffItem) -> list[FieldChange]:
    """The changes that move the hash by which KubeRay tells that pods are out of date."""
    before, after = (ray_cluster_spec(item.subject).raw for item in (old, new))
    return [field for field in changed_fields(before, after) if not _is_unhashed(field.keys)]


def _is_unhashed(keys: tuple[str, ...]) -> bool:
    return (
        keys[:1] == ("upgradeStrategy",)
        or (keys[:1] == ("workerGroupSpecs",) and keys[1:] in [(size,) for size in _SIZES])
        or keys[1:3] == ("scaleStrategy", "workersToDelete")
        or keys[1:4]
        in (("template", "spec", "tolerations"), ("template", "spec", "schedulingGates"))
    )


def _second_cluster(new: DiffItem, then: str) -> Impact:
    least, most = (_gpus(new, end) for end in (0, 1))
    if not most:
        room = "A second cluster starts beside the first, and needs as much room again."
        return impact(Effect.NEEDS_ROOM, str(new), new.cluster, room, then)
    amount = counted(most, "more GPU")
    amount = amount if least == most else f"{least} to {amount}"
    room = f"A second cluster starts beside the first, and needs {amount} in its pools and queue."
    return impact(Effect.DOUBLES_GPUS, str(new), new.cluster, room, then)


def _gpus(item: DiffItem, end: int) -> int:
    scales = bool(ray_cluster_spec(item.subject)["enableInTreeAutoscaling"].flag())
    requests = total(
        (pod_requests(group.spec), _size(group.owner, scales)[end] if group.role == "worker" else 1)
        for group in ray_groups(item.subject)
    )
    return sum(n for name, n in requests.items() if name.startswith("nvidia.com/")) // ONE


def _size(group: Field, scales: bool) -> tuple[int, int]:
    """The fewest and the most pods that it can have."""
    replicas, least, most, hosts = (group[key].integer() for key in (*_SIZES, "numOfHosts"))
    least, most = least or 0, _NO_LIMIT if most is None else most
    if not scales:
        least = most = min(max(replicas or 0, least), most)
    return least * (hosts or 1), most * (hosts or 1)


def _resized(old: DiffItem, new: DiffItem) -> Iterator[Impact]:
    before, after = _sizes(old), _sizes(new)
    for name in before.keys() & after.keys():
        if before[name] == after[name]:
            continue
        step = f"Group {name} goes from {_workers(before[name])} to {_workers(after[name])}."
        if after[name][1] < before[name][1]:
            busy = "Workers above that end, busy or not. The others and the head stay."
            yield impact(Effect.REMOVES_PODS, str(new), new.cluster, step, busy)
        else:
            once = _ON_OLD_EDITIONS * (new.kind == kinds.RAY_SERVICE)
            yield impact(Effect.NO_EFFECT, str(new), new.cluster, step, once)


def _sizes(item: DiffItem) -> dict[str, tuple[int, int]]:
    scales = bool(ray_cluster_spec(item.subject)["enableInTreeAutoscaling"].flag())
    groups = (group for group in ray_groups(item.subject) if group.role == "worker")
    return {group.name: _size(group.owner, scales) for group in groups}


def _workers(size: tuple[int, int]) -> str:
    return f"{size[0]}-" * (size[0] != size[1]) + counted(size[1], "worker")


def _serve_edit(old: DiffItem, new: DiffItem) -> Impact:
    before, after = _serve_config(old), _serve_config(new)
    fields = list(changed_fields(before, after))
    if gone := sorted(_applications(before) - _applications(after)):
        detail = f"Serve deletes {', '.join(gone)}. No pod restarts."
        return impact(Effect.INTERRUPTS, str(new), new.cluster, detail)
    if not all(map(_is_restartless, fields)):
        detail, level = "No pod restarts. Serve replaces the affected replicas.", Level.CAUTION
    elif any(
        f.keys[-1].endswith("_replicas") and not (f.old is not None and grows(f)) for f in fields
    ):
        detail, level = "Serve stops any replicas above the new count.", Level.CAUTION
    else:
        detail, level = "Serve applies it, and restarts no pod and no replica.", Level.SAFE
    return impact(Effect.IN_PLACE, str(new), new.cluster, detail, cause(fields), level=level)


def _is_restartless(field: FieldChange) -> bool:
    section, key = field.keys[:2], field.keys[2:3]
    return section == ("applications", "deployments") and bool(_RESTARTLESS_SERVE_KEYS & {*key})


def _serve_config(service: DiffItem) -> Any:
    text = service.body["spec"]["serveConfigV2"].text() or ""
    try:
        # A patch may have put anything there, and aliases can make a short text huge.
        tokens: Iterable[Any] = yaml.scan(text)
        return text if any(isinstance(t, yaml.AliasToken) for t in tokens) else yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError, ValueError):
        return text


def _applications(config: Any) -> set[str]:
    return {app["name"].text() or "default" for app in Field(config)["applications"]}

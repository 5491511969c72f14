"""Impacts of creating, deleting, suspending and editing Ray workloads and Volcano Jobs."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.report.diff.changes import Change
from rayfleet.report.diff.impact import Effect, Impact, Level, impact
from rayfleet.report.diff.impacts.context import DiffContext, cause
from rayfleet.report.diff.impacts.ray import assess_ray_cluster, assess_ray_service
from rayfleet.report.diff.impacts.serve_access import ways_in
from rayfleet.report.diff.items import DiffItem, ItemType

_JOBS = (kinds.RAY_JOB, kinds.VOLCANO_JOB)


def assess_workload(change: Change, context: DiffContext) -> Iterator[Impact]:
    item = change.item
    subject, cluster = str(item), item.cluster
    if change.new and item.kind == kinds.RAY_SERVICE:
        yield from ways_in(change)
    if change.old is None:
        starts = "The job starts as soon as it is deployed." * (item.kind in _JOBS)
        sent = "Karmada may send it to this member." * (item.type is ItemType.COPY)
        yield impact(Effect.CREATES, subject, cluster, sent or starts)
    elif change.new is None:
        yield impact(Effect.STOPS_WORKLOAD, subject, cluster, _deletion_detail(item, context))
    elif item.kind in _JOBS:
        yield _job(change, context)
    elif item.kind == kinds.RAY_CRON_JOB:
        yield _scheduled_job(change)
    elif _is_suspended(change.new):
        if _is_suspended(change.old):
            yield impact(Effect.NO_EFFECT, subject, cluster, "It is suspended, and has no pods.")
        else:
            yield impact(
                Effect.STOPS_WORKLOAD, subject, cluster, "It is suspended: every pod ends."
            )
    elif _is_suspended(change.old):
        yield _resumed(change.new)
    else:
        assess = assess_ray_cluster if item.kind == kinds.RAY_CLUSTER else assess_ray_service
        untouched = impact(Effect.NO_EFFECT, subject, cluster, cause(change.fields))
        yield from list(assess(change, context)) or [untouched]


def _is_suspended(item: DiffItem) -> bool:
    return bool(item.body["spec"]["suspend"].flag())


def _resumed(item: DiffItem) -> Impact:
    if item.kind == kinds.RAY_CLUSTER and not item.body["spec"]["suspend"]:
        stays = "It stays suspended: KubeRay resumes a cluster only for suspend: false."
        return impact(Effect.NO_EFFECT, str(item), item.cluster, stays, level=Level.CAUTION)
    return impact(Effect.CREATES, str(item), item.cluster, "It resumes, with new pods.")


def _deletion_detail(item: DiffItem, context: DiffContext) -> str:
    template = context.on_control_plane(item)
    if item.type is ItemType.COPY and not (template and template.new is None):
        return "Karmada deletes it from this member. Work that moves starts from the beginning."
    if item.kind == kinds.RAY_CRON_JOB:
        return "Its schedule ends, and the runs in progress are deleted."
    return "It is deleted, and any pods that it still has end."


def _job(change: Change, context: DiffContext) -> Impact:
    item = change.item
    # Of a placed job, only a new template makes a new copy.
    decisive = context.on_control_plane(item) if item.type is ItemType.COPY else change
    if decisive and decisive.replacing:
        anew = "A run in progress is deleted. It starts from the beginning, even if it had ended."
        return impact(Effect.RERUNS_JOB, str(item), item.cluster, anew, cause(change.fields))
    if ignored := change.at("spec"):
        stale = "A job that has started keeps its old spec."
        why = cause(ignored)
        return impact(Effect.NO_EFFECT, str(item), item.cluster, stale, why, level=Level.CAUTION)
    return impact(Effect.NO_EFFECT, str(item), item.cluster, cause(change.fields))


def _scheduled_job(change: Change) -> Impact:
    item = change.item
    if change.replacing:
        anew = "It is made again, and the runs in progress are deleted."
        return impact(Effect.STOPS_WORKLOAD, str(item), item.cluster, anew, cause(change.replacing))
    later = "It applies from the next run."
    return impact(Effect.NO_EFFECT, str(item), item.cluster, later, cause(change.fields))

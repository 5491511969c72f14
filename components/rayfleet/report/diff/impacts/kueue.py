"""Impacts of Kueue's queues and cohorts."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.amounts import figure
from rayfleet.checks.model.kueue.quotas import Quota, quotas_in
from rayfleet.report.diff.changes import Change
from rayfleet.report.diff.impact import Effect, Impact, Level, impact
from rayfleet.report.diff.impacts.context import DiffContext, cause
from rayfleet.wording import listed

_STILL_IN_USE = {
    kinds.CLUSTER_QUEUE: "The deploy waits until all that it has admitted has ended.",
    kinds.LOCAL_QUEUE: "What others submit to it is never admitted.",
}
KINDS = (kinds.CLUSTER_QUEUE, kinds.COHORT, kinds.LOCAL_QUEUE)


def assess_queue(change: Change, context: DiffContext) -> Iterator[Impact]:
    old, new = change.old, change.new
    if old is None:
        return
    subject, cluster = str(old), old.cluster
    if new is None:
        yield impact(Effect.DELETES, subject, cluster, _STILL_IN_USE.get(old.kind, ""))
        return
    before, after = quotas_in(old.body["spec"]), quotas_in(new.body["spec"])
    if gone := sorted({flavor for flavor, _ in before.keys() - after.keys()}):
        what = f"What runs in flavor {listed(gone)} stays, and no longer counts against a quota."
        yield impact(Effect.IN_PLACE, subject, cluster, what, level=Level.CAUTION)
    pairs = [(key[1], before[key], after[key]) for key in before if key in after]
    if steps := [_step(*pair) for pair in pairs if _lowers_limit(*pair[1:])]:
        beyond = "What is admitted stays, and new work beyond it waits."
        yield impact(Effect.LOWERS_LIMIT, subject, cluster, f"{listed(steps)}.", beyond)
    # A root cohort's own quota is only what the queues' shares leave.
    is_share = old.kind == kinds.CLUSTER_QUEUE or bool(old.body["spec"]["parentName"])
    if is_share and any(now.nominal < was.nominal for _, was, now in pairs):
        evicted = "Its share shrinks, so other queues may evict its workloads to reclaim the rest."
        yield impact(Effect.IN_PLACE, subject, cluster, evicted, level=Level.CAUTION)
    later = "Kueue applies it to what it admits from now on."
    yield impact(Effect.NO_EFFECT, subject, cluster, later, cause(change.fields))


def _limit(quota: Quota) -> int | None:
    return None if quota.borrowing is None else quota.nominal + quota.borrowing


def _lowers_limit(old: Quota, new: Quota) -> bool:
    before, after = _limit(old), _limit(new)
    return after is not None and (before is None or after < before)


def _step(resource: str, old: Quota, new: Quota) -> str:
    before, after = (
        "no limit" if limit is None else figure(resource, limit)
        for limit in map(_limit, (old, new))
    )
    return f"{resource} from {before} to {after}"

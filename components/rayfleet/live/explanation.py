"""The answer of `rayfleet why`: one look at a workload, with its causes in order."""

from dataclasses import dataclass, replace

from rayfleet.errors import InputError
from rayfleet.live.diagnosis import obstacles, underlying_causes
from rayfleet.live.diagnosis.cause import Cause
from rayfleet.live.diagnosis.exits import DEATHS
from rayfleet.live.diagnosis.obstacle import Obstacle
from rayfleet.live.diagnosis.ray_endings import ending_of
from rayfleet.live.observation import Observation, Target, at, condition, is_unscheduled
from rayfleet.live.observe import Observer
from rayfleet.live.progress import shortened
from rayfleet.live.session import Session
from rayfleet.render.bundle import Data

_NO_FAULT = (Cause.STARTING, Cause.RUNNING)
_OUTWEIGHED = (Cause.NO_CONTROLLER, Cause.RUNNING)
# KubeRay deletes a dead pod at once, so its log can only be caught at the next death.
_WATCH_SECONDS = 10
# An operator or a scheduler that runs has acted by then.
_REACTION_SECONDS = 15
_WITHHELD = "(The log is not shown, since the Secrets to mask in it could not be read.)"
_RUNS = {"RayCronJob": "RayJob", "CronJob": "Job"}


@dataclass(frozen=True)
class Explanation:
    target: Target
    state: str
    """`ready`, `succeeded`, `scheduled`, `unknown`, or the id of the first cause."""
    summary: str
    """Completes a sentence about the target."""
    causes: list[Obstacle]
    details: list[Obstacle]
    """What the cluster reports besides."""
    unread: list[str]


def explain(session: Session, workload: Data) -> Explanation:
    """Its texts have their secrets masked."""
    if workload["kind"] in _RUNS:
        return _of_schedule(session, workload)
    observer = Observer(session, Target.of(workload), at_once=True)
    seen, found = _look(observer)
    if not seen.exits and any(one.cause in DEATHS for one in found):
        observer.pause(_WATCH_SECONDS)
        seen, found = _look(observer)
    state, summary, causes = _verdict(seen, found)
    said = [one.text for one in causes]
    rest = [one for one in found if not (causes and one.cause in _OUTWEIGHED)]
    details = [one for one in rest if not any(one.text in text for text in said)]
    return Explanation(
        observer.target,
        state,
        summary,
        _masked(causes, observer, seen),
        _masked(details, observer, seen),
        seen.unread,
    )


def explain_submission(session: Session, cluster: Data, job: Data) -> Explanation:
    """For a job that has no object. `job` is what the Ray on `cluster` says of it."""
    target = replace(Target.of(cluster), kind="Job", name=job["submission_id"])
    if job["status"] == "SUCCEEDED":
        return Explanation(target, "succeeded", "has succeeded", [], [], [])
    if job["status"] in ("FAILED", "STOPPED"):
        observer = Observer(session, Target.of(cluster), at_once=True)
        end = ending_of(f"on cluster {observer.target.name}", job["status"], job.get("message"))
        assert end.cause
        causes = _masked([end], observer, _look(observer)[0])
        return Explanation(target, end.cause.id, end.cause.value, causes, [], [])
    if (answer := explain(session, cluster)).state != "ready":
        return answer
    cause = Cause.RUNNING if job["status"] == "RUNNING" else Cause.STARTING
    return replace(answer, target=target, state=cause.id, summary=cause.value)


def _masked(found: list[Obstacle], observer: Observer, seen: Observation) -> list[Obstacle]:
    can_redact = observer.can_redact(seen.pods)

    def masked(one: Obstacle) -> Obstacle:
        text, log = (observer.redact(part, seen.pods) for part in (one.text, "\n".join(one.log)))
        lines = log.splitlines() if can_redact or not log else [_WITHHELD]
        text = shortened(" ".join(text.split()))
        return replace(one, text=text, log=tuple(map(shortened, lines)))

    return [*map(masked, found)]


def _look(observer: Observer) -> tuple[Observation, list[Obstacle]]:
    seen = observer.observe()
    if seen is None:
        raise InputError(f"{observer.target} has just been deleted.")
    return seen, obstacles(seen) or underlying_causes(seen)


def _verdict(seen: Observation, found: list[Obstacle]) -> tuple[str, str, list[Obstacle]]:
    created = seen.subject["metadata"].get("creationTimestamp")
    if is_new := bool(created) and seen.age(created) < _REACTION_SECONDS:
        found = [
            replace(one, cause=Cause.STARTING, fix="") if one.cause is Cause.NO_CONTROLLER else one
            for one in found
        ]
    by_cause: dict[Cause, list[Obstacle]] = {}
    for one in found:
        if one.cause:
            by_cause.setdefault(one.cause, []).append(one)
    order = sorted(by_cause, key=lambda cause: cause.rank)
    # Where another cause is known, pods that nobody has looked at or gated are only its effect.
    faults = [cause for cause in order if cause not in _NO_FAULT]
    faults = [c for c in faults if c not in (Cause.GATED, Cause.NO_CONTROLLER)] or faults
    # A workload with a pod that the scheduler refuses is not just starting, whatever the others do.
    is_stuck = any(map(_was_refused, seen.pods))
    if chosen := faults or ([] if is_stuck else order[:1]):
        causes = [max(by_cause[cause], key=lambda one: len(one.log)) for cause in chosen]
        return chosen[0].id, chosen[0].value, causes
    if found and is_new and not is_stuck:
        return Cause.STARTING.id, Cause.STARTING.value, []
    if found or is_stuck:
        return "unknown", "waits, and rayfleet does not know why", []
    if seen.subject["kind"].endswith("Job"):
        return "succeeded", "has succeeded", []
    return "ready", "is ready", []


def _was_refused(pod: Data) -> bool:
    told = condition(pod, "PodScheduled").get("message", "")
    return is_unscheduled(pod) and bool(told) and "resource is released" not in told


def _of_schedule(session: Session, schedule: Data) -> Explanation:
    """That of its last run."""
    uid, spec = schedule["metadata"]["uid"], schedule["spec"]
    runs = [
        job
        for job in session.items(schedule["apiVersion"], _RUNS[schedule["kind"]], session.namespace)
        if any(owner["uid"] == uid for owner in at(job, "metadata", "ownerReferences") or ())
    ]
    target = Target.of(schedule)
    if spec.get("suspend"):
        why = Obstacle("it starts no runs", cause=Cause.SUSPENDED, fix="Set suspend to false.")
        return Explanation(target, Cause.SUSPENDED.id, Cause.SUSPENDED.value, [why], [], [])
    if runs:
        return explain(session, max(runs, key=lambda job: job["metadata"]["creationTimestamp"]))
    summary = f"has no run to explain. Its schedule is {spec.get('schedule')}"
    return Explanation(target, "scheduled", summary, [], [], [])

"""Stops a job, so that its log stays where that is possible."""

import time
from collections.abc import Callable
from contextlib import suppress

from rayfleet.jobs.follow import wait_for_teardown
from rayfleet.jobs.launch import reread
from rayfleet.jobs.listing import ray_state
from rayfleet.jobs.ray_job import ENDED, ClusterJob, on_its_cluster
from rayfleet.live.api import ForbiddenError, UnreachableError
from rayfleet.live.diagnosis import has_ended
from rayfleet.live.observation import at
from rayfleet.live.session import Session
from rayfleet.render.bundle import Data
from rayfleet.render.objects import MANAGED_BY
from rayfleet.render.submit.job import SUBMITTED_LABEL

_STOP_SECONDS = 60


def cancel_on_cluster(job: ClusterJob, *, delete: bool) -> str:
    """What happened, as words that follow the job's name. So does `cancel`."""

    def is_over() -> bool:
        return at(job.details(), "status") in (None, *ENDED)

    was_over = is_over()
    if not was_over:
        job.stop()
    if not _eventually(is_over):
        return f"was told to stop, and still runs on cluster {job.cluster}."
    if delete:
        job.delete()
        return "is deleted."
    return "had ended already." if was_over else f"is cancelled. Cluster {job.cluster} stays."


def cancel(session: Session, job: Data, *, delete: bool) -> str:
    is_ray, spec = job["kind"] == "RayJob", job["spec"]
    stays = not (spec.get("shutdownAfterJobFinishes") and not spec.get("ttlSecondsAfterFinished"))
    if has_ended(job) and not delete:
        return "had ended already. --delete removes it with its log, and any cluster that it kept."
    if is_ray and not delete and _stopped(session, job):
        if stays or "clusterSelector" in spec:
            return "is cancelled. Its settings keep its cluster; --delete removes the job."
        return f"is cancelled, and its log stays. {_teardown(session, job)}"
    session.delete(job)
    text = "is deleted."
    if is_ray and "rayClusterSpec" in spec and ray_state(job) != "waiting" and not has_ended(job):
        text += f" {_teardown(session, job)}"
    labels = at(job, "metadata", "labels") or {}
    if MANAGED_BY.items() <= labels.items() and SUBMITTED_LABEL not in labels:
        text += " It is a stack's, so `pulumi up --refresh` will make it again."
    return text


def _stopped(session: Session, job: Data) -> bool:
    """False if Ray does not run it, or cannot be told."""
    with suppress(UnreachableError, ForbiddenError):
        if ray_state(job) != "waiting" and (running := on_its_cluster(session, job)):
            running.stop()
            return _eventually(lambda: not (now := reread(session, job)) or has_ended(now))
    return False


def _teardown(session: Session, job: Data) -> str:
    return "Its cluster has gone." if wait_for_teardown(session, job) else "Its pods are ending."


def _eventually(holds: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + _STOP_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.5)
    return True

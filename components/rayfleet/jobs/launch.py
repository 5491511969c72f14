"""Creates a submitted job's objects, and removes them once they have served."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from rayfleet.errors import InputError, RayfleetError
from rayfleet.live.diagnosis import has_ended
from rayfleet.live.observation import Target, at
from rayfleet.live.session import ConflictError, Session
from rayfleet.render.bundle import Data
from rayfleet.render.submit.job import KEEP_ANNOTATION, KEPT_UNTIL_LABEL, SubmittedJob


def launch(session: Session, objects: SubmittedJob) -> Data:
    """The job comes after all that it needs. So wherever the client dies, either nothing runs or
    the job can run to its end."""
    name = objects.job["metadata"]["name"]
    if reread(session, objects.job):
        raise InputError(
            f"There is a job {name} already. Choose another --name, or remove that one with "
            f"`rayfleet cancel {name} --delete`."
        )
    try:
        for body in objects.prerequisites:
            session.apply(body, _manager(objects.job))
        return _create(session, objects.job)
    except (RayfleetError, KeyboardInterrupt):
        with suppress(RayfleetError):
            if not reread(session, objects.job):
                release(session, objects.prerequisites, None)
        raise


def _create(session: Session, job: Data) -> Data:
    try:
        return session.create(job)
    except ConflictError:
        if reread(session, job):
            raise
        raise InputError("The cluster has no KubeRay. Add rayfleet:ray to its stack.") from None


def hand_over(session: Session, prerequisites: Iterable[Data], job: Data) -> None:
    """Makes the job one of their owners, so that they go with the last."""
    owner = {key: job[key] for key in ("apiVersion", "kind")}
    owner |= {key: job["metadata"][key] for key in ("name", "uid")}
    for body in prerequisites:
        metadata = body["metadata"] | {"ownerReferences": [owner]}
        session.apply(body | {"metadata": metadata}, _manager(job))


def _manager(job: Data) -> str:
    return f"rayfleet-submit-{job['metadata']['name']}"


def release(session: Session, prerequisites: Iterable[Data], job: Data | None) -> None:
    """Deletes those that no other job owns."""
    for body in prerequisites:
        if found := reread(session, body):
            owners = {owner["uid"] for owner in found["metadata"].get("ownerReferences", ())}
            if owners <= {at(job, "metadata", "uid")}:
                session.delete(found, unless_changed=True)


def delete_expired(session: Session) -> None:
    """KubeRay can delete an ended job itself only by rules that Kueue refuses, and that would
    keep the cluster of a stopped job for ever."""
    now = datetime.now(UTC)
    selector = f"{KEPT_UNTIL_LABEL}<{now.timestamp():.0f}"
    jobs = session.items("ray.io/v1", "RayJob", session.namespace, label_selector=selector)
    for job in filter(has_ended, jobs):
        ended = at(job, "status", "endTime") or job["metadata"]["creationTimestamp"]
        age = now - datetime.fromisoformat(ended)
        keep = at(job, "metadata", "annotations", KEEP_ANNOTATION) or ""
        if keep.isdecimal() and age.total_seconds() > int(keep):
            session.delete(job)


def reread(session: Session, body: Data) -> Data | None:
    """None if it is not there, or if another object has taken its name."""
    target = Target.of(body)
    found = session.get(target.api_version, target.kind, target.namespace, target.name)
    is_same = at(body, "metadata", "uid") in (None, at(found, "metadata", "uid"))
    return found if is_same else None

"""Creates a submitted job's objects, and removes them once they have served."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from rayfleet.errors import InputError, RayfleetError
from rayfleet.live.diagnosis import has_ended
from rayfleet.live.observation import Target, at
from rayfleet.live.session import Session
from rayfleet.render.bundle import Data
from rayfleet.render.submit.job import KEEP_ANNOTATION, SUBMITTED_LABEL, SubmittedJob


def launch(session: Session, objects: SubmittedJob) -> Data:
    """The job comes after all that it needs. So wherever the client dies, either nothing runs or
    the job can run to its end."""
    name = objects.job["metadata"]["name"]
    if reread(session, objects.job):
        raise InputError(
            f"There is a job {name} already. Choose another --name, or remove that one with "
            f"`rayfleet cancel {name} --delete`."
        )
    manager = f"rayfleet-submit-{name}"
    try:
        for body in objects.prerequisites:
            session.apply(body, manager)
        job = session.create(objects.job)
    except (RayfleetError, KeyboardInterrupt):
        with suppress(RayfleetError):
            if not reread(session, objects.job):
                release(session, objects.prerequisites, None)
        raise
    owner = {key: job[key] for key in ("apiVersion", "kind")}
    owner |= {"name": name, "uid": job["metadata"]["uid"]}
    for body in objects.prerequisites:
        session.apply(body | {"metadata": body["metadata"] | {"ownerReferences": [owner]}}, manager)
    return job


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
    jobs = session.items("ray.io/v1", "RayJob", session.namespace, label_selector=SUBMITTED_LABEL)
    for job in filter(has_ended, jobs):
        ended = at(job, "status", "endTime") or job["metadata"]["creationTimestamp"]
        age = datetime.now(UTC) - datetime.fromisoformat(ended)
        keep = at(job, "metadata", "annotations", KEEP_ANNOTATION) or ""
        if keep.isdecimal() and age.total_seconds() > int(keep):
            session.delete(job)


def reread(session: Session, body: Data) -> Data | None:
    """None if it is not there, or if another object has taken its name."""
    target = Target.of(body)
    found = session.get(target.api_version, target.kind, target.namespace, target.name)
    is_same = at(body, "metadata", "uid") in (None, at(found, "metadata", "uid"))
    return found if is_same else None

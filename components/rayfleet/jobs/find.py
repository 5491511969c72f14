"""Finds a job by name: an object of the namespace, or a job on one of its standing clusters."""

from collections.abc import Sequence

from rayfleet.errors import InputError
from rayfleet.jobs.outage import Say
from rayfleet.jobs.ray_job import ClusterJob, standing_jobs
from rayfleet.live.api import ForbiddenError
from rayfleet.live.session import Session
from rayfleet.live.workloads import KINDS, NoSuchWorkloadError, find_workload
from rayfleet.render.bundle import Data

JOB_KINDS = ("rayjob", "vcjob")


def find_job(
    session: Session, name: str, say: Say, kinds: Sequence[str] = JOB_KINDS
) -> Data | ClusterJob:
    try:
        return find_workload(session, name, kinds)
    except NoSuchWorkloadError as error:
        missing = error
    found = [
        job for job, _ in standing_jobs(session, say) if name in (job.id, f"{job.cluster}:{job.id}")
    ]
    if len(found) > 1:
        spelt = " or ".join(f"{job.cluster}:{job.id}" for job in found)
        raise InputError(f"Several clusters have a job {name}. Write {spelt}.")
    if found:
        return found[0]
    try:
        other = find_workload(session, name, [kind for kind in KINDS if kind not in kinds])
    except (InputError, ForbiddenError):
        raise missing from None
    raise InputError(f"{name} is a {other['kind']}, not a job. `rayfleet jobs` lists the jobs.")

"""A namespace's jobs, one row each."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from rayfleet.checks.fit.workloads import workload_of
from rayfleet.checks.model.amounts import ONE
from rayfleet.checks.scope import Scope
from rayfleet.checks.subjects import object_subject
from rayfleet.conventions.labels import RAY_CLUSTER_LABEL
from rayfleet.jobs.find import JOB_KINDS
from rayfleet.jobs.outage import Say
from rayfleet.jobs.ray_job import ClusterJob, standing_jobs
from rayfleet.live.diagnosis import has_ended
from rayfleet.live.observation import at
from rayfleet.live.session import Session
from rayfleet.live.workloads import workloads
from rayfleet.render.bundle import Data
from rayfleet.render.submit.job import USER_ANNOTATION, queue_of

_RAY_STATES = {
    "PENDING": "starting",
    "RUNNING": "running",
    "SUCCEEDED": "succeeded",
    "FAILED": "failed",
    "STOPPED": "cancelled",
}
_VOLCANO_STATES = {
    "Pending": "waiting",
    "Completed": "succeeded",
    "Aborted": "cancelled",
    "Terminated": "cancelled",
}


@dataclass(frozen=True)
class Row:
    name: str
    state: str
    gpus: float
    queue: str | None
    cluster: str | None
    """The standing cluster that it runs on."""
    user: str | None
    created: datetime
    command: str


def job_rows(session: Session, say: Say) -> list[Row]:
    """Oldest first."""
    jobs = workloads(session, JOB_KINDS)
    listed = {at(job, "status", "jobId") for _, job in jobs}
    rows = [
        *(_ray_row(job) if kind == "rayjob" else _volcano_row(job) for kind, job in jobs),
        *(_standing_row(*one) for one in standing_jobs(session, say) if one[0].id not in listed),
    ]
    return sorted(rows, key=lambda row: (row.created, row.name))


def ray_state(job: Data) -> str:
    state = _RAY_STATES.get(at(job, "status", "jobStatus"))
    if has_ended(job):
        return state if state in ("succeeded", "cancelled") else "failed"
    if at(job, "status", "jobDeploymentStatus") == "Running":
        return state or "starting"
    return "waiting"


def gpus_of(job: Data) -> int:
    """Those that it needs to start."""
    subject = object_subject(job, lambda _: None)
    return sum(_gpu_amounts(workload_of(subject, Scope([subject])).least_needs())) // ONE


def _gpu_amounts(needs: dict[str, int]) -> Iterator[int]:
    return (
        n for name, n in needs.items() if name.startswith("nvidia.com/") or name.endswith("/gpu")
    )


def _ray_row(job: Data) -> Row:
    metadata, spec = job["metadata"], job["spec"]
    return Row(
        metadata["name"],
        ray_state(job),
        gpus_of(job) if "rayClusterSpec" in spec else spec.get("entrypointNumGpus", 0),
        queue_of(job),
        at(spec, "clusterSelector", RAY_CLUSTER_LABEL),
        at(metadata, "annotations", USER_ANNOTATION),
        datetime.fromisoformat(metadata["creationTimestamp"]),
        spec.get("entrypoint", ""),
    )


def _volcano_row(job: Data) -> Row:
    metadata, phase = job["metadata"], at(job, "status", "state", "phase") or "Pending"
    state, created = _VOLCANO_STATES.get(phase, phase.lower()), metadata["creationTimestamp"]
    queue = job["spec"].get("queue")
    return Row(
        metadata["name"],
        state,
        gpus_of(job),
        queue,
        None,
        None,
        datetime.fromisoformat(created),
        "",
    )


def _standing_row(job: ClusterJob, details: Data) -> Row:
    return Row(
        job.id,
        _RAY_STATES.get(details["status"], details["status"].lower()),
        details.get("entrypoint_num_gpus") or 0,
        None,
        job.cluster,
        at(details, "metadata", USER_ANNOTATION),
        datetime.fromtimestamp((details.get("start_time") or 0) // 1000, UTC),
        job.dashboard.masked(details.get("entrypoint") or ""),
    )

"""What `rayfleet sandbox jobs` does: waits for the Ray jobs to end, and reads their output."""

import base64
import time
from collections.abc import Iterator
from contextlib import suppress

from rayfleet.render.bundle import Data
from rayfleet.sandbox.api import Api, ApiError
from rayfleet.sandbox.errors import announce

_RAY_JOBS = "/apis/ray.io/v1/rayjobs"
_ENDED = ("Complete", "Failed", "ValidationFailed")
_DASHBOARD_PORT = 8265
_POLL_SECONDS = 1


def wait_for_jobs(api: Api, seconds: float) -> list[Data]:
    """All RayJobs, once each has ended or the time is up."""
    deadline = time.monotonic() + seconds
    told: set[str] = set()
    while True:
        jobs = api.items(_RAY_JOBS)
        running = [job for job in jobs if _stage(job) not in _ENDED]
        if not running or time.monotonic() > deadline:
            return jobs
        for line in sorted({f"Waiting for {_headline(job)}" for job in running} - told):
            announce(line)
            told.add(line)
        time.sleep(_POLL_SECONDS)


def has_succeeded(job: Data) -> bool:
    return bool(job.get("status", {}).get("jobStatus") == "SUCCEEDED")


def describe_job(api: Api, job: Data) -> str:
    message = job.get("status", {}).get("message", "")
    output = next(_outputs(api, job), message or "Its output cannot be read.")
    return "\n".join([_headline(job), *(f"  {line}" for line in output.splitlines())])


def _stage(job: Data) -> str:
    return str(job.get("status", {}).get("jobDeploymentStatus") or "New")


def _headline(job: Data) -> str:
    state = "SUCCEEDED" if has_succeeded(job) else _stage(job)
    return "RayJob {namespace}/{name}: ".format_map(job["metadata"]) + state


def _outputs(api: Api, job: Data) -> Iterator[str]:
    """The job's log: from its dashboard while the cluster exists, else from its submitter."""
    status, name = job.get("status", {}), job["metadata"]["name"]
    inside = f"/api/v1/namespaces/{job['metadata']['namespace']}"
    if cluster := status.get("rayClusterName"):
        auth = job["spec"].get("rayClusterSpec", {}).get("authOptions", {})
        secret = api.get(f"{inside}/secrets/{auth.get('secretName') or cluster}")
        token = base64.b64decode(secret["data"]["auth_token"]).decode() if secret else ""
        dashboard = f"{inside}/services/{cluster}-head-svc:{_DASHBOARD_PORT}/proxy"
        with suppress(ApiError):
            logs = f"{dashboard}/api/jobs/{status.get('jobId')}/logs"
            if found := api.get(logs, {"x-ray-authorization": f"Bearer {token}"}):
                yield found["logs"]
    for pod in api.items(f"{inside}/pods?labelSelector=job-name={name}"):
        with suppress(ApiError):
            yield api.text(f"{inside}/pods/{pod['metadata']['name']}/log")

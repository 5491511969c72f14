"""A job as Ray's own API knows it, on a cluster that is up."""

import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from rayfleet.errors import RayfleetError
from rayfleet.jobs.outage import Outage, Say
from rayfleet.jobs.pod_log import Write
from rayfleet.live.api import ForbiddenError, UnreachableError
from rayfleet.live.dashboard import Dashboard, RayApiError
from rayfleet.live.observation import at
from rayfleet.live.session import Session
from rayfleet.live.workloads import workloads
from rayfleet.render.bundle import Data
from rayfleet.render.objects import present
from rayfleet.render.submit.job import USER_ANNOTATION
from rayfleet.render.submit.request import Package, Request

ENDED = ("SUCCEEDED", "FAILED", "STOPPED")

_EXIT_CODE = re.compile(r"failed with exit code (-?\d+)")


@dataclass(frozen=True)
class Outcome:
    status: int
    """The command's own, where it has one."""
    text: str
    """It follows the job's name."""


def ray_outcome(status: str | None, message: str | None) -> Outcome | None:
    """None unless it was the command that ended the job, or a user."""
    if status == "SUCCEEDED":
        return Outcome(0, "succeeded.")
    if status == "STOPPED":
        return Outcome(1, "was cancelled.")
    if status == "FAILED" and (found := _EXIT_CODE.search((message or "").partition("\n")[0])):
        code = int(found[1])
        code = 128 - code if code < 0 else code
        return Outcome(code if 0 < code < 256 else 1, f"failed with exit code {code}.")
    return None


def upload(dashboard: Dashboard, package: Package) -> None:
    if dashboard.get(package.api_path) is None:
        dashboard.call("PUT", package.api_path, package.data)


@dataclass(frozen=True)
class ClusterJob:
    dashboard: Dashboard
    cluster: str
    id: str

    @property
    def _path(self) -> str:
        return f"/api/jobs/{quote(self.id, safe='')}"

    def details(self) -> Data | None:
        found: Data | None = self.dashboard.get(self._path)
        return found

    def submit(self, request: Request, gpus: float, cpus: float) -> None:
        if request.package:
            upload(self.dashboard, request.package)
        body = present(
            submission_id=self.id,
            entrypoint=request.entrypoint,
            runtime_env=request.runtime_env(present(env_vars=dict(request.env))),
            metadata=present(**{USER_ANNOTATION: request.user}),
            entrypoint_num_gpus=gpus or None,
            entrypoint_num_cpus=cpus or None,
        )
        self.dashboard.call("POST", "/api/jobs/", body)

    def stop(self) -> None:
        self.dashboard.call("POST", f"{self._path}/stop", seconds=20)

    def delete(self) -> None:
        self.dashboard.call("DELETE", self._path)

    def log(self) -> str:
        """At a byte that is no UTF-8, Ray's job API fails and its stream ends. Its file API reads
        on, but leaves the line ends as they are."""
        with suppress(RayApiError):
            return str(at(self.dashboard.call("GET", f"{self._path}/logs"), "logs") or "")
        node = at(self.details(), "driver_node_id")
        path = "/api/v0/logs/file?" + urlencode(
            {"lines": -1, "node_id": node, "submission_id": self.id}
        )
        return re.sub("\r\n?", "\n", self.dashboard.text("GET", path) or "")

    def follow(self, write: Write, say: Say) -> Outcome:
        outage, printed = Outage(say), 0

        def show(text: str, position: int) -> None:
            nonlocal printed
            new = text[max(printed - position, 0) :]
            printed += len(new)
            write(self.dashboard.masked(new).encode(errors="replace"))

        while True:
            with outage.survived():
                if not self._is_there():
                    return Outcome(
                        1, f"is gone: the head of {self.cluster} has restarted or ended."
                    )
                outage.is_over()
                position = 0
                # A quiet job's stream times out too. The next call tells if Ray is out of reach.
                with suppress(UnreachableError):
                    for text in self.dashboard.messages(f"{self._path}/logs/tail"):
                        show(text, position)
                        position += len(text)
                details = self.details() or {}
                with suppress(RayApiError):
                    show(self.log(), 0)
                if (status := details.get("status")) in ENDED:
                    message = self.dashboard.masked(details.get("message") or "")
                    return ray_outcome(status, message) or Outcome(1, f"failed: {message}")
                time.sleep(2)

    def _is_there(self) -> bool:
        session = self.dashboard.session
        return bool(
            session.get("v1", "Pod", session.namespace, self.dashboard.pod) and self.details()
        )


def standing_jobs(session: Session, say: Say) -> Iterator[tuple[ClusterJob, Data]]:
    """The jobs on the namespace's standing clusters, each with what Ray says of it."""

    def jobs_on(cluster: str) -> list[tuple[ClusterJob, Data]]:
        try:
            if not (dashboard := Dashboard.of(session, cluster)):
                return []
            found = dashboard.get("/api/jobs/", seconds=10) or ()
        except RayfleetError as error:
            say(f"The jobs on cluster {cluster} are left out: {error}")
            return []
        submitted = (one for one in found if one.get("submission_id"))
        return [(ClusterJob(dashboard, cluster, one["submission_id"]), one) for one in submitted]

    clusters = []
    with suppress(ForbiddenError):
        clusters = [one["metadata"] for _, one in workloads(session, ["raycluster"])]
    with ThreadPoolExecutor(8) as pool:
        for jobs in pool.map(jobs_on, [c["name"] for c in clusters if "ownerReferences" not in c]):
            yield from jobs


def on_its_cluster(session: Session, job: Data) -> ClusterJob | None:
    """What a RayJob has submitted, while its cluster is up."""
    cluster, submission = (at(job, "status", key) for key in ("rayClusterName", "jobId"))
    if cluster and submission and (dashboard := Dashboard.of(session, cluster)):
        found = ClusterJob(dashboard, cluster, submission)
        return found if found.details() else None
    return None

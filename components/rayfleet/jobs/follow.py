"""Follows a RayJob or a Volcano Job: why it waits, then its log, then how it ended."""

import time
from contextlib import suppress
from functools import partial

from rayfleet.conventions.labels import RAY_CLUSTER_LABEL
from rayfleet.errors import RayfleetError
from rayfleet.jobs.launch import reread
from rayfleet.jobs.outage import Outage, Say
from rayfleet.jobs.pod_log import PodLog, Write, container_state, pods_with_the_log
from rayfleet.jobs.ray_job import Outcome, on_its_cluster, ray_outcome, upload
from rayfleet.live.api import UnreachableError
from rayfleet.live.commentator import Commentator
from rayfleet.live.dashboard import Dashboard
from rayfleet.live.diagnosis import has_ended, obstacles
from rayfleet.live.observation import Target, at
from rayfleet.live.observe import Observer
from rayfleet.live.progress import report
from rayfleet.live.session import RefusedError, Session
from rayfleet.render.bundle import Data
from rayfleet.render.submit.request import Package

_NEWS_SECONDS = 5
_LOG_ATTEMPTS = 5


class Follower:
    def __init__(
        self, session: Session, job: Data, write: Write, say: Say, package: Package | None = None
    ) -> None:
        """`package` is a folder that the job does not carry. Each of its clusters gets it."""
        self.has_uploaded = package is None
        self._session, self._job, self._write, self._say = session, job, write, say
        self._package, self._uploaded_to = package, ""
        self._commentator = Commentator(session, Target.of(job), brief=True)
        self._started = self._last_news = time.monotonic()
        self._log: PodLog | None = None
        self._is_log_whole, self._log_failures = False, 0

    def run(self, *, until_uploaded: bool = False, pod: str | None = None) -> Outcome | None:
        """None if it stops once the folder is uploaded."""
        outage = Outage(self._say)
        while True:
            with outage.survived():
                job = reread(self._session, self._job)
                outage.is_over()
                if job is None or at(job, "metadata", "deletionTimestamp"):
                    return Outcome(1, "was deleted.")
                self._upload(job)
                if until_uploaded and self.has_uploaded:
                    return None
                is_waiting = not self._print_log(job, pod)
                if has_ended(job) and (is_waiting or self._is_log_whole):
                    return outcome_of(self._session, job)
                if is_waiting:
                    self._tell_why_it_waits()
                # Most jobs start within minutes, and the rest may wait for hours.
                time.sleep(0.5 if time.monotonic() - self._started < 120 or self._log else 3)

    def _upload(self, job: Data) -> None:
        cluster = at(job, "status", "rayClusterName")
        is_up = at(job, "status", "jobDeploymentStatus") == "Running"
        if not (self._package and is_up and cluster != self._uploaded_to):
            return
        if dashboard := Dashboard.of(self._session, cluster):
            self._say("Its cluster is up. Uploading the folder.")
            upload(dashboard, self._package)
            self._uploaded_to, self.has_uploaded = cluster, True

    def _print_log(self, job: Data, chosen: str | None) -> bool:
        """Whether there is one. It returns when the stream ends."""
        if not has_log_pod(job):
            return self._print_from_ray(job)
        pods = pods_with_the_log(self._session, job)
        pod = next((one for one in pods if chosen in (None, one["metadata"]["name"])), None)
        if pod is None or (state := container_state(pod)) == "waiting":
            return False
        if self._log is None or self._log.uid != pod["metadata"]["uid"]:
            if self._log:
                self._say("Its pod was replaced, so its log starts again.")
            self._log = PodLog(self._session, pod, self._write)
            self._is_log_whole, self._log_failures = False, 0
        if self._is_log_whole:
            return True
        began, is_last = time.monotonic(), state == "terminated" or has_ended(job)
        try:
            self._log.print_new_lines(follow=not is_last)
            self._is_log_whole, self._log_failures = is_last, 0
        except (UnreachableError, RefusedError) as error:
            # A quiet job's stream times out, which is no failure.
            self._log_failures = self._log_failures + 1 if time.monotonic() - began < 25 else 0
            if self._log_failures == _LOG_ATTEMPTS:
                self._say(f"Its log cannot be read: {error}")
            self._is_log_whole = is_last and self._log_failures >= _LOG_ATTEMPTS
            time.sleep(1)
        return True

    def _print_from_ray(self, job: Data) -> bool:
        if not self._is_log_whole and (running := on_its_cluster(self._session, job)):
            running.follow(self._write, self._say)
            self._is_log_whole = True
        return self._is_log_whole

    def _tell_why_it_waits(self) -> None:
        if (now := time.monotonic()) - self._last_news >= _NEWS_SECONDS:
            self._last_news = now
            for line in self._commentator.news(now - self._started):
                self._say(line)


def has_log_pod(job: Data) -> bool:
    return at(job, "spec", "submissionMode") in (None, "K8sJobMode")


def outcome_of(session: Session, job: Data) -> Outcome:
    status = job["status"]
    if at(status, "state", "phase") == "Completed":
        return Outcome(0, "succeeded.")
    if known := ray_outcome(status.get("jobStatus"), status.get("message")):
        return known
    observer = Observer(session, Target.of(job))
    seen = observer.observe()
    cause = seen and report(obstacles(seen), partial(observer.redact, pods=seen.pods))
    return Outcome(1, f"failed:\n{cause}" if cause else "failed.")


def wait_for_teardown(session: Session, job: Data, seconds: int = 60) -> bool:
    """Whether the job's own cluster has gone by then, with its pods."""
    deadline, cluster = time.monotonic() + seconds, at(job, "status", "rayClusterName")
    with suppress(RayfleetError):
        while cluster and (
            session.get("ray.io/v1", "RayCluster", session.namespace, cluster)
            or session.items(
                "v1", "Pod", session.namespace, label_selector=f"{RAY_CLUSTER_LABEL}={cluster}"
            )
        ):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.5)
        return True
    return False

"""One trace in a cluster, on a clock of its own that skips the time in which nothing happens.

While the controllers work, it runs in real time. It does not skip while one of them has something
left to do, so a busy machine adds only seconds to the figures.
"""

import time
from collections import deque
from dataclasses import dataclass

from benchmarks.elastic_nodes import Nodes, gpus_asked, node_of
from benchmarks.elastic_trace import QUEUE_GPUS, Job, Record
from rayfleet.conventions.labels import JOB_NAME_LABEL, RAY_NODE_TYPE_LABEL, WORKLOAD_LABEL
from tests.support.elastic import ENDED
from tests.support.side_by_side import submit

# In seconds. Volcano looks for pods to evict once a second.
_QUIET_WHILE_JOBS_WAIT, _QUIET_OTHERWISE = 2.5, 0.5
# Karpenter keeps a node for 20 s after it last meant it for a pod.
_LONGEST_WAIT_FOR_CONTROLLERS = 45
# The schedulers order jobs by when their Workload or PodGroup was made, in whole seconds.
_BETWEEN_SUBMISSIONS = 1.0


@dataclass
class _Run:
    """A job works while its submitter and all its workers run, and keeps its progress."""

    job: Job
    left: float
    since: float | None = None
    submitter: str | None = None
    is_suspended: bool = False


class Lane:
    """Its namespace has its name. Its pools and queues add a dash and more."""

    def __init__(self, name, jobs, objects, idle_minutes):
        self.name, self.objects, self.record = name, objects, Record()
        self._coming, self._runs, self._workers = deque(jobs), {}, {}
        self._nodes = Nodes(idle_minutes)
        self._skipped = self._changed_at = self._queued_at = 0.0
        self._zero = self._unqueued = None

    @property
    def is_over(self):
        return not (self._coming or self._runs or self._nodes.claims)

    def step(self, cluster):
        self._zero = self._zero or time.monotonic()
        for name, run in list(self._runs.items()):
            if run.since is not None and self._now() >= run.since + run.left:
                self.record.ends[run.job] = run.since + run.left
                cluster.api.patch(f"/api/v1/namespaces/{self.name}/pods/{run.submitter}", ENDED)
                del self._runs[name]
        if not self._coming or self._coming[0].arrival > self._now():
            self._skip_if_at_rest(cluster)
        elif not self._unqueued and time.monotonic() > self._queued_at + _BETWEEN_SUBMISSIONS:
            job = self._coming.popleft()
            self._runs[job.name] = _Run(job, job.hours)
            submit(cluster, self.objects.workloads[job.name])
            self._unqueued, self._changed_at = job.name, time.monotonic()

    def take(self, body, is_deleted):
        """An event of one of its pods, RayJobs, NodeClaims, and Workloads or PodGroups."""
        if body["kind"] in ("Workload", "PodGroup"):
            if self._unqueued and self._unqueued in body["metadata"]["name"]:
                self._unqueued, self._queued_at = None, time.monotonic()
            return
        self._changed_at = time.monotonic()
        if body["kind"] == "NodeClaim":
            self.record.paid += self._nodes.take(body, is_deleted, self._now())
        elif body["kind"] == "Pod":
            self._take_pod(body, is_deleted)
        elif run := self._runs.get(body["metadata"]["name"]):
            run.is_suspended = body["spec"].get("suspend", False)

    def _now(self):
        return (time.monotonic() - self._zero) / 3600 + self._skipped

    def _take_pod(self, pod, is_deleted):
        labels, name = pod["metadata"]["labels"], pod["metadata"]["name"]
        if labels.get(RAY_NODE_TYPE_LABEL) == "worker":
            self._workers[name] = pod
            if is_deleted:
                del self._workers[name]
        if not (run := self._runs.get(labels[WORKLOAD_LABEL])):
            return
        if JOB_NAME_LABEL in labels and (_is_running(pod) or run.submitter == name):
            run.submitter = name if _is_running(pod) and not is_deleted else None
        works = run.submitter and sum(map(_is_running, self._workers_of(run))) >= run.job.workers
        if works and run.since is None:
            run.since = self._now()
        elif not works and run.since is not None:
            run.left, run.since = run.left - (self._now() - run.since), None
            self.record.interruptions += 1

    def _workers_of(self, run):
        pods = self._workers.values()
        return [pod for pod in pods if pod["metadata"]["labels"][WORKLOAD_LABEL] == run.job.name]

    def _skip_if_at_rest(self, cluster):
        """To the next arrival, end of a job, end of a boot or end of a node's idle time."""
        working = [run for run in self._runs.values() if run.since is not None]
        quiet = time.monotonic() - self._changed_at
        if quiet < (
            _QUIET_OTHERWISE if len(working) == len(self._runs) else _QUIET_WHILE_JOBS_WAIT
        ):
            return
        workers = list(self._workers.values())
        can_start = any(map(self._can_start, self._runs.values()))
        if can_start or self._awaits_kuberay() or self._nodes.await_karpenter(workers):
            if quiet < _LONGEST_WAIT_FOR_CONTROLLERS:
                return
            self.record.forced_skips += 1
        moments = [run.since + run.left for run in working] + [job.arrival for job in self._coming]
        ahead = [moment - self._now() for moment in moments] + self._nodes.hours_left(workers)
        assert ahead or quiet < 2 * _LONGEST_WAIT_FOR_CONTROLLERS, (
            f"{self.name} is stuck with {[*self._runs, *self._nodes.claims]}"
        )
        if ahead and (hours := min(ahead)) > 0:
            self._nodes.age(cluster.api, workers, hours)
            self._skipped += hours
            self._changed_at = time.monotonic()

    def _can_start(self, run):
        """Whether Kueue has room to admit it, or the scheduler to place its pending workers."""
        rivals = [r for r in self._runs.values() if r is not run and r.job.queue == run.job.queue]
        room = QUEUE_GPUS - run.job.gpus
        if run.is_suspended:
            return sum(one.job.gpus for one in rivals if not one.is_suspended) <= room
        placed = (pod for one in rivals for pod in self._workers_of(one) if node_of(pod))
        pending = [pod for pod in self._workers_of(run) if not _is_running(pod)]
        return (
            bool(pending)
            and sum(map(gpus_asked, placed)) <= room
            and self._nodes.have_room(pending, self._workers.values())
        )

    def _awaits_kuberay(self):
        """Whether pods are yet to be made or deleted."""
        expected = 0
        for run in self._runs.values():
            workers, wanted = self._workers_of(run), 0 if run.is_suspended else run.job.workers
            lacks_submitter = wanted and run.since is None and all(map(_is_running, workers))
            if len(workers) != wanted or lacks_submitter:
                return True
            expected += wanted
        return len(self._workers) != expected


def _is_running(pod):
    return pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]

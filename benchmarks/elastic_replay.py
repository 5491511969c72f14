"""Plays traces against one cluster's Karpenter, KubeRay and schedulers, in place of Ray itself."""

import json
import queue
import threading
import time
from collections import deque
from dataclasses import dataclass, field

import requests

from benchmarks.elastic_trace import Job, Record
from rayfleet.conventions.labels import (
    JOB_NAME_LABEL,
    NODE_POOL_LABEL,
    RAY_NODE_TYPE_LABEL,
    WORKLOAD_LABEL,
)
from rayfleet.sandbox.karpenter import NODE_CLAIMS
from rayfleet.sandbox.nodes import PODS
from rayfleet.spec.quantity import GPU
from tests.support.side_by_side import Objects, submit

_GIVE_UP_HOURS = 30
_ENDED = {"metadata": {"annotations": {"rayfleet.sandbox/exit-code": "0"}}}


@dataclass
class Lane:
    """One trace, with a namespace of its name. Its pools and queues add a dash and more."""

    name: str
    jobs: list
    objects: Objects
    record: Record = field(default_factory=Record)


@dataclass
class _Run:
    """A job works while its submitter and all its workers run, and keeps its progress."""

    lane: Lane
    job: Job
    left: float
    since: float | None = None
    workers: set = field(default_factory=set)
    submitter: str | None = None

    def update(self, now):
        works = self.submitter and len(self.workers) >= self.job.workers
        if works and self.since is None:
            self.since = now
        elif not works and self.since is not None:
            self.left, self.since = self.left - (now - self.since), None
            self.lane.record.interruptions += 1


class Replay:
    def __init__(self, cluster, lanes, time_lapse):
        self._cluster, self._time_lapse = cluster, time_lapse
        self._lanes = {lane.name: lane for lane in lanes}
        self._events = queue.SimpleQueue()
        self._runs, self._nodes = {}, {}
        self._zero, self._is_watching = 0.0, True

    def run(self):
        """Until every job has ended and every node is gone."""
        self._zero = time.monotonic()
        for path, take in ((PODS, self._take_pod), (NODE_CLAIMS, self._take_claim)):
            threading.Thread(target=self._watch, args=(path, take), daemon=True).start()
        everything = ((lane, job) for lane in self._lanes.values() for job in lane.jobs)
        coming = deque(sorted(everything, key=lambda pair: pair[1].arrival))
        while coming or self._runs or self._nodes:
            assert self._now() < _GIVE_UP_HOURS, f"never ended: {[*self._runs, *self._nodes]}"
            assert self._is_watching, "The sandbox has stopped."
            while not self._events.empty():
                take, moment, event = self._events.get()
                take(event["object"], _is_going(event), moment)
            self._end_those_done()
            if coming and coming[0][1].arrival <= self._now():
                lane, job = coming.popleft()
                self._runs[lane.name, job.name] = _Run(lane, job, job.hours)
                submit(self._cluster, lane.objects.workloads[job.name])
            else:
                time.sleep(0.05)

    def _now(self):
        return (time.monotonic() - self._zero) * self._time_lapse / 3600

    def _end_those_done(self):
        for key, run in list(self._runs.items()):
            if run.since is not None and self._now() >= run.since + run.left:
                run.lane.record.ends[run.job] = run.since + run.left
                path = f"/api/v1/namespaces/{run.lane.name}/pods/{run.submitter}"
                self._cluster.api.patch(path, _ENDED)
                del self._runs[key]

    def _take_pod(self, pod, is_going, moment):
        metadata = pod["metadata"]
        labels, name = metadata.get("labels", {}), metadata["name"]
        if not (run := self._runs.get((metadata["namespace"], labels.get(WORKLOAD_LABEL)))):
            return
        runs = pod["status"]["phase"] == "Running" and not is_going
        if labels.get(RAY_NODE_TYPE_LABEL) == "worker":
            (run.workers.add if runs else run.workers.discard)(name)
        elif JOB_NAME_LABEL in labels and (runs or run.submitter == name):
            run.submitter = name if runs else None
        run.update(moment)

    def _take_claim(self, claim, is_going, moment):
        name = claim["metadata"]["name"]
        gpus = int(claim.get("status", {}).get("capacity", {}).get(GPU, 0))
        if gpus and not is_going:
            self._nodes.setdefault(name, moment)
        elif name in self._nodes:
            lane = self._lanes[claim["metadata"]["labels"][NODE_POOL_LABEL].partition("-")[0]]
            lane.record.paid += gpus * (moment - self._nodes.pop(name))

    def _watch(self, path, take):
        session, credentials = requests.Session(), self._cluster.credentials
        session.trust_env = False
        seconds = _GIVE_UP_HOURS * 3600 // self._time_lapse
        try:
            with session.get(
                f"{self._cluster.url}{path}?watch=true&timeoutSeconds={seconds}",
                headers={"Authorization": f"Bearer {credentials.token()}"},
                verify=str(credentials.authority),
                stream=True,
                timeout=seconds,
            ) as stream:
                for line in filter(None, stream.iter_lines(chunk_size=None)):
                    self._events.put((take, self._now(), json.loads(line)))
        except requests.RequestException:
            self._is_watching = False


def _is_going(event):
    return event["type"] == "DELETED" or "deletionTimestamp" in event["object"]["metadata"]

"""Model-written objects in the states that a kubelet and KubeRay report, and a stand-in for the
API server and the clock, so that a wait of minutes takes no time."""

import base64
from datetime import UTC, datetime, timedelta

from rayfleet.errors import RayfleetError
from rayfleet.live import observe, wait
from rayfleet.live.api import ForbiddenError
from rayfleet.live.observation import Target

_START = datetime(2026, 1, 1, tzinfo=UTC)


def ray_cluster(workers=0, **status):
    group = {"groupName": "gpu", "replicas": workers, "maxReplicas": workers}
    return {
        "apiVersion": "ray.io/v1",
        "kind": "RayCluster",
        "metadata": {"name": "train", "namespace": "ml", "uid": "train"},
        "spec": {"headGroupSpec": {}, "workerGroupSpecs": [group]},
        "status": status,
    }


def pod(name="head", state=None, *, group="headgroup", unscheduled=None, restarts=0, last=None):
    """Ready, unless it has a `state` or is `unscheduled`."""
    token = {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "hub", "key": "token"}}}
    status = {"name": "ray", "state": state or {"running": {}}, "restartCount": restarts}
    conditions = [{"type": "Ready", "status": str(not (state or unscheduled))}]
    if unscheduled:
        conditions.append({"type": "PodScheduled", "status": "False", "message": unscheduled})
    return {
        "metadata": {"name": name, "uid": name, "labels": {"ray.io/group": group}},
        "spec": {
            "nodeName": None if unscheduled else "node",
            "containers": [{"name": "ray", "env": [token]}],
        },
        "status": {
            "conditions": conditions,
            "containerStatuses": [] if unscheduled else [status | {"lastState": last or {}}],
        },
    }


def waiting(reason, message=""):
    return {"waiting": {"reason": reason, "message": message}}


def exited(code, second):
    finished = (_START + timedelta(seconds=second)).isoformat()
    return {"terminated": {"exitCode": code, "reason": "Error", "finishedAt": finished}}


def event(reason, message, count=1, kind="Warning", of="head"):
    subject = {"uid": of, "fieldPath": "spec.containers{ray}"}
    return {"reason": reason, "message": message, "count": count, "type": kind} | {
        "involvedObject": subject
    }


class StandInCluster:
    """`pods` and `events` take the second. `passing` gives pods that only a watch would see."""

    def __init__(self, pods, subject=None, events=lambda _: [], passing=lambda _: [], log=""):
        self.now, self.said = 0, []
        self.subject, self.secret = subject or ray_cluster(), "s3cr3t-v4lue"
        self._pods, self._events, self._passing, self._log = pods, events, passing, log

    def get(self, api_version, kind, namespace, name):
        if kind != "Secret":
            return self.subject if kind == self.subject["kind"] else None
        if self.secret is None:
            raise ForbiddenError("These credentials may not get secrets.")
        return {"data": {"token": base64.b64encode(self.secret.encode()).decode()}}

    def items(self, api_version, kind, namespace, label_selector=None, field_selector=None):
        if kind == "Pod":
            return self._pods(self.now)
        uid = field_selector.partition("=")[2]
        return [one for one in self._events(self.now) if one["involvedObject"]["uid"] == uid]

    def watch_pods(self, namespace, selector, seconds):
        return [one for n in range(seconds) for one in self._passing(self.now + n)]

    def log(self, *_, previous):
        return self._log

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def wait(self, monkeypatch, timeout=1200):
        """The error's text, or None. `now` is then the second at which the wait ended."""
        monkeypatch.setattr(wait, "time", self)
        monkeypatch.setattr(observe, "time", self)
        observer = observe.Observer(self, Target.of(self.subject))
        try:
            return wait.wait_until_ready(observer, timeout, self.said.append)
        except RayfleetError as error:
            return str(error)

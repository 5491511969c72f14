"""Reads an object, its pods, their claims, events and logs from the API server."""

import time
from contextlib import suppress

from rayfleet.conventions.labels import (
    GROUP_NAME_ANNOTATION,
    JOB_NAME_LABEL,
    RAY_CLUSTER_LABEL,
    RAY_GROUP_LABEL,
    VOLCANO_JOB_NAME_LABEL,
)
from rayfleet.errors import RayfleetError
from rayfleet.live.api import ApiServer, ForbiddenError, UnreachableError
from rayfleet.live.observation import (
    Exit,
    Observation,
    Target,
    at,
    claim_names,
    container_statuses,
    group_of,
    is_leaving,
    ray_cluster_name,
    unready_cases,
)
from rayfleet.live.redaction import redacted, secret_names
from rayfleet.render.bundle import Data

_LOG_LINES = 20


class Observer:
    """Follows one object. It remembers each container that ended, because KubeRay and Volcano
    delete a failed pod at once, and its exit code and log with it."""

    def __init__(self, api: ApiServer, target: Target) -> None:
        self.target = target
        self._api = api
        self._namespace = target.namespace or "default"
        self._selectors: list[str] = []
        self._exits: dict[tuple[str, ...], Exit] = {}
        self._logs_read: set[tuple[str | None, str]] = set()
        self._secrets: dict[str, Data | None] = {}

    def observe(self) -> Observation | None:
        """None if the object does not exist."""
        target = self.target
        subject = self._api.get(target.api_version, target.kind, target.namespace, target.name)
        if subject is None:
            return None
        cluster = self._ray_cluster(subject)
        self._selectors = _pod_selectors(subject)
        pods = [
            pod
            for selector in self._selectors
            for pod in self._api.items("v1", "Pod", self._namespace, label_selector=selector)
        ]
        self._logs_read.clear()
        for pod in pods:
            self._record_exits(pod)
        unready = [case[0] for case in unready_cases(pods)]
        names = sorted({name for pod in unready for name in claim_names(pod)})
        found = (self._detail("v1", "PersistentVolumeClaim", name) for name in names)
        claims = [claim for claim in found if claim and at(claim, "status", "phase") != "Bound"]
        events = self._events([subject, *filter(None, [cluster]), *unready, *claims])
        exits = sorted(self._exits.values(), key=lambda one: one.state.get("finishedAt") or "")
        return Observation(subject, cluster, pods, claims, self._gang(subject, pods), events, exits)

    def pause(self, seconds: int) -> None:
        """Sleeps, and meanwhile records the exits that a poll would miss."""
        end = time.monotonic() + seconds
        with suppress(RayfleetError):
            for selector in self._selectors[:1]:
                for pod in self._api.watch_pods(self._namespace, selector, seconds):
                    self._record_exits(pod)
        time.sleep(max(0, end - time.monotonic()))

    def redact(self, text: str, pods: list[Data]) -> str:
        """For status messages, which may quote the output of any of `pods`."""
        for name in {name for pod in pods for name in secret_names(pod)}:
            with suppress(RayfleetError):
                self._read_secret(name)
        return redacted(text, filter(None, self._secrets.values()))

    def _ray_cluster(self, subject: Data) -> Data | None:
        if subject["kind"] == "RayCluster":
            return subject
        name = ray_cluster_name(subject)
        return self._api.get("ray.io/v1", "RayCluster", self._namespace, name) if name else None

    def _record_exits(self, pod: Data) -> None:
        if is_leaving(pod):
            return
        init_containers = {c["name"] for c in at(pod, "spec", "initContainers") or ()}
        for status in container_statuses(pod):
            name = status["name"]
            for when in ("state", "lastState"):
                ended = at(status, when, "terminated")
                if not ended or (name in init_containers and not ended.get("exitCode")):
                    continue
                key = (pod["metadata"]["uid"], name, ended.get("finishedAt") or "")
                if key not in self._exits:
                    log = self._log(pod, name, previous=when == "lastState")
                    self._exits[key] = Exit(pod, name, ended, status.get("restartCount", 0), log)

    def _log(self, pod: Data, container: str, *, previous: bool) -> tuple[str, ...]:
        # One log for each group and poll: a gang fails all at once, and for one reason.
        if (group_of(pod), container) in self._logs_read:
            return ()
        name = pod["metadata"]["name"]
        try:
            text = self._api.log(self._namespace, name, container, _LOG_LINES, previous=previous)
            self._logs_read.add((group_of(pod), container))
            for secret in secret_names(pod):
                self._read_secret(secret)
        except ForbiddenError as error:
            return (f"(Not shown, since its secrets could not be masked. {error})",)
        except UnreachableError:
            return ()
        # The kubelet answers so, with status 200, once the container has been removed.
        if text.startswith("unable to retrieve container logs"):
            return ()
        return tuple(self.redact(text, []).rstrip().splitlines())

    def _read_secret(self, name: str) -> None:
        if not self._secrets.get(name):
            self._secrets[name] = self._api.get("v1", "Secret", self._namespace, name)

    # The rest only adds detail, so a role that may not read it can still wait.
    def _detail(self, api_version: str, kind: str, name: str) -> Data | None:
        with suppress(RayfleetError):
            return self._api.get(api_version, kind, self._namespace, name)
        return None

    def _events(self, owners: list[Data]) -> list[Data]:
        events = []
        with suppress(RayfleetError):
            for uid in dict.fromkeys(owner["metadata"]["uid"] for owner in owners):
                selector = f"involvedObject.uid={uid}"
                events += self._api.items("v1", "Event", self._namespace, field_selector=selector)
        return sorted(events, key=lambda e: e.get("lastTimestamp") or e.get("eventTime") or "")

    def _gang(self, subject: Data, pods: list[Data]) -> Data | None:
        names = [at(p, "metadata", "annotations", GROUP_NAME_ANNOTATION) for p in pods]
        if subject["apiVersion"].startswith("batch.volcano.sh/"):
            names.append("{name}-{uid}".format_map(subject["metadata"]))
        name = next(filter(None, names), None)
        return self._detail("scheduling.volcano.sh/v1beta1", "PodGroup", name) if name else None


def _pod_selectors(subject: Data) -> list[str]:
    """The first is watched."""
    api_version, kind, name = subject["apiVersion"], subject["kind"], subject["metadata"]["name"]
    if api_version.startswith("ray.io/"):
        cluster = ray_cluster_name(subject)
        submitter = [f"{JOB_NAME_LABEL}={name}"] if kind == "RayJob" else []
        return (
            [f"{RAY_CLUSTER_LABEL}={cluster},{RAY_GROUP_LABEL}", *submitter]
            if cluster
            else submitter
        )
    if api_version.startswith("batch.volcano.sh/"):
        return [f"{VOLCANO_JOB_NAME_LABEL}={name}"]
    labels = at(subject, "spec", "selector", "matchLabels")
    if labels and api_version in ("apps/v1", "batch/v1"):
        return [",".join(f"{key}={value}" for key, value in labels.items())]
    return []

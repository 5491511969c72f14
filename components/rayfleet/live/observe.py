"""Reads an object, its pods, their claims, events and logs from the API server."""

import time
from contextlib import suppress

from rayfleet.checks.subjects import object_subject
from rayfleet.checks.templates import pod_templates
from rayfleet.conventions.labels import (
    GROUP_NAME_ANNOTATION,
    JOB_NAME_LABEL,
    RAY_CLUSTER_LABEL,
    RAY_GROUP_LABEL,
    VOLCANO_JOB_NAME_LABEL,
)
from rayfleet.errors import RayfleetError
from rayfleet.live.api import ApiServer, ForbiddenError, UnreachableError
from rayfleet.live.dashboard import Dashboard
from rayfleet.live.observation import (
    HEAD_GROUP,
    Exit,
    Observation,
    RayState,
    Surroundings,
    Target,
    at,
    claim_names,
    container_statuses,
    event_time,
    group_of,
    is_leaving,
    is_ready,
    name_of,
    ray_cluster_name,
    unready_cases,
)
from rayfleet.live.ray_state import read_ray_state
from rayfleet.live.redaction import redacted, secret_names
from rayfleet.live.session import Session
from rayfleet.live.surroundings import lacks_pods, noting, read_surroundings
from rayfleet.render.bundle import Data

_LOG_LINES = 20
# The cluster and Ray are read at most this often, and not at first: most waits end sooner.
_FIRST_SURVEY_SECONDS, _SURVEY_SECONDS = 5, 15


class Observer:
    """Follows one object. It remembers each container that ended, because KubeRay and Volcano
    delete a failed pod at once, and its exit code and log with it.

    With a `Session`, it also asks Ray. `at_once` reads everything from the first look.
    """

    def __init__(self, api: ApiServer, target: Target, *, at_once: bool = False) -> None:
        self.target = target
        self._api = api
        self._namespace = target.namespace or "default"
        self._selectors: list[str] = []
        self._exits: dict[tuple[str, ...], Exit] = {}
        self._logs_read: set[tuple[str | None, str]] = set()
        self._secrets: dict[str, Data | None] = {}
        self._templates: list[Data] = []
        self._next_survey = time.monotonic() + (0 if at_once else _FIRST_SURVEY_SECONDS)
        self._survey: tuple[Surroundings, RayState | None, list[str]] = (Surroundings(), None, [])
        self._unread: list[str] = []

    def observe(self) -> Observation | None:
        """None if the object does not exist."""
        target = self.target
        subject = self._api.get(target.api_version, target.kind, target.namespace, target.name)
        if subject is None:
            return None
        cluster = self._ray_cluster(subject)
        self._selectors, self._unread = _pod_selectors(subject), []
        templates = pod_templates(object_subject(subject, lambda _: None))
        self._templates = [template.template.raw or {} for template in templates]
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
        gang = self._gang(subject, cluster, pods)
        is_ray_job = subject["kind"] == "RayJob"
        submitter = self._detail("batch/v1", "Job", target.name) if is_ray_job else None
        owners = filter(None, [subject, cluster, gang, submitter, *unready, *claims])
        events = self._events(list(owners))
        exits = sorted(self._exits.values(), key=lambda one: one.state.get("finishedAt") or "")
        if time.monotonic() >= self._next_survey:
            self._survey = self._look_around(subject, cluster, pods, submitter)
            self._next_survey = time.monotonic() + _SURVEY_SECONDS
        around, ray, unread = self._survey
        return Observation(
            subject,
            cluster,
            pods,
            claims,
            gang,
            events,
            exits,
            submitter,
            self._gateway(subject),
            around,
            ray,
            list(dict.fromkeys([*self._unread, *unread])),
        )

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
        self.can_redact(pods)
        return redacted(text, filter(None, self._secrets.values()))

    def can_redact(self, pods: list[Data]) -> bool:
        """The templates count too, since a job's message outlives its pods."""
        readable = True
        for name in {name for pod in (*pods, *self._templates) for name in secret_names(pod)}:
            try:
                self._read_secret(name)
            except RayfleetError:
                readable = False
        return readable

    def _look_around(
        self, subject: Data, cluster: Data | None, pods: list[Data], submitter: Data | None
    ) -> tuple[Surroundings, RayState | None, list[str]]:
        around, ray = Surroundings(), None
        unread: list[str] = []
        makes_pods = self._selectors or subject["apiVersion"].startswith("ray.io/")
        if makes_pods and lacks_pods(subject, cluster, pods, submitter):
            around, unread = read_surroundings(self._api, self._namespace)
        has_head = any(group_of(pod) == HEAD_GROUP and is_ready(pod) for pod in pods)
        if cluster and has_head and isinstance(self._api, Session):
            with noting(unread, "Ray's tasks and actors"):
                dashboard = Dashboard.of(self._api, name_of(cluster))
                ray = read_ray_state(dashboard, subject) if dashboard else None
        return around, ray, unread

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
        with noting(self._unread, f"{kind}s"):
            return self._api.get(api_version, kind, self._namespace, name)
        return None

    def _gateway(self, subject: Data) -> Data | None:
        if not at(subject, "spec", "upgradeStrategy", "clusterUpgradeOptions"):
            return None
        name = f"{name_of(subject)}-gateway"
        return self._detail("gateway.networking.k8s.io/v1", "Gateway", name)

    def _events(self, owners: list[Data]) -> list[Data]:
        events = []
        with noting(self._unread, "Events"):
            for uid in dict.fromkeys(owner["metadata"]["uid"] for owner in owners):
                selector = f"involvedObject.uid={uid}"
                events += self._api.items("v1", "Event", self._namespace, field_selector=selector)
        return sorted(events, key=event_time)

    def _gang(self, subject: Data, cluster: Data | None, pods: list[Data]) -> Data | None:
        names = [at(p, "metadata", "annotations", GROUP_NAME_ANNOTATION) for p in pods]
        if subject["apiVersion"].startswith("batch.volcano.sh/"):
            names.append("{name}-{uid}".format_map(subject["metadata"]))
        elif cluster:
            names.append(f"ray-{name_of(subject if subject['kind'] == 'RayJob' else cluster)}-pg")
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

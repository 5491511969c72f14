"""A container's log, read so that a dropped connection neither loses nor repeats a line."""

from collections.abc import Callable
from datetime import UTC, datetime

from rayfleet.conventions.labels import JOB_NAME_LABEL, VOLCANO_JOB_NAME_LABEL
from rayfleet.live.observation import at
from rayfleet.live.session import Session
from rayfleet.render.bundle import Data

Write = Callable[[bytes], None]


class PodLog:
    def __init__(self, session: Session, pod: Data, write: Write) -> None:
        self.uid = pod["metadata"]["uid"]
        self._session, self._write = session, write
        self._source = pod["metadata"]["name"], pod["spec"]["containers"][0]["name"]
        self._last_time = b""
        self._lines_at_last_time = 0

    def print_new_lines(self, *, follow: bool) -> None:
        """With `follow`, until the container ends or the stream does.

        The server resumes only at a whole second, so the lines' own times say which are new.
        """
        options = {"follow": "true"} if follow else {}
        if self._last_time:
            since = datetime.fromisoformat(self._last_time.decode()).astimezone(UTC)
            options["sinceTime"] = f"{since:%Y-%m-%dT%H:%M:%SZ}"
        resumed_at, to_skip = self._last_time, self._lines_at_last_time
        for line in self._session.log_lines(*self._source, **options):
            time, _, text = line.partition(b" ")
            # The kubelet's own remarks have no time, and a line that is cut off comes again.
            if not time[:4].isdigit() or (follow and not line.endswith(b"\n")):
                continue
            if to_skip and time <= resumed_at:
                to_skip -= time == resumed_at
                continue
            to_skip = 0
            self._lines_at_last_time = 1 + self._lines_at_last_time * (time == self._last_time)
            self._last_time = time
            self._write(text)


def pods_with_the_log(session: Session, job: Data) -> list[Data]:
    """The first is the usual one: a RayJob's newest submitter, or a Volcano Job's first pod."""
    is_ray, metadata = job["kind"] == "RayJob", job["metadata"]
    selector = f"{JOB_NAME_LABEL if is_ray else VOLCANO_JOB_NAME_LABEL}={metadata['name']}"
    pods = [
        pod
        for pod in session.items("v1", "Pod", session.namespace, label_selector=selector)
        # An earlier job of this name may have left some.
        if pod["metadata"]["creationTimestamp"] >= metadata["creationTimestamp"]
    ]
    order = "creationTimestamp" if is_ray else "name"
    return sorted(pods, key=lambda pod: pod["metadata"][order], reverse=is_ray)


def container_state(pod: Data) -> str:
    """`waiting`, `running` or `terminated`, of its first container."""
    name = pod["spec"]["containers"][0]["name"]
    states = (
        s.get("state") for s in at(pod, "status", "containerStatuses") or () if s["name"] == name
    )
    return str(next(iter(next(states, None) or ["waiting"])))

"""Logs across dropped connections, and a job's exit status."""

from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rayfleet.jobs.pod_log import PodLog
from rayfleet.jobs.ray_job import ray_outcome
from rayfleet.live.api import UnreachableError

POD = {"metadata": {"uid": "1", "name": "a"}, "spec": {"containers": [{"name": "a"}]}}


class Kubelet:
    """A stand-in, whose connection drops after a number of bytes."""

    def __init__(self, lines):
        self.lines, self.cut = lines, None

    def log_lines(self, pod, container, sinceTime="2000-01-01T00:00:00Z", **_):
        since = datetime.fromisoformat(sinceTime)
        data = b"".join(
            time.encode() + b" " + text
            for time, text in self.lines
            if datetime.fromisoformat(time) >= since
        )
        yield from data[: self.cut].splitlines(keepends=True)
        if self.cut is not None:
            raise UnreachableError


@given(st.lists(st.integers(0, 25), max_size=12), st.lists(st.integers(0, 300), max_size=5))
def test_no_line_is_lost_or_repeated(tenths, cuts):
    times = [f"2026-01-01T08:00:{t // 10:02}.{t % 10}00000000+08:00" for t in sorted(tenths)]
    lines = [(time, b"line %d \xff\n" % index) for index, time in enumerate(times)]
    lines.append(("2026-01-01T08:00:09.000000000+08:00", b"no newline"))
    kubelet, printed = Kubelet(lines), []
    log = PodLog(kubelet, POD, printed.append)

    for kubelet.cut in cuts:
        with pytest.raises(UnreachableError):
            log.print_new_lines(follow=True)
    kubelet.cut = None
    log.print_new_lines(follow=False)

    assert printed == [text for _, text in lines]


@pytest.mark.parametrize(
    ("status", "message", "code"),
    [
        ("SUCCEEDED", "Job finished successfully.", 0),
        ("STOPPED", None, 1),
        ("FAILED", "Job entrypoint command failed with exit code 3, last available logs:\nx", 3),
        ("FAILED", "Job entrypoint command failed with exit code -9, last available logs", 137),
        ("FAILED", "runtime_env setup failed:\npip failed with exit code 0", None),
        ("RUNNING", "Job is currently running.", None),
    ],
)
def test_the_commands_exit_code_is_the_jobs(status, message, code):
    assert getattr(ray_outcome(status, message), "status", None) == code

"""Why a Ray job has ended without success."""

import re
from dataclasses import replace

from rayfleet.live.diagnosis.cause import Cause
from rayfleet.live.diagnosis.obstacle import Obstacle
from rayfleet.render.bundle import Data

MORE_MEMORY = (
    "Raise the group's memory, or run fewer tasks at once on a pod: give each more num_cpus, "
    "or its memory."
)

_MESSAGE_LINES = 20
# A job's message has only the end of its log, which may be the advice that closes Ray's error.
_RAY_OOM = re.compile(r"running low on memory|ray-oom-prevention|RAY_memory_usage_threshold")
_RUNTIME_ENV = re.compile(r"runtime.env setup failed|RuntimeEnvSetupError", re.IGNORECASE)
_DEADLINES = {
    "DeadlineExceeded": "activeDeadlineSeconds",
    "PreRunningDeadlineExceeded": "preRunningDeadlineSeconds",
}


def ending(job: Data) -> Obstacle:
    status = job["status"]
    stage, outcome = status["jobDeploymentStatus"], status.get("jobStatus")
    return ending_of(status.get("reason") or stage, outcome or stage, status.get("message"))


def ending_of(reason: str, outcome: str, message: str | None) -> Obstacle:
    cause, fix = _meaning(reason, outcome, message or "")
    report = with_message(f"it ended as {outcome} ({reason})", message)
    # After its first line, Ray's own report of a kill is a page of process tables.
    log = () if _RAY_OOM.search(report.text) else report.log
    return replace(report, cause=cause, fix=fix, log=log)


def with_message(text: str, message: str | None) -> Obstacle:
    """Ray's messages are one line of summary, and then a traceback or a log."""
    first, *rest = (message or "").strip().splitlines() or [""]
    return Obstacle(f"{text}: {first}" if first else text, log=tuple(rest[-_MESSAGE_LINES:]))


def _meaning(reason: str, outcome: str, message: str) -> tuple[Cause, str]:
    if reason == "ValidationFailed":
        return Cause.INVALID_SPEC, "Correct that, and create it again."
    if reason in _DEADLINES:
        return Cause.DEADLINE, f"Raise its {_DEADLINES[reason]}."
    if _RAY_OOM.search(message):
        return Cause.RAY_OOM, MORE_MEMORY
    if _RUNTIME_ENV.search(message):
        return Cause.RUNTIME_ENV, "Correct its packages or working_dir, or let the pods reach them."
    if outcome == "STOPPED":
        return Cause.STOPPED, "Someone stopped it through Ray. Create it again to run it."
    if outcome == "FAILED":
        return Cause.PROGRAM_FAILED, "Mend what its log shows, and run it again."
    return Cause.SUBMISSION_FAILED, "Read the logs of its submitter and its head."

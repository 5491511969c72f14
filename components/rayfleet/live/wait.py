"""Polls a workload until it is ready, is refused, or runs out of time."""

import time
from collections.abc import Callable

from rayfleet.errors import RayfleetError
from rayfleet.live.diagnosis import Observation, obstacles, rejection

_POLL_SECONDS = 1
# A service's status describes its previous applications until the operator has sent the new
# ones and looked again, which it does every 2 seconds.
_SETTLE_SECONDS = {"RayService": 5}


class UnreachableError(Exception):
    """A failure to observe that may pass."""


def wait_until_ready(observe: Callable[[], Observation], subject: str, timeout: int) -> None:
    deadline = time.monotonic() + timeout
    ready_since = None
    while True:
        now = time.monotonic()
        try:
            seen = observe()
        except UnreachableError as error:
            reasons = [str(error)]
        else:
            if refusal := rejection(seen):
                raise RayfleetError(f"KubeRay refuses {subject}: {refusal}. Correct the spec.")
            reasons = obstacles(seen)
        if not reasons:
            ready_since = now if ready_since is None else ready_since
            if now - ready_since >= _SETTLE_SECONDS.get(seen.workload["kind"], 0):
                return
        elif now < deadline:
            ready_since = None
        else:
            raise RayfleetError(
                "\n  ".join([f"{subject} is not ready after {timeout} s:", *reasons])
                + "\nIt stays in place. Fix the cause or revert the edit, and run `pulumi up` "
                "again. Or raise timeoutSeconds, or set wait: false."
            )
        time.sleep(_POLL_SECONDS)

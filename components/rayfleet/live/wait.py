"""Polls an object until it is ready, until waiting is pointless, or until time runs out."""

import time
from collections.abc import Callable

from rayfleet.errors import RayfleetError
from rayfleet.live.api import ForbiddenError, UnreachableError, UntrustedError
from rayfleet.live.diagnosis import obstacles
from rayfleet.live.diagnosis.obstacle import CONFIRMED, Obstacle
from rayfleet.live.observe import Observer
from rayfleet.live.progress import Progress, report

# A service's status describes its previous applications until the operator has sent the new
# ones and looked again, which it does every 2 seconds.
_SETTLE_SECONDS = {"RayService": 5}
_LONGEST_PAUSE = 5


def wait_until_ready(observer: Observer, timeout: int, say: Callable[[str], None]) -> None:
    """`say` gets a line now and then. The error's text has the whole diagnosis."""
    target, start = observer.target, time.monotonic()
    goal = "succeeded" if target.kind.endswith("Job") else "become ready"
    progress = Progress(str(target), timeout)
    first_seen: dict[str, float] = {}
    ready_since = None
    while True:
        found, redact = _look(observer)
        elapsed = time.monotonic() - start
        first_seen = {one.key: first_seen.get(one.key, elapsed) for one in found}
        if not found:
            ready_since = elapsed if ready_since is None else ready_since
            if elapsed - ready_since >= _SETTLE_SECONDS.get(target.kind, 0):
                return
        elif any(_is_final(one, elapsed - first_seen[one.key]) for one in found):
            raise RayfleetError(
                f"{target} has not {goal}, and waiting will not mend that:\n{report(found, redact)}"
                "\nIt stays in place. Fix the cause or revert the edit, and run `pulumi up` again."
            )
        elif elapsed >= timeout:
            raise RayfleetError(
                f"{target} has not {goal} after {timeout} s:\n{report(found, redact)}"
                "\nIt stays in place. Fix the cause or revert the edit, and run `pulumi up` "
                "again. Or raise timeoutSeconds, or set wait: false."
            )
        else:
            ready_since = None
            if line := progress.line(elapsed, found, redact):
                say(line)
        observer.pause(max(1, int(min(elapsed / 30, _LONGEST_PAUSE, timeout - elapsed))))


def _look(observer: Observer) -> tuple[list[Obstacle], Callable[[str], str]]:
    try:
        seen = observer.observe()
    except UnreachableError as error:
        patience = CONFIRMED if isinstance(error, UntrustedError) else None
        return [Obstacle(str(error), patience, type(error).__name__)], str
    except ForbiddenError as error:
        raise RayfleetError(
            f"Cannot wait for {observer.target}. {error} Grant that, or set wait: false."
        ) from None
    if seen is None:
        raise RayfleetError(
            f"{observer.target} is gone from the cluster. Run `pulumi up --refresh` to make it "
            "again."
        )
    return obstacles(seen), lambda text: observer.redact(text, seen.pods)


def _is_final(obstacle: Obstacle, age: float) -> bool:
    return obstacle.give_up_after is not None and age >= obstacle.give_up_after

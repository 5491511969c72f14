"""Rides out a dropped connection."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rayfleet.live.api import UnreachableError

Say = Callable[[str], None]

PATIENCE_SECONDS = 600


class Outage:
    def __init__(self, say: Say) -> None:
        self._say = say
        self._since: float | None = None

    @contextmanager
    def survived(self) -> Iterator[None]:
        """For one round of a loop. It raises only once the rounds have failed for too long."""
        try:
            yield
        except UnreachableError as error:
            if self._since is None:
                self._since = time.monotonic()
                self._say(f"The connection dropped: {error}. Trying again; the job goes on.")
            if time.monotonic() - self._since > PATIENCE_SECONDS:
                raise
            time.sleep(2)

    def is_over(self) -> None:
        if self._since is not None:
            self._since = None
            self._say("Connected again.")

"""One reason why an object is not ready, and whether time can mend it."""

from collections.abc import Iterator
from dataclasses import dataclass

from rayfleet.live.diagnosis.cause import Cause
from rayfleet.live.observation import Observation
from rayfleet.render.bundle import Data

AT_ONCE = 0
CONFIRMED = 30
"""Long enough for a retry, or for an operator to replace a stale status."""
NOT_ARRIVING = 60
"""Long enough for what another resource or controller is just creating, such as a Secret."""


@dataclass(frozen=True)
class Obstacle:
    text: str
    give_up_after: int | None = None
    """The seconds after which waiting is pointless. None where time may mend it."""
    key: str = ""
    """The same from poll to poll while the cause is, so that those seconds can be counted."""
    log: tuple[str, ...] = ()
    nested: bool = False
    """It explains the obstacle above it."""
    cause: Cause | None = None
    """None for what is only a symptom, or a detail."""
    fix: str = ""
    """What would change it."""


def because(cause: Cause, text: str, fix: str) -> Obstacle:
    """A cause that never ends a wait early."""
    return Obstacle(text, cause=cause, fix=fix)


def recent_warnings(seen: Observation, *owners: Data | None) -> Iterator[Obstacle]:
    warnings = [event for event in seen.events_of(*owners) if event.get("type") == "Warning"]
    for text in dict.fromkeys(map(event_text, warnings[-3:])):
        yield Obstacle(text)


def event_text(event: Data) -> str:
    return f"{event.get('reason')}: {event.get('message', '').strip()}"

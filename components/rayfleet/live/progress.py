"""Obstacles as text: one line while a wait goes on, and all of them when it fails."""

from collections.abc import Callable

from rayfleet.live.diagnosis.obstacle import Obstacle

_FIRST_LINE_SECONDS, _BETWEEN_LINES_SECONDS, _REPEAT_SECONDS = 5, 15, 120
_LONGEST_LINE = 600


class Progress:
    """Gives a line when the obstacles change, and otherwise seldom: Pulumi keeps every line."""

    def __init__(self, subject: str, timeout: int | None = None) -> None:
        self._subject = subject
        self._limit = f" of {timeout}" if timeout else ""
        self._said = ""
        self._said_at = float(_FIRST_LINE_SECONDS - _BETWEEN_LINES_SECONDS)

    def line(
        self, elapsed: float, found: list[Obstacle], redact: Callable[[str], str]
    ) -> str | None:
        text = "; ".join(" ".join(one.text.split()) for one in found)
        quiet = _REPEAT_SECONDS if text == self._said else _BETWEEN_LINES_SECONDS
        if not found or elapsed - self._said_at < quiet:
            return None
        self._said, self._said_at = text, elapsed
        lead = f"Waiting for {self._subject} ({elapsed:.0f}{self._limit} s)"
        return f"{lead}: {shortened(redact(text))}"


def report(found: list[Obstacle], redact: Callable[[str], str]) -> str:
    lines = []
    for one in found:
        indent = "    " if one.nested else "  "
        lines.append(indent + one.text)
        lines += (f"{indent}  | {line}" for line in one.log)
        lines += [f"{indent}  {one.fix}"] if one.fix else []
    # Masked first: a cut could leave the start of a secret that no longer matches.
    return "\n".join(map(shortened, redact("\n".join(lines)).splitlines()))


def shortened(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "..."

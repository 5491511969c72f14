"""Counts and lists in sentences."""

from collections.abc import Iterable
from itertools import pairwise
from os.path import commonprefix

_LEAD_IN = 30


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


def clipped_diff(lines: Iterable[str], length: int) -> list[str]:
    """A `-` line and the `+` after it lose what they share, where it would hide the difference."""
    kept = list(lines)
    for index, (old, new) in enumerate(pairwise(tuple(kept))):
        if (old[:1], new[:1]) == ("-", "+") and max(len(old), len(new)) > length:
            resume = len(commonprefix([old[1:], new[1:]])) + 1 - _LEAD_IN  # noqa: RUF071 (text)
            if resume > length // 2 + 3:
                kept[index : index + 2] = (f"{s[: length // 2]}...{s[resume:]}" for s in (old, new))
    return [clipped(line, length) for line in kept]

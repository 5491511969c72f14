"""A table of plain text, which the terminal and Markdown formats lay out."""

from collections.abc import Sequence
from dataclasses import dataclass

Row = Sequence[str]


@dataclass(frozen=True)
class Table:
    title: str
    headers: Row
    rows: Sequence[Row]
    right: Sequence[int] = ()
    """The columns of figures."""
    notes: Sequence[str] = ()

"""Formatting of dollar amounts and ranges."""

from collections.abc import Callable
from typing import Literal

from rayfleet.report.plan.cost import Cost
from rayfleet.report.plan.span import Span

UNKNOWN = "unknown"


def dollars(amount: float) -> str:
    """With cents only where the amount would otherwise look free."""
    return f"${amount:,.2f}" if 0 < amount < 1 else f"${amount:,.0f}"


def total_dollars(cost: Cost, end: Literal["min", "max"]) -> str:
    known = getattr(cost.known, end)
    if cost.is_complete(end):
        return dollars(known)
    return f"{dollars(known)} + {UNKNOWN}" if known else UNKNOWN


def between(span: Span, write: Callable[[int], str] = "{:,}".format) -> str:
    low, high = write(int(span.min)), write(int(span.max))
    return low if low == high else f"{low} to {high}"

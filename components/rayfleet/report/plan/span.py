"""A pair of figures: with every pool at its minimum size, and at its maximum."""

from collections.abc import Iterable
from typing import NamedTuple


class Span(NamedTuple):
    min: float
    max: float

    def times(self, factor: float) -> "Span":
        return Span(self.min * factor, self.max * factor)


def span_sum(spans: Iterable[Span]) -> Span:
    listed = list(spans)
    return Span(sum(span.min for span in listed), sum(span.max for span in listed))

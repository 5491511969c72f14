"""The Alert type, and PromQL helpers that several alerts use."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from rayfleet.render.bundle import Data
from rayfleet.render.objects import present


@dataclass(frozen=True, kw_only=True)
class Alert:
    name: str
    severity: Literal["critical", "warning", "info"]
    summary: str
    """When it fires, in words."""
    description: str
    """The notification's text. `<label>` stands for that label's value."""
    runbook: str
    """Markdown, with `<label>` as in `description`."""
    expr: str
    wait: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)

    def rule(self) -> Data:
        texts = {"summary": self.summary, "description": self.description, "runbook": self.runbook}
        return {
            "alert": self.name,
            "expr": self.expr,
            **present(**{"for": self.wait}),
            "labels": {"severity": self.severity, **self.labels},
            "annotations": {key: _template(text) for key, text in texts.items()},
        }


def _template(text: str) -> str:
    text = text.replace("<value>", '{{ $value | printf "%.3g" }}')
    return re.sub(r"<(\w+)>", r"{{ $labels.\1 }}", text)


def grew(counter: str, window: str) -> str:
    """PromQL for a counter that rose. `increase` misses the first event, which makes the series."""
    return (
        f"(increase({counter}[{window}]) > 0 or (max_over_time({counter}[{window}]) > 0 "
        f"unless max_over_time({counter}[1h] offset {window})))"
    )


def appeared(series: str, by: str) -> str:
    """PromQL that is true for an hour after `series` first goes above 0.

    `by` leaves out the exporter's own labels, so that its restart is not a new event.
    """
    return (
        f"max by ({by}) (max_over_time({series}[1h])) > 0 "
        f"unless max by ({by}) (max_over_time({series}[1h] offset 1h)) > 0"
    )


def copied(expr: str, source: str, target: str) -> str:
    """PromQL that copies the label `source` to `target`, where `source` has a value."""
    return f'label_replace({expr}, "{target}", "$1", "{source}", "(.+)")'

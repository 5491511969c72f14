"""LimitRanges by namespace, with the defaults that the API server derives from them."""

from collections import defaultdict
from dataclasses import dataclass, field

from rayfleet.checks.field import Field
from rayfleet.checks.model.amounts import Amounts, read_amounts
from rayfleet.checks.scope import Scope


@dataclass
class LimitRanges:
    items: list[tuple[str, Field]] = field(default_factory=list)
    """Each entry of `spec.limits`, with its LimitRange's name."""
    default_limits: Amounts = field(default_factory=dict)
    default_requests: Amounts = field(default_factory=dict)


def limit_ranges(scope: Scope, namespace: str | None) -> LimitRanges:
    return scope.derived(_by_namespace)[namespace or "default"]


def _by_namespace(scope: Scope) -> dict[str, LimitRanges]:
    found: dict[str, LimitRanges] = defaultdict(LimitRanges)
    for subject in scope.of_kind("LimitRange"):
        ranges = found[subject.namespace or "default"]
        for item in subject.body["spec"]["limits"]:
            ranges.items.append((subject.name, item))
            if item["type"].text() == "Container":
                limits = read_amounts(item["max"]) | read_amounts(item["default"])
                ranges.default_limits |= limits
                ranges.default_requests |= (
                    read_amounts(item["min"]) | limits | read_amounts(item["defaultRequest"])
                )
    return found

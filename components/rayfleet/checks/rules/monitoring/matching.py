"""PromQL that parses, and whose labels can never match."""

import re
from collections.abc import Iterator
from typing import Any

from rayfleet.checks.model.monitoring.labels import Labels, labels_of
from rayfleet.checks.model.monitoring.promql import (
    QUERYING_KINDS,
    expressions,
    node_type,
    selectors_in,
)
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject

# The series of quotas and LimitRanges keep a resource's own name.
_SANITIZED = re.compile(r"kube_(node|pod)_")
_LIKE_A_PATTERN = re.compile(r"\.[*+]|\w\|\w")


@rule("monitoring/labels-never-match", *QUERYING_KINDS)
def labels_never_match(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The two sides of an operator can have the same labels, and a matcher's value can occur.

    Otherwise the result is always empty. Series of two exporters differ in `job` and `instance`.
    kube-state-metrics writes a node's or a pod's resource as `nvidia_com_gpu`.
    """
    for each in expressions(subject):
        for node in (one for one in each.nodes if node_type(one) == "BinaryExpr"):
            if str(node.op) not in ("or", "unless") and (why := _difference(node)):
                message = f"The two sides of `{node.op}` never match: {why}."
                yield warning(each.at, message, "Aggregate both alike, or use on() or ignoring().")
                break
        for selector in selectors_in(each.nodes):
            for matcher in selector.matchers.matchers:
                if not str(matcher.op).endswith(".Equal"):
                    continue
                written = f'{matcher.name}="{matcher.value}"'
                is_resource = matcher.name == "resource" and _SANITIZED.match(selector.name or "")
                if is_resource and (meant := re.sub(r"\W", "_", matcher.value)) != matcher.value:
                    yield warning(each.at, f"No series has {written}.", f"Write {meant}.")
                elif _LIKE_A_PATTERN.search(matcher.value):
                    yield warning(each.at, f"{written} is not read as a pattern.", "Use =~.")


def _difference(node: Any) -> str | None:
    left, right = labels_of(node.lhs), labels_of(node.rhs)
    if left is None or right is None:
        return None
    if matching := node.modifier and node.modifier.matching:
        is_on = str(matching.type).endswith("Include")
        left, right = (
            side.only_of(set(matching.labels)) if is_on else side.without(set(matching.labels))
            for side in (left, right)
        )
    elif left.exporter and right.exporter and left.exporter != right.exporter:
        return f"one is of {left.exporter} and the other of {right.exporter}"
    for name in sorted(left.fixed.keys() & right.fixed.keys()):
        if left.fixed[name] != right.fixed[name]:
            return f"{name} is {left.fixed[name]} on one and {right.fixed[name]} on the other"
    return _lacks(left, right) or _lacks(right, left)


def _lacks(side: Labels, other: Labels) -> str | None:
    lacking = other.present - side.possible if side.possible is not None else ()
    return f"only one has the label {min(lacking)}" if lacking else None

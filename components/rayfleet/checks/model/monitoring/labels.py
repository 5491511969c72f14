"""What an expression's text says about the labels of its result."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from rayfleet.checks.model.monitoring.promql import node_type, unwrapped

_EXPORTERS = {
    "DCGM_": "dcgm-exporter",
    "kube_": "kube-state-metrics",
    "vllm:": "vLLM",
    "container_": "the kubelet",
    "ray_": "Ray",
}
_KEEP_SERIES = ("topk", "bottomk", "limitk", "limit_ratio", "count_values")
_KEEP_LABELS = ("rate", "irate", "increase", "delta", "changes", "abs", "clamp_min", "clamp_max")


class Labels(NamedTuple):
    present: frozenset[str]
    possible: frozenset[str] | None
    """None if there may be any others."""

    fixed: Mapping[str, str]
    exporter: str = ""
    """Set while the series still have the labels of their target."""

    def only_of(self, names: set[str]) -> "Labels":
        possible = frozenset(names if self.possible is None else names & self.possible)
        return Labels(self.present & names, possible, self._fixed(names))

    def without(self, names: set[str]) -> "Labels":
        possible = None if self.possible is None else self.possible - names
        return Labels(self.present - names, possible, self._fixed(self.fixed.keys() - names))

    def _fixed(self, names: set[str]) -> dict[str, str]:
        return {name: value for name, value in self.fixed.items() if name in names}


def labels_of(node: Any) -> Labels | None:
    """None for a scalar, and where the labels are not plain to see."""
    node = unwrapped(node)
    match node_type(node):
        case "VectorSelector":
            return _of_selector(node)
        case "MatrixSelector":
            return _of_selector(node.vector_selector)
        case "AggregateExpr" if str(node.op) not in _KEEP_SERIES:
            return _of_aggregate(node)
        case "BinaryExpr" if node_type(unwrapped(node.rhs)) == "NumberLiteral":
            return labels_of(node.lhs)
        case "Call" if node.func.name.startswith("absent"):
            inner = node.args[0]
            is_plain = node_type(inner) in ("VectorSelector", "MatrixSelector")
            fixed = found.fixed if is_plain and (found := labels_of(inner)) else {}
            return Labels(frozenset(fixed), frozenset(fixed), fixed)
        case "Call" if node.func.name in _KEEP_LABELS or node.func.name.endswith("_over_time"):
            return labels_of(node.args[0])
    return None


def _of_selector(node: Any) -> Labels:
    name = node.name or ""
    fixed = {
        matcher.name: matcher.value
        for matcher in node.matchers.matchers
        if str(matcher.op).endswith(".Equal") and matcher.value and matcher.name != "__name__"
    }
    # A recording rule may have dropped the target's labels.
    is_scraped = ":" not in name.removeprefix("vllm:")
    exporter = next((who for start, who in _EXPORTERS.items() if name.startswith(start)), "")
    exporter *= is_scraped
    return Labels(frozenset([*fixed, *["instance"] * bool(exporter)]), None, fixed, exporter)


def _of_aggregate(node: Any) -> Labels:
    inner = labels_of(node.expr) or Labels(frozenset(), None, {})
    names = set(node.modifier.labels) if node.modifier else set()
    if node.modifier and not str(node.modifier.type).endswith("By"):
        return inner.without(names)
    # `cluster` is often named for installations that have it.
    kept = inner.only_of(names)
    return kept._replace(present=(kept.possible or frozenset()) - {"cluster"} | kept.present)

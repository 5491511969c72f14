"""The expressions of a PrometheusRule, and the queries of KEDA's triggers, parsed."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from rayfleet.checks.field import Field
from rayfleet.checks.model.monitoring.prometheuses import RULE
from rayfleet.checks.scope import Subject, per_subject

SCALED_OBJECT = "keda.sh/ScaledObject"
QUERYING_KINDS = (RULE, SCALED_OBJECT, "keda.sh/ScaledJob")

# The parser's time grows with the cube of the tree's depth.
MAX_LENGTH = 20_000
MAX_OPERATORS = 80

_STRING_OR_COMMENT = re.compile(r""""(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|`[^`]*`?|#.*""")
_MATCHERS = re.compile(r"\{[^{}]*\}")
_OPERATOR = re.compile(r"[-+*/%^(<>]|[=!]=|\b(?:and|or|unless|atan2)\b", re.IGNORECASE)
# Some release of Prometheus takes these, and the parser does not.
_BEYOND_THE_PARSER = re.compile(
    r"\[[^\]\[]*[-+*/%^(]|\boffset\s*\(|\b[0-9]+_[0-9]|\b(?:anchored|smoothed|holt_winters)\b"
    r"|\bts_of_\w+\s*\(|[<>]/"
)


class Expression(NamedTuple):
    rule: Field
    tree: Any = None
    """None if it was not parsed."""
    nodes: tuple[Any, ...] = ()
    invalid: str | None = None
    skipped: str | None = None

    @property
    def at(self) -> Field:
        return self.rule["expr"] or self.rule["query"]


def node_type(node: Any) -> str:
    return type(node).__name__


def unwrapped(node: Any) -> Any:
    while node_type(node) == "ParenExpr":
        node = node.expr
    return node


def nodes_under(tree: Any) -> tuple[Any, ...]:
    import promql_parser

    found: list[Any] = []
    promql_parser.walk(tree, found.append)
    return tuple(found)


def selectors_in(nodes: tuple[Any, ...]) -> list[Any]:
    return [node for node in nodes if node_type(node) == "VectorSelector"]


def rules_in(subject: Subject) -> Iterator[Field]:
    return (each for group in subject.body["spec"]["groups"] for each in group["rules"])


@lru_cache(maxsize=1024)
def _parsed(text: str) -> Expression:
    """Without its rule. Every cluster of a stack has the same alerts."""
    import promql_parser

    rule = Field(None)
    bare = _STRING_OR_COMMENT.sub("", text[:MAX_LENGTH])
    if len(text) > MAX_LENGTH or len(_OPERATOR.findall(_MATCHERS.sub("", bare))) > MAX_OPERATORS:
        limits = f"{MAX_LENGTH:,} characters or {MAX_OPERATORS} operators and brackets"
        return Expression(rule, skipped=f"it has more than {limits}")
    try:
        tree = promql_parser.parse(text)
    except (ValueError, OverflowError) as refusal:
        if _BEYOND_THE_PARSER.search(bare) or "\\Q" in text:
            return Expression(rule, skipped="it uses syntax that only some releases take")
        return Expression(rule, invalid=str(refusal).strip().rstrip(".")[:200])
    nodes = nodes_under(tree)
    if any(selector.matchers.or_matchers for selector in selectors_in(nodes)):
        return Expression(rule, invalid="label matchers cannot be joined by or")
    return Expression(rule, tree, nodes)


@per_subject
def expressions(subject: Subject) -> list[Expression]:
    triggers = (one for one in subject.body["spec"]["triggers"] if one["type"].raw == "prometheus")
    holders = (*rules_in(subject), *(trigger["metadata"] for trigger in triggers))
    texts = ((each, Expression(each).at.text()) for each in holders)
    return [_parsed(text)._replace(rule=each) for each, text in texts if text is not None]

"""The form of Prometheus's alerting and recording rules."""

import re
from collections.abc import Iterator
from typing import Any

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import known_texts, name_of, repeats
from rayfleet.checks.model.monitoring.labels import labels_of
from rayfleet.checks.model.monitoring.prometheuses import RULE
from rayfleet.checks.model.monitoring.promql import expressions, node_type, rules_in, unwrapped
from rayfleet.checks.rule import Fault, error, rule, unchecked, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.wording import listed

_VARIABLES = {"labels", "value", "externalLabels", "externalURL"}
_ACTION = re.compile(r"\{\{((?:(?!\{\{).)*?)\}\}", re.DOTALL)
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"?|`[^`]*`?|/\*.*?(?:\*/|$)""", re.DOTALL)
_DECLARATION = re.compile(r"\$(\w+)\s*(?:,\s*\$(\w+)\s*)?:=")
_LABEL_USE = re.compile(r"(?:\$labels|\.Labels)\.(\w+)")


@rule("monitoring/invalid-promql", RULE)
def invalid_promql(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Every expr is PromQL that gives an instant vector or a scalar.

    The API server takes any text. One bad rule makes the operator drop the whole object.
    """
    for each in expressions(subject):
        if each.invalid:
            yield error(each.at, f"expr is not valid PromQL: {each.invalid}.", "Correct it.")
        elif each.skipped:
            yield unchecked(each.at, f"expr was not parsed: {each.skipped}.", "Run promtool on it.")
        elif node_type(unwrapped(each.tree)) in ("MatrixSelector", "SubqueryExpr", "StringLiteral"):
            message = "expr gives a range or a string, so every evaluation fails."
            yield error(each.at, message, "Wrap a range in a function such as rate.")


@rule("monitoring/invalid-rule", RULE)
def invalid_rule(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Groups have distinct names, and a rule is either an alert or a record.

    A record has no `for` or annotations.
    """
    for group in repeats(subject.body["spec"]["groups"], name_of):
        yield error(group["name"], f"Duplicate group name '{name_of(group)}'.", "Rename one.")
    for each in rules_in(subject):
        if bool(each["alert"].text()) == bool(each["record"].text()):
            yield error(each, "A rule has exactly one of alert and record.", "Give it one.")
        elif each["record"].text():
            for key in ("for", "keep_firing_for", "annotations"):
                if each[key].raw and each[key].raw not in ("0", "0s", "0m"):
                    yield error(each[key], f"A recording rule cannot have {key}.", "Remove it.")


def _templates(alert: Field) -> Iterator[tuple[Field, str]]:
    for part in ("labels", "annotations") if alert["alert"] else ():
        for key, text in known_texts(alert[part]).items():
            if "{{" in text:
                yield alert[part][key], text[:20_000]


@rule("monitoring/invalid-template", RULE)
def invalid_template(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The templates in an alert are closed and use only variables that exist.

    One that does not parse makes the operator drop the whole object.
    """
    for at, text in (found for alert in rules_in(subject) for found in _templates(alert)):
        code = _QUOTED.sub("", " ".join(_ACTION.findall(text)))
        declared = {name for names in _DECLARATION.findall(code) for name in names}
        if "}}" not in text.rpartition("{{")[2]:
            yield error(at, "The template has a {{ that is not closed.", "End it with }}.")
        elif undefined := set(re.findall(r"\$(\w+)", code)) - _VARIABLES - declared:
            names = listed(f"${name}" for name in sorted(undefined))
            yield error(at, f"The template uses the undefined {names}.", "Use $labels or $value.")


def _surviving_labels(node: Any) -> frozenset[str] | None:
    """The only labels that the result can have, or None if that is not plain to see."""
    labels = labels_of(node)
    return None if labels is None else labels.possible


@rule("monitoring/label-aggregated-away", RULE)
def label_aggregated_away(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An aggregation keeps the labels that are used after it.

    An alert's text shows nothing for a lost label, and histogram_quantile gives nothing
    without `le`.
    """
    for each in expressions(subject):
        kept = _surviving_labels(each.tree)
        for at, text in _templates(each.rule) if kept is not None else ():
            if lost := sorted(set(_LABEL_USE.findall(text)) - (kept or set())):
                message = f"The text uses the label {listed(lost)}, which expr aggregates away."
                yield warning(at, message, "Add it to the by clause.")
        for node in each.nodes:
            if node_type(node) == "Call" and node.func.name == "histogram_quantile":
                kept = _surviving_labels(node.args[1])
                if kept is not None and "le" not in kept and "_bucket" in str(node.args[1]):
                    message = "histogram_quantile gets buckets without le, and gives nothing."
                    yield warning(each.at, message, "Aggregate by (le).")

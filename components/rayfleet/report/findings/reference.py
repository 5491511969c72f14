"""The rule reference, for `--explain`, `--list` and docs/rules.md."""

import json
import re
from collections.abc import Mapping
from functools import cache
from itertools import groupby

from rayfleet.checks.catalogue import catalogue
from rayfleet.checks.rule import Rule
from rayfleet.checks.waivers import INVALID_WAIVER, UNUSED_WAIVER
from rayfleet.finding import DUPLICATE_KEY, NOT_RENDERED, PLACEHOLDER, SPEC_RULE, UNREADABLE

# Findings that come from no rule of the catalogue.
_BUILT_IN = {
    SPEC_RULE: "A stack file is valid, and Pulumi reads it as it was meant.\n\n"
    "An unknown key, a wrong type or a contradiction leaves nothing to render, so it cannot be\n"
    "waived. Nor can a key that Pulumi would not pass on to rayfleet. A warning marks what Pulumi\n"
    "reads differently from how it looks, such as a key with no value.",
    UNREADABLE: "A file that looks like a manifest or a stack file can be read.\n\n"
    "In a folder, the other files are checked all the same.",
    DUPLICATE_KEY: "A map has each key once.\n\n"
    "kubectl and Helm keep the last value, which is the one checked. Flux refuses it.",
    NOT_RENDERED: "A chart, a kustomization or a template can be rendered.\n\n"
    "That takes `helm`, and `kustomize` or `kubectl`, and no file from the network. What\n"
    "cannot be rendered is unchecked.",
    PLACEHOLDER: "A value that a rule needs is known.\n\n"
    "One with a placeholder, or one that SOPS has encrypted, is unchecked.",
    INVALID_WAIVER: "A waiver names a rule that exists, and gives a reason.\n\n"
    "Otherwise it waives nothing.",
    UNUSED_WAIVER: "A waiver covers at least one finding.\n\n"
    "One that covers none is misspelt, or has outlived its cause and would hide the next.",
}
_INTRODUCTION = """\
# Rules

`rayfleet check --list --format markdown` generates this page from the rules. [Checks](checks.md)
tells how to run, configure and waive them. A rule is in the `baseline` pack unless it is marked
*production*. One marked *whole stack* reads other objects, so in a [policy pack](policy-packs.md)
it can block only a preview."""


@cache
def explanations() -> Mapping[str, str]:
    return {rule.id: rule.explanation for rule in catalogue().values()} | _BUILT_IN


def explain(rule_id: str) -> str:
    lines = [rule_id, "", explanations()[rule_id]]
    if rule := catalogue().get(rule_id):
        lines += ["", f"Pack: {rule.pack}", f"Judges: {', '.join(rule.kinds) or 'every kind'}"]
        if rule.defaults:
            lines.append(f"Settings, with their defaults: {_defaults(rule)}")
    return "\n".join(lines)


def rule_list() -> str:
    width = max(map(len, catalogue()))
    return "\n".join(
        f"{rule.id:{width}}  {rule.pack:10}  {_paragraphs(rule.explanation)[0]}"
        for rule in catalogue().values()
    )


def rule_reference() -> str:
    blocks = [_INTRODUCTION]
    for subject, ids in groupby(sorted(explanations()), lambda id: id.partition("/")[0]):
        blocks.append(f"## {subject}")
        for rule_id in ids:
            blocks += _entry(rule_id)
    return "\n\n".join(blocks)


def _entry(rule_id: str) -> list[str]:
    text = " ".join(map(_as_markdown, _paragraphs(explanations()[rule_id])))
    if rule := catalogue().get(rule_id):
        marks = {"production": rule.pack == "production", "whole stack": rule.needs_others}
        if marked := ", ".join(mark for mark, holds in marks.items() if holds):
            text = f"*({marked})* {text}"
        if rule.defaults:
            text += f" Settings: `{_defaults(rule)}`."
    return [f"### {rule_id}", text]


def _as_markdown(text: str) -> str:
    """Outside code spans, `<name>` and `*` are text."""
    return re.sub(r"(`[^`]*`)|([<*])", lambda match: match[1] or f"\\{match[2]}", text)


def _paragraphs(text: str) -> list[str]:
    return [" ".join(paragraph.split()) for paragraph in text.split("\n\n")]


def _defaults(rule: Rule) -> str:
    return json.dumps(dict(rule.defaults))

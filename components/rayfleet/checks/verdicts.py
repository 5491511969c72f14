"""The faults that rules found on one side of a diff, for what is the same on the other side."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from hashlib import sha256
from typing import Any

from rayfleet.checks import kinds
from rayfleet.checks.rule import Fault, Rule
from rayfleet.checks.scope import Scope, Subject

Verdict = list[tuple[Rule, Fault]]
Judging = Callable[[Subject, Sequence[Rule]], Verdict]


class Verdicts:
    """Each is kept under a hash of all that its rules can read. A fault has a path and no line, so
    it holds wherever the object was written."""

    def __init__(self) -> None:
        self._kept: dict[tuple[object, ...], Verdict] = {}

    def judging(self, scope: Scope, rules: Sequence[Rule], judge: Judging) -> Judging:
        """`judge`, called only for what it has not seen. Rules keep their order."""
        order = {rule.id: index for index, rule in enumerate(rules)}
        places = {subject: index for index, subject in enumerate(scope.subjects)}
        contents = {subject: _content(subject) for subject in scope.subjects}
        setup = _hash([*order, scope.settings])
        whole = _hash(_arguments(scope) | {"subjects": [*contents.values()]})

        def kept(subject: Subject, rules: Sequence[Rule], *context: object) -> Verdict:
            key = (setup, contents.get(subject) or _content(subject), *context)
            if key not in self._kept:
                self._kept[key] = judge(subject, rules)
            return self._kept[key]

        def recalled(subject: Subject, rules: Sequence[Rule]) -> Verdict:
            context = whole, places.get(subject)
            if not stands_alone(subject):
                return kept(subject, rules, *context)
            found = [
                *kept(subject, [rule for rule in rules if not rule.needs_others]),
                *kept(subject, [rule for rule in rules if rule.needs_others], *context),
            ]
            return sorted(found, key=lambda pair: order[pair[0].id])

        return recalled


def stands_alone(subject: Subject) -> bool:
    """Whether rules without `needs_others` read nothing else. Those on a node group or a NodePool
    read its launch template or node class where there is one."""
    return subject.is_object and subject.kind != kinds.NODE_POOL


def _content(subject: Subject) -> bytes:
    return _hash(_arguments(subject) | {"body": subject.body.raw, "locate": None})


def _arguments(instance: Scope | Subject) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in fields(instance) if field.init}


def _hash(value: object) -> bytes:
    """Unlike `==`, the text tells 1 from true, and one order of keys from another."""
    return sha256(repr(value).encode()).digest()

"""The faults that rules found on one side of a diff, for what is the same on the other side."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from hashlib import sha256
from typing import Any

from rayfleet.checks import kinds
from rayfleet.checks.rule import Fault, Rule
from rayfleet.checks.scope import Scope, Subject

Verdict = list[tuple[Rule, Fault]]
Judging = Callable[[Sequence[Subject], Sequence[Rule]], dict[Subject, Verdict]]
"""Judges subjects of one kind. It may leave out those that have no fault."""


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

        def kept(
            subjects: Sequence[Subject], rules: Sequence[Rule], *, alone: bool
        ) -> dict[Subject, Verdict]:
            keys = {
                one: (setup, contents.get(one) or _content(one), alone or (whole, places.get(one)))
                for one in subjects
            }
            new = [one for one, key in keys.items() if key not in self._kept]
            found = judge(new, rules) if new else {}
            self._kept.update((keys[one], found.get(one, [])) for one in new)
            return {one: self._kept[key] for one, key in keys.items()}

        def recalled(subjects: Sequence[Subject], rules: Sequence[Rule]) -> dict[Subject, Verdict]:
            if not stands_alone(subjects[0]):
                return kept(subjects, rules, alone=False)
            own = kept(subjects, [rule for rule in rules if not rule.needs_others], alone=True)
            others = kept(subjects, [rule for rule in rules if rule.needs_others], alone=False)
            return {
                one: sorted(own[one] + others[one], key=lambda pair: order[pair[0].id])
                for one in subjects
            }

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

"""Objects that nothing else in the input names. A rename on one side only leaves such an object."""

from collections import Counter, defaultdict

from rayfleet.checks.scope import Scope

# Workloads use these without naming them.
_IMPLICIT = ("default", "root")


def unused(scope: Scope, kind: str, namespace: str | None = None) -> list[str]:
    return scope.derived(_unused, kind).get(namespace or "default", [])


def _unused(scope: Scope, kind: str) -> dict[str, list[str]]:
    found = defaultdict(list)
    for one in scope.of_kind(kind):
        if one.name not in _IMPLICIT and scope.derived(_mentions)[one.name] <= 0:
            found[one.namespace or "default"].append(one.name)
    return dict(found)


def _mentions(scope: Scope) -> Counter[str]:
    """How often each text is a value, other than as an object's own name."""
    texts, pending = [], [subject.body.raw for subject in scope.subjects]
    while pending:
        value = pending.pop()
        if type(value) is str:
            texts.append(value)
        elif type(value) is dict:
            pending += value.values()
        elif type(value) is list:
            pending += value
    counts = Counter(texts)
    counts.subtract(subject.name for subject in scope.subjects if subject.is_object)
    return counts

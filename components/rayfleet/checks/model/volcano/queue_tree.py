"""Queues and their parents."""

from collections import defaultdict
from fractions import Fraction

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.scope import Scope, Subject

ROOT = "root"
BUILT_IN = (ROOT, "default")
MAX_DEPTH = 5


def queues_in(scope: Scope) -> dict[str, Subject]:
    return {queue.name: queue for queue in scope.of_kind(kinds.QUEUE)}


def children_in(scope: Scope) -> dict[str, list[Subject]]:
    children = defaultdict(list)
    for queue in scope.derived(queues_in).values():
        if (parent := parent_of(queue)) and parent != queue.name:
            children[parent].append(queue)
    return dict(children)


def parent_of(queue: Subject) -> str | None:
    """None for a queue right under the root."""
    parent = queue.body["spec"]["parent"].text()
    return parent if parent and parent != ROOT else None


def ancestors(queue: Subject, scope: Scope) -> list[Subject]:
    """Nearest first, and no more than make it too deep."""
    found: list[Subject] = []
    queues = scope.derived(queues_in)
    while len(found) < MAX_DEPTH and (parent := queues.get(parent_of(queue) or "")):
        found.append(queue := parent)
    return found


def amounts(resources: Field) -> dict[str, Fraction]:
    return {name: n for name, at in resources.entries() if (n := at.quantity()) is not None}

"""The fault for a Volcano queue that is not in the input."""

from collections.abc import Callable
from functools import cache
from itertools import islice

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.mentions import unused
from rayfleet.checks.model.volcano.queue_tree import queues_in
from rayfleet.checks.rule import Fault, unchecked, warning
from rayfleet.checks.scope import Scope
from rayfleet.spec.problems import nearest, shown
from rayfleet.wording import listed

_MAX_COMPARED = 100


def absent_queue(at: Field, name: str, scope: Scope) -> Fault:
    """A warning if the name looks like a misspelling, or another queue is left unused.

    Otherwise unchecked, since the queue may exist outside the input.
    """
    guess = scope.derived(_guesser)(name)
    if guess or (spare := unused(scope, kinds.QUEUE)):
        return warning(
            at,
            f"The queue {shown(name)} is not in the input. If it does not exist, Volcano refuses "
            "this.",
            f"Did you mean '{guess}'?" if guess else f"Create it, or use {listed(spare)}.",
        )
    return unchecked(
        at, f"The queue {shown(name)} is not in the input.", "Check it together with its Queue."
    )


def _guesser(scope: Scope) -> Callable[[str], str | None]:
    names = [*islice(scope.derived(queues_in), _MAX_COMPARED), "default"]
    return cache(lambda name: nearest(name, names, cutoff=0.7))

"""One pass over a workload finds faults of several kinds, and each kind is a rule of its own."""

from collections.abc import Callable, Iterable, Sequence

from rayfleet.checks.field import UnknownValueError
from rayfleet.checks.rule import Fault
from rayfleet.checks.scope import Scope, Subject

Found = tuple[str, Fault]
"""A rule's id without `fit/`, and a fault."""


class Diagnosis:
    def __init__(self, diagnose: Callable[[Subject, Scope], Iterable[Found]]) -> None:
        self._diagnose = diagnose

    def faults(self, name: str, subject: Subject, scope: Scope) -> Sequence[Fault]:
        found = self.found(subject, scope)
        return [fault for its_name, fault in found if its_name == name] if found else ()

    def found(self, subject: Subject, scope: Scope) -> Sequence[Found] | None:
        """None if it needs a value that is not known yet. One rule reports that for all."""
        results = scope.derived(self._results)
        if subject not in results:
            try:
                results[subject] = tuple(self._diagnose(subject, scope))
            except UnknownValueError:
                results[subject] = None
        return results[subject]

    def _results(self, _: Scope) -> dict[Subject, Sequence[Found] | None]:
        return {}

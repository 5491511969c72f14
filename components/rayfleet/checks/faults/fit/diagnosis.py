"""A cached analysis of one workload, whose faults are divided among several rules."""

from collections.abc import Callable, Iterable, Sequence

from rayfleet.checks.field import UnknownValueError
from rayfleet.checks.rule import Fault
from rayfleet.checks.scope import Scope, Subject

TaggedFault = tuple[str, Fault]
"""A rule's id without `fit/`, and a fault."""


class Diagnosis:
    def __init__(self, diagnose: Callable[[Subject, Scope], Iterable[TaggedFault]]) -> None:
        self._diagnose = diagnose

    def faults(self, name: str, subject: Subject, scope: Scope) -> Sequence[Fault]:
        found = self.found(subject, scope)
        return [fault for its_name, fault in found if its_name == name] if found else ()

    def found(self, subject: Subject, scope: Scope) -> Sequence[TaggedFault] | None:
        """The tagged faults, or None if they need a value that is not known yet.

        `fit/not-known` reports that once for all the rules.
        """
        results = scope.derived(self._results)
        if subject not in results:
            try:
                results[subject] = tuple(self._diagnose(subject, scope))
            except UnknownValueError:
                results[subject] = None
        return results[subject]

    def _results(self, _: Scope) -> dict[Subject, Sequence[TaggedFault] | None]:
        return {}

"""Drops the spec errors that only follow from another, so that one mistake gives one finding."""

from rayfleet.fieldpath import FieldPath
from rayfleet.spec.problems import UNKNOWN_KEY, Problem, nearest
from rayfleet.spec.references import Declared

_MAX_CAUSES = 20  # Keeps the work linear in a file that is full of errors.


def without_effects(problems: list[Problem], declared: Declared) -> list[Problem]:
    """Without the references that dangle because the place of their declaration has an error."""
    causes = [one for one in problems if (one.message, one.fix) not in declared.dangling]
    explained = {
        error
        for error, target in declared.dangling.items()
        if any(_hides(cause, target) for cause in causes[:_MAX_CAUSES])
    }
    return [problem for problem in problems if (problem.message, problem.fix) not in explained]


def _hides(cause: Problem, target: FieldPath) -> bool:
    """Whether the error is on the way to `target`, or is a key of it, misspelt or misplaced."""
    path = cause.path
    if not path or path == target[: len(path)]:
        return bool(path)
    if path[:-1] != target[:-1] and not cause.message.startswith(UNKNOWN_KEY):
        return False
    keys = [*map(str, target), f"existing{target[-2]}"]
    return path[-1] in keys or nearest(str(path[-1]), keys) is not None

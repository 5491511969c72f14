"""The usual ways in which one field depends on another."""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import combinations

from rayfleet.checks.field import Field
from rayfleet.checks.rule import Fault, error
from rayfleet.wording import listed

Relation = Callable[[Field], Iterator[Fault]]


def _at(field: Field, path: str) -> Field:
    return reduce(Field.__getitem__, path.split("."), field)


def _is_set(field: Field) -> bool:
    return field.raw not in (None, "", [])


def has(field: Field, condition: str) -> bool:
    """`path=a|b`, where an empty choice stands for a field that is not set."""
    path, _, choices = condition.partition("=")
    return (_at(field, path).text() or "") in choices.split("|")


def _wording(condition: str) -> str:
    path, _, choices = condition.partition("=")
    return f"{path} is {' or '.join(filter(None, choices.split('|')))}"


def needs(*paths: str, where: str = "") -> Relation:
    def relation(field: Field) -> Iterator[Fault]:
        for path in paths if not where or has(field, where) else ():
            if not _is_set(at := _at(field, path)):
                why = f" where {_wording(where)}" if where else ""
                yield error(at, f"{path} is required{why}.", "Set it.")

    return relation


def only(*keys: str, where: str) -> Relation:
    def relation(field: Field) -> Iterator[Fault]:
        for at in (field[key] for key in keys):
            if _is_set(at) and not has(field, where):
                message = f"{at.path[-1]} is allowed only where {_wording(where)}."
                yield error(at, message, "Remove it, or change that.")

    return relation


def one_of(*keys: str, or_none: bool = False) -> Relation:
    def relation(field: Field) -> Iterator[Fault]:
        given = [key for key in keys if _is_set(field[key])]
        if len(given) > 1 or not (given or or_none):
            message = f"It has {listed(given, empty='none')} of {listed(keys)}."
            yield error(field, message, "Give it one of them.")

    return relation


def in_order(*keys: str) -> Relation:
    """Of numbers, or of maps of amounts."""

    def relation(field: Field) -> Iterator[Fault]:
        for low, high in combinations(keys, 2):
            pairs = [(at, field[high][name]) for name, at in field[low].entries()]
            for at, bound in pairs or [(field[low], field[high])]:
                least, most = at.quantity(), bound.quantity()
                if least is not None and most is not None and least > most:
                    message = f"{low} {at.raw} is above {high} {bound.raw}."
                    yield error(at, message, f"Keep {' <= '.join(keys)}.")

    return relation

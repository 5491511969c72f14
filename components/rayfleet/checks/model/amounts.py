"""Amounts of resources in whole thousandths, which is how the schedulers count them."""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import lru_cache

from rayfleet.checks.field import Field
from rayfleet.spec.quantity import GI, MI, format_quantity, is_bytes, parse_quantity

Amounts = dict[str, int]
ONE = 1000


def read_amounts(resources: Field) -> Amounts:
    """A Kubernetes resource list, without what is not a quantity."""
    amounts = {}
    written = resources.raw
    if type(written) is not dict:
        resources.text()  # Raises if the whole map is late.
        return {}
    for name, value in written.items():
        if type(value) not in (str, int, float):
            resources[name].quantity()
        elif (amount := _thousandths(value)) is not None:
            amounts[str(name)] = amount
    return amounts


@lru_cache(maxsize=4096)
def _thousandths(value: str | int | float) -> int | None:
    try:
        amount = parse_quantity(value)
    except ValueError:
        return None
    return math.ceil(amount * ONE) if amount >= 0 else None


def from_exact(amounts: Mapping[str, Fraction]) -> Amounts:
    return {name: math.ceil(amount * ONE) for name, amount in amounts.items()}


def total(counted: Iterable[tuple[Mapping[str, int], int]]) -> Amounts:
    """The sum of each set of amounts times its count."""
    result: Amounts = {}
    for amounts, count in counted:
        for name, amount in amounts.items():
            result[name] = result.get(name, 0) + amount * count
    return result


def plus(first: Mapping[str, int], second: Mapping[str, int]) -> Amounts:
    return total(((first, 1), (second, 1)))


def larger(first: Mapping[str, int], second: Mapping[str, int]) -> Amounts:
    return {**first, **{name: max(n, first.get(name, 0)) for name, n in second.items()}}


def exceeded(needs: Mapping[str, int], limits: Mapping[str, int]) -> list[str]:
    """The resources whose need is above their limit. One without a limit never is."""
    return [name for name, need in needs.items() if need > limits.get(name, need)]


def figure(resource: str, amount: int) -> str:
    if not is_bytes(resource):
        return f"{amount / ONE:.3f}".rstrip("0").removesuffix(".")
    size = amount // ONE
    if size >= MI and size % GI and (size % MI or size > 10 * GI):
        unit, suffix = (GI, "Gi") if size >= GI else (MI, "Mi")
        return f"{size / unit:.2f}".rstrip("0").removesuffix(".") + suffix
    return format_quantity(resource, size)


def show(resource: str, amount: int) -> str:
    """Such as `6 nvidia.com/gpu` or `40Gi memory`."""
    return f"{figure(resource, amount)} {resource}"

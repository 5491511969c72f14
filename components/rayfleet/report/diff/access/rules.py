"""The `AccessRule`, and the one comparison that tells whether a rule includes another."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any

from rayfleet.checks.field import Field

Network = IPv4Network | IPv6Network
Term = str | frozenset[str] | range | Network | None
"""A pattern, a set of conditions that must all hold, ports, addresses, or None for anything."""


@dataclass(frozen=True)
class AccessRule:
    scope: tuple[Hashable, ...]
    """What it is attached to, such as a role. Rules of one scope add up, across objects."""
    terms: tuple[Term, ...]
    text: str = field(compare=False)
    """As a message names it."""

    def includes(self, other: "AccessRule") -> bool:
        return self.scope == other.scope and all(map(includes, self.terms, other.terms))


@dataclass(frozen=True)
class Access:
    allowed: Sequence[AccessRule] = ()
    denied: Sequence[AccessRule] = ()


def includes(wide: Term, narrow: Term) -> bool:
    """False where it cannot be told, so that a doubt counts as a cut."""
    match wide, narrow:
        case None, _:
            return True
        case str(), str():
            return wide == narrow or fnmatchcase(narrow, wide.replace("[", "[[]"))
        case frozenset(), frozenset():
            return wide <= narrow
        case range(), range():
            return wide.start <= narrow.start and narrow.stop <= wide.stop
        case IPv4Network(), IPv4Network():
            return narrow.subnet_of(wide)
        case IPv6Network(), IPv6Network():
            return narrow.subnet_of(wide)
    return False


def network(text: Any) -> Term:
    try:
        return ip_network(str(text).strip(), strict=False)
    except ValueError:
        return str(text)


def names(field: Field) -> list[str]:
    """One value or a list of them. A reference counts as the same when its target is replaced."""
    values = field.raw if isinstance(field.raw, list) else [field.raw] * bool(field)
    return [str(value).replace("<new ", "<") for value in values]


def name(field: Field) -> str:
    return ",".join(names(field))

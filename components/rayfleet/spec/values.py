"""Field types for names, labels and amounts, each with its own error message."""

import ipaddress
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from rayfleet.conventions.names import DNS_LABEL_PATTERN, LABEL_FORM, LABEL_PATTERN
from rayfleet.spec.problems import invalid, shown
from rayfleet.spec.quantity import MI, canonical_quantity, parse_quantity

_SUBDOMAIN = rf"(?=[^/]{{1,253}}(/|$)){DNS_LABEL_PATTERN}(\.{DNS_LABEL_PATTERN})*"
_MAX_INT32 = 2**31 - 1


def matching(pattern: str, noun: str, fix: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value, re.ASCII):
            raise invalid(f"{shown(value)} is not a valid {noun}.", fix)
        return value

    return AfterValidator(check)


def name_of_at_most(length: int) -> AfterValidator:
    """For names that become Service names, which start with a letter and gain suffixes."""
    return matching(
        rf"[a-z]([-a-z0-9]{{0,{length - 2}}}[a-z0-9])?",
        "name",
        f"Use at most {length} lower-case letters, digits and '-', starting with a letter and "
        "not ending in '-'.",
    )


Name = Annotated[
    str,
    matching(
        DNS_LABEL_PATTERN,
        "name",
        "Use at most 63 lower-case letters, digits and '-', with no '-' at an end.",
    ),
]
ObjectName = Annotated[
    str, matching(_SUBDOMAIN, "object name", "Use lower-case letters, digits, '-' and '.'.")
]
LabelKey = Annotated[
    str,
    matching(
        rf"({_SUBDOMAIN}/)?{LABEL_PATTERN}",
        "key",
        f"Use an optional DNS prefix and '/', then {LABEL_FORM}.",
    ),
]
LabelValue = Annotated[str, matching(f"({LABEL_PATTERN})?", "label value", f"Use {LABEL_FORM}.")]
Labels = dict[LabelKey, LabelValue]
Text = Annotated[str, Field(min_length=1)]
Count = Annotated[int, Field(ge=0, le=_MAX_INT32)]
Positive = Annotated[int, Field(ge=1, le=_MAX_INT32)]
Port = Annotated[int, Field(ge=1, le=65535)]
Image = Annotated[
    str,
    matching(r"[\w{][\w.:/@{}-]*", "image", "Write it as registry/repository:tag, with no spaces."),
]


def _cidr(value: str) -> str:
    try:
        return str(ipaddress.ip_network(value))
    except ValueError:
        raise invalid(
            f"{shown(value)} is not an address range.",
            "Write its first address and prefix length, such as 10.0.0.0/16.",
        ) from None


Cidr = Annotated[str, AfterValidator(_cidr)]


def _amount(value: Any, examples: str) -> Fraction:
    try:
        if isinstance(value, str | int | float) and not isinstance(value, bool):
            amount = parse_quantity(value)
            if amount >= 0:
                return amount
    except ValueError:
        pass
    if isinstance(value, dict | list | None):
        raise invalid(f"Expected an amount, got {shown(value)}.", f"Write it like {examples}.")
    raise invalid(f"{shown(value)} is not an amount.", f"Write it like {examples}.")


def cpu_text(value: Any) -> str:
    if (_amount(value, "4, 0.5 or 500m") * 1000).denominator != 1:
        raise invalid(f"{shown(value)} is finer than a millicore.", "Use a multiple of 1m.")
    return canonical_quantity(value)


def bytes_text(value: Any) -> str:
    if 0 < _amount(value, "512Mi or 40Gi") < MI:
        raise invalid(
            f"{shown(value)} is less than 1Mi: a bare number counts bytes, and m thousandths.",
            "Give the unit, like 512Mi or 40Gi.",
        )
    return canonical_quantity(value)


def devices_text(value: Any) -> str:
    if _amount(value, "1 or 8").denominator != 1:
        raise invalid(f"{shown(value)} is a fraction of a device.", "Use a whole number.")
    return canonical_quantity(value)


def _nonzero(value: str) -> str:
    if not parse_quantity(value):
        raise invalid(f"{shown(value)} leaves nothing to run on.", "Use more than 0.")
    return value


def _quantity(check: Callable[[Any], str]) -> BeforeValidator:
    return BeforeValidator(check, json_schema_input_type=str | float)


Cpu = Annotated[str, _quantity(cpu_text), AfterValidator(_nonzero)]
Bytes = Annotated[str, _quantity(bytes_text), AfterValidator(_nonzero)]

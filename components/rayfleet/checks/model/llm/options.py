"""The options that vLLM has, and in which releases."""

import csv
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from rayfleet.conventions.version_numbers import Version, parse_version


class Lifetime(NamedTuple):
    """Only some releases were read, so between those an option gets the benefit of the doubt."""

    absent_through: Version | None
    absent_from: Version | None


@cache
def lifetimes() -> dict[str, Lifetime]:
    _, *lines = files(__package__).joinpath("options.csv").read_text(encoding="utf-8").splitlines()
    return {
        row["option"]: Lifetime(*(parse_version(row[key]) for key in Lifetime._fields))
        for row in csv.DictReader(lines)
    }


def lifetime_of(option: str, *, is_flag: bool) -> Lifetime | None:
    """None if no release has it. A flag may be cut short, turned off by `no`, or have a subkey."""
    table = lifetimes()
    name = option.partition(".")[0] if is_flag else option
    meant = [name, name.removeprefix("no_")] if is_flag else [name]
    if found := next((table[one] for one in meant if one in table), None):
        return found
    is_cut_short = is_flag and any(one.startswith(meant[-1]) for one in table)
    return Lifetime(None, None) if is_cut_short else None

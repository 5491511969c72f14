"""Every rule, found by walking `checks/rules/`."""

import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from types import ModuleType

from rayfleet.checks import rules
from rayfleet.checks.rule import Pack, Rule
from rayfleet.finding import INPUT_RULES
from rayfleet.spec.problems import nearest


@cache
def catalogue() -> Mapping[str, Rule]:
    """By id, in alphabetical order."""
    return _rules_under(rules)


def rules_in(folder: str) -> list[Rule]:
    """Those of one folder, without the cost of importing the rest."""
    return list(_rules_under(import_module(f"{rules.__name__}.{folder}")).values())


def _rules_under(package: ModuleType) -> dict[str, Rule]:
    found: dict[str, Rule] = {}
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        for value in vars(import_module(module.name)).values():
            if isinstance(value, Rule) and found.setdefault(value.id, value) is not value:
                raise ValueError(f"Two rules have the id {value.id}; one is in {module.name}.")
    return dict(sorted(found.items()))


def rules_of(*packs: Pack) -> list[Rule]:
    return [rule for rule in catalogue().values() if rule.pack in packs]


def unknown_rule_fix(rule_id: str) -> str | None:
    """What to tell someone who names this rule, or None when it exists."""
    if rule_id in catalogue() or rule_id in INPUT_RULES:
        return None
    name = rule_id.rpartition("/")[2]
    in_any_group = [known for known in catalogue() if known.rpartition("/")[2] == name]
    meant = in_any_group[0] if len(in_any_group) == 1 else nearest(rule_id, catalogue())
    return (f"Did you mean '{meant}'? " if meant else "") + "`rayfleet check --list` names all."

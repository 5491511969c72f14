"""The user's settings for rules, validated against the catalogue."""

from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from rayfleet.checks.catalogue import catalogue, unknown_rule_fix
from rayfleet.spec.problems import Problem, SpecError, choices, problems_in, shown
from rayfleet.spec.waiver import CheckSettingsSpec

SETTINGS_KEY = "settings"


def parse_settings(data: Any) -> CheckSettingsSpec:
    """Raises SpecError."""
    try:
        settings = CheckSettingsSpec.model_validate(data)
    except ValidationError as error:
        raise SpecError(problems_in(error)) from None
    if problems := list(_problems(settings)):
        raise SpecError(problems)
    return settings


def _problems(settings: CheckSettingsSpec) -> Iterator[Problem]:
    for index, rule_id in enumerate(settings.enforce):
        if fix := unknown_rule_fix(rule_id):
            yield Problem(("enforce", index), f"There is no rule {shown(rule_id)}.", fix)
    for rule_id, values in settings.rules.items():
        if fix := unknown_rule_fix(rule_id):
            yield Problem(("rules", rule_id), f"There is no rule {shown(rule_id)}.", fix)
            continue
        defaults = catalogue()[rule_id].defaults if rule_id in catalogue() else {}
        for key, value in values.items():
            path = ("rules", rule_id, key)
            if key not in defaults:
                fix = choices(key, list(defaults)) if defaults else "The rule has no settings."
                yield Problem(path, f"Unknown key {shown(key)}.", fix)
            elif (expected := _form(defaults[key])) != _form(value):
                yield Problem(path, f"Expected {expected}, got {shown(value)}.", "Correct it.")


def _form(value: Any) -> str:
    """A default of None is a ceiling that is not set."""
    if isinstance(value, list | tuple):
        return "a list of text" if all(isinstance(item, str) for item in value) else "a list"
    if isinstance(value, bool):
        return "true or false"
    if value is None or isinstance(value, int | float):
        return "a number"
    return "text" if isinstance(value, str) else "a map"

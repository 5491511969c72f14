"""Reads the file of rule settings and waivers, in the format that the policy packs use."""

from dataclasses import dataclass, field
from pathlib import Path

from rayfleet.checks.review import waivers_from
from rayfleet.checks.settings import SETTINGS_KEY, parse_settings
from rayfleet.checks.waivers import Waiver
from rayfleet.errors import InputError
from rayfleet.load.documents import parse_documents
from rayfleet.load.scalars import PULUMI_KEYWORDS
from rayfleet.load.text import read_file
from rayfleet.spec.problems import SpecError
from rayfleet.spec.waiver import CheckSettingsSpec


@dataclass(frozen=True)
class LoadedSettings:
    spec: CheckSettingsSpec = field(default_factory=CheckSettingsSpec)
    waivers: tuple[Waiver, ...] = ()


def load_settings(path: Path) -> LoadedSettings:
    documents = parse_documents(read_file(path), str(path), PULUMI_KEYWORDS)
    data = documents[0].data if len(documents) == 1 else None
    if not isinstance(data, dict) or not isinstance(data.get(SETTINGS_KEY), dict):
        raise InputError(
            f"{path}: not a settings file. It needs one map `{SETTINGS_KEY}`, with any of "
            "`rules`, `enforce` and `waivers`."
        )
    document = documents[0].child(SETTINGS_KEY)
    try:
        spec = parse_settings({k: v for k, v in document.data.items() if k != "enforcementLevel"})
    except SpecError as error:
        lines = (f"{document.locate(problem.path)}: {problem}" for problem in error.problems)
        raise InputError("\n".join(lines)) from None
    waivers = waivers_from(spec.waivers, lambda name: document.locate(("waivers", name)))
    return LoadedSettings(spec, tuple(waivers))

"""Reads the file of rule settings and waivers, in the format that the policy packs use."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rayfleet.checks.review import NO_SETTINGS, waivers_from
from rayfleet.checks.settings import SETTINGS_KEY, parse_settings
from rayfleet.checks.waivers import Waiver
from rayfleet.errors import InputError
from rayfleet.load.documents import Document, parse_documents
from rayfleet.load.scalars import PULUMI_KEYWORDS
from rayfleet.load.text import read_file
from rayfleet.spec.problems import SpecError, choices
from rayfleet.spec.waiver import CheckSettingsSpec

CONFIG_FILE = ".rayfleet-check.yaml"

_OWN_KEYS = ("exclude", "baseline")


@dataclass(frozen=True)
class LoadedSettings:
    spec: CheckSettingsSpec = field(default_factory=lambda: NO_SETTINGS)
    waivers: tuple[Waiver, ...] = ()
    exclude: tuple[str, ...] = ()
    baseline: Path | None = None


def found_settings(paths: Sequence[str]) -> LoadedSettings:
    """From the nearest CONFIG_FILE at or above the first path, in the same repository."""
    start = Path(paths[0]).absolute()
    for folder in (start, *start.parents):
        if os.path.isfile(file := folder / CONFIG_FILE):  # noqa: PTH113
            return load_settings(Path(os.path.relpath(file)))
        if os.path.exists(folder / ".git"):  # noqa: PTH110  Path raises on an overlong name.
            break
    return LoadedSettings()


def load_settings(path: Path) -> LoadedSettings:
    documents = parse_documents(read_file(path), str(path), PULUMI_KEYWORDS)
    data = documents[0].data if len(documents) == 1 else None
    if isinstance(data, dict) and data.keys() & _OWN_KEYS:
        data.setdefault(SETTINGS_KEY, {})
    if not isinstance(data, dict) or not isinstance(data.get(SETTINGS_KEY), dict):
        raise InputError(
            f"{path}: not a settings file. It needs one map `{SETTINGS_KEY}`, with any of "
            "`rules`, `enforce` and `waivers`. Beside it can stand `exclude` and `baseline`."
        )
    exclude, baseline = _own_keys(documents[0])
    document = documents[0].child(SETTINGS_KEY)
    try:
        spec = parse_settings({k: v for k, v in document.data.items() if k != "enforcementLevel"})
    except SpecError as error:
        lines = (f"{document.locate(problem.path)}: {problem}" for problem in error.problems)
        raise InputError("\n".join(lines)) from None
    waivers = waivers_from(spec.waivers, lambda name: document.locate(("waivers", name)))
    return LoadedSettings(
        spec, tuple(waivers), exclude, path.parent / baseline if baseline else None
    )


def _own_keys(document: Document) -> tuple[tuple[str, ...], str]:
    """Those that a policy pack has no use for. A pack's file may have other policies' keys."""
    for key in document.data if Path(document.file).name == CONFIG_FILE else ():
        if key not in (known := (SETTINGS_KEY, *_OWN_KEYS)):
            raise InputError(
                f"{document.locate((key,))}: unknown key {key!r}. {choices(key, known)}"
            )
    exclude, baseline = document.data.get("exclude", []), document.data.get("baseline", "")
    if not isinstance(exclude, list) or not all(isinstance(one, str) for one in exclude):
        raise InputError(f"{document.locate(('exclude',))}: write exclude as a list of patterns.")
    if not isinstance(baseline, str):
        raise InputError(f"{document.locate(('baseline',))}: write baseline as a file's path.")
    return tuple(exclude), baseline

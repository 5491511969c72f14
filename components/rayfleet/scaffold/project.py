"""The files of a new project, as contents by path."""

import json
import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import get_args

from rayfleet.checks.rule import Pack
from rayfleet.render.yaml_text import to_yaml
from rayfleet.scaffold.requirement import Requirement
from rayfleet.spec.json_schema import stack_file_schema

Files = dict[str, bytes]

SCHEMA_FILE = "rayfleet.schema.json"
STACKS_FOLDER = "stacks"
VIRTUALENV = ".venv"
PROJECT_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")

# These templates end in .txt, so that git and Python ignore them inside this package.
_ADDED_SUFFIX = ".txt"
_SUFFIXED = (".py.txt", ".gitignore.txt")
_PACKS = {
    "baseline": "Refuses what can never work, or is unsafe",
    "production": "Refuses what works, but is not fit for production",
}


def project_files(name: str, requirement: Requirement) -> Files:
    settings = {
        "name": name,
        "description": "A GPU platform for Ray",
        "runtime": _runtime(VIRTUALENV),
        "stackConfigDir": f"{STACKS_FOLDER}/",
    }
    refresh = (
        "options:\n"
        "  # Autoscalers resize node groups. Without their live sizes, an update could send stale "
        "ones.\n"
        "  refresh: always\n"
    )
    return {
        "Pulumi.yaml": (to_yaml(settings, sort_keys=False) + refresh).encode(),
        "requirements.txt": f"{requirement.line}\n".encode(),
        SCHEMA_FILE: schema_text().encode(),
        **requirement.files,
        **dict(_packaged(files("rayfleet.scaffold") / "files")),
        **policy_pack_files(f"../../{VIRTUALENV}"),
    }


def policy_pack_files(virtualenv: str | None) -> Files:
    """The files of both policy packs. `virtualenv` is absolute, or relative to a pack's folder.
    With None, the packs run with the `python3` on the path."""
    texts = {}
    for pack in get_args(Pack):
        settings = {"description": _PACKS[pack], "runtime": _runtime(virtualenv)}
        program = f'from rayfleet.policy.pack import serve\n\nserve("{pack}")\n'
        texts[f"policy_packs/{pack}/PulumiPolicy.yaml"] = to_yaml(settings, sort_keys=False)
        texts[f"policy_packs/{pack}/__main__.py"] = program
    return {path: text.encode() for path, text in texts.items()}


@cache
def schema_text() -> str:
    return json.dumps(stack_file_schema(), indent=1) + "\n"


def _runtime(virtualenv: str | None) -> dict[str, object]:
    options = {"toolchain": "pip"} | ({"virtualenv": virtualenv} if virtualenv else {})
    return {"name": "python", "options": options}


def _packaged(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    for entry in folder.iterdir():
        path = prefix + entry.name
        if entry.is_dir():
            yield from _packaged(entry, f"{path}/") if entry.name != "__pycache__" else ()
        else:
            suffixed = path.endswith(_SUFFIXED)
            yield path.removesuffix(_ADDED_SUFFIX) if suffixed else path, entry.read_bytes()

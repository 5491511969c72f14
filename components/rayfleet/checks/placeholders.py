"""Turns what a templating step or SOPS fills in into values that are not known."""

import re
from dataclasses import dataclass
from typing import Any

from rayfleet.load.manifests import NAME_WORDS, NUMBER_KEYS
from rayfleet.render.late import Late

# envsubst, Terraform, Flux, Kustomize's vars, Go and Jinja templates, a reader's own value, SOPS.
_PLACEHOLDER = re.compile(
    r"\$\{[^\d{}][^{}]*\}|\$\(?[A-Z_][A-Z0-9_]+\)?|\{\{.*?\}\}|<[A-Za-z][\w .:/-]*>|^ENC\[.*\]$"
    r"|^(PLACEHOLDER|YOUR)_\w+$|^__\w+__$"
)
# For sed. Only where a number or a name belongs can a word in capitals be told from a value.
_WORD = re.compile(r"[A-Z][A-Z0-9_]{2,}")
# A shell, Ray, the kubelet or Prometheus reads these, and each has such a syntax of its own.
_PROGRAM_TEXT = frozenset((
    "annotations", "args", "command", "data", "entrypoint", "env", "expr", "rayStartParams",
    "regex", "replacement", "runtimeEnvYAML", "serveConfigV2", "stringData", "subPathExpr",
))  # fmt: skip


@dataclass(frozen=True)
class Placeholder(Late):
    text: str

    def __str__(self) -> str:
        return self.text


def with_placeholders(data: Any) -> Any:
    """A copy in which each value that holds a placeholder is a `Placeholder`."""
    return _marked(data, _variables(data), None)


def _marked(data: Any, variables: set[str], inside: str | None) -> Any:
    if isinstance(data, dict):
        # `value: ${X}` in the variable X cannot mean that variable.
        own = variables - {data["name"]} if isinstance(data.get("name"), str) else variables
        return {
            key: Placeholder(value)
            if isinstance(value, str)
            and _WORD.fullmatch(value)
            and _is_no_value(key, value, inside)
            else _marked(value, own, _context(key, inside))
            for key, value in data.items()
        }
    if isinstance(data, list):
        is_command = inside in ("args", "command")
        return data if is_command else [_marked(item, variables, inside) for item in data]
    if not isinstance(data, str):
        return data
    if inside is None:
        return Placeholder(data) if _PLACEHOLDER.search(data[:1000]) else data
    is_whole = len(data) < 100_000 and _PLACEHOLDER.fullmatch(data)
    is_expanded_later = data.startswith("$(") or data.strip("${}") in variables
    # The shell that runs `ray start` reads these, and templates write theirs in braces.
    is_expanded_later |= inside == "rayStartParams" and data.startswith("$") and "{" not in data
    return Placeholder(data) if is_whole and not is_expanded_later else data


def _is_no_value(key: str, word: str, inside: str | None) -> bool:
    is_name = key.endswith(("name", "Name", "namespace")) and inside is None
    return key.endswith(NUMBER_KEYS) or (is_name and word.endswith(NAME_WORDS))


def _context(key: str, inside: str | None) -> str | None:
    if inside == "env":
        return inside if key == "value" else None
    return inside or (key if key in _PROGRAM_TEXT else None)


def _variables(data: Any) -> set[str]:
    """Those that any container of the object has."""
    if isinstance(data, list):
        return set().union(*map(_variables, data))
    if not isinstance(data, dict):
        return set()
    listed = data["env"] if isinstance(data.get("env"), list) else ()
    own = {str(one.get("name")) for one in listed if isinstance(one, dict)}
    return own.union(*map(_variables, data.values()))

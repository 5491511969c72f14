"""Loads the running program's stack from the config that Pulumi passes to it."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pulumi
from pulumi.runtime import config as runtime_config
from pulumi.runtime.sync_await import _sync_await

from rayfleet.errors import InputError
from rayfleet.load.documents import Document, parse_documents
from rayfleet.load.loaded import CONFIG_PREFIX, LoadedStack
from rayfleet.load.project import project_root, stack_file
from rayfleet.load.scalars import PULUMI_KEYWORDS
from rayfleet.load.stack import (
    PLATFORM_OUTPUT,
    is_stack_document,
    saved_platform,
    stack_document,
    stack_from,
)
from rayfleet.load.text import read_file
from rayfleet.spec.stack import CIPHERTEXT_KEY, SECRETS_SECTION

_SECRETS_KEY = CONFIG_PREFIX + SECRETS_SECTION
_GO_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)? [-+]\d{4} \S+")
_CIPHERTEXT = {CIPHERTEXT_KEY: "[secret]"}


def load_current_stack() -> LoadedStack:
    """Values come from Pulumi, which merges other sources in. The stack file gives the lines."""
    document = _stack_file_document()
    config = {}
    for key, text in (runtime_config.get_config_env() | runtime_config.CONFIG.get()).items():
        if not runtime_config.is_config_secret(key):
            config[key] = with_dates_as_written(_parsed(text), document.data["config"].get(key))
        elif key == _SECRETS_KEY and isinstance(entries := _parsed(text), dict):
            config[key] = dict.fromkeys(entries, _CIPHERTEXT)
        else:
            # Decrypted text is never parsed, so no message can repeat it.
            config[key] = document.data["config"].get(key, _CIPHERTEXT)
    folder = (project_root(Path.cwd()) / document.file).parent
    return stack_from(
        replace(document, data={"config": config}),
        lambda name: saved_platform(folder, name) or _deployed_platform(name),
    )


def _deployed_platform(name: str) -> Document:
    """This waits for the other stack's outputs, since they decide what the program registers."""
    reference = pulumi.StackReference(f"{name}.{PLATFORM_OUTPUT}", name)
    output = _sync_await(reference.get_output_details(PLATFORM_OUTPUT))
    text = output.value or output.secret_value
    if not isinstance(text, str):
        raise InputError(
            f"Stack {name} has deployed no teams. Add rayfleet:teams to it and deploy it first, or "
            "correct existing.stack."
        )
    return stack_document(text, f"the output {PLATFORM_OUTPUT} of stack {name}")


def with_dates_as_written(value: Any, written: Any) -> Any:
    """Pulumi rewrites an unquoted `2026-01-02` as `2026-01-02 00:00:00 +0000 UTC`."""
    if isinstance(value, dict) and isinstance(written, dict):
        return {key: with_dates_as_written(item, written.get(key)) for key, item in value.items()}
    if isinstance(value, list) and isinstance(written, list) and len(value) == len(written):
        return list(map(with_dates_as_written, value, written))
    rewritten = isinstance(value, str) and isinstance(written, str) and _GO_TIME.fullmatch(value)
    return written if rewritten else value


def config_secrets(names: list[str]) -> dict[str, pulumi.Output[str]]:
    if not names:
        return {}
    secrets = pulumi.Config(CONFIG_PREFIX.rstrip(":")).require_secret_object(SECRETS_SECTION)
    return {name: secrets[name] for name in names}


def _stack_file_document() -> Document:
    root = project_root(Path.cwd())
    if path := stack_file(root, pulumi.get_stack()):
        name = str(path.relative_to(root))
        for document in parse_documents(read_file(path), name, PULUMI_KEYWORDS):
            if is_stack_document(document):
                return document
    return Document({"config": {}}, f"stack {pulumi.get_stack()}")


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text

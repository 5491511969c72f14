"""Loads the running program's stack from the config that Pulumi passes to it."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pulumi
from pulumi.runtime import config as runtime_config
from pulumi.runtime.sync_await import _sync_await

from rayfleet.errors import InputError
from rayfleet.finding import Finding, Severity
from rayfleet.load.documents import Document, parse_documents
from rayfleet.load.includes import completed, with_project_config
from rayfleet.load.loaded import CONFIG_PREFIX, LoadedStack
from rayfleet.load.misplaced import misplaced_keys
from rayfleet.load.project import project_root, stack_file
from rayfleet.load.project_files import ProjectFiles
from rayfleet.load.stack import (
    PLATFORM_OUTPUT,
    file_errors,
    saved_platform,
    stack_from,
)
from rayfleet.load.stack_file import parse_value, read_config
from rayfleet.load.text import read_file
from rayfleet.load.trees import Folder
from rayfleet.spec.stack import CIPHERTEXT_KEY, SECRETS_SECTION, StackSpec

_SECRETS_KEY = CONFIG_PREFIX + SECRETS_SECTION
_GO_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)? [-+]\d{4} \S+")
_CIPHERTEXT = {CIPHERTEXT_KEY: "[secret]"}


def load_current_stack() -> LoadedStack:
    document = current_document()
    folder = (project_root(Path.cwd()) / document.file).parent
    return stack_from(
        document, lambda name: saved_platform(folder, name) or _deployed_platform(name)
    )


def current_document() -> Document:
    """Values come from Pulumi, which merges other sources in. The stack file gives the lines."""
    root = project_root(Path.cwd())
    path = stack_file(root, pulumi.get_stack())
    name = os.path.relpath(path, root) if path else f"stack {pulumi.get_stack()}"
    files = ProjectFiles(Folder(root, shown_as=Path()), name)
    document = with_project_config(_stack_file_document(path, name), files)
    if file_errors(document):
        return document
    config: dict[str, Any] = {}
    for key, text in (runtime_config.get_config_env() | runtime_config.CONFIG.get()).items():
        if not text:
            config[key] = None  # Pulumi passes a key with no value as empty text.
        elif not runtime_config.is_config_secret(key):
            config[key] = with_dates_as_written(parse_value(text), document.data["config"].get(key))
        elif key == _SECRETS_KEY and isinstance(entries := parse_value(text), dict):
            config[key] = dict.fromkeys(entries, _CIPHERTEXT)
        else:
            # Decrypted text is never parsed, so no message can repeat it.
            config[key] = document.data["config"].get(key, _CIPHERTEXT)
    elsewhere = _misplaced_elsewhere(config, document)
    document = replace(document, data={"config": config}, findings=(*document.findings, *elsewhere))
    return completed(replace(document, is_incomplete=bool(file_errors(document))), files)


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
    return parse_documents(text, f"the output {PLATFORM_OUTPUT} of stack {name}")[0]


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


def _stack_file_document(path: Path | None, name: str) -> Document:
    document = read_config(read_file(path), name, engine_read_it=True) if path else None
    if document and f"{pulumi.get_project()}:" == CONFIG_PREFIX:
        findings = tuple(_with_project_prefix(one, document) for one in document.findings)
        return replace(document, findings=findings)
    return document or Document({"config": {}}, name)


def _with_project_prefix(finding: Finding, file: Document) -> Finding:
    """Pulumi gives a key with no prefix that of the project, so here a bare `ray:` is read."""
    if finding.object in StackSpec.written_keys() and finding.object in file.data["config"]:
        message = "This key works only in a project named rayfleet, and `check` refuses it."
        return replace(finding, severity=Severity.WARNING, message=message)
    return finding


def _misplaced_elsewhere(config: dict[str, Any], file: Document) -> list[Finding]:
    """Among the keys from Pulumi.yaml, an ESC environment or `--config-file`."""
    project = f"{pulumi.get_project()}:"
    in_file = {key if ":" in key else project + key for key in file.data["config"]}
    others: dict[str, Any] = {
        key: {} if key in in_file else value
        for key, value in config.items()
        if key not in in_file or key.startswith(CONFIG_PREFIX)
    }
    unwritten = Document({"config": others}, f"stack {pulumi.get_stack()}")
    return [found.finding for found in misplaced_keys(unwritten, {})]

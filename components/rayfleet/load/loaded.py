"""A validated stack spec, with the document that gives each field its file and line."""

import json
from dataclasses import dataclass
from typing import Any

from rayfleet.errors import Location
from rayfleet.fieldpath import FieldPath, format_path
from rayfleet.finding import SPEC_RULE, Finding, Severity
from rayfleet.load.documents import Document
from rayfleet.spec.problems import SpecError
from rayfleet.spec.stack import StackSpec
from rayfleet.spec.teams.own_stack import Tenancy, shared_sections

CONFIG_PREFIX = "rayfleet:"


@dataclass(frozen=True)
class Tenant:
    """The team that a team's stack belongs to, and the platform stack that it deploys onto."""

    tenancy: Tenancy
    platform: "LoadedStack"

    @property
    def team(self) -> str:
        return self.tenancy.team


@dataclass(frozen=True)
class LoadedStack:
    spec: StackSpec
    document: Document
    tenant: Tenant | None = None
    """Set for a team's stack. Its `spec` is then the platform's, with only the team's workloads."""

    def locate(self, path: FieldPath) -> Location:
        """Where a path of the spec, such as `("ray", "clusters", "train")`, was written."""
        return _locate(self.document, path)

    def platform_text(self) -> str:
        """The sections that teams may see, as the text of a stack file."""
        shared = shared_sections(sections_of(self.document))
        config = {CONFIG_PREFIX + name: section for name, section in shared.items()}
        return json.dumps({"config": config}, sort_keys=True)


def sections_of(document: Document) -> dict[str, Any]:
    """The `rayfleet:` keys of a stack file's config, without the prefix."""
    config = document.data["config"].items()
    return {k.removeprefix(CONFIG_PREFIX): v for k, v in config if k.startswith(CONFIG_PREFIX)}


def spec_findings(document: Document, error: SpecError) -> list[Finding]:
    """A mistake in an anchor is reported once, however many aliases repeat it."""
    findings: dict[tuple[Any, ...], Finding] = {}
    for problem in error.problems:
        path, where = problem.path, _locate(document, problem.path)
        section = f"{CONFIG_PREFIX}{path[0]}" if path else "config"
        inside = format_path(path[1:])
        findings.setdefault(
            (
                where if document.lines and where.line != document.line else path,
                path[-1:],
                problem.message,
            ),
            Finding(
                SPEC_RULE, Severity.ERROR, section, inside, problem.message, problem.fix, where
            ),
        )
    return list(findings.values())


def _locate(document: Document, path: FieldPath) -> Location:
    section = (f"{CONFIG_PREFIX}{path[0]}",) if path else ()
    return document.locate(("config", *section, *path[1:]))

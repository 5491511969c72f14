"""Findings as SARIF 2.1.0, for code scanning."""

import json
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rayfleet.errors import Location
from rayfleet.finding import Finding, Severity
from rayfleet.report.findings.outcome import Outcome, sentence
from rayfleet.report.findings.reference import explanations

_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.UNCHECKED: "note"}


def as_sarif(outcome: Outcome) -> str:
    from importlib.metadata import version  # Slow to import, and no other format needs it.

    results = [_result(finding) for finding in outcome.shown]
    results += (
        _result(finding) | {"suppressions": [{"kind": "inSource", "justification": waiver.reason}]}
        for finding, waiver in outcome.waived.items()
    )
    driver = {
        "name": "rayfleet",
        "version": version("rayfleet"),
        "rules": [_rule(rule_id) for rule_id in sorted({result["ruleId"] for result in results})],
    }
    return json.dumps(
        {
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{"tool": {"driver": driver}, "results": results}],
        },
        indent=2,
    )


def _rule(rule_id: str) -> dict[str, Any]:
    explanation = explanations()[rule_id]
    return {
        "id": rule_id,
        "shortDescription": {"text": " ".join(explanation.partition("\n\n")[0].split())},
        "fullDescription": {"text": " ".join(explanation.split())},
        "help": {"text": explanation},
    }


def _result(finding: Finding) -> dict[str, Any]:
    place: dict[str, Any] = {"logicalLocations": [{"fullyQualifiedName": finding.object}]}
    if finding.location:
        place["physicalLocation"] = _physical(finding.location)
    return {
        "ruleId": finding.rule,
        "level": _LEVELS[finding.severity],
        "message": {"text": sentence(finding)},
        "locations": [place],
    }


def _physical(location: Location) -> dict[str, Any]:
    path = Path(location.file)
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
    return {"artifactLocation": {"uri": uri}, "region": {"startLine": location.line or 1}}

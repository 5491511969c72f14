"""A live `pulumi preview`, parsed from the engine's event log."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rayfleet.checks.field import Field
from rayfleet.checks.scope import HELM_RELEASE, Subject
from rayfleet.checks.subjects import object_subject
from rayfleet.render.adopted.ownership import ADOPTED_ANNOTATION
from rayfleet.render.pod_specs import map_at
from rayfleet.render.publication import is_publication
from rayfleet.report.diff.changes import Change, Inventory, paired
from rayfleet.report.diff.fields import FieldChange
from rayfleet.report.diff.items import DiffItem, ItemType
from rayfleet.report.diff.live import with_live_values

_UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
_COLOURS = re.compile(r"<\{%.*?%\}>|\x1b\[[0-9;]*m")
_RELEASE = "kubernetes:helm.sh/v3:Release"
# A replacement is several steps on one URN.
_OPERATIONS = {
    "same": "same",
    "create": "create",
    "update": "update",
    "delete": "delete",
    "replace": "replace",
    "create-replacement": "replace",
    "delete-replaced": "replace",
    "import": "import",
    "import-replacement": "replace",
}


@dataclass(frozen=True)
class Step:
    operation: str
    type: str
    name: str
    fields: tuple[str, ...]
    """The fields that cause a replacement, or else those that differ."""
    old: DiffItem | None = None
    new: DiffItem | None = None


@dataclass(frozen=True)
class Violation:
    pack: str
    policy: str
    is_mandatory: bool
    resource: str
    message: str


@dataclass(frozen=True)
class Preview:
    steps: Sequence[Step]
    violations: Sequence[Violation]
    errors: Sequence[str]

    @property
    def changes(self) -> list[Step]:
        return [step for step in self.steps if step.operation != "same"]

    @property
    def counts(self) -> Mapping[str, int]:
        return Counter(step.operation for step in self.steps)

    @property
    def failed(self) -> bool:
        return bool(self.errors) or any(violation.is_mandatory for violation in self.violations)

    def inventory(self) -> Inventory:
        """The changes against the deployed state. The providers decide what is a replacement."""
        old = {step.old.key: step.old for step in self.steps if step.old}
        new = {step.new.key: step.new for step in self.steps if step.new}
        changes = {change.item.key: change for change in paired(old, new)}
        for step in self.steps:
            if step.old and step.new and step.old.key == step.new.key:
                seen = changes.pop(step.new.key, None)
                if step.operation not in ("same", "import"):
                    changes[step.new.key] = _as_planned(step, seen.fields if seen else ())
        return Inventory(old, new, list(changes.values()))


def _as_planned(step: Step, fields: Sequence[FieldChange]) -> Change:
    # Secrets all look alike in the events, so a step may name a field that seems unchanged.
    named = [FieldChange((name,), None, None) for name in step.fields or ("inputs",)]
    causes = [field for field in fields if field.is_at(*step.fields)] or named
    replacing = causes if step.operation == "replace" else ()
    return Change(step.old, step.new, tuple(fields or named), tuple(replacing), is_planned=True)


def preview_from(events: Sequence[Any]) -> Preview:
    steps: dict[str, Step] = {}
    violations, errors, has_ended = [], [], False
    for event in map(Field, events):
        metadata = event["resourcePreEvent"]["metadata"]
        if (urn := metadata["urn"].text()) and (step := _step(urn, metadata)):
            steps[urn] = _merged(steps.get(urn), step)
        if policy := event["policyEvent"]:
            violations.append(_violation(policy))
        if (diagnostic := event["diagnosticEvent"])["severity"].text() == "error":
            name = _name_in(diagnostic["urn"].text())
            errors.append(f"{name}: " * bool(name) + _plain_text(diagnostic["message"]))
        has_ended |= bool(event["summaryEvent"])
    if not (has_ended or errors):
        errors.append("The events end before the preview did, so they may leave changes out.")
    return Preview(list(steps.values()), [*dict.fromkeys(violations)], [*dict.fromkeys(errors)])


def _step(urn: str, metadata: Field) -> Step | None:
    operation = _OPERATIONS.get(metadata["op"].text() or "")
    kind = metadata["type"].text() or ""
    if operation is None or kind == "pulumi:pulumi:Stack":
        return None
    name = _name_in(urn)
    fields = tuple(_texts(metadata["keys"])) or tuple(_texts(metadata["diffs"]))
    old, new = (_item(kind, name, metadata[side], metadata) for side in ("old", "new"))
    if operation == "import":
        old = new
    elif old and new and _is_first_edit(metadata):
        live = _without_unknowns(metadata["old"]["outputs"].raw)
        body = with_live_values(new.body.raw, live)
        old = replace(old, subject=replace(old.subject, body=Field(body)))
    return Step(operation, kind, name, fields, old, None if operation == "delete" else new)


def _is_first_edit(metadata: Field) -> bool:
    """Of an adopted object, whose old inputs say nothing: see `kubernetes/adoption.py`."""
    was, now = (
        metadata[side]["inputs"]["metadata"]["annotations"][ADOPTED_ANNOTATION]
        for side in ("old", "new")
    )
    return bool(now and not was and metadata["old"]["outputs"]["metadata"])


def _merged(earlier: Step | None, step: Step) -> Step:
    if earlier is None:
        return step
    old, new = earlier.old or step.old, earlier.new or step.new
    return replace(step, old=old, new=new, fields=earlier.fields or step.fields)


def _item(kind: str, name: str, state: Field, metadata: Field) -> DiffItem | None:
    inputs = _without_unknowns(state["inputs"].raw)
    if not isinstance(inputs, dict):
        return None
    body = Field(inputs)
    if kind.startswith("aws:"):
        return DiffItem(
            name.partition(".")[0],
            ItemType.AWS,
            Subject(kind, name, None, body),
            protect=bool(state["protect"].flag()),
            retain=bool(state["retainOnDelete"].flag()),
        )
    provider = state["provider"].text() or metadata["provider"].text() or ""
    cluster = _name_in(provider.rpartition("::")[0])
    if kind == _RELEASE:
        release = Subject(HELM_RELEASE, body["name"].text() or name, body["namespace"].text(), body)
        return DiffItem(cluster, ItemType.CHART, release)
    if is_publication(body["kind"].text() or "", body["metadata"]["name"].text() or ""):
        return None
    if kind.startswith("kubernetes:"):
        inputs.pop("status", None)  # It is never applied, whatever a preview sends.
        annotations = map_at(inputs, "metadata", "annotations")
        if annotations.pop(ADOPTED_ANNOTATION, None):
            inputs["metadata"]["annotations"] = {
                key: value for key, value in annotations.items() if "pulumi.com/" not in key
            }
        item_type = ItemType.PATCH if kind.endswith("Patch") else ItemType.OBJECT
        return DiffItem(cluster, item_type, object_subject(inputs, lambda _: None))
    return None


def _without_unknowns(data: Any) -> Any:
    if isinstance(data, dict):
        return {k: _without_unknowns(v) for k, v in data.items() if not k.startswith("__")}
    if isinstance(data, list):
        return list(map(_without_unknowns, data))
    return "<unknown>" if data == _UNKNOWN else data


def _violation(policy: Field) -> Violation:
    return Violation(
        policy["policyPackName"].text() or "",
        policy["policyName"].text() or "",
        policy["enforcementLevel"].text() == "mandatory",
        _name_in(policy["resourceUrn"].text()),
        _plain_text(policy["message"]),
    )


def _texts(items: Field) -> Iterator[str]:
    return (text for item in items if (text := item.text()))


def _name_in(urn: str | None) -> str:
    parts = (urn or "").split("::", 3)
    return parts[3] if len(parts) == 4 and parts[2] != "pulumi:pulumi:Stack" else ""


def _plain_text(message: Field) -> str:
    return " ".join(_COLOURS.sub("", message.text() or "").split())

"""One pass over an object and its shape, which all the rules on fields share."""

from contextlib import suppress
from typing import Any

from rayfleet.checks.faults.schema.conditions import Relation
from rayfleet.checks.faults.schema.hints import fix_for, misspelling_of
from rayfleet.checks.faults.schema.relations import RELATIONS
from rayfleet.checks.faults.schema.values import (
    INVALID_VALUE,
    format_verdict,
    scalar_verdict,
    wrong_type,
)
from rayfleet.checks.field import Field, UnknownValueError
from rayfleet.checks.model.schema.shapes import Shape, shape_of
from rayfleet.checks.rule import Fault, error
from rayfleet.checks.scope import Subject, per_subject
from rayfleet.checks.templates import OTHER_TEMPLATES, pod_templates
from rayfleet.fieldpath import format_path
from rayfleet.render.late import Late
from rayfleet.spec.problems import shown

UNKNOWN_FIELD = "schema/unknown-field"
MISSING_FIELD = "schema/missing-field"
INVALID_COMBINATION = "schema/invalid-combination"

# Their required fields may not be empty either.
_OF_KUBERNETES = ("core/v1", "apps/v1", "batch/v1", "meta/v1", "networking/v1", "autoscaling/v2")
# Their operators merge the containers and claims that they are given into their own.
_COMPLETED_LATER = ("monitoring.coreos.com", "operator.karmada.io")

_SCALARS = (str, int, type(None))

# The parent's trail, the key in the parent, and the parent's shape. Cheaper than a Field.
_Trail = tuple["_Trail", str | int, Shape] | None


def faults_of(rule_id: str, subject: Subject) -> list[Fault]:
    return _walked(subject).get(rule_id, [])


@per_subject
def _walked(subject: Subject) -> dict[str, list[Fault]]:
    return _Walker(subject).run()


class _Walker:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        group = subject.kind.rpartition("/")[0]
        self._custom_resource = "." in group and not group.endswith(".k8s.io")
        self._has_known_crd = self._custom_resource and subject.kind not in OTHER_TEMPLATES
        self._is_whole = not subject.partial and group not in _COMPLETED_LATER
        self._faults: dict[str, list[Fault]] = {}
        self._count = 0

    def run(self) -> dict[str, list[Fault]]:
        body = self._subject.body.raw
        if isinstance(body, dict) and (shape := shape_of(body.get("apiVersion"), body.get("kind"))):
            self._struct(body, shape, None)
        elif self._subject.kind in OTHER_TEMPLATES:
            self._templates()
        return self._faults

    def _templates(self) -> None:
        """Of a kind that the table lacks. Its operator may fill in what they leave out."""
        deployment = shape_of("apps/v1", "Deployment")
        assert deployment
        for pod in pod_templates(self._subject):
            trail: _Trail = None
            for key in pod.template.path:
                trail = (trail, key, Shape("any"))
            self._value(pod.template.raw, deployment.fields["spec"].fields["template"], trail)
        self._faults.pop(MISSING_FIELD, None)

    def _value(self, value: Any, shape: Shape, trail: _Trail) -> None:
        expected, given = shape.type, type(value)
        if expected == "struct" and given is dict:
            self._struct(value, shape, trail)
        elif expected == "list" and given is list:
            self._list(value, shape, trail)
        elif expected == "map" and given is dict:
            self._map(value, shape, trail)
        elif expected == "any" or isinstance(value, Late):
            return
        elif expected in ("struct", "list", "map"):
            self._report(trail, *wrong_type(value, shape))
        elif verdict := scalar_verdict(value, shape, self._custom_resource):
            self._report(trail, *verdict)

    def _struct(self, data: dict[str, Any], shape: Shape, trail: _Trail) -> None:
        fields, before = shape.fields, self._count
        for key, value in data.items():
            child = fields.get(key)
            if child is None:
                self._unknown(key, shape, trail)
            elif type(value) is dict and child.type == "struct":
                self._struct(value, child, (trail, key, shape))
            elif type(value) is not child.plain and value is not None:
                self._value(value, child, (trail, key, shape))
        for key in shape.required:
            value = data.get(key)
            if value is None or (value == "" and shape.package in _OF_KUBERNETES):
                self._missing(key, data, shape, trail)
        # A misspelt or mistyped field would be reported again, as one that is not set.
        if (relations := RELATIONS.get((shape.package, shape.name))) and self._count == before:
            self._relate(self._field(trail), relations)

    def _relate(self, field: Field, relations: tuple[Relation, ...]) -> None:
        for relation in relations if self._is_whole else ():
            with suppress(UnknownValueError):
                for fault in relation(field):
                    self._add(INVALID_COMBINATION, fault)

    def _list(self, items: list[Any], shape: Shape, trail: _Trail) -> None:
        assert shape.item
        if len(items) < (least := shape.constraints.get("minItems", 0)):
            self._report(trail, INVALID_VALUE, f"It needs {least} or more items.", "Add them.")
        if len(items) > 1 and shape.constraints:
            self._too_many(items, shape, trail)
        for index, item in enumerate(items):
            if type(item) is not shape.item.plain:
                self._value(item, shape.item, (trail, index, shape))

    def _too_many(self, items: list[Any], shape: Shape, trail: _Trail) -> None:
        if len(items) > (most := shape.constraints.get("maxItems", len(items))):
            message = f"It has {len(items)} items; the limit is {most}."
            self._report(trail, INVALID_VALUE, message, "Remove some.")
        # Only a CRD enforces the keys that the Go type declares.
        keys = shape.constraints.get("mapKeys") if self._has_known_crd else None
        if (keys := shape.constraints.get("unique", keys)) is None:
            return
        seen = set()
        for index, item in enumerate(items):
            parts = tuple(map(item.get, keys)) if type(item) is dict else (item,)
            if any(parts) and all(type(part) in _SCALARS for part in parts):
                if parts in seen:
                    at: _Trail = (trail, index, shape)
                    message = f"An earlier item has the same {' and '.join(keys) or 'value'}."
                    at = (at, keys[0], shape) if keys else at
                    self._report(at, INVALID_VALUE, message, "Keep one.")
                seen.add(parts)

    def _map(self, data: dict[str, Any], shape: Shape, trail: _Trail) -> None:
        assert shape.item
        form = None if self._subject.partial else shape.constraints.get("keys")
        for key, value in data.items():
            if form and (verdict := format_verdict(str(key), form)):
                self._report((trail, key, shape), *verdict)
            if type(value) is not shape.item.plain and value is not None:
                self._value(value, shape.item, (trail, key, shape))

    def _unknown(self, key: str, shape: Shape, trail: _Trail) -> None:
        if self._subject.partial and key.startswith("$"):
            return  # A directive of a strategic merge patch.
        ancestors = []
        step = trail
        while step is not None:
            step, _, parent = step
            if parent.fields:
                ancestors.append((format_path(self._field(step).path), parent))
        self._report(
            (trail, key, shape),
            UNKNOWN_FIELD,
            f"{shape.name} has no field {shown(key)}, so the API server refuses the object or "
            "drops the field.",
            fix_for(key, shape, ancestors),
        )

    def _missing(self, key: str, data: dict[str, Any], shape: Shape, trail: _Trail) -> None:
        misspelt = (misspelling_of(other, shape) for other in data if other not in shape.fields)
        if not self._subject.partial and key not in misspelt:
            message = f"{shape.name} requires the field '{key}'."
            self._report((trail, key, shape), MISSING_FIELD, message, "Add it.")

    def _report(self, trail: _Trail, rule_id: str, message: str, fix: str) -> None:
        self._add(rule_id, error(self._field(trail), message, fix))

    def _add(self, rule_id: str, fault: Fault) -> None:
        self._faults.setdefault(rule_id, []).append(fault)
        self._count += 1

    def _field(self, trail: _Trail) -> Field:
        return self._subject.body if trail is None else self._field(trail[0])[trail[1]]

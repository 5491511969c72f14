"""Writes the table that the schema rules read, from the Go types of the modules in go.mod.

Run it after changing a version there: `.venv/bin/python tools/schema_table/generate.py`.
"""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
TABLE = HERE.parents[1] / "components/rayfleet/checks/model/schema/table.json"

_SCALARS = {"Quantity": "quantity", "IntOrString": "integer-or-string"}
_DURATION = "k8s.io/apimachinery/pkg/apis/meta/v1.Duration"
_CONSTRAINTS = (
    *("enum", "minimum", "maximum", "minLength", "maxLength", "pattern"),
    *("minItems", "maxItems"),
)
# The API server defaults these, or takes their zero value.
_NOT_ENFORCED = {"RoleRef.apiGroup", "HTTPHeader.value", "Sysctl.value", "LimitRangeSpec.limits"}
_NOT_WRITTEN_BY_USERS = {"status", "managedFields"}
# Kubernetes 1.35 has it, and so do the CRDs that were built against that version.
_OF_OLDER_VERSIONS: dict[str, Any] = {"k8s.io/api/core/v1.PodSpec": {"workloadRef": {}}}
# Karpenter's marker lists only the operators that it adds to those of Kubernetes.
_ADDED_OPERATORS = ["Gte", "Lte"]

Schema = dict[str, Any]


class TableBuilder:
    def __init__(self, schemas: dict[str, Schema], enums: dict[str, list[str]]) -> None:
        self._schemas = schemas
        self._enums = enums
        self._owners: dict[str, str] = {}
        self.structs: dict[str, Schema] = {}

    def named(self, full_name: str) -> Any:
        package, _, name = full_name.rpartition(".")
        schema = self._schemas[full_name]
        if name in _SCALARS:
            return _SCALARS[name]
        if full_name == _DURATION:
            return {"type": "string", "format": "duration"}
        if values := self._enums.get(full_name):
            # An empty string asks Kubernetes for the default.
            schema = {"enum": sorted({"", *values})} | schema
        if not ("properties" in schema or "allOf" in schema):
            return self._type(schema, package)
        key = "/".join(full_name.split("/")[-2:])
        if self._owners.setdefault(key, full_name) != full_name:
            raise SystemExit(f"{full_name} and {self._owners[key]} would share the key {key}.")
        if key not in self.structs:
            self.structs[key] = {}
            self.structs[key] = self._struct(full_name)
        return key

    def _struct(self, full_name: str) -> Schema:
        package, _, name = full_name.rpartition(".")
        schema = self._schemas[full_name]
        if "$ref" in schema:
            return self._struct(_target(schema["$ref"], package))
        properties = schema.get("properties", {}) | _OF_OLDER_VERSIONS.get(full_name, {})
        fields = {
            key: "any" if key in _NOT_WRITTEN_BY_USERS else self._type(value, package)
            for key, value in properties.items()
        }
        required = [
            key
            for key in schema.get("required", ())
            if "default" not in properties[key] and f"{name}.{key}" not in _NOT_ENFORCED
        ]
        for part in schema.get("allOf", ()):
            embedded = self._struct(_target(part["$ref"], package))
            fields = embedded["fields"] | fields
            required += embedded.get("required", ())
        return {"fields": fields} | ({"required": sorted(set(required))} if required else {})

    def _type(self, schema: Schema, package: str) -> Any:
        if schema.get("x-kubernetes-preserve-unknown-fields"):
            return "any"
        if "$ref" in schema:
            base = self.named(_target(schema["$ref"], package))
        elif "items" in schema:
            base = {"list": self._type(schema["items"], package)}
        elif isinstance(schema.get("additionalProperties"), dict):
            base = {"map": self._type(schema["additionalProperties"], package)}
        elif schema.get("x-kubernetes-int-or-string"):
            base = "integer-or-string"
        elif schema.get("type", "object") == "object":
            base = "any"
        else:
            base = "int32" if schema.get("format") == "int32" else schema["type"]
        constraints = {key: schema[key] for key in _CONSTRAINTS if key in schema}
        if schema.get("x-kubernetes-list-type") in ("map", "set"):
            constraints["mapKeys"] = schema.get("x-kubernetes-list-map-keys", [])
        if "(?i)" in constraints.get("pattern", ""):
            # Python takes a flag only at the very start.
            constraints["pattern"] = "(?i)" + constraints["pattern"].replace("(?i)", "")
        if constraints.get("enum") == _ADDED_OPERATORS:
            constraints["enum"] = [*base["enum"], *_ADDED_OPERATORS]
        if not constraints:
            return base
        return ({"type": base} if isinstance(base, str) else base) | constraints


def _target(reference: str, package: str) -> str:
    path, _, name = reference.removeprefix("#/definitions/").rpartition("~0")
    return f"{path.replace('~1', '/') or package}.{name}"


def _api_version(kind: dict[str, Any]) -> str:
    # Kubernetes' oldest groups are named by their folder, not by a marker.
    group = kind["Group"] or kind["Type"].split("/")[-2]
    return f"{group}/{kind['Version']}".removeprefix("core/")


def _dump() -> Any:
    packages = re.findall(r'_ "(.+)"', (HERE / "apis.go").read_text())
    command = ["go", "run", "-buildvcs=false", "-gcflags=all=-N -l -dwarf=false", ".", *packages]
    return json.loads(
        subprocess.check_output(command, cwd=HERE, env=os.environ | {"CGO_ENABLED": "0"})
    )


def _one_to_a_line(entries: dict[str, Any]) -> str:
    lines = (
        f"{json.dumps(key)}:{json.dumps(value, separators=(',', ':'), sort_keys=True)}"
        for key, value in sorted(entries.items())
    )
    return "{\n" + ",\n".join(lines) + "\n}"


def main() -> None:
    dump = _dump()
    builder = TableBuilder(dump["schemas"], dump["enums"])
    kinds = {
        f"{_api_version(kind)} {kind['Kind']}": {"type": builder.named(kind["Type"])}
        | ({"deprecated": True} if kind["Deprecated"] else {})
        for kind in dump["kinds"]
    }
    TABLE.write_text(
        f'{{"kinds":{_one_to_a_line(kinds)},\n"structs":{_one_to_a_line(builder.structs)}}}\n'
    )
    print(f"{TABLE.name}: {len(kinds)} kinds, {len(builder.structs)} types")


if __name__ == "__main__":
    main()

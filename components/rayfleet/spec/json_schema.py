"""A JSON Schema for stack files. It knows keys and types; `rayfleet check` knows the rest."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from rayfleet.spec.aws.zones import known_regions
from rayfleet.spec.instance_types import packaged_table
from rayfleet.spec.stack import CIPHERTEXT_KEY, SECRETS_SECTION, StackSpec

Schema = dict[str, Any]

_PREFIX = "rayfleet:"
_CIPHERTEXT = {
    "type": "object",
    "properties": {CIPHERTEXT_KEY: {"type": "string"}},
    "required": [CIPHERTEXT_KEY],
    "additionalProperties": False,
}


class _WithoutFieldTitles(GenerateJsonSchema):
    """An editor would show each above its description, and it only repeats the key."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def stack_file_schema() -> Schema:
    """In draft 7, which is what editors' YAML support reads."""
    stack = StackSpec.model_json_schema(
        ref_template="#/definitions/{model}", schema_generator=_WithoutFieldTitles
    )
    models, sections = stack["$defs"], stack["properties"]
    sections[SECRETS_SECTION]["additionalProperties"] = _CIPHERTEXT
    _suggest(models)
    for model in models.values():
        model.pop("required", None)  # A base or the defaults may hold any key.
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A rayfleet stack file",
        "type": "object",
        "required": ["config"],
        "properties": {
            "config": {
                "type": "object",
                "properties": {_PREFIX + key: section for key, section in sections.items()},
                # Keys of Pulumi's and of providers' are theirs to judge.
                "patternProperties": {f"^(?!{_PREFIX})": {}},
                "additionalProperties": False,
            }
        },
        "definitions": models,
    }


def _suggest(models: Schema) -> None:
    """Editors complete examples, and unlike an enum these refuse no newer name."""
    rows = packaged_table("instance_types.csv")
    current = [row["name"] for row in rows if row["current_generation"] == "true"]
    models["NodePoolSpec"]["properties"]["instanceType"]["examples"] = current
    for model in models.values():
        if "region" in model.get("properties", ()):
            model["properties"]["region"]["examples"] = known_regions()

"""The base class of all specs: frozen, strict, and reporting every problem in one pass."""

from collections.abc import Collection, Iterator
from functools import cache
from typing import Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    GetJsonSchemaHandler,
    ModelWrapValidatorHandler,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel

from rayfleet.spec.descriptions import field_descriptions
from rayfleet.spec.problems import (
    UNKNOWN_KEY,
    Problem,
    choices,
    nearest,
    problems_in,
    shown,
    validation_error,
)


class Spec(BaseModel):
    """Stack files use camelCase keys; Python may use those or the field names."""

    model_config = ConfigDict(
        frozen=True,
        strict=True,
        extra="forbid",
        alias_generator=to_camel,
        validate_by_name=True,
        hide_input_in_errors=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    def problems(self) -> Iterator[Problem]:
        """Contradictions between fields that are each valid. Paths start at this model."""
        return iter(())

    @classmethod
    def not_a_map(cls, value: Any) -> Problem | None:
        """A custom error for a value that is not a map, in place of "Expected a map"."""
        return None

    @classmethod
    @cache
    def written_keys(cls) -> tuple[str, ...]:
        return tuple(field.alias or name for name, field in cls.model_fields.items())

    @classmethod
    def corrected_keys(cls, data: dict[Any, Any], known: Collection[str] = ()) -> dict[str, Any]:
        """The values of misspelt keys, under the keys that were meant."""
        keys = cls.written_keys()
        unknown = [key for key in data if key not in (known or keys)]
        meant = {nearest(str(key), keys): data[key] for key in unknown}
        return {key: value for key, value in meant.items() if key and key not in data}

    @classmethod
    def __get_pydantic_json_schema__(
        cls, core_schema: Any, handler: GetJsonSchemaHandler, /
    ) -> dict[str, Any]:
        schema = handler(core_schema)
        properties = handler.resolve_ref_schema(schema).get("properties", {})
        descriptions = field_descriptions(cls)
        for name, key in zip(cls.model_fields, cls.written_keys(), strict=True):
            if name in descriptions and key in properties:
                properties[key] = properties[key] | {"description": descriptions[name]}
        return schema

    @model_validator(mode="wrap")
    @classmethod
    def _gather_problems(
        cls, data: Any, handler: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        if not isinstance(data, dict):
            if not isinstance(data, cls) and (refusal := cls.not_a_map(data)):
                raise validation_error(cls.__name__, [refusal])
            return handler(data)
        from_stack_file = info.context is not None
        known = {*cls.written_keys(), *(() if from_stack_file else cls.model_fields)}
        unknown = [str(key) for key in data if key not in known]
        problems = [
            Problem((key,), f"{UNKNOWN_KEY} {shown(key)}.", choices(key, cls.written_keys()))
            for key in unknown
        ]
        # A misspelt key is one mistake, so the rest is validated as if it were spelt right.
        corrected = cls.corrected_keys(data, known) if unknown else {}
        meant = {(key,) for key in corrected}
        try:
            model = handler({key: value for key, value in data.items() if key in known} | corrected)
            found = list(model.problems())
        except ValidationError as error:
            found = problems_in(error)
        problems += (problem for problem in found if problem.path[:1] not in meant)
        if problems:
            raise validation_error(cls.__name__, problems)
        return model

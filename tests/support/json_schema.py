"""The stack files' JSON Schema, in a real validator."""

from functools import cache

from jsonschema import Draft7Validator

from rayfleet.spec.json_schema import stack_file_schema


@cache
def _validator():
    return Draft7Validator(stack_file_schema())


def schema():
    return _validator().schema


def schema_errors(data):
    return [f"{e.json_path}: {e.message[:200]}" for e in _validator().iter_errors(data)]


def is_part_of_a_stack(excerpt):
    """Whether it holds keys of one model, or names that each map to such keys."""
    models = [m for m in schema()["definitions"].values() if "properties" in m]

    def suits(value, model):
        return _validator().evolve(schema=model).is_valid(value)

    return any(
        suits(excerpt, model) or all(suits(value, model) for value in excerpt.values())
        for model in models
    )

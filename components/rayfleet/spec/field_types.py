"""Looks up which model, or map of models, a stack file has at a given path."""

from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from rayfleet.fieldpath import FieldPath
from rayfleet.spec.base import Spec
from rayfleet.spec.stack import StackSpec


def type_at(path: FieldPath) -> Any:
    """Without `Annotated` and `| None`. None where the path leaves the schema."""
    found: Any = StackSpec
    for step in path:
        if model := as_model(found):
            fields = dict(zip(model.written_keys(), model.model_fields.values(), strict=True))
            found = _bare(fields[step].annotation) if step in fields else None
        else:
            found = item_type(found)
    return found


def item_type(container: Any) -> Any:
    """The type of a map's values or of a list's items. None for any other type."""
    return _bare(get_args(container)[-1]) if get_origin(container) in (dict, list) else None


def as_model(annotation: Any) -> type[Spec] | None:
    is_model = isinstance(annotation, type) and issubclass(annotation, Spec)
    return annotation if is_model else None


def _bare(annotation: Any) -> Any:
    if get_origin(annotation) in (Annotated, Union, UnionType):
        return _bare(get_args(annotation)[0])
    return annotation

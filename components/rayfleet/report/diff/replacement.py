"""The fields whose edit makes a provider replace a resource."""

from rayfleet.render.aws import types
from rayfleet.render.aws.replacement import REPLACING_INPUTS
from rayfleet.render.immutable import REPLACED
from rayfleet.report.diff.fields import FieldChange
from rayfleet.report.diff.items import DiffItem, ItemType

REPLACING_FIELDS = {**REPLACING_INPUTS, **REPLACED}


def replaces(item: DiffItem, field: FieldChange) -> bool:
    if item.type is ItemType.AWS and field.path == ("region",):
        return True
    if item.kind == types.LUSTRE and field.path == ("storageCapacity",):
        sizes = (field.old, field.new)
        return all(isinstance(size, int) for size in sizes) and bool(field.new < field.old)
    return field.is_at(*item.replace_on, *REPLACING_FIELDS.get(item.kind, ()))


def is_understood(item: DiffItem) -> bool:
    """False for an AWS type that is not in the table, so that any edit may be a replacement."""
    return item.type is not ItemType.AWS or item.kind in REPLACING_FIELDS

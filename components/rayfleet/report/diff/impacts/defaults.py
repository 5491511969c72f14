"""The impacts of changes that no assessor describes, summed up by key of the stack file."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from rayfleet.fieldpath import format_path
from rayfleet.render.aws import types
from rayfleet.report.diff.changes import Change
from rayfleet.report.diff.impact import Effect, Impact, Level, impact
from rayfleet.report.diff.impacts.context import DiffContext, cause
from rayfleet.report.diff.items import DiffItem, ItemType
from rayfleet.report.diff.replacement import is_understood
from rayfleet.wording import listed

# Nodes reach images, S3 and everything else outside the VPC through these.
_EGRESS_PATH = (types.ROUTE, types.NAT_GATEWAY, types.ROUTE_TABLE_ASSOCIATION)

_Outcome = tuple[Effect, Level, str]
"""With a sentence that follows the list of objects."""


def default_impacts(
    changes: Iterable[tuple[Change, bool]], context: DiffContext
) -> Iterator[Impact]:
    """Each change comes with whether it is known to be harmless."""
    groups: dict[tuple[str, str, _Outcome], list[Change]] = defaultdict(list)
    for change, is_harmless in changes:
        item = change.item
        groups[item.cluster, _owner(item, context), _outcome(change, is_harmless)].append(change)
    for (cluster, owner, (effect, level, note)), group in groups.items():
        objects = f"{_kinds([change.item for change in group])}."
        why = cause(field for change in group for field in change.replacing or change.fields)
        yield impact(effect, owner, cluster, objects, why, note, level=level)


def _outcome(change: Change, is_harmless: bool) -> _Outcome:
    item, operation = change.item, change.operation
    if operation == "update" and not (change.is_planned or is_understood(item)):
        unknown = "Only a live preview can tell whether this is a replacement."
        return Effect.UNKNOWN, Effect.UNKNOWN.level, unknown
    if is_harmless:
        return Effect.IN_PLACE if change.old else Effect.CREATES, Level.SAFE, ""
    if change.old and change.new and item.kind in _EGRESS_PATH:
        effect = Effect.REPLACES if change.replacing else Effect.IN_PLACE
        return effect, Level.CAUTION, "Connections that leave the VPC are dropped."
    if operation == "delete" and item.type is ItemType.PATCH:
        return Effect.IN_PLACE, Level.CAUTION, "It stays, without the fields that the stack set."
    if operation == "delete" and item.retain:
        return Effect.IN_PLACE, Level.CAUTION, "It stays, and the stack no longer manages it."
    if change.destroys:
        return Effect.REPLACES if change.new else Effect.DELETES, Level.CAUTION, ""
    if operation == "create":
        return Effect.CREATES, Level.CAUTION, "It may act on what is already running."
    return Effect.UNASSESSED, Level.CAUTION, "Read the changed fields."


def _owner(item: DiffItem, context: DiffContext) -> str:
    """The key of the stack file that asked for it."""
    origin = item.origin
    if (
        origin
        and item.cluster in context.new.bundle.clusters
        and not context.old_items_on(item.cluster)
    ):
        return f"cluster {item.cluster}"
    depth = (
        4
        if {"nodePools", "namespaces"} & set(origin[2:3]) or origin[2:4] == ("eks", "network")
        else 3
    )
    return format_path(origin[: 2 if origin[:1] == ("teams",) else depth]) or str(item)


def _kinds(items: list[DiffItem]) -> str:
    if len(items) <= 2:
        return ", ".join(map(str, items))
    counts = Counter(str(item).partition("/")[0] for item in items)
    return listed((f"{n} x {kind}" if n > 1 else kind for kind, n in counts.most_common()), 10)

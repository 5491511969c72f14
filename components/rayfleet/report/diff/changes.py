"""The changes between two bundles, including those that a replacement causes in its dependents."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from rayfleet.render.aws import types
from rayfleet.render.bundle import AwsResource, Data, StackBundle
from rayfleet.render.late import Ref
from rayfleet.report.diff.fields import FieldChange, changed_fields
from rayfleet.report.diff.items import DiffItem, Key, LateValues, aws_item, kubernetes_items
from rayfleet.report.diff.replacement import replaces

Operation = Literal["create", "delete", "replace", "update"]


@dataclass(frozen=True, eq=False)
class Change:
    old: DiffItem | None
    new: DiffItem | None
    fields: tuple[FieldChange, ...] = ()
    replacing: tuple[FieldChange, ...] = ()
    """Those of `fields` that cannot be changed in place."""
    is_planned: bool = False
    """The operation comes from a live preview, not from the table of replacing fields."""

    @property
    def item(self) -> DiffItem:
        item = self.new or self.old
        assert item
        return item

    @property
    def operation(self) -> Operation:
        if self.old and self.new:
            return "replace" if self.replacing else "update"
        return "create" if self.new else "delete"

    @property
    def destroys(self) -> bool:
        return self.operation in ("delete", "replace")

    def at(self, *prefixes: str) -> list[FieldChange]:
        return [field for field in self.fields if field.is_at(*prefixes)]


@dataclass(frozen=True)
class Inventory:
    old: Mapping[Key, DiffItem]
    new: Mapping[Key, DiffItem]
    changes: list[Change]


def inventory(
    old: StackBundle,
    new: StackBundle,
    old_secrets: Mapping[str, str],
    new_secrets: Mapping[str, str],
) -> Inventory:
    before = LateValues(old_secrets)
    old_aws = [aws_item(resource, region, before) for resource, region in _aws_resources(old)]
    new_aws, after = _resolved_aws(old_aws, new, new_secrets)
    old_items = {item.key: item for item in (*old_aws, *kubernetes_items(old, before))}
    new_items = {item.key: item for item in (*new_aws, *kubernetes_items(new, after))}
    return Inventory(old_items, new_items, list(paired(old_items, new_items)))


def _aws_resources(bundle: StackBundle) -> Iterator[tuple[AwsResource, str]]:
    return ((r, region) for region, part in bundle.aws.items() for r in part.resources)


def _resolved_aws(
    old: Iterable[DiffItem], new: StackBundle, secrets: Mapping[str, str]
) -> tuple[list[DiffItem], LateValues]:
    """Follows references to replaced resources, repeating until no further field changes."""
    before = {item.key: item for item in old}
    sources: dict[str, tuple[AwsResource, Change]] = {}
    late = LateValues(
        secrets, lambda ref: ref.source in sources and _renews(*sources[ref.source], ref)
    )
    while True:
        known = sum(len(change.fields) for _, change in sources.values())
        items = []
        for resource, region in _aws_resources(new):
            items.append(item := aws_item(resource, region, late))
            if item.key in before and (change := edit(before[item.key], item)):
                sources[resource.name] = resource, change
        if known == sum(len(change.fields) for _, change in sources.values()):
            return items, late


def _renews(source: AwsResource, change: Change, ref: Ref) -> bool:
    if change.replacing:
        # What depends on a resource that is deleted first goes with it, even if the name stays.
        stays = ref.attribute in source.inputs and not change.at(ref.attribute)
        return source.delete_before_replace or not stays
    is_version = source.type == types.LAUNCH_TEMPLATE and ref.attribute == "latestVersion"
    return is_version and len(change.fields) > len(change.at("tags", "updateDefaultVersion"))


def paired(old: Mapping[Key, DiffItem], new: Mapping[Key, DiffItem]) -> Iterator[Change]:
    """An object that moves to another namespace, or takes another generated name, is replaced."""
    gone = {key: item for key, item in old.items() if key not in new}
    movable = {(i.cluster, i.kind, i.given_name, i.origin): key for key, i in gone.items()}
    for key, item in new.items():
        before = old.get(key)
        if before is None:
            moved = movable.pop((item.cluster, item.kind, item.given_name, item.origin), None)
            before = gone.pop(moved) if moved else None
        if change := edit(before, item) if before else Change(None, item):
            yield change
    yield from (Change(item, None) for item in gone.values())


def edit(old: DiffItem, new: DiffItem) -> Change | None:
    fields = [
        *changed_fields(_options(old), _options(new)),
        *(f for f in changed_fields(old.body.raw, new.body.raw) if not f.is_at(*new.ignored)),
    ]
    moves = list(changed_fields(_identity(old), _identity(new)))
    fields = [*moves, *(field for field in fields if field not in moves)]
    replacing = [*moves, *(field for field in fields if replaces(new, field))]
    return Change(old, new, tuple(fields), tuple(replacing)) if fields else None


def _options(item: DiffItem) -> Data:
    return {
        "protect": item.protect,
        "retainOnDelete": item.retain,
        "managedAs": str(item.type),
    }


def _identity(item: DiffItem) -> Data:
    return {"metadata": {"name": item.subject.name, "namespace": item.subject.namespace}}

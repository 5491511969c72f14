"""The `DiffContext`: lookups over the whole comparison, for assessing a single change."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from rayfleet.checks import kinds
from rayfleet.checks.model.node_matching import can_schedule
from rayfleet.checks.model.nodes import Pool, known_pools
from rayfleet.checks.scope import Scope
from rayfleet.checks.templates import pod_templates
from rayfleet.conventions.labels import TEAM_LABEL
from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws import types
from rayfleet.report.diff.changes import Change, Inventory
from rayfleet.report.diff.fields import FieldChange
from rayfleet.report.diff.impacts.stores import left_behind
from rayfleet.report.diff.items import DiffItem, ItemType, Key
from rayfleet.report.diff.side import Side
from rayfleet.spec.karmada.section import CONTROL_PLANE
from rayfleet.wording import listed

STORES = {types.BUCKET: "bucket", types.EFS: "EFS file system", types.LUSTRE: "Lustre file system"}
WORKLOADS = (*kinds.RAY_KINDS, kinds.VOLCANO_JOB)

_GENERIC_KEYS = ("value", "name", "limits", "requests", "mountPath", "key", "operator", "effect")
_TELLING_KEYS = (
    "initContainers",
    "rules",
    "Statement",
    "env",
    "tolerations",
    "volumes",
    "volumeMounts",
    "affinity",
    "nodeSelector",
    "tags",
)


@dataclass(frozen=True)
class DiffContext:
    inventory: Inventory
    old: Side
    new: Side

    @cached_property
    def _changes(self) -> dict[Key, Change]:
        changes = self.inventory.changes
        return {item.key: c for c in changes for item in (c.old, c.new) if item}

    def change_of(self, key: Key) -> Change | None:
        return self._changes.get(key)

    def on_control_plane(self, copy: DiffItem) -> Change | None:
        return self.change_of((CONTROL_PLANE, *copy.key[1:]))

    @cached_property
    def destroyed_clusters(self) -> set[str]:
        """The EKS clusters that are deleted or replaced, with everything on them."""
        changes = self.inventory.changes
        return {c.item.cluster for c in changes if c.item.kind == types.CLUSTER and c.destroys}

    @cached_property
    def destroyed_stores(self) -> set[str]:
        changes = self.inventory.changes
        return {store_name(c.item) for c in changes if c.item.kind in STORES and c.destroys}

    @cached_property
    def stores_left_behind(self) -> dict[str, str]:
        old, new = self.old.spec, self.new.spec
        return left_behind(old, new) if old and new else {}

    def goes_with(self, item: DiffItem, owner_kinds: Iterable[str]) -> bool:
        """Whether an object of these kinds is deleted from the same part of the stack file."""
        parts = {item.origin[:length] for length in range(2, len(item.origin) + 1)}
        deleted = (self._deleted.get((item.cluster, kind), ()) for kind in owner_kinds)
        return not all(map(parts.isdisjoint, deleted))

    @cached_property
    def _deleted(self) -> dict[tuple[str, str], set[FieldPath]]:
        found = defaultdict(set)
        for change in self.inventory.changes:
            if change.new is None and change.item.origin:
                found[change.item.cluster, change.item.kind].add(change.item.origin)
        return dict(found)

    @cached_property
    def _changed_copies(self) -> set[FieldPath]:
        return {c.item.origin for c in self.inventory.changes if c.item.type is ItemType.COPY}

    def has_changed_copies(self, origin: FieldPath) -> bool:
        return origin in self._changed_copies

    @cached_property
    def removed_teams(self) -> dict[tuple[str, str], DiffItem]:
        """The namespace of each team that leaves a cluster, by cluster and team."""
        before, after = (_teams(side.values()) for side in (self.inventory.old, self.inventory.new))
        return {key: namespace for key, namespace in before.items() if key not in after}

    @cached_property
    def _old_by_cluster(self) -> dict[str, list[DiffItem]]:
        found = defaultdict(list)
        for item in self.inventory.old.values():
            found[item.cluster].append(item)
        return dict(found)

    def old_items_on(self, cluster: str) -> list[DiffItem]:
        return self._old_by_cluster.get(cluster, [])

    def old_pool(self, cluster: str, name: str) -> Pool | None:
        bundle = self.old.bundle.clusters.get(cluster)
        pools = known_pools(Scope([], bundle.nodes)) if bundle else ()
        return next((pool for pool in pools if pool.pool == name), None)

    def workloads_on(self, cluster: str, pool_name: str) -> Iterator[DiffItem]:
        """The workloads that may have pods on the pool today."""
        pool = self.old_pool(cluster, pool_name)
        for item in self.old_items_on(cluster) if pool else ():
            templates = pod_templates(item.subject) if item.kind in WORKLOADS else ()
            if pool and any(can_schedule(template.spec, pool) for template in templates):
                yield item


def store_name(item: DiffItem) -> str:
    return item.subject.name.partition(".store.")[2].rpartition(".")[0] or item.subject.name


def _teams(items: Iterable[DiffItem]) -> dict[tuple[str, str], DiffItem]:
    namespaces = (item for item in items if item.kind == "Namespace")
    named = ((item, item.body["metadata"]["labels"][TEAM_LABEL].text()) for item in namespaces)
    return {(item.cluster, team): item for item, team in named if team}


def cause(fields: Iterable[FieldChange]) -> str:
    names = [_short_name(field) for field in fields if not field.is_revision_hash]
    return f"Changed: {listed(names, 6)}." if names else ""


def _short_name(field: FieldChange) -> str:
    keys = field.keys
    named = [key for key in keys if key in _TELLING_KEYS][:1] or [
        k for k in keys if k not in _GENERIC_KEYS
    ]
    return (named or keys or ["all"])[-1]

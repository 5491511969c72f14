"""Whether a new object acts only on things that are as new, so that it can disturb nothing."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from rayfleet.checks import kinds
from rayfleet.checks.scope import HELM_RELEASE
from rayfleet.checks.templates import pod_templates
from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws import types
from rayfleet.report.diff.access.kubernetes import NETWORK_POLICY, requirements
from rayfleet.report.diff.changes import Change, Inventory
from rayfleet.report.diff.impacts.context import STORES, WORKLOADS
from rayfleet.report.diff.items import DiffItem, ItemType

# The object that stands for its part of the stack file.
_OWNERS = (*WORKLOADS, *STORES, "Namespace", HELM_RELEASE, kinds.QUEUE, types.NODE_GROUP)

_PodLabels = dict[tuple[str, str | None], list[frozenset[str]]]


@dataclass(frozen=True)
class NewTargets:
    inventory: Inventory

    def __contains__(self, change: Change) -> bool:
        item = change.item
        if change.old:
            return False
        if (
            item.kind == types.ROLE
            or item.cluster in self._clusters
            or self._is_in_new_namespace(item)
        ):
            return True
        if item.kind == NETWORK_POLICY:
            return self._selects_only_new_pods(item)
        if item.type is ItemType.PATCH or item.kind == HELM_RELEASE:
            return False
        owners = ((item.cluster, item.origin[:n]) for n in range(2, len(item.origin) + 1))
        return any(owner in self._owners for owner in owners)

    @cached_property
    def _created(self) -> list[DiffItem]:
        items = (change.item for change in self.inventory.changes if change.old is None)
        return [item for item in items if item.type is not ItemType.PATCH]

    @cached_property
    def _clusters(self) -> set[str]:
        return {item.cluster for item in self._created if item.kind == types.CLUSTER}

    @cached_property
    def _owners(self) -> set[tuple[str, FieldPath]]:
        owners = (item for item in self._created if item.kind in _OWNERS)
        return {
            (item.cluster, item.origin)
            for item in owners
            if item.kind != "Namespace" or self._is_in_new_namespace(item)
        }

    @cached_property
    def _namespaces(self) -> set[tuple[str, str | None]]:
        made = (item for item in self._created if item.kind == "Namespace")
        in_use = {(item.cluster, item.subject.namespace) for item in self.inventory.old.values()}
        return {key for item in made if (key := (item.cluster, item.subject.name)) not in in_use}

    def _is_in_new_namespace(self, item: DiffItem) -> bool:
        if item.type is ItemType.CHART:
            return False  # It reaches beyond the namespace that it runs in.
        name = item.subject.name if item.kind == "Namespace" else item.subject.namespace
        return (item.cluster, name) in self._namespaces

    def _selects_only_new_pods(self, policy: DiffItem) -> bool:
        wanted = requirements(policy.body["spec"]["podSelector"])
        where = policy.cluster, policy.subject.namespace
        old, new = (any(wanted <= labels for labels in side[where]) for side in self._pod_labels)
        return bool(wanted) and new and not old

    @cached_property
    def _pod_labels(self) -> tuple[_PodLabels, _PodLabels]:
        return _pod_labels(self.inventory.old.values()), _pod_labels(self._created)


def _pod_labels(items: Iterable[DiffItem]) -> _PodLabels:
    found = defaultdict(list)
    for item in items:
        for template in pod_templates(item.subject):
            labels = template.template["metadata"]["labels"].texts()
            pairs = frozenset(f"{key}={value}" for key, value in labels.items())
            found[item.cluster, item.subject.namespace].append(pairs)
    return found

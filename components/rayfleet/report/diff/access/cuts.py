"""The access that a change takes away, for every kind that grants or denies any."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from rayfleet.render.aws import types
from rayfleet.report.diff.access import aws, kubernetes
from rayfleet.report.diff.access.fields import lost_callers, lost_mounts
from rayfleet.report.diff.access.rules import Access, AccessRule, includes
from rayfleet.report.diff.changes import Change, Inventory
from rayfleet.report.diff.impact import Effect, Impact, Level, impact
from rayfleet.report.diff.items import DiffItem, ItemType, Key
from rayfleet.wording import listed

_RBAC = "rbac.authorization.k8s.io"
# Running pods fail at once when they lose access. People, and pods yet to start, are turned away.
_RUNNING, _LATER = Level.DISRUPTIVE, Level.CAUTION
_READERS: Mapping[str, tuple[Callable[[DiffItem], Access], Level]] = {
    kubernetes.NETWORK_POLICY: (kubernetes.network_policy, _RUNNING),
    f"{_RBAC}/Role": (kubernetes.role, _LATER),
    f"{_RBAC}/ClusterRole": (kubernetes.role, _LATER),
    f"{_RBAC}/RoleBinding": (kubernetes.role_binding, _LATER),
    f"{_RBAC}/ClusterRoleBinding": (kubernetes.role_binding, _LATER),
    "networking.k8s.io/Ingress": (kubernetes.ingress, _LATER),
    "PersistentVolume": (kubernetes.volume, _RUNNING),
    "Namespace": (kubernetes.namespace, _LATER),
    types.POLICY_ATTACHMENT: (aws.policy_attachment, _RUNNING),
    types.POD_IDENTITY: (aws.pod_identity, _RUNNING),
    types.ROUTE: (aws.route, _RUNNING),
    types.INGRESS_RULE: (aws.security_group_rule, _RUNNING),
    types.EGRESS_RULE: (aws.security_group_rule, _RUNNING),
    types.ACCESS_ENTRY: (aws.access_entry, _LATER),
    types.ACCESS_POLICY: (aws.access_policy, _LATER),
    types.CLUSTER: (aws.cluster_endpoint, _LATER),
}

_ByScope = Mapping[tuple[Hashable, ...], set[AccessRule]]


def access_of(item: DiffItem | None) -> Access:
    if item and item.kind in _READERS:
        return _READERS[item.kind][0](item)
    return aws.iam_policies(item) if item and item.type is ItemType.AWS else Access()


@dataclass(frozen=True)
class AccessCuts:
    """Compares with all rules of the other side, so that one which only moves is no cut."""

    inventory: Inventory

    def impacts(self, change: Change, *, has_new_target: bool) -> Iterator[Impact]:
        item = change.item
        lost = [rule.text for rule in access_of(change.old).allowed if self._is_lost(item, rule)]
        denied = [
            rule.text
            for rule in access_of(change.new).denied
            if not has_new_target and not _any_includes(self._old[1], item.cluster, rule)
        ]
        level = _READERS[item.kind][1] if item.kind in _READERS else _RUNNING
        yield from _cut(item, level, lost, denied)
        yield from _cut(item, _RUNNING, [t for f in change.fields for t in lost_mounts(f)])
        yield from _cut(item, _LATER, [t for f in change.fields for t in lost_callers(f)])

    def _is_lost(self, item: DiffItem, rule: AccessRule) -> bool:
        allowed, denied = self._new
        if _any_includes(allowed, item.cluster, rule):
            return False
        # Pods that no NetworkPolicy selects any more are open to all.
        return item.kind != kubernetes.NETWORK_POLICY or any(
            includes(other.terms[0], rule.terms[0]) or includes(rule.terms[0], other.terms[0])
            for other in denied.get((item.cluster, *rule.scope), ())
        )

    @cached_property
    def _old(self) -> tuple[_ByScope, _ByScope]:
        return _indexed(self.inventory.old)

    @cached_property
    def _new(self) -> tuple[_ByScope, _ByScope]:
        return _indexed(self.inventory.new)


def _indexed(items: Mapping[Key, DiffItem]) -> tuple[_ByScope, _ByScope]:
    """The rules that allow and those that deny, by cluster and scope."""
    allowed: _ByScope = defaultdict(set)
    denied: _ByScope = defaultdict(set)
    for item in items.values():
        access = access_of(item)
        for index, rules in ((allowed, access.allowed), (denied, access.denied)):
            for rule in rules:
                index[item.cluster, *rule.scope].add(rule)
    return allowed, denied


def _any_includes(index: _ByScope, cluster: str, rule: AccessRule) -> bool:
    rules = index.get((cluster, *rule.scope), ())
    return rule in rules or any(other.includes(rule) for other in rules)


def _cut(
    item: DiffItem, level: Level, lost: list[str], denied: Iterable[str] = ()
) -> Iterator[Impact]:
    sentences = [
        f"{words}: {texts}."
        for words, rules in (("No longer allowed", lost), ("Newly denied", denied))
        if (texts := listed(rules, joint="; "))
    ]
    if sentences:
        subject = f"cluster {item.cluster}" if item.kind == types.CLUSTER else str(item)
        yield impact(Effect.CUTS_ACCESS, subject, item.cluster, *sentences, level=level)

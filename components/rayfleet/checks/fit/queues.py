"""The limits on a Volcano queue, from its capability and from other queues' guarantees."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.fit.cluster import Nodes, optimistic_nodes, pessimistic_nodes
from rayfleet.checks.model.amounts import Amounts, figure, plus, read_amounts, show
from rayfleet.checks.model.volcano.queue_tree import ROOT
from rayfleet.checks.model.volcano.scheduler import scheduler_in
from rayfleet.checks.scope import Scope

_DEEPEST = 16


@dataclass(frozen=True)
class Queue:
    name: str
    parent: str
    capability: Amounts
    guarantee: Amounts


@dataclass(frozen=True)
class Limit:
    amount: int
    cause: Literal["capability", "guarantees", "quota", "pools"]
    """The last two are Kueue's: a quota, and the cohort that holds what rayfleet's pools offer."""
    reason: str
    queue: str
    """The queue whose capability it is, or that the guarantees leave short."""
    certain: bool = True


class Shortfall(NamedTuple):
    resource: str
    need: int
    limit: Limit


class Queues:
    """Follows the `proportion` and `capacity` plugins' realCapability."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.by_name = {s.name: _queue(s.name, s.body["spec"]) for s in scope.of_kind(kinds.QUEUE)}
        self._scheduler = scheduler = scheduler_in(scope)
        if scheduler:
            self._enforced = not scheduler.plugins.keys().isdisjoint(("proportion", "capacity"))
            capacity = scheduler.plugins.get("capacity", Field(None))
            self.is_tree = capacity["enableHierarchy"].raw is True
        else:
            self._enforced = True
            self.is_tree = any(queue.parent != ROOT for queue in self.by_name.values())
        self._held: dict[str, Amounts] = defaultdict(dict)
        for queue in self.by_name.values():
            if queue.name != ROOT:
                among = queue.parent if self.is_tree else ROOT
                self._held[among] = plus(self._held[among], queue.guarantee)
        self._limits: dict[tuple[str, str], list[Limit]] = {}

    @property
    def guaranteed(self) -> Amounts:
        """The sum of the guarantees of the top-level queues."""
        return self._held[ROOT]

    def limits(self, name: str, resource: str) -> list[Limit]:
        """A queue's limits on one resource, with the certain ones first."""
        if (name, resource) not in self._limits:
            found = self._find(name, resource) if self._enforced else []
            self._limits[name, resource] = sorted(found, key=lambda limit: not limit.certain)
        return self._limits[name, resource]

    def _find(self, name: str, resource: str) -> list[Limit]:
        queue = self.by_name.get(name)
        if resource == "pods" or (queue is None and name != "default"):
            return []
        queue = queue or Queue(name, ROOT, {}, {})
        if self.is_tree:
            return self._in_tree(queue, resource)
        limits = _capability(queue, resource)
        for view in (optimistic_nodes, pessimistic_nodes) if self.guaranteed.get(resource) else ():
            limits += self._of_cluster(queue, resource, self._scope.derived(view))
        return limits

    def _of_cluster(self, queue: Queue, resource: str, nodes: Nodes) -> list[Limit]:
        whole = nodes.total(resource)
        if whole is None:
            return []
        return self._after_guarantees(queue, resource, whole, "the nodes", ROOT, nodes.optimistic)

    def _in_tree(self, queue: Queue, resource: str) -> list[Limit]:
        """Root has no limit here, so guarantees hold only below some capability."""
        line = [queue]
        while (parent := self.by_name.get(line[-1].parent)) and line[-1].name != ROOT:
            line.append(parent)
            if len(line) > _DEEPEST:
                return _capability(queue, resource)
        known = self._scheduler is not None
        limits: list[Limit] = []
        for member in reversed(line):
            if limits:
                whole, of = min(limit.amount for limit in limits), f"queue {member.parent}"
                limits += self._after_guarantees(member, resource, whole, of, member.parent, known)
            limits = _capability(member, resource, known or member is queue) + limits
        return limits

    def _after_guarantees(
        self, queue: Queue, resource: str, whole: int, of: str, among: str, certain: bool
    ) -> list[Limit]:
        held, own = self._held[among].get(resource, 0), queue.guarantee.get(resource, 0)
        left = max(whole - held, 0) + own
        if left >= whole:
            return []
        reason = (
            f"queue {queue.name} can get at most {figure(resource, left)}, since other queues' "
            f"guarantee holds {figure(resource, held - own)} of the {show(resource, whole)} of {of}"
        )
        return [Limit(left, "guarantees", reason, queue.name, certain)]


def queues(scope: Scope) -> Queues:
    return Queues(scope)


def _queue(name: str, spec: Field) -> Queue:
    # Volcano reads a capability of 0 as no limit, but only for these two.
    capability = {
        resource: amount
        for resource, amount in read_amounts(spec["capability"]).items()
        if amount or resource not in ("cpu", "memory")
    }
    guarantee = read_amounts(spec["guarantee"]["resource"])
    return Queue(name, spec["parent"].text() or ROOT, capability, guarantee)


def _capability(queue: Queue, resource: str, certain: bool = True) -> list[Limit]:
    if resource not in queue.capability:
        return []
    amount = queue.capability[resource]
    reason = f"the capability of queue {queue.name} is {figure(resource, amount)}"
    return [Limit(amount, "capability", reason, queue.name, certain)]

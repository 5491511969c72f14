"""The quotas of ClusterQueues and Cohorts, and the most that a queue can ever get."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import is_ambiguous, known
from rayfleet.checks.model.amounts import read_amounts
from rayfleet.checks.scope import Scope, Subject

FlavorResource = tuple[str, str]

_DEEPEST = 16


class Quota(NamedTuple):
    """In thousandths. A limit of None is no limit."""

    nominal: int
    borrowing: int | None
    lending: int | None
    at: Field


def quotas_in(spec: Field) -> dict[FlavorResource, Quota]:
    """In the order in which Kueue tries the flavors."""
    found = {}
    for flavor in (flavor for group in spec["resourceGroups"] for flavor in group["flavors"]):
        for at in flavor["resources"]:
            amounts = read_amounts(at)
            limits = (amounts.get(key) for key in ("borrowingLimit", "lendingLimit"))
            key = (flavor["name"].text() or "", at["name"].text() or "")
            found[key] = Quota(amounts.get("nominalQuota", 0), next(limits), next(limits), at)
    return found


def parent_of(subject: Subject) -> str | None:
    """`cohort` and `parent` are the names in v1beta1 and v1alpha1."""
    spec = subject.body["spec"]
    keys = (
        ("cohortName", "cohort")
        if subject.kind == kinds.CLUSTER_QUEUE
        else ("parentName", "parent")
    )
    return next(filter(None, (known(spec[key]) for key in keys)), None)


@dataclass(eq=False)
class Member:
    """A ClusterQueue, or a cohort, which needs no object."""

    name: str
    subject: Subject | None = None
    parent: str | None = None

    def __post_init__(self) -> None:
        self.quotas = quotas_in(self.subject.body["spec"]) if self.subject else {}

    def quota(self, key: FlavorResource) -> Quota:
        return self.quotas.get(key) or Quota(0, None, None, Field(None))


class QuotaTree:
    """Follows Kueue's `potentialAvailable`."""

    def __init__(self, scope: Scope) -> None:
        self.queues, self.cohorts = (
            {
                s.name: Member(s.name, s, parent_of(s))
                for s in scope.of_kind(kind)
                if not is_ambiguous(s, scope)
            }
            for kind in (kinds.CLUSTER_QUEUE, kinds.COHORT)
        )
        self._children: dict[str, list[Member]] = defaultdict(list)
        for member in (*self.queues.values(), *self.cohorts.values()):
            if member.parent:
                self.cohorts.setdefault(member.parent, Member(member.parent))
                self._children[member.parent].append(member)
        self._subtrees: dict[tuple[Member, FlavorResource], int] = {}

    def ancestry(self, member: Member) -> list[Member]:
        """The member, and then the cohorts above it. Empty if they form a circle."""
        line = [member]
        while line[-1].parent and len(line) <= _DEEPEST:
            line.append(self.cohorts[line[-1].parent])
        return line if len(line) <= _DEEPEST else []

    def subtree(self, member: Member, key: FlavorResource) -> int:
        """Its own quota, and what those below it lend."""
        if (member, key) not in self._subtrees:
            below = self._children[member.name] if self.cohorts.get(member.name) is member else ()
            lent = (self.subtree(child, key) - self.kept(child, key) for child in below)
            self._subtrees[member, key] = member.quota(key).nominal + sum(lent)
        return self._subtrees[member, key]

    def kept(self, member: Member, key: FlavorResource) -> int:
        """What it never lends."""
        lending = member.quota(key).lending
        return 0 if lending is None else max(self.subtree(member, key) - lending, 0)

    def most(self, queue: Member, key: FlavorResource) -> tuple[int, Member]:
        """What it can get while all others are idle, and the member whose quota sets that."""
        *line, root = self.ancestry(queue)
        amount, bound = self.subtree(root, key), root
        for member in reversed(line):
            amount += self.kept(member, key)
            borrowing = member.quota(key).borrowing
            if borrowing is not None and self.subtree(member, key) + borrowing <= amount:
                amount, bound = self.subtree(member, key) + borrowing, member
        return amount, bound

    def holders(self, root: Member, key: FlavorResource) -> list[Member]:
        """Those of a root and all below it that have a quota of their own."""
        return self._holders.get((root, key), [])

    @cached_property
    def _holders(self) -> dict[tuple[Member, FlavorResource], list[Member]]:
        found: dict[tuple[Member, FlavorResource], list[Member]] = defaultdict(list)
        for member in (*self.queues.values(), *self.cohorts.values()):
            for root in self.ancestry(member)[-1:]:
                for key, quota in member.quotas.items():
                    found[root, key] += [member] if quota.nominal else []
        return found


def quota_tree(scope: Scope) -> QuotaTree:
    return QuotaTree(scope)

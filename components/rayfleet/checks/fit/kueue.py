"""Whether an idle Kueue would admit a workload, by its own assignment of flavors."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rayfleet.checks import kinds
from rayfleet.checks.fit.limit_ranges import limit_ranges
from rayfleet.checks.fit.queues import Limit, Shortfall
from rayfleet.checks.fit.requests import pod_requests
from rayfleet.checks.fit.workload import PodSet, Workload
from rayfleet.checks.model.accessors import labels_of
from rayfleet.checks.model.amounts import ONE, Amounts, figure
from rayfleet.checks.model.kueue.config import kueue_config
from rayfleet.checks.model.kueue.entries import Entry, cluster_queue, entries_of, meant_queue
from rayfleet.checks.model.kueue.flavors import flavor_spec, may_take
from rayfleet.checks.model.kueue.quotas import FlavorResource, Member, QuotaTree, quota_tree
from rayfleet.checks.scope import Scope
from rayfleet.conventions.labels import KUEUE_GROUP_LABEL
from rayfleet.render.objects import MANAGED_BY
from rayfleet.spec.quantity import GPU
from rayfleet.wording import listed

# Kueue's configuration often leaves others out of its counts, such as ephemeral-storage.
_ALWAYS_COUNTED = ("cpu", "memory", GPU)
_PARTIAL_ADMISSION = "kueue.x-k8s.io/job-min-parallelism"


@dataclass(frozen=True)
class Route:
    """How one set of pods gets its quota."""

    queue: Member
    is_whole: bool
    """All its pods take the same flavor, at once. Otherwise each is admitted by itself."""
    misspelt: str | None
    """The LocalQueue that it names, where `queue` is only the one that seems to be meant."""


def routes(workload: Workload, scope: Scope) -> list[Route | None]:
    """For each set of pods. None for one that Kueue does not see, or whose queue is not known."""
    subject = workload.subject
    entries = entries_of(subject, scope) if scope.derived(quota_tree).queues else []

    def route(pods: PodSet, entry: Entry) -> Route | None:
        local = meant_queue(entry.name, subject, scope)
        queue = cluster_queue(local, subject, scope)
        if queue is None or not scope.derived(quota_tree).ancestry(queue):
            return None
        is_partial = bool(subject.body["metadata"]["annotations"][_PARTIAL_ADMISSION])
        by_pod = entry.template is not None or subject.kind == kinds.DEPLOYMENT or is_partial
        is_whole = not by_pod or KUEUE_GROUP_LABEL in pods.labels
        return Route(queue, is_whole, None if local == entry.name else entry.name)

    def entry_for(pods: PodSet) -> Entry | None:
        own = (e for e in entries if e.template is None or e.template.raw is pods.template.raw)
        return next(own, None)

    return [route(pods, e) if (e := entry_for(pods)) else None for pods in workload.sets]


@dataclass
class Assignment:
    """Pods given to flavors in Kueue's order, each to the first that has room."""

    scope: Scope
    used: Counter[tuple[Member, FlavorResource]] = field(default_factory=Counter)
    taken: list[tuple[PodSet, str]] = field(default_factory=list)
    """The flavors that each set of pods has been given."""

    def add(self, workload: Workload, counts: Sequence[int]) -> Iterator[Shortfall]:
        defaults = limit_ranges(self.scope, workload.subject.namespace).default_requests
        for pods, count, route in zip(
            workload.sets, counts, routes(workload, self.scope), strict=True
        ):
            if route and count:
                # Kueue reads a job's templates, without the sidecars that KubeRay adds later.
                is_gated = KUEUE_GROUP_LABEL in pods.labels or not route.is_whole
                requests = (
                    pods.requests if is_gated else pod_requests(pods.template["spec"], defaults)
                )
                yield from self._add_set(pods, self._counted(requests), count, route)

    def _counted(self, requests: Amounts) -> Amounts:
        config = self.scope.derived(kueue_config)
        return {r: n for r, n in requests.items() if n and not (config and config.ignores(r))}

    def _add_set(
        self, pods: PodSet, requests: Amounts, count: int, route: Route
    ) -> Iterator[Shortfall]:
        offered: dict[str, list[str]] = {}
        for flavor, resource in route.queue.quotas:
            offered.setdefault(resource, []).append(flavor)
        groups: dict[tuple[str, ...], Amounts] = {}
        for resource, amount in (requests | ({"pods": ONE} if "pods" in offered else {})).items():
            groups.setdefault(tuple(offered.get(resource, ())), {})[resource] = amount
        for flavors, needs in groups.items():
            usable = [f for f in flavors if may_take(pods.spec, flavor_spec(f, self.scope))]
            if not usable:
                yield from self._without_flavor(pods, needs, count, route, flavors)
            elif shortfall := self._place(pods, needs, count, route, usable):
                yield shortfall

    def _place(
        self, pods: PodSet, needs: Amounts, count: int, route: Route, flavors: Sequence[str]
    ) -> Shortfall | None:
        queue, tree, left = route.queue, self.scope.derived(quota_tree), count
        before = {(f, r): self.used[queue, (f, r)] for f in flavors for r in needs}

        def room(flavor: str, resource: str) -> int:
            free = tree.most(queue, (flavor, resource))[0] - before[flavor, resource]
            return max(free, 0) // needs[resource]

        for flavor in flavors:
            fitting = min(left, *(room(flavor, resource) for resource in needs))
            if fitting and (fitting == left or not route.is_whole):
                self.used.update({(queue, (flavor, r)): n * fitting for r, n in needs.items()})
                self.taken.append((pods, flavor))
                left -= fitting
        if not left:
            return None
        best = max(flavors, key=lambda flavor: min(room(flavor, resource) for resource in needs))
        resource = min(
            needs, key=lambda name: (room(best, name) >= count, "/" not in name, room(best, name))
        )
        keys = [(flavor, resource) for flavor in ([best] if route.is_whole else flavors)]
        need = count * needs[resource] + sum(before[key] for key in keys)
        return Shortfall(resource, need, _limit(tree, route, keys, need, len(flavors)))

    def _without_flavor(
        self, pods: PodSet, needs: Amounts, count: int, route: Route, flavors: Sequence[str]
    ) -> Iterator[Shortfall]:
        name, is_configured = route.queue.name, self.scope.derived(kueue_config) is not None
        for resource, amount in sorted(needs.items(), key=lambda item: "/" not in item[0]):
            reason = f"ClusterQueue {name} has no quota of {resource}"
            if flavors:
                reason += (
                    f" in a flavor whose labels and taints admit {pods.name} ({listed(flavors)})"
                )
            certain = bool(flavors) or is_configured or resource in _ALWAYS_COUNTED
            limit = Limit(0, "quota", _after_guess(route, reason), f"ClusterQueue {name}", certain)
            yield Shortfall(resource, amount * count, limit)
            if flavors:
                return


def _limit(
    tree: QuotaTree, route: Route, keys: Sequence[FlavorResource], need: int, of: int
) -> Limit:
    queue, resource = route.queue, keys[0][1]
    amount = sum(tree.most(queue, key)[0] for key in keys)
    bound, root = tree.most(queue, keys[0])[1], tree.ancestry(queue)[-1]
    is_ours = root.subject is not None and MANAGED_BY.items() <= labels_of(root.subject).items()
    where = f"flavor{'s' * (len(keys) > 1)} {listed(flavor for flavor, _ in keys)}"
    reason = f"the quota of ClusterQueue {queue.name} is {figure(resource, amount)} in {where}"
    if len(keys) < of:
        reason += ", and Kueue does not split a group of pods among flavors"
    if bound is not queue:
        reason += f", with all that cohort {bound.name} can lend"
    # A cohort may have members that are not in the input.
    own = [queue.quota(key) for key in keys]
    limited = all(quota.borrowing is not None for quota in own)
    over_own = limited and need > sum(quota.nominal + (quota.borrowing or 0) for quota in own)
    certain = root is queue or is_ours or over_own
    if is_ours:
        return Limit(
            amount, "pools" if bound is root else "capability", reason, bound.name, certain
        )
    owner = f"ClusterQueue {queue.name}" if bound is queue else f"cohort {bound.name}"
    return Limit(amount, "quota", _after_guess(route, reason), owner, certain)


def _after_guess(route: Route, reason: str) -> str:
    if route.misspelt is None:
        return reason
    return f"there is no LocalQueue {route.misspelt}, and in the one that seems meant, {reason}"


def kueue_shortfalls(workload: Workload, counts: Sequence[int], scope: Scope) -> list[Shortfall]:
    """The first for each resource."""
    found: dict[str, Shortfall] = {}
    for shortfall in Assignment(scope).add(workload, counts):
        found.setdefault(shortfall.resource, shortfall)
    return list(found.values())


def first_counts(workload: Workload, scope: Scope) -> list[int]:
    """The pods of each set that Kueue must admit for the workload to start."""
    counts = []
    for pods, route in zip(workload.sets, routes(workload, scope), strict=True):
        if route and route.is_whole:
            counts.append(pods.start)
        else:
            counts.append(pods.least if workload.all_or_nothing else min(pods.least, 1))
    return counts

"""Each queue's share of a cluster, with all pools at their maximum and all queues busy."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rayfleet.checks import kinds
from rayfleet.checks.fit.cluster import pessimistic_nodes
from rayfleet.checks.fit.queues import Queues, queues
from rayfleet.checks.model.amounts import ONE, read_amounts
from rayfleet.checks.model.kueue.quotas import quota_tree
from rayfleet.checks.model.volcano.queue_tree import ROOT
from rayfleet.checks.model.volcano.scheduler import scheduler_in
from rayfleet.checks.scope import Scope
from rayfleet.render.kueue.quotas import unlimited


@dataclass(frozen=True)
class Share:
    """Amounts are in thousandths."""

    cluster: str
    queue: str
    parent: str | None
    weight: int | None
    """None where shares are absolute."""
    resource: str
    guarantee: int
    share: int | None
    """The amount that it can reclaim from other queues. None if the nodes are unknown."""
    limit: int | None
    """The most that it can hold while the others are idle. None if the nodes are unknown."""
    whole: int | None
    """The cluster's total, or the flavor's."""
    flavor: str | None = None
    """Set for a quota in Kueue."""


def queue_shares(cluster: str, scope: Scope) -> list[Share]:
    return [*_volcano_shares(cluster, scope), *_kueue_shares(cluster, scope)]


def _kueue_shares(cluster: str, scope: Scope) -> Iterator[Share]:
    """For each flavor, the resources that are limited."""
    tree = scope.derived(quota_tree)
    for name, queue in sorted(tree.queues.items()):
        line = tree.ancestry(queue)
        for key, quota in queue.quotas.items() if line else ():
            flavor, resource = key
            most = tree.most(queue, key)[0]
            if most < unlimited(resource) * ONE:
                whole = sum(one.quota(key).nominal for one in tree.holders(line[-1], key))
                is_lent = quota.lending != 0 or quota.borrowing != 0 or "/" in resource
                parent = queue.parent if line[2:] else None
                kept, share = (tree.kept(queue, key), quota.nominal) if is_lent else (0, 0)
                total = whole if is_lent else scope.derived(pessimistic_nodes).total(resource)
                yield Share(cluster, name, parent, None, resource, kept, share, most, total, flavor)


def _volcano_shares(cluster: str, scope: Scope) -> list[Share]:
    """The shares of GPUs and of each resource that a queue names, or else of CPUs."""
    specs = {s.name: s.body["spec"] for s in scope.of_kind(kinds.QUEUE) if s.name != ROOT}
    known, scheduler = scope.derived(queues), scheduler_in(scope)
    deserved = {name: read_amounts(spec["deserved"]) for name, spec in specs.items()}
    absolute = "capacity" in scheduler.plugins if scheduler else any(deserved.values())
    weights = {} if absolute else {n: s["weight"].integer() or 1 for n, s in specs.items()}
    resources = {p.gpu_resource for p in scope.pools if p.gpu_resource in p.allocatable}
    for name in specs:
        queue = known.by_name[name]
        resources |= {*deserved[name], *queue.guarantee, *queue.capability}
    shares = [
        share
        for resource in resources or ["cpu"]
        for share in _shares(cluster, scope, resource, deserved, weights)
    ]
    return sorted(
        shares, key=lambda s: (_ancestry(known, s.queue), "/" not in s.resource, s.resource)
    )


def _shares(
    cluster: str,
    scope: Scope,
    resource: str,
    deserved: Mapping[str, Mapping[str, int]],
    weights: Mapping[str, int],
) -> Iterator[Share]:
    known, whole = scope.derived(queues), scope.derived(pessimistic_nodes).total(resource)
    floors = {name: known.by_name[name].guarantee.get(resource, 0) for name in deserved}
    limits: dict[str, int | None] = {}
    for name in deserved:
        bounds = [limit.amount for limit in known.limits(name, resource)]
        limits[name] = min(bounds if whole is None else [*bounds, whole], default=None)
    weighted = {} if whole is None else by_weight(whole, weights, floors, limits)
    for name, limit in limits.items():
        stated = deserved[name].get(resource, 0)
        absolute = max(stated if limit is None else min(stated, limit), floors[name])
        parent = known.by_name[name].parent
        yield Share(
            cluster,
            name,
            None if parent == ROOT else parent,
            weights.get(name),
            resource,
            floors[name],
            weighted.get(name) if weights else absolute,
            limit,
            whole,
        )


def by_weight(
    whole: int,
    weights: Mapping[str, int],
    floors: Mapping[str, int],
    limits: Mapping[str, int | None],
) -> dict[str, int]:
    """Divides as Volcano's `proportion` plugin does: a capped queue's surplus goes to the rest."""
    shares, uncapped, left = dict.fromkeys(weights, 0.0), dict(weights), float(whole)
    while uncapped:
        total_weight = sum(uncapped.values())
        for name, weight in list(uncapped.items()):
            offered, limit = shares[name] + left * weight / total_weight, limits[name]
            shares[name] = max(offered if limit is None else min(offered, limit), floors[name])
            if limit is not None and offered >= limit:
                del uncapped[name]
        if (left := whole - sum(shares.values())) < 1:
            break
    return {name: round(share) for name, share in shares.items()}


def _ancestry(known: Queues, name: str) -> list[str]:
    """The queue's ancestors and itself, as a sort key that puts children after their parent."""
    line = [name]
    while (queue := known.by_name.get(line[0])) and queue.parent not in (ROOT, *line):
        line.insert(0, queue.parent)
    return line

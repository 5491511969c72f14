"""Nodes that an autoscaler buys for work that waits for its queue."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rayfleet.checks import kinds
from rayfleet.checks.fit.queues import Limit, queues
from rayfleet.checks.fit.workloads import FIT_KINDS, workload_of
from rayfleet.checks.model.accessors import containers_of
from rayfleet.checks.model.amounts import ONE, show
from rayfleet.checks.model.kueue.entries import cluster_queue, entries_of, own_entry
from rayfleet.checks.model.kueue.quotas import quota_tree
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import KUEUE_QUEUE_LABEL
from rayfleet.render.bundle import NodeShape
from rayfleet.render.objects import MANAGED_BY
from rayfleet.render.teams.names import ACCELERATOR
from rayfleet.spec.instance_types import instance_type, is_known_type
from rayfleet.spec.prices import HOURS_IN_A_MONTH
from rayfleet.wording import listed


class _Stake(NamedTuple):
    usd: float
    """For a month. 0 where a pool has no list price."""
    idle: int
    resource: str
    limit: Limit
    pools: list[str]


@rule("kueue/nodes-bought-for-waiting-work", kinds.QUEUE, needs_others=True)
def nodes_bought_for_waiting_work(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Where GPU pools can grow past a Volcano queue's limit, Kueue holds that queue's work back.

    Volcano marks a pod unschedulable whether it waits for nodes or for its queue, and a node
    autoscaler buys for both. The finding is on the queue with the most at stake.
    """
    name, stake = scope.derived(_largest_stake)
    if stake and name == subject.name:
        idle = show(stake.resource, stake.idle)
        cost = f", which list at ${stake.usd:,.0f} a month on demand" if stake.usd else ""
        yield warning(
            subject.body["spec"]["capability"][stake.resource],
            f"A node autoscaler buys for the work that waits in this queue, though "
            f"{stake.limit.reason}. In {listed(stake.pools)}, that can leave {idle} idle{cost}.",
            "Add `rayfleet:kueue: {}` to the stack file, which holds such work back. `rayfleet "
            "diff` says which workloads that restarts.",
        )


def _largest_stake(scope: Scope) -> tuple[str, _Stake | None]:
    if scope.of_kind(kinds.CLUSTER_QUEUE):
        return "", None
    names = sorted(scope.derived(queues).by_name)
    stakes = [(name, stake) for name in names for stake in _stakes(name, scope)]
    return max(stakes, key=lambda pair: pair[1][:2]) if stakes else ("", None)


def _stakes(queue: str, scope: Scope) -> Iterator[_Stake]:
    """The admitted work runs on the nodes that are always there, then the cheapest."""
    pools = list({pool.pool: pool.whole or pool for pool in known_pools(scope)}.values())
    for resource in sorted({pool.gpu_resource for pool in pools}):
        limits = [one for one in scope.derived(queues).limits(queue, resource) if one.certain]
        if not limits:
            continue
        limit = min(limits, key=lambda one: one.amount)
        offering = [pool for pool in pools if pool.allocatable.get(resource)]
        fixed = sum(pool.allocatable[resource] * pool.min_count for pool in offering)
        covered, idle = max(limit.amount / ONE - float(fixed), 0), []
        for pool in sorted(offering, key=lambda pool: _price(pool, resource)):
            growth = float(pool.ceiling(resource) - pool.allocatable[resource] * pool.min_count)
            if growth > covered:
                idle.append((pool, growth - covered))
            covered = max(covered - growth, 0)
        # A part of a node is bought anyway.
        if any(count >= pool.allocatable[resource] for pool, count in idle):
            prices = [_price(pool, resource) * count for pool, count in idle]
            usd = sum(prices) * HOURS_IN_A_MONTH if all(prices) else 0
            names = [f"pool {pool.pool}" for pool, _ in idle]
            yield _Stake(usd, round(sum(count for _, count in idle) * ONE), resource, limit, names)


def _price(pool: NodeShape, resource: str) -> float:
    """Of one device for an hour, or 0 if that is not known."""
    name = pool.instance_type or ""
    usd = instance_type(name).usd_per_hour if is_known_type(name) else None
    return (usd or 0) / float(pool.allocatable[resource])


@rule("kueue/bypassed", *FIT_KINDS, needs_others=True)
def bypassed(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """On a cluster with ClusterQueues for GPUs, a workload with GPUs names a LocalQueue.

    Otherwise nodes are bought for it whatever its queue holds. Kueue does not count its GPUs
    either, and admits other work that then finds none. A workload that requests nothing takes no
    quota, and gets no flavor's node labels.
    """
    if own := own_entry(subject, scope):
        queue = cluster_queue(own.name, subject, scope)
        is_free = queue and all(resource != "pods" for _, resource in queue.quotas)
        asks = any(one["resources"].raw for one in containers_of(subject))
        if is_free and not asks and not scope.of_kind("LimitRange"):
            message = "It requests nothing, so Kueue admits it at once and gives it no flavor."
            yield warning(own.at, message, "Give its containers requests.")
    members = scope.derived(quota_tree).queues.values()
    metered = {resource for member in members for _, resource in member.quotas}
    if not metered or subject.kind == kinds.POD_GROUP or entries_of(subject, scope):
        return
    workload = workload_of(subject, scope)
    for pods in workload.sets:
        if wanted := [
            r
            for r in metered & pods.requests.keys()
            if pods.requests[r] and re.search(ACCELERATOR, r)
        ]:
            has_twin = cluster_queue(workload.queue, subject, scope) is not None
            yield warning(
                subject.body["metadata"]["labels"],
                f"It asks for {min(wanted)} and names no LocalQueue, so Kueue neither holds it "
                "back nor counts it.",
                _way_in(subject, workload.queue if has_twin else "NAME"),
            )
            return


def _way_in(subject: Subject, queue: str | None) -> str:
    where = "it" if subject.kind == kinds.RAY_JOB else "its pod templates"
    label = f"Add the label {KUEUE_QUEUE_LABEL}: {queue} to {where}"
    if subject.adopted:
        return f"{label}, or remove `adopted`. Either restarts it."
    if any(subject.body["metadata"]["labels"][key].raw == v for key, v in MANAGED_BY.items()):
        config = " A Volcano Job also needs Kueue's operator.manageConfig, or its install."
        fix = "Give it a queue that rayfleet:kueue has, and no `kueue: false`."
        return fix + config * (subject.kind == kinds.VOLCANO_JOB)
    return f"{label}."

"""A plan as JSON data: cores, bytes, devices and dollars, and null for what is unknown."""

from typing import Any

from rayfleet.checks.model.amounts import ONE
from rayfleet.report.plan import list_prices
from rayfleet.report.plan.capacity import Capacity, combined
from rayfleet.report.plan.cost import Cost, CostLine
from rayfleet.report.plan.plan import Plan
from rayfleet.report.plan.platform import PlatformUse
from rayfleet.report.plan.shares import Share
from rayfleet.report.plan.span import Span
from rayfleet.report.plan.workloads import WorkloadFit
from rayfleet.spec.prices import HOURS_IN_A_MONTH

Data = dict[str, Any]


def plan_data(plan: Plan) -> Data:
    return {
        "clusters": {name: _cluster(plan, name) for name in plan.regions},
        "quotas": [
            {"region": q.region, "name": q.name, "code": q.code, "pools": q.pools}
            | {"vcpus": _span(q.vcpus), "default": q.default}
            for q in plan.quotas
        ],
        "otherQuotas": [
            {"region": q.region, **vars(q.quota), "needed": q.needed} for q in plan.other_quotas
        ],
        "monthlyUsd": _total(plan.cost),
        "prices": {
            "region": list_prices.REGION,
            "instancesDate": list_prices.instance_prices_date(),
            "othersDate": list_prices.DATE,
            "hoursInAMonth": HOURS_IN_A_MONTH,
        },
    }


def _cluster(plan: Plan, name: str) -> Data:
    pools = plan.pools_of(name)
    lines = [line for line in plan.cost.lines if line.cluster == name]
    return {
        "region": plan.regions[name],
        "capacity": _capacity(combined(pools)) if pools else None,
        "pools": {
            pool.pool: {"instanceTypes": pool.instance_types, "purchase": pool.purchase}
            | _capacity(pool)
            for pool in pools
        },
        "platform": next(_platform(use) for use in plan.platform if use.cluster == name),
        "queues": [_share(share) for share in plan.shares if share.cluster == name],
        "workloads": [_workload(fit) for fit in plan.workloads if fit.cluster == name],
        "costs": [_cost_line(line) for line in lines],
        "monthlyUsd": _total(Cost(lines)),
    }


def _span(span: Span | None) -> Data | None:
    return span and {"min": round(span.min, 2), "max": round(span.max, 2)}


def _units(thousandths: float | None) -> float | None:
    if thousandths is None:
        return None
    return thousandths / ONE if thousandths % ONE else int(thousandths // ONE)


def _capacity(capacity: Capacity) -> Data:
    return {
        "nodes": _span(capacity.nodes),
        "gpus": _span(capacity.gpus),
        "allocatable": {
            resource: {"min": _units(span.min), "max": _units(span.max)}
            for resource, span in capacity.allocatable.items()
        },
    }


def _amounts(amounts: dict[str, int]) -> Data:
    return {resource: _units(amount) for resource, amount in sorted(amounts.items()) if amount}


def _platform(use: PlatformUse) -> Data:
    return {
        "pods": [
            {
                "object": str(pods.subject),
                "partOf": pods.owner and pods.owner.name,
                "replicas": pods.replicas,
                "requests": _amounts(pods.requests),
                "pools": pods.pools,
            }
            for pods in use.pods
        ],
        "pools": {
            pool.pool: {
                "nodes": _span(pool.nodes),
                "daemonSetsPerNode": _amounts(pool.per_node),
                "taken": _amounts(pool.taken),
                "left": {
                    resource: {"min": _units(span.min), "max": _units(span.max)}
                    for resource, span in pool.left.items()
                },
            }
            for pool in use.pools
        },
        "reasons": use.reasons,
    }


def _share(share: Share) -> Data:
    names = {key: getattr(share, key) for key in ("queue", "parent", "weight", "resource")}
    names |= {"flavor": share.flavor} if share.flavor else {}
    return names | {key: _units(getattr(share, key)) for key in ("guarantee", "share", "limit")}


def _workload(fit: WorkloadFit) -> Data:
    return {
        "object": fit.workload,
        "queue": fit.queue,
        "verdict": fit.verdict,
        "reasons": fit.reasons,
        "groups": [
            {
                "name": group.name,
                "pods": {"min": group.least, "max": group.most},
                "room": _span(group.room),
                "perNode": {pool: _span(count) for pool, count in group.per_node.items()},
            }
            for group in fit.groups
        ],
    }


def _cost_line(line: CostLine) -> Data:
    return {
        "kind": line.kind,
        "item": line.item,
        "count": _span(line.count),
        "eachUsd": line.price and round(line.price.usd, 2),
        "ownPrice": bool(line.price and line.price.own),
        "monthlyUsd": _span(line.monthly),
        "note": line.note,
    } | ({"whenFullUsd": _span(line.when_full)} if line.when_full else {})


def _total(cost: Cost) -> Data:
    """`min` and `max` are null unless all is priced. `known` sums what is."""
    known = _span(cost.known) or {}
    return {end: known[end] if cost.is_complete(end) else None for end in ("min", "max")} | {
        "known": known
    }

"""A plan as tables of plain text, which the terminal and Markdown formats lay out."""

from collections.abc import Iterator
from functools import partial

from rayfleet.checks.model.amounts import figure
from rayfleet.report.plan import list_prices
from rayfleet.report.plan.capacity import Capacity, combined
from rayfleet.report.plan.cost import Cost, CostLine
from rayfleet.report.plan.plan import Plan
from rayfleet.report.plan.platform_tables import platform_tables
from rayfleet.report.plan.shares import Share
from rayfleet.report.plan.span import Span
from rayfleet.report.plan.table import Row, Table
from rayfleet.report.plan.wording import UNKNOWN, between, dollars, total_dollars
from rayfleet.report.plan.workloads import GroupFit
from rayfleet.spec.quantity import GPU
from rayfleet.wording import listed

_NONE = Span(0, 0)
_NOT_COUNTED = (
    "Not counted: traffic, load balancers, S3, EFS, persistent volumes, logs, keys and tax; nor "
    "the NAT and disks of a cluster or VPC that is already there."
)


def plan_tables(plan: Plan) -> list[Table]:
    """The plan's tables, without the empty ones."""
    tables = [
        _capacity(plan),
        _other_resources(plan),
        *platform_tables(plan.platform),
        _queues(plan),
        _workloads(plan),
        _quotas(plan),
        _other_quotas(plan),
    ]
    return [table for table in (*tables, _cost(plan)) if table.rows]


def _amounts(capacity: Capacity, resource: str) -> str:
    span = capacity.allocatable.get(resource)
    return between(span, partial(figure, resource)) if span else UNKNOWN


def _capacity(plan: Plan) -> Table:
    def figures(of: Capacity) -> list[str]:
        return [between(of.nodes), between(of.gpus), _amounts(of, "cpu"), _amounts(of, "memory")]

    rows = []
    for cluster in plan.regions:
        pools = plan.pools_of(cluster)
        for pool in pools:
            bought = [pool.purchase] * (pool.purchase != "on-demand")
            kind = ", ".join(filter(None, [listed(pool.instance_types, 3), *bought]))
            rows.append([cluster, pool.pool, kind, *figures(pool)])
        if len(pools) != 1:
            totals = figures(combined(pools)) if pools else [UNKNOWN] * 4
            rows.append([cluster, "(all)", "", *totals])
    if len(plan.regions) > 1 and all(map(plan.pools_of, plan.regions)):
        rows.append(["(all)", "", "", *figures(combined(plan.pools))])
    headers = ("Cluster", "Pool", "Type", "Nodes", "GPUs", "CPU", "Memory")
    note = "From minimum to maximum. CPU and memory are allocatable, before the platform's pods."
    return Table("Capacity", headers, rows, range(3, 7), [note])


def _other_resources(plan: Plan) -> Table:
    rows = [
        [pool.cluster, pool.pool, resource, _amounts(pool, resource)]
        for pool in plan.pools
        for resource, span in pool.allocatable.items()
        if resource not in ("cpu", "memory") and (resource, span) != (GPU, pool.gpus.times(1000))
    ]
    return Table(
        "Other allocatable resources", ("Cluster", "Pool", "Resource", "Amount"), rows, [3]
    )


def _queues(plan: Plan) -> Table:
    headers = ("Cluster", "Queue", "Resource", "Guarantee", "Share", "Of cluster", "Limit")
    notes = [
        "With every pool at its maximum. A queue gets its share while all are busy, and up to its "
        "limit while the others are idle."
    ]
    if any(share.flavor for share in plan.shares):
        notes.append("A row that names a flavor is a quota in Kueue, which admits no more.")
    return Table("Queues", headers, [_queue_row(s) for s in plan.shares], range(3, 7), notes)


def _queue_row(share: Share) -> Row:
    def amount(value: int | None) -> str:
        return UNKNOWN if value is None else figure(share.resource, value)

    place = f"in {share.parent}" if share.parent else share.weight and f"weight {share.weight}"
    part = UNKNOWN if share.whole is None else "-"
    if share.whole and share.share is not None:
        part = f"{share.share / share.whole:.0%}"
    return [
        share.cluster,
        f"{share.queue} ({place})" if place else share.queue,
        f"{share.resource} in {share.flavor}" if share.flavor else share.resource,
        amount(share.guarantee),
        amount(share.share),
        part,
        amount(share.limit),
    ]


def _workloads(plan: Plan) -> Table:
    rows, notes = [], ["Each is judged beside the platform alone, with every pool at its maximum."]
    for fit in plan.workloads:
        first = [fit.cluster, fit.workload, fit.verdict]
        groups = [_group_cells(group) for group in fit.groups] or [[UNKNOWN, "", "", ""]]
        rows += [[*([""] * 3 if n else first), *cells] for n, cells in enumerate(groups)]
        notes += (f"{fit.workload} on {fit.cluster}: {reason}" for reason in fit.reasons)
    headers = ("Cluster", "Workload", "Verdict", "Group", "Pods", "Room for", "Pools (per node)")
    return Table("Workloads", headers, rows, (4, 5), notes)


def _group_cells(group: GroupFit) -> Row:
    pools = ", ".join(f"{pool} ({between(count)})" for pool, count in group.per_node.items())
    most = group.most
    return [
        group.name.removeprefix("the ").removeprefix("worker group "),
        f"{group.least:,} or more" if most is None else between(Span(group.least, most)),
        between(group.room) if group.room else UNKNOWN,
        pools or ("none" if group.room else UNKNOWN),
    ]


def _quotas(plan: Plan) -> Table:
    rows = [
        [q.region, q.name, q.code or UNKNOWN, between(q.vcpus), *_against(q.vcpus.max, q.default)]
        for q in plan.quotas
    ]
    note = "For this stack alone. Replacing a pool, or rolling one without GPUs, adds nodes first."
    headers = ("Region", "Quota", "Code", "vCPUs", "Default", "Note")
    return Table("vCPU quotas", headers, rows, [3, 4], [note])


def _other_quotas(plan: Plan) -> Table:
    near = [q for q in plan.other_quotas if q.needed * 10 >= q.quota.default]
    rows = [
        [
            *(q.region, q.quota.name, q.quota.service, q.quota.code, f"{q.needed:,}"),
            *_against(q.needed, q.quota.default),
        ]
        for q in near
    ]
    notes = ["For this stack alone. A region's default VPC and its internet gateway count too."]
    if rest := len(plan.other_quotas) - len(near):
        notes.append(f"--format json has {rest} more, each below a tenth of its default.")
    headers = ("Region", "Quota", "Service", "Code", "Needed", "Default", "Note")
    return Table("Other quotas", headers, rows, [4, 5], notes)


def _against(needed: float, default: int | None) -> list[str]:
    if default is None:
        return [UNKNOWN, ""]
    return [f"{default:,}", "above the default" if needed > default else ""]


def _cost(plan: Plan) -> Table:
    def total(cluster: str, cost: Cost) -> Row:
        return [
            cluster,
            "(all)",
            "",
            "",
            total_dollars(cost, "min"),
            total_dollars(cost, "max"),
            "",
        ]

    rows = []
    for cluster in plan.regions:
        lines = [line for line in plan.cost.lines if line.cluster == cluster]
        rows += [*map(_cost_row, lines), total(cluster, Cost(lines))]
    if len(plan.regions) > 1:
        rows.append(total("(all)", plan.cost))
    headers = ("Cluster", "Item", "Count", "Each", "Minimum", "Maximum", "Note")
    return Table("Monthly cost", headers, rows, range(2, 6), list(_cost_notes(plan)))


def _cost_row(line: CostLine) -> Row:
    ends = [
        dollars(amount) if line.price or not count else UNKNOWN
        for count, amount in zip(line.count, line.monthly or _NONE, strict=True)
    ]
    own = ["your price"] if line.price and line.price.own else []
    if full := line.when_full:
        own.append(f"when full, {between(Span(round(full.min), round(full.max)), dollars)} by type")
    return [
        line.cluster,
        f"{line.kind}: {line.item}",
        between(line.count),
        dollars(line.price.usd) if line.price else UNKNOWN,
        *ends,
        "; ".join(filter(None, [line.note, *own])),
    ]


def _cost_notes(plan: Plan) -> Iterator[str]:
    yield plan.cost.basis
    at_list = {line.cluster for line in plan.cost.lines if line.price and not line.price.own}
    elsewhere = {plan.regions[cluster] or list_prices.REGION for cluster in at_list}
    if regions := sorted(elsewhere - {list_prices.REGION}):
        yield f"Prices differ in {', '.join(regions)}. Give yours under the cluster's prices."
    if keys := [f"clusters.{line.cluster}.{line.key}" for line in plan.cost.unknown]:
        yield f"For what is unknown, set {', '.join(dict.fromkeys(keys))}."
    yield _NOT_COUNTED

"""The sentences and rows that the text and the Markdown share, as plain text."""

from collections import Counter
from collections.abc import Iterator

from rayfleet.checks.model.amounts import figure
from rayfleet.finding import Severity
from rayfleet.report.diff.capacity import ENDS, CapacityChanges, CostChange, End, PoolChange
from rayfleet.report.diff.compare import ShownChange, StackDiff
from rayfleet.report.diff.impact import Impact, Level
from rayfleet.report.diff.preview import Preview, Step
from rayfleet.report.plan.capacity import PoolCapacity
from rayfleet.report.plan.wording import UNKNOWN, between, dollars, total_dollars
from rayfleet.wording import counted, listed

POOL_HEADERS = ("Pool", "Type", "Nodes", "GPUs", "CPUs", "Memory")
COST_HEADERS = ("Monthly cost", "Before", "After", "Change")
LEVEL_WORDS = {
    Level.DATA_LOSS: "deletes data",
    Level.DISRUPTIVE: "disruptive",
    Level.CAUTION: "needs a look",
    Level.SAFE: "safe",
}
_NOTES = {
    "new": "The stack file is new.",
    "deleted": (
        "The stack file is deleted. That destroys nothing by itself: this is what pulumi destroy "
        "does, which must run while the file is still there."
    ),
    "repaired": "The old stack file was invalid. Only a live preview can tell what changes.",
}


def verdict(diff: StackDiff) -> str:
    if diff.status == "invalid":
        return "invalid"
    if diff.has_errors:
        grave = diff.level >= Level.DISRUPTIVE
        return "has errors" + f"; {LEVEL_WORDS[diff.level]}" * grave
    if diff.status == "repaired":
        return "impact unknown"
    return "no change" if diff.is_empty else LEVEL_WORDS[diff.level]


def overview(diff: StackDiff) -> str:
    operations = Counter(change.operation for change in diff.changes)
    work = ", ".join(f"{count:,} to {operation}" for operation, count in operations.most_common())
    sentences = [_NOTES.get(diff.status, ""), f"Objects: {work}." * bool(work)]
    if (cost := diff.capacity.cost) and diff.capacity.cost_changes:
        least, most = (difference(cost, end) for end in ENDS)
        ends = least if least == most else f"{least} at the pools' min, {most} at their max"
        sentences.append(f"Change in monthly cost: {ends}.")
    return " ".join(filter(None, sentences))


def where(one: Impact) -> str:
    return listed(one.clusters, 10)


def explanation(one: Impact) -> str:
    return f"{one.detail} {'Only the live preview shows this.' * one.live}".strip()


def pool_rows(capacity: CapacityChanges) -> Iterator[list[str]]:
    return map(_pool_row, capacity.pools)


def _pool_row(change: PoolChange) -> list[str]:
    before, after = _pool_cells(change.old), _pool_cells(change.new)
    cells = (a if a == b else f"{a} → {b}" for a, b in zip(before, after, strict=True))
    return [f"{change.cluster}/{change.pool}", *cells]


def _pool_cells(pool: PoolCapacity | None) -> list[str]:
    if pool is None:
        return ["none", "0", "0", "0", "0"]
    purchase = f" ({pool.purchase})" * (pool.purchase != "on-demand")
    cpu, memory = (pool.allocatable.get(name) for name in ("cpu", "memory"))
    return [
        listed(pool.instance_types, 3, empty="described") + purchase,
        between(pool.nodes),
        between(pool.gpus),
        between(cpu, lambda amount: figure("cpu", amount)) if cpu else UNKNOWN,
        between(memory, lambda amount: figure("memory", amount)) if memory else UNKNOWN,
    ]


def quota_lines(capacity: CapacityChanges) -> Iterator[str]:
    for quota in capacity.quotas:
        yield (
            f'Quota "{quota.name}" in {quota.region}: needs {quota.new.max:,.0f} vCPUs, '
            f"and needed {quota.old.max:,.0f}."
        )


def cost_rows(cost: CostChange) -> Iterator[list[str]]:
    for end in ENDS:
        totals = (total_dollars(side, end) for side in (cost.old, cost.new))
        yield [f"every pool at its {end}", *totals, difference(cost, end)]


def cost_note(cost: CostChange) -> str:
    priced = cost.new if cost.new.lines else cost.old
    unpriced = [f"{line.cluster} {line.kind} ({line.item})" for line in priced.unknown]
    return priced.basis + f" No price for: {listed(unpriced)}." * bool(unpriced)


def difference(cost: CostChange, end: End) -> str:
    amount = round(cost.known_difference(end), 2)
    known = f"{'+' if amount > 0 else '-'}{dollars(abs(amount))}" if amount else ""
    if cost.is_uncertain(end):
        return f"{known} and {UNKNOWN}" if known else UNKNOWN
    return known or "$0"


def preview_summary(preview: Preview) -> str:
    counts = dict(preview.counts)
    same = counts.pop("same", 0)
    work = ", ".join(f"{count:,} to {operation}" for operation, count in sorted(counts.items()))
    failure = "The preview failed. " * preview.failed
    return f"{failure}Pulumi plans {work or 'no change'}; {same:,} unchanged."


def step_line(step: Step) -> str:
    fields = f" ({listed(step.fields)})" * bool(step.fields)
    return f"{step.operation} {step.type.rpartition(':')[2]} {step.name}{fields}"


def standing_note(diff: StackDiff) -> str:
    count = sum(f.severity is Severity.WARNING for f in diff.findings.standing)
    return f"Not new, and not listed: {counted(count, 'warning')}." * bool(count)


def change_lines(change: ShownChange) -> Iterator[str]:
    yield f"@@ {change.cluster}: {change.operation} {change.object} @@"
    for field in change.fields:
        yield from field.lines()

"""The plan's tables of what the platform takes, and of what it leaves."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from rayfleet.checks.fit.inventory import KnownPods
from rayfleet.checks.model.amounts import figure, total
from rayfleet.report.plan.platform import RESOURCES, PlatformUse, PoolUse
from rayfleet.report.plan.table import Row, Table
from rayfleet.report.plan.wording import UNKNOWN, between


def platform_tables(uses: Sequence[PlatformUse]) -> list[Table]:
    uses = [use for use in uses if use.pods]
    taken = Table(
        "Platform",
        ("Cluster", "Part", "Pods", "CPU", "Memory", "On each node"),
        [row for use in uses for row in _parts(use)],
        range(2, 5),
        [
            "The requests of what rayfleet installs. DaemonSets are on each node that they select.",
            *(f"On {use.cluster}: {reason}" for use in uses for reason in use.reasons),
        ],
    )
    left = Table(
        "Left for workloads",
        ("Cluster", "Pool", "Nodes", "DaemonSets (each node)", "Platform", "CPU", "Memory"),
        [[use.cluster, *_pool_cells(pool)] for use in uses for pool in use.pools],
        (2, 5, 6),
        ["With the platform spread over the first nodes, as the scheduler prefers."],
    )
    return [taken, left]


def _parts(use: PlatformUse) -> Iterator[Row]:
    by_owner = defaultdict(list)
    for pods in use.pods:
        by_owner[pods.owner.name if pods.owner else ""].append(pods)
    for name, pods_of_one in sorted(by_owner.items()):
        daemons = [(pods.requests, 1) for pods in pods_of_one if pods.replicas is None]
        each_node = (_size(total(daemons)) or "no requests") if daemons else ""
        yield [use.cluster, name, *_sums(pods_of_one), each_node]
    yield [use.cluster, "(all)", *_sums(use.pods), ""]


def _sums(pods: Sequence[KnownPods]) -> Row:
    count = sum(one.replicas or 0 for one in pods)
    amounts = total((one.requests, one.replicas or 0) for one in pods)
    sums = [str(count), *(figure(name, amounts.get(name, 0)) for name in RESOURCES)]
    return sums if count else [""] * len(sums)


def _size(amounts: dict[str, int]) -> str:
    cpu, memory = (amounts.get(name) for name in RESOURCES)
    parts = [cpu and f"{figure('cpu', cpu)} CPU", memory and figure("memory", memory)]
    return ", ".join(part for part in parts if part)


def _pool_cells(pool: PoolUse) -> Row:
    left = (
        between(pool.left[name], partial(figure, name)) if name in pool.left else UNKNOWN
        for name in RESOURCES
    )
    return [pool.pool, between(pool.nodes), _size(pool.per_node), _size(pool.taken), *left]

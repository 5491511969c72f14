"""Validation of a node pool against the limits of EKS managed node groups."""

from collections.abc import Iterator, Sequence

from rayfleet.conventions.version_numbers import version_of
from rayfleet.spec.aws.values import MAX_LABEL_LENGTH, MAX_TAINTS, RESERVED_LABEL_DOMAINS
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.problems import Problem
from rayfleet.spec.quantity import GI, parse_quantity

_MIN_DISK_GIB, _MAX_DISK_GIB = 20, 16384
_MAX_VERSION_SKEW = 3


def pool_zones(pool: NodePoolSpec, cluster_zones: Sequence[str]) -> list[str]:
    """The zones of a pool's node group. Accelerator and EFA pools default to a single one, because
    Auto Scaling rebalances zones by terminating nodes, which would break a running gang."""
    if pool.zones:
        return sorted(set(pool.zones))
    runs_gangs = pool.efa or any(machine.accelerator_count for machine in pool.machines)
    return list(cluster_zones[:1]) if runs_gangs else sorted(cluster_zones)


def node_group_problems(
    pool: NodePoolSpec, cluster_zones: Sequence[str], cluster_version: str
) -> Iterator[Problem]:
    if pool.karpenter:
        yield Problem(("karpenter",), "The pool is Karpenter's.", "Use KarpenterPool for it.")
        return
    if not pool.instance_type:
        yield Problem(("instanceType",), "A pool on EKS needs an instance type.", "Add it.")
        return
    for key in ("gpu", "architecture"):
        if getattr(pool, key) is not None:
            yield Problem((key,), f"On EKS, {key} follows from the instance type.", "Remove it.")
    yield from subnet_and_disk_problems(pool, cluster_zones)
    if (
        pool.version
        and not 0
        <= version_of(cluster_version)[1] - version_of(pool.version)[1]
        <= _MAX_VERSION_SKEW
    ):
        yield Problem(
            ("version",),
            f"Nodes of {pool.version} cannot join a cluster of {cluster_version}.",
            f"Use the cluster's version, or one at most {_MAX_VERSION_SKEW} older.",
        )
    yield from _label_problems(pool)
    yield from _taint_problems(pool)
    yield from _capacity_problems(pool)


def subnet_and_disk_problems(pool: NodePoolSpec, cluster_zones: Sequence[str]) -> Iterator[Problem]:
    for zone in sorted(set(pool.zones or ()) - set(cluster_zones)):
        yield Problem(
            ("zones",),
            f"The cluster has no subnet in {zone}.",
            f"Add it at the end of eks.zones, or use one of: {', '.join(cluster_zones)}.",
        )
    if pool.disk_size and not _MIN_DISK_GIB <= parse_quantity(pool.disk_size) / GI <= _MAX_DISK_GIB:
        yield Problem(
            ("diskSize",),
            f"A node cannot have a disk of {pool.disk_size}.",
            f"Use {_MIN_DISK_GIB}Gi, the image's size, to {_MAX_DISK_GIB}Gi.",
        )


def _label_problems(pool: NodePoolSpec) -> Iterator[Problem]:
    for key, value in sorted(pool.labels.items()):
        if domain := next((d for d in (*RESERVED_LABEL_DOMAINS, "rayfleet.io/") if d in key), None):
            yield Problem(
                ("labels", key),
                f"Labels under {domain} are reserved: a node group cannot set them.",
                "Use a key without it. Pods reach the pool through `pool`.",
            )
        elif len(key) > MAX_LABEL_LENGTH:
            yield _too_long(("labels", key), key)
        elif not value:
            yield Problem(("labels", key), "EKS refuses an empty label value.", 'Write "true".')


def _taint_problems(pool: NodePoolSpec) -> Iterator[Problem]:
    taints = pool.taints or []
    if len(taints) > MAX_TAINTS:
        yield Problem(("taints",), f"EKS allows {MAX_TAINTS} taints.", "Remove some.")
    seen = set()
    for index, taint in enumerate(taints):
        if len(taint.key) > MAX_LABEL_LENGTH:
            yield _too_long(("taints", index, "key"), taint.key)
        if not taint.value:
            yield Problem(
                ("taints", index, "value"),
                "The autoscaler overlooks a taint with no value, and buys nodes that stay empty.",
                "Give one, or leave the key out.",
            )
        if (taint.key, taint.effect) in seen:
            yield Problem(("taints", index), f"{taint.key} is listed twice.", "Keep one.")
        seen.add((taint.key, taint.effect))


def _too_long(path: tuple[str | int, ...], key: str) -> Problem:
    message = f"The key has {len(key)} characters, and EKS allows {MAX_LABEL_LENGTH} in all."
    return Problem(path, message, "Shorten it.")


def _capacity_problems(pool: NodePoolSpec) -> Iterator[Problem]:
    purchase_options = {
        "spot": pool.spot,
        "reservation": pool.reservation,
        "capacityBlock": pool.capacity_block,
    }
    chosen = [key for key, value in purchase_options.items() if value]
    if len(chosen) > 1:
        yield Problem((chosen[1],), f"The pool has both {chosen[0]} and {chosen[1]}.", "Keep one.")
    reserved = next((key for key in chosen if key != "spot"), None)
    if reserved and not pool.zones:
        yield Problem(("zones",), f"A {reserved} is in one zone.", "Give its zone id here.")
    placed = pool.placement_group not in ("auto", "none")
    if reason := reserved or ("efa" if pool.efa else "placementGroup" if placed else None):
        if len(set(pool.zones or ())) > 1:
            yield Problem(("zones",), f"A pool with {reason} needs one zone.", "Keep one.")
        if len(pool.machines) > 1 and reason != "placementGroup":
            yield Problem(
                ("alternativeTypes",), f"A pool with {reason} has one type.", "Remove them."
            )
    if pool.capacity_block and not pool.machines[0].capacity_block:
        yield Problem(
            ("capacityBlock",),
            f"{pool.instance_type} is not sold as Capacity Blocks.",
            "Use the block's type, or reservation for an on-demand reservation.",
        )

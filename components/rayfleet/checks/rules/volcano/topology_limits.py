"""Gangs with a hard topology limit, checked against the HyperNodes."""

from collections.abc import Iterator
from dataclasses import replace

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.fit.cluster import Layout, optimistic_nodes
from rayfleet.checks.fit.packing import Packing
from rayfleet.checks.fit.search import fits
from rayfleet.checks.fit.workload import Workload
from rayfleet.checks.fit.workloads import workload_of
from rayfleet.checks.model.amounts import show
from rayfleet.checks.model.nodes import Pool
from rayfleet.checks.model.volcano.gangs import GANG_KINDS, gang_of
from rayfleet.checks.model.volcano.hypernodes import Counts, discovered_levels, domains
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import TOPOLOGY_TIER_LABEL
from rayfleet.spec.volcano.topology import EC2_LAYER_LABEL
from rayfleet.wording import capital

# From "Prerequisites for Amazon EC2 topology". AWS adds to it, so this gives only warnings.
_FAMILIES_WITH_TOPOLOGY = ("g6e", "g7e", "hpc", "p3dn", "p4", "p5", "p6", "trn")


def _hard_limit(subject: Subject) -> tuple[Field, int | None] | None:
    """Where its tier is written, and the tier if that is a number."""
    at = gang_of(subject).topology
    if subject.kind in kinds.RAY_KINDS:
        tier = subject.body["metadata"]["labels"][TOPOLOGY_TIER_LABEL]
        text = tier.text() or ""
        number = int(text) if text.isascii() and text.isdigit() and len(text) < 10 else None
        return (tier, number) if at.raw == "hard" else None
    if not at or at["mode"].raw not in (None, "hard"):
        return None
    return at["highestTierName"] or at["highestTierAllowed"], at["highestTierAllowed"].integer()


@rule("volcano/topology-limit-ignored", *GANG_KINDS, needs_others=True)
def topology_limit_ignored(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A hard network topology names a tier, and not one above every HyperNode.

    Volcano spreads the gang over the whole cluster otherwise, and says nothing.
    """
    if (limit := _hard_limit(subject)) is None:
        return
    at, tier = limit
    top = max((domain.tier for domain in scope.derived(domains)), default=None)
    if not at:
        yield warning(at, "A hard topology with no tier limits nothing.", f"Add {at.path[-1]}.")
    elif tier is not None and top is not None and tier > top:
        message = f"Tier {tier} is above the highest HyperNode's {top}, so it limits nothing."
        yield warning(at, message, f"Use {top} or less.")


@rule("volcano/gang-exceeds-hypernode", *GANG_KINDS, needs_others=True)
def gang_exceeds_hypernode(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A gang with a hard topology limit fits inside one HyperNode of that tier or a lower one.

    The limit covers every pod of the gang, a Ray head too. It is an error in a stack file, and a
    warning among manifests, where more HyperNodes may exist.
    """
    at, tier = _hard_limit(subject) or (Field(None), None)
    known = scope.derived(domains) if tier else []
    allowed = {domain.counts: domain for domain in known if tier and domain.tier <= tier}
    if not allowed or all(tier and tier > domain.tier for domain in known):
        return
    workload = workload_of(subject, scope)
    layout = scope.derived(optimistic_nodes).layout(workload)
    if not layout.rooms or not fits(layout.packing):
        return
    if all(fits(_within(layout.packing, counts)) is False for counts in allowed):
        largest = allowed[max(allowed, key=sum)]
        yield (error if scope.pools else warning)(
            at,
            f"No HyperNode up to tier {tier} holds the whole gang. In the largest, {largest.name}: "
            f"{_shortage(workload, layout, largest.counts)}",
            "Raise the tier, make the gang smaller, put all its pods on those nodes, or use "
            "mode: soft.",
        )


def _within(packing: Packing, counts: Counts) -> Packing:
    bins = tuple(replace(b, count=count) for b, count in zip(packing.bins, counts, strict=True))
    items = tuple(
        replace(item, bins=frozenset(b for b in item.bins if counts[b])) for item in packing.items
    )
    return replace(packing, items=items, bins=bins)


def _shortage(workload: Workload, layout: Layout, counts: Counts) -> str:
    packing = _within(layout.packing, counts)
    for pods, item in zip(workload.sets, packing.items, strict=True):
        if pods.least and not item.bins:
            return f"no node can take {pods.name}."
    used = {b for item in packing.items for b in item.bins}
    nodes = ", ".join(f"{counts[b]} of {layout.rooms[b].pool}" for b in sorted(used))
    needs = ", ".join(show(*item) for item in sorted(workload.least_needs().items()) if item[1])
    return f"it needs {needs} at once, and there are at most these nodes: {nodes}."


@rule("volcano/hard-topology-may-wait", *GANG_KINDS, needs_others=True)
def hard_topology_may_wait(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A hard limit on EC2's network layers is for nodes that have them, and that are there already.

    Only some instance types are labelled with their layers. An autoscaler knows nothing of
    HyperNodes, so the nodes that it adds may lie in different ones.
    """
    limit = _hard_limit(subject)
    sources = scope.derived(discovered_levels) if limit else []
    if not (limit and sources and all(s[-1].startswith(EC2_LAYER_LABEL) for s in sources)):
        return
    workload = workload_of(subject, scope)
    layout = scope.derived(optimistic_nodes).layout(workload)
    growing = []
    for pods, item in zip(workload.sets, layout.packing.items, strict=True):
        pools = [layout.rooms[b].pool for b in sorted(item.bins) if pods.least]
        if pools and not any(map(_may_have_layers, pools)):
            yield warning(
                limit[0],
                f"EC2 is not known to give the network layers of {pools[0].instance_type}, so "
                f"{pods.name} on {pools[0]} would be in no HyperNode, and the gang would wait.",
                "Put every pod on a type that has them, such as p5 or g6e, or use mode: soft.",
            )
            return
        if pools and all(pool.min_count < pool.max_count for pool in pools):
            growing.append(pools[0])
    if growing:
        yield warning(
            limit[0],
            f"{capital(str(growing[0]))} grows on demand, and its new nodes may lie in different "
            "HyperNodes, where the gang would wait while they are paid for.",
            "Give the pool a fixed size, or use mode: soft.",
        )


def _may_have_layers(pool: Pool) -> bool:
    if f"{EC2_LAYER_LABEL}1" in pool.labels or not pool.instance_type:
        return True
    return pool.instance_type.startswith(_FAMILIES_WITH_TOPOLOGY)

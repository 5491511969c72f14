"""Volcano's HyperNodes, written out or discovered, and the nodes that each can have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import is_chart
from rayfleet.checks.model.embedded import Embedded, embedded_yaml
from rayfleet.checks.model.node_matching import selector_obstacles
from rayfleet.checks.model.nodes import Pool, known_pools
from rayfleet.checks.model.volcano.scheduler import CONFIG_KINDS, chart_values
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import HOSTNAME_LABEL
from rayfleet.conventions.operators import CONTROLLER_CONFIG_KEY
from rayfleet.render.node_terms import required_nodes
from rayfleet.versions import VOLCANO_CHART

Counts = tuple[int, ...]


@dataclass(frozen=True)
class Domain:
    name: str
    tier: int
    counts: Counts
    """At most this many nodes of each pool. What is not known counts in its favour."""


def domains(scope: Scope) -> list[Domain]:
    pools = known_pools(scope)
    found = list(_written(scope, pools))
    for levels in scope.derived(discovered_levels):
        found += _discovered(levels, pools)
    return found


def _written(scope: Scope, pools: Sequence[Pool]) -> Iterator[Domain]:
    everything = tuple(pool.max_count for pool in pools)
    homes = {name: pool for pool in pools for name in pool.node_names}
    known: dict[str, Counts] = {}
    tiers = {node: node.body["spec"]["tier"].integer() or 0 for node in scope.of_kind(HYPER_NODE)}
    for node in sorted(tiers, key=tiers.__getitem__):
        members = []
        for member in node.body["spec"]["members"]:
            selector = member["selector"]
            name = selector["exactMatch"]["name"].text() or ""
            if member["type"].raw == "HyperNode":
                members.append(known.get(name, everything))
            elif name:
                members.append(tuple(int(homes.get(name, pool) is pool) for pool in pools))
            else:
                matched = selector["labelMatch"]
                members.append(tuple(p.max_count * _may_match(matched, p) for p in pools))
        summed = map(sum, zip(*members, strict=True)) if members else everything
        known[node.name] = tuple(map(min, summed, everything))
        yield Domain(f"HyperNode {node.name}", tiers[node], known[node.name])


def _may_match(selector: Field, pool: Pool) -> bool:
    # Nodes that are alike share a pool, which has only the first one's host name.
    if not selector or HOSTNAME_LABEL in repr(selector.raw):
        return True
    expressions = [item.raw for item in selector["matchExpressions"]]
    spec = {
        "nodeSelector": selector["matchLabels"].texts(),
        "affinity": required_nodes([expressions]) if expressions else None,
    }
    return not any(obstacle.certain for obstacle in selector_obstacles(Field(spec), pool))


def _discovered(levels: Sequence[str], pools: Sequence[Pool]) -> Iterator[Domain]:
    for tier, label in enumerate(reversed(levels), 1):
        values = sorted({pool.labels[label] for pool in pools if label in pool.labels})
        for value in values or [""]:
            counts = tuple(
                pool.max_count * (pool.may_have_label(label) or pool.labels.get(label) == value)
                for pool in pools
            )
            yield Domain(f"the nodes with {label}" + f"={value}" * bool(value), tier, counts)


HYPER_NODE = "topology.volcano.sh/HyperNode"


def controller_config(subject: Subject) -> Embedded:
    if is_chart(subject, VOLCANO_CHART.name):
        return Embedded(chart_values(subject)["controller_config_override"])
    return embedded_yaml(subject.body["data"][CONTROLLER_CONFIG_KEY])


def discovered_levels(scope: Scope) -> list[list[str]]:
    """For each discovered topology, the labels of its tiers, widest first."""
    configs = (controller_config(subject).root for subject in scope.of_kind(*CONFIG_KINDS))
    found = (
        [level["nodeLabel"].text() or "" for level in levels][:-1]
        for config in configs
        for source in config["networkTopologyDiscovery"]
        if source["enabled"].raw is True and source["source"].raw == "label"
        for _, levels in source["config"]["networkTopologyTypes"].entries()
    )
    return [labels for labels in found if labels]

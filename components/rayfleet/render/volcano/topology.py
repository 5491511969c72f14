"""HyperNodes, and the controller's configuration that discovers them."""

from collections.abc import Iterator

from rayfleet.conventions.labels import HOSTNAME_LABEL
from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.objects import kubernetes_object, present
from rayfleet.render.patch import patched_object
from rayfleet.render.platform import Platform
from rayfleet.spec.problems import Problem, SpecError, choices
from rayfleet.spec.volcano.topology import HyperNodeSpec, TopologySpec


def controller_config(spec: TopologySpec) -> Data:
    # The controller discards the last label.
    levels = [{"nodeLabel": label} for label in (*spec.discover, HOSTNAME_LABEL)]
    config = {"networkTopologyTypes": {"network": levels}}
    return {"networkTopologyDiscovery": [{"source": "label", "enabled": True, "config": config}]}


def render_hyper_nodes(spec: TopologySpec, platform: Platform) -> list[Manifest]:
    """The HyperNodes, lowest tier first.

    While a member is missing, Volcano schedules no gang that has a topology limit.
    """
    clusters = {None, *(pool.cluster for pool in platform.pools.values())}
    ordered = sorted(spec.hyper_nodes.items(), key=lambda item: (item[1].tier, item[0]))
    return [
        _hyper_node(name, hyper_node, platform)
        for name, hyper_node in ordered
        if hyper_node.cluster in clusters
    ]


def _hyper_node(name: str, spec: HyperNodeSpec, platform: Platform) -> Manifest:
    origin = ("volcano", "topology", "hyperNodes", name)
    members = [{"type": "Node", "selector": each} for each in _selectors(spec, platform, origin)]
    members += (
        {"type": "HyperNode", "selector": {"exactMatch": {"name": child}}}
        for child in sorted(set(spec.hyper_nodes))
    )
    body = kubernetes_object(
        "topology.volcano.sh/v1alpha1",
        "HyperNode",
        name,
        spec=present(tier=spec.tier, tierName=spec.tier_name, members=members),
    )
    return Manifest(patched_object(body, spec.patch, origin), origin)


def _selectors(spec: HyperNodeSpec, platform: Platform, origin: FieldPath) -> Iterator[Data]:
    for name in sorted(set(spec.pools)):
        if name not in platform.pools:
            fix = f"{choices(name, list(platform.pools))} Or name the HyperNode's cluster."
            raise SpecError([Problem((*origin, "pools"), f"There is no node pool '{name}'.", fix)])
        yield {"labelMatch": {"matchLabels": dict(platform.pools[name].selector)}}
    if spec.node_labels:
        yield {"labelMatch": {"matchLabels": dict(sorted(spec.node_labels.items()))}}
    yield from ({"exactMatch": {"name": name}} for name in sorted(set(spec.nodes)))
    if spec.node_pattern:
        yield {"regexMatch": {"pattern": spec.node_pattern}}

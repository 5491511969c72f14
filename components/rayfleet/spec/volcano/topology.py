"""HyperNodes: groups of nodes that are close on the network."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from rayfleet.conventions.labels import HOSTNAME_LABEL
from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.problems import Problem, choices, invalid
from rayfleet.spec.references import ClusterName
from rayfleet.spec.values import LabelKey, Labels, Name, ObjectName, Positive, Text

EC2_LAYER_LABEL = "topology.k8s.aws/network-node-layer-"

_EC2_LAYERS = {"eks": 3, "eks-4-layers": 4}


def _named_labels(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value not in _EC2_LAYERS:
        fix = f"{choices(value, list(_EC2_LAYERS))} Or list node labels, widest first."
        raise invalid(f"Unknown source '{value}'.", fix)
    return [f"{EC2_LAYER_LABEL}{layer + 1}" for layer in range(_EC2_LAYERS[value])]


def _levels(labels: list[str]) -> list[str]:
    if HOSTNAME_LABEL in labels:
        raise invalid(f"{HOSTNAME_LABEL} is no tier, and rayfleet adds it.", "Remove it.")
    if len(set(labels)) < len(labels):
        raise invalid("A label is repeated, so Volcano would drop them all.", "Keep each once.")
    return labels


DiscoveryLabels = Annotated[
    list[LabelKey],
    BeforeValidator(_named_labels, json_schema_input_type=str | list[str]),
    AfterValidator(_levels),
]


class HyperNodeSpec(Spec):
    tier: Positive = 1
    """Its level. Lower is closer, and its `hyperNodes` are lower than it."""
    tier_name: Name | None = None
    """A name for that level, for other tools' `highestTierName`."""
    cluster: ClusterName | None = None
    """The cluster that it describes. Left out, every one."""
    pools: list[Name] = Field(default_factory=list)
    """Node pools whose nodes are all in it."""
    node_labels: Labels = Field(default_factory=dict)
    """The nodes with all these labels are in it."""
    nodes: list[ObjectName] = Field(default_factory=list)
    """Nodes by name."""
    node_pattern: Text | None = None
    """A Go regular expression for node names."""
    hyper_nodes: list[Name] = Field(default_factory=list)
    """The HyperNodes below it."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the rendered HyperNode."""

    def problems(self) -> Iterator[Problem]:
        has_nodes = self.pools or self.node_labels or self.nodes or self.node_pattern
        if not has_nodes and not self.hyper_nodes:
            fix = "Give pools, nodeLabels, nodes, nodePattern or hyperNodes."
            yield Problem((), "The HyperNode has no member.", fix)
        elif has_nodes and self.hyper_nodes:
            message = "A HyperNode holds either nodes or HyperNodes."
            yield Problem(("hyperNodes",), message, "Give the nodes a HyperNode of their own.")


class TopologySpec(Spec):
    discover: DiscoveryLabels = Field(default_factory=list)
    """Node labels from which Volcano makes HyperNodes, widest first; the last is tier 1. `eks`
    stands for EC2's three network layers, and `eks-4-layers` for the types that have four."""
    hyper_nodes: dict[Name, HyperNodeSpec] = Field(default_factory=dict)
    """HyperNodes by name, declared by hand."""

    def problems(self) -> Iterator[Problem]:
        parents: dict[str, str] = {}
        for name, parent in sorted(self.hyper_nodes.items()):
            for index, member in enumerate(parent.hyper_nodes):
                at = ("hyperNodes", name, "hyperNodes", index)
                child = self.hyper_nodes.get(member)
                if child is None:
                    fix = choices(member, list(self.hyper_nodes))
                    yield Problem(at, f"There is no HyperNode '{member}'.", fix)
                elif child.tier >= parent.tier:
                    message = f"{member} has tier {child.tier}, not below {name}'s {parent.tier}."
                    yield Problem(at, message, "Number tiers upwards from the nodes.")
                elif child.cluster not in (None, parent.cluster):
                    message = f"{member} exists only on cluster {child.cluster}."
                    yield Problem(at, message, f"Give {name} the same cluster.")
                elif parents.setdefault(member, name) != name:
                    message = f"{member} is in {parents[member]} already, and can have one parent."
                    yield Problem(at, message, "Keep it in one.")

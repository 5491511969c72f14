"""A cluster's node pools, from a stack file, from EKS node groups or from `Node` objects."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from fractions import Fraction

from rayfleet.checks.model.amounts import ONE, read_amounts
from rayfleet.checks.model.aws.node_shapes import has_unknown_node_groups, node_group_shapes
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS, pod_templates
from rayfleet.conventions.labels import HOSTNAME_LABEL, INSTANCE_TYPE_LABEL
from rayfleet.render.bundle import NodeShape, Taint
from rayfleet.render.nodes import GPU_PRESENT_LABEL

CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")

# The kubelet, the cloud and feature discovery set these, so no stack file lists them all.
_SYSTEM_DOMAINS = ("kubernetes.io", "k8s.io", "k8s.aws", "amazonaws.com", "nvidia.com")


@dataclass(frozen=True, eq=False)
class Pool(NodeShape):
    """A node shape, with what is known about the labels of the whole cluster."""

    node_names: tuple[str, ...] = ()
    """Of the `Node` objects that it stands for."""
    stated_keys: frozenset[str] = frozenset()
    """The label keys that any pool of the cluster has."""

    __hash__ = object.__hash__
    __eq__ = object.__eq__

    def may_have_label(self, key: str) -> bool:
        """Whether real nodes may carry a label that this shape lacks."""
        if self.node_names or key in self.labels:
            return False
        if key != GPU_PRESENT_LABEL and key.rpartition("/")[0].endswith(_SYSTEM_DOMAINS):
            return True
        return not self.all_labels_known and key not in self.stated_keys

    def __str__(self) -> str:
        if not self.node_names:
            return f"pool {self.pool}"
        others = len(self.node_names) - 1
        return f"node {self.pool}" + (f" (and {others} like it)" if others else "")


def known_pools(scope: Scope) -> Sequence[Pool]:
    """The scope's pools. Empty when nothing describes the nodes."""
    return scope.derived(_shapes)


def _shapes(scope: Scope) -> list[Pool]:
    shapes = scope.pools or _node_groups(scope)
    stated = frozenset(key for shape in shapes for key in shape.labels)
    keys = [field.name for field in fields(NodeShape)]
    pools = [Pool(**{k: vars(shape)[k] for k in keys}, stated_keys=stated) for shape in shapes]
    return [*pools, *_from_nodes(scope)]


def _node_groups(scope: Scope) -> Sequence[NodeShape]:
    """The EKS node groups.

    Empty if there may be other nodes, since a part of the nodes cannot prove that a pod fits
    nowhere.
    """
    if has_unknown_node_groups(scope) or scope.of_kind("karpenter.sh/NodePool"):
        return ()
    return scope.derived(node_group_shapes)


def _from_nodes(scope: Scope) -> Iterator[Pool]:
    nodes = {node.name: node for node in scope.of_kind("Node")}
    named = _hosts_named_by_pods(scope) if nodes else set()
    alike: dict[object, list[Pool]] = defaultdict(list)
    for node in nodes.values():
        shape = _from_node(node)
        singled_out = node.name in named or shape.labels[HOSTNAME_LABEL] in named
        labels = frozenset(item for item in shape.labels.items() if item[0] != HOSTNAME_LABEL)
        key = (labels, frozenset(shape.taints), frozenset(shape.allocatable.items()))
        alike[node.name if singled_out else key].append(shape)
    for shapes in alike.values():
        names = tuple(shape.pool for shape in shapes)
        yield replace(shapes[0], min_count=len(names), max_count=len(names), node_names=names)


def _from_node(node: Subject) -> Pool:
    spec, status = node.body["spec"], node.body["status"]
    labels = {HOSTNAME_LABEL: node.name} | node.body["metadata"]["labels"].texts()
    taints = [
        Taint(taint["key"].text() or "", taint["value"].text() or "", taint["effect"].text() or "")
        for taint in spec["taints"]
    ]
    if spec["unschedulable"].flag() and CORDON not in taints:
        taints.append(CORDON)
    # The API server copies capacity to an absent allocatable.
    offered = read_amounts(status["allocatable"]) or read_amounts(status["capacity"])
    return Pool(
        pool=node.name,
        allocatable={name: Fraction(amount, ONE) for name, amount in offered.items()},
        labels=labels,
        taints=tuple(taints),
        min_count=1,
        max_count=1,
        instance_type=labels.get(INSTANCE_TYPE_LABEL),
        all_labels_known=True,
    )


def _hosts_named_by_pods(scope: Scope) -> set[object]:
    """The nodes that some pod selects by name. Each needs a pool of its own."""
    named: set[object] = set()
    for subject in scope.of_kind(*WORKLOAD_KINDS):
        for template in pod_templates(subject):
            spec = template.spec
            hosts = [spec["nodeName"], spec["nodeSelector"][HOSTNAME_LABEL]]
            required = spec["affinity"]["nodeAffinity"][
                "requiredDuringSchedulingIgnoredDuringExecution"
            ]
            for term in required["nodeSelectorTerms"] if required else ():
                for requirement in (*term["matchExpressions"], *term["matchFields"]):
                    if requirement["key"].raw in (HOSTNAME_LABEL, "metadata.name"):
                        hosts += requirement["values"]
            named.update(host.raw for host in hosts if type(host.raw) is str)
    return named

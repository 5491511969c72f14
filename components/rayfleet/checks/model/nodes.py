"""A cluster's node pools, from a stack file, EKS node groups, NodePools or `Node` objects."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from fractions import Fraction

from rayfleet.checks.model.amounts import ONE, read_amounts
from rayfleet.checks.model.aws.node_shapes import has_unknown_node_groups, node_group_shapes
from rayfleet.checks.model.karpenter.pruning import telling_variants
from rayfleet.checks.model.karpenter.shapes import karpenter_shapes
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS, pod_templates
from rayfleet.conventions.labels import (
    GPU_PRESENT_LABEL,
    HOSTNAME_LABEL,
    INSTANCE_TYPE_LABEL,
    NODE_POOL_LABEL,
)
from rayfleet.render.bundle import NodeShape, Taint
from rayfleet.spec.karpenter_types import TYPE_LABELS
from rayfleet.spec.quantity import GPU

CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")

# The kubelet, the cloud and feature discovery set these, so no stack file lists them all.
_SYSTEM_DOMAINS = ("kubernetes.io", "k8s.io", "k8s.aws", "amazonaws.com", "nvidia.com")
_SET_BY_KARPENTER = ("karpenter.sh/initialized", "karpenter.sh/registered")


@dataclass(frozen=True, eq=False)
class Pool(NodeShape):
    """A node shape, with what is known about the labels of the whole cluster."""

    node_names: tuple[str, ...] = ()
    """Of the `Node` objects that it stands for."""
    stated_keys: frozenset[str] = frozenset()
    """The label keys that any pool of the cluster has."""
    whole: NodeShape | None = None
    """The NodePool that it is one instance type of."""

    __hash__ = object.__hash__
    __eq__ = object.__eq__

    def may_have_label(self, key: str) -> bool:
        """Whether real nodes may carry a label that this shape lacks."""
        if self.node_names or key in self.labels:
            return False
        if self.whole and self.instance_type:
            if key in self.label_choices or key in _SET_BY_KARPENTER:
                return True
            if key == GPU_PRESENT_LABEL or key in TYPE_LABELS:
                return key == GPU_PRESENT_LABEL and GPU in self.allocatable
        if key != GPU_PRESENT_LABEL and key.rpartition("/")[0].endswith(_SYSTEM_DOMAINS):
            return True
        return not self.all_labels_known and key not in self.stated_keys

    def __str__(self) -> str:
        if not self.node_names:
            return f"{'NodePool' if self.whole and not self.origin else 'pool'} {self.pool}"
        others = len(self.node_names) - 1
        return f"node {self.pool}" + (f" (and {others} like it)" if others else "")


def known_pools(scope: Scope) -> Sequence[Pool]:
    """The scope's pools, with one for each telling type of a NodePool. Empty when nothing
    describes the nodes."""
    return scope.derived(_shapes)


def _shapes(scope: Scope) -> list[Pool]:
    # A part of the nodes cannot prove that a pod fits nowhere.
    if scope.has_other_nodes or (not scope.pools and has_unknown_node_groups(scope)):
        return list(_from_nodes(scope, ()))
    plain = [one for one in scope.pools or scope.derived(node_group_shapes) if not one.node_pool]
    elastic = scope.derived(karpenter_shapes)
    # A pool that only describes a NodePool's nodes gives way to the NodePool itself.
    names = {shape.node_pool for shape in elastic}
    plain = [shape for shape in plain if shape.labels.get(NODE_POOL_LABEL, "") not in names]
    shapes: list[tuple[NodeShape, NodeShape | None]] = [(shape, None) for shape in plain]
    shapes += ((one, whole) for whole in elastic for one in telling_variants(whole, scope))
    stated = frozenset(key for shape in (*plain, *elastic) for key in shape.labels) - (
        TYPE_LABELS if elastic else frozenset()
    )
    keys = [field.name for field in fields(NodeShape)]
    pools = [
        Pool(**{k: vars(shape)[k] for k in keys}, stated_keys=stated, whole=whole)
        for shape, whole in shapes
    ]
    return [*pools, *_from_nodes(scope, elastic)]


def _is_one_of(node: Pool, node_pools: Sequence[NodeShape]) -> bool:
    """Whether a NodePool already stands for the node. One with more to offer, such as shared GPUs,
    counts beside it."""
    devices = {key: amount for key, amount in node.allocatable.items() if "nvidia.com/" in key}
    return any(
        one.instance_type == node.instance_type
        and all(amount <= one.allocatable.get(key, 0) for key, amount in devices.items())
        for pool in node_pools
        if pool.node_pool == node.labels.get(NODE_POOL_LABEL)
        for one in pool.variants
    )


def _from_nodes(scope: Scope, node_pools: Sequence[NodeShape]) -> Iterator[Pool]:
    nodes = {node.name: node for node in scope.of_kind("Node")}
    named = _hosts_named_by_pods(scope) if nodes else set()
    alike: dict[object, list[Pool]] = defaultdict(list)
    for node in nodes.values():
        shape = _from_node(node)
        singled_out = node.name in named or shape.labels[HOSTNAME_LABEL] in named
        if not singled_out and _is_one_of(shape, node_pools):
            continue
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

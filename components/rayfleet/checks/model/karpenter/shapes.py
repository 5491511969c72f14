"""NodePool objects as node shapes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from rayfleet.checks import kinds
from rayfleet.checks.field import Field, UnknownValueError
from rayfleet.checks.model.karpenter.node_pool import (
    AUTO_MODE_PREFIX,
    NodePool,
    node_pools,
    requirements_in,
)
from rayfleet.checks.scope import Scope
from rayfleet.conventions.labels import KARPENTER_CAPACITY_LABEL, NODE_POOL_LABEL, OS_LABEL
from rayfleet.render.allocatable import EFA, kubelet_reserve
from rayfleet.render.bundle import Hardware, NodeShape, Taint
from rayfleet.render.karpenter.shapes import UNLIMITED_NODES, of_variants, type_shape
from rayfleet.spec.instance_types import InstanceType
from rayfleet.spec.karpenter_types import TYPE_LABEL_PREFIX, TYPE_LABELS

_NEURON_CORES = "aws.amazon.com/neuroncore"


def karpenter_shapes(scope: Scope) -> list[NodeShape]:
    """Each NodePool of the scope, and each of the stack's that is not among its objects. A variant
    with no `allocatable` stands for types of unknown size."""
    read = [_shape(pool, scope) for pool in scope.derived(node_pools).values()]
    names = {shape.node_pool for shape in read}
    described = (one for one in scope.pools if one.node_pool and one.node_pool not in names)
    return [shape for shape in (*described, *read) if shape.variants]


def _shape(pool: NodePool, scope: Scope) -> NodeShape:
    name = pool.subject.name
    base = replace(
        pool.described or NodeShape(name, {}, {}, (), 0, 0, {NODE_POOL_LABEL: name}),
        allocatable={},
        allocatable_at_most={},
        labels={NODE_POOL_LABEL: name},
        max_count=UNLIMITED_NODES,
        instance_type=None,
        node_pool=name,
        variants=(),
        counted={},
    )
    try:
        base = _with_settings(base, pool)
        variants = [_variant(base, machine, pool, scope) for machine in pool.launchable]
        if pool.is_on_ec2 and not pool.unknown_types:
            return of_variants(variants) if variants else base
    except UnknownValueError:
        if pool.described:
            return pool.described
        variants = []
    unknown = replace(base, all_labels_known=False, limits={})
    return replace(unknown, variants=(unknown, *variants))


def _with_settings(base: NodeShape, pool: NodePool) -> NodeShape:
    keys = dict.fromkeys([KARPENTER_CAPACITY_LABEL, *(one.key for one in pool.requirements)])
    listed = {key: pool.values_of(key) for key in keys if key not in TYPE_LABELS}
    return replace(
        base,
        labels={OS_LABEL: "linux"}
        | {key: values[0] for key, values in listed.items() if values and not values[1:]}
        | dict(base.labels),
        label_choices={key: values for key, values in listed.items() if values and values[1:]},
        # Under a requirement such as Exists, a label has whatever value the pod asks for.
        all_labels_known=all(values is not None or "/" in key for key, values in listed.items()),
        taints=tuple(
            Taint(*(taint[key].text() or "" for key in ("key", "value", "effect")))
            for taint in pool.node["taints"]
        ),
        min_count=max(pool.spec["replicas"].integer() or 0, 0),
        zones=pool.zones,
        limits=pool.limits,
        weight=pool.spec["weight"].integer() or 0,
    )


def _variant(base: NodeShape, machine: InstanceType, pool: NodePool, scope: Scope) -> NodeShape:
    node_class = pool.node_class
    hardware = Hardware()
    if node_class:
        efa = bool(node_class.efa_interfaces)
        hardware = Hardware(node_class.disk_bytes, node_class.uses_raid, efa)
    shape = type_shape(base, machine, replace(hardware, gpu_slices=base.hardware.gpu_slices))
    if not node_class and pool.described:
        for stated in pool.described.variants:
            if stated.instance_type == machine.name:
                bounds = stated.allocatable_at_most
                return replace(shape, allocatable=stated.allocatable, allocatable_at_most=bounds)
    offered = {**shape.allocatable, **_devices(machine, pool)}
    at_most = dict(shape.allocatable_at_most)
    for resource, change in _kubelet_changes(machine, node_class.spec) if node_class else ():
        for amounts in (offered, at_most):
            if resource in amounts:
                amounts[resource] = max(amounts[resource] + change, Fraction())
    labels = dict(shape.labels)
    if pool.node["nodeClassRef"]["group"].text() == "eks.amazonaws.com":
        labels |= {k.replace(TYPE_LABEL_PREFIX, AUTO_MODE_PREFIX): v for k, v in labels.items()}
    offered |= dict(_overlaid(shape, scope.derived(_overlays)))
    offered = {key: amount for key, amount in offered.items() if amount or "/" not in key}
    return replace(shape, allocatable=offered, allocatable_at_most=at_most, labels=labels)


def _devices(machine: InstanceType, pool: NodePool) -> dict[str, Fraction]:
    """Without interfaces in the node class, Karpenter attaches EFA for a pod that asks for it."""
    node_class = pool.node_class
    efa = machine.efa_interfaces if pool.described is None else 0
    if node_class and node_class.spec["networkInterfaces"]:
        efa = min(len(node_class.efa_interfaces), machine.efa_interfaces)
    counts = {EFA: efa}
    if machine.accelerator_resource == "aws.amazon.com/neuron":
        # The table lacks the cores of a Neuron device, which has at most eight.
        counts[_NEURON_CORES] = 8 * machine.accelerator_count
    return {resource: Fraction(count) for resource, count in counts.items() if count}


def _kubelet_changes(machine: InstanceType, node_class: Field) -> Iterator[tuple[str, Fraction]]:
    kubelet = node_class["kubelet"]
    if (pods := kubelet["maxPods"].integer()) is not None:
        yield "pods", Fraction(pods - machine.max_pods)
    for resource, usual in kubelet_reserve(machine).items() if kubelet else ():
        own = kubelet["kubeReserved"][resource].quantity()
        system = kubelet["systemReserved"][resource].quantity() or 0
        yield resource, (Fraction() if own is None else usual - own) - system


def _overlays(scope: Scope) -> list[Field]:
    """The heaviest last."""
    specs = [overlay.body["spec"] for overlay in scope.of_kind(kinds.NODE_OVERLAY)]
    return sorted(specs, key=lambda spec: spec["weight"].integer() or 0)


def _overlaid(shape: NodeShape, overlays: Sequence[Field]) -> Iterator[tuple[str, Fraction]]:
    for spec in overlays:
        if all(
            any(map(one.allows, shape.label_choices.get(one.key, [shape.labels.get(one.key)])))
            for one in requirements_in(spec["requirements"])
        ):
            amounts = ((key, amount.quantity()) for key, amount in spec["capacity"].entries())
            yield from ((key, amount) for key, amount in amounts if amount is not None)

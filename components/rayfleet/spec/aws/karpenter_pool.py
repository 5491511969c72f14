"""Validation of a node pool against what Karpenter can do."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from pydantic.alias_generators import to_camel

from rayfleet.spec.instance_types import InstanceType
from rayfleet.spec.karpenter import KarpenterPoolSpec
from rayfleet.spec.karpenter_types import has_part_of_a_gpu, why_no_type
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.problems import Problem
from rayfleet.spec.quantity import MI, format_quantity
from rayfleet.spec.resources import exact, short_name
from rayfleet.wording import listed

NODES = "nodes"
"""The limit that counts a NodePool's nodes."""

_FROM_THE_TYPE = "Karpenter takes this from the instance type.", "Remove it."
_REFUSED = {
    "cpu": _FROM_THE_TYPE,
    "memory": _FROM_THE_TYPE,
    "gpu": _FROM_THE_TYPE,
    "resources": (
        "Karpenter plans with a type's own resources, and buys no node for others.",
        "Use a pool without karpenter, or declare them in a NodeOverlay under rayfleet:manifests.",
    ),
    "colocation": (
        "Karpenter buys no node for the spare capacity that offline pods ask for.",
        "Use a pool without karpenter for this.",
    ),
    "min": (
        "Karpenter keeps no nodes that no pod needs.",
        "Remove it, or use a pool without karpenter for the steady nodes.",
    ),
    "version": ("Karpenter's nodes follow the cluster's version.", "Remove it."),
    "patch": ("The pool has no node group.", "Use karpenter.patch."),
    "launch_template_patch": ("The pool has no launch template.", "Use karpenter.nodeClassPatch."),
}
_OF_THE_NODE_CLASS = ("release_version", "node_config", "placement_group")
_OF_THE_NODE_POOL = (
    *("consolidation", "consolidate_after", "expire_after", "weight"),
    *("node_class", "patch", "node_class_patch", "other_requirements", "adopted", "hand_back"),
)
_RESTRICTED_LABEL = re.compile(
    r"([^/]*\.)?(karpenter\.sh|karpenter\.k8s\.aws|rayfleet\.io)/|kubernetes\.io/hostname$"
)
# What the kernel sees of a node's memory, by Karpenter's default estimate.
_VISIBLE_MEMORY = Fraction(925, 1000)


def counted_capacity(machine: InstanceType) -> dict[str, Fraction]:
    """What one node counts against a NodePool's limits."""
    nominal = machine.memory_mib - (64 if machine.architecture == "arm64" else 0)
    counted = {NODES: 1, "cpu": machine.vcpus, "memory": int(_VISIBLE_MEMORY * nominal) * MI}
    if machine.accelerator_resource and not has_part_of_a_gpu(machine):
        counted[machine.accelerator_resource] = machine.accelerator_count
    return {resource: Fraction(amount) for resource, amount in counted.items()}


def karpenter_pool_problems(pool: NodePoolSpec) -> Iterator[Problem]:
    """Those that hold on any cluster."""
    spec = pool.karpenter
    assert spec
    for key, (message, fix) in _REFUSED.items():
        if getattr(pool, key):
            yield Problem((to_camel(key),), message, fix)
    if problems := list(_type_problems(pool, spec)):
        yield from problems
        return
    yield from _limit_problems(spec, pool.machines)
    yield from _sharing_problems(pool, spec)
    yield from _capacity_problems(pool, spec)
    yield from _ownership_problems(pool, spec)
    if pool.release_version and not re.fullmatch(r"(.+-|v)\d{8}", pool.release_version):
        message = f"'{pool.release_version}' is not a release of EKS's node image."
        yield Problem(("releaseVersion",), message, "Write it like v20260701.")
    for key in () if spec.existing else sorted(filter(_RESTRICTED_LABEL.match, pool.labels)):
        yield Problem(
            ("labels", key),
            f"The label {key} is reserved: a pool cannot set it.",
            "Use a key of your own. Pods reach the pool through `pool`.",
        )


def _type_problems(pool: NodePoolSpec, spec: KarpenterPoolSpec) -> Iterator[Problem]:
    if not (pool.instance_type or spec.instance_types or spec.families or spec.requirements):
        fix = "Give instanceType, or instanceTypes, families or requirements under karpenter."
        yield Problem(("karpenter",), "The pool names no instance types.", fix)
        return
    machines = pool.machines
    if not machines:
        among = spec.candidates(pool.named_types, pool.architecture)
        cause = why_no_type(spec.conditions, among)
        fix = "Loosen that, or allow other types or families."
        yield Problem(("karpenter",), f"None of the pool's types has {cause}.", fix)
        return
    first = machines[0]
    for other in machines:
        if has_part_of_a_gpu(other):
            message = f"{other.name} has part of a GPU, which Karpenter counts as none."
            yield Problem(("karpenter",), message, "Use a pool without karpenter for it.")
            return
        if other.architecture != (pool.architecture or first.architecture):
            wanted = "the pool" if pool.architecture else first.name
            yield Problem(
                ("karpenter",),
                f"{other.name} is {other.architecture} and {wanted} is "
                f"{pool.architecture or first.architecture}, but a pool has one architecture.",
                "Give it a pool of its own.",
            )
            return
        if other.accelerator_resource != first.accelerator_resource:
            yield Problem(
                ("karpenter",),
                f"{first.name} offers {first.accelerator_resource} and {other.name} does not, "
                "but a pool's nodes share their taints and device plugin.",
                "Narrow the types to one kind, and give the others a pool of their own.",
            )
            return


def _limit_problems(spec: KarpenterPoolSpec, machines: Sequence[InstanceType]) -> Iterator[Problem]:
    counted = {machine.name: counted_capacity(machine) for machine in machines}
    limits = exact(spec.limits)
    for resource, limit in limits.items():
        at = ("karpenter", "limits", short_name(resource))
        least, name = min((one.get(resource, Fraction()), name) for name, one in counted.items())
        if not least:
            allowed = ", ".join(short_name(key) for key in counted[name] if key != NODES)
            yield Problem(at, f"{name} counts no {resource}.", f"Allowed: {allowed}.")
            return
        if least > limit:
            yield Problem(
                at,
                f"The limit is {format_quantity(resource, limit)}, and the type with the least, "
                f"{name}, has {format_quantity(resource, least)}, so no node could be launched.",
                "Raise the limit, or allow a smaller type.",
            )
            return
    if not any(all(one[key] <= limits[key] for key in limits) for one in counted.values()):
        message = "Each of the pool's types is above one of these limits."
        yield Problem(("karpenter", "limits"), message, "Raise them, or allow a smaller type.")


def _sharing_problems(pool: NodePoolSpec, spec: KarpenterPoolSpec) -> Iterator[Problem]:
    if pool.mig and len(models := {str(one.accelerator_model) for one in pool.machines}) > 1:
        message = f"The pool has {listed(sorted(models))}, but one script cuts all its GPUs."
        yield Problem(("mig",), message, "Give each model of GPU a pool of its own.")
    if pool.gpu_slices and spec.adopted:
        key = "mig" if pool.mig else "timeSlicing"
        message = "An adopted NodePool keeps the overlays and limits that it has."
        yield Problem((key,), message, "Remove this, or describe the NodePool with existing: true.")


def _capacity_problems(pool: NodePoolSpec, spec: KarpenterPoolSpec) -> Iterator[Problem]:
    if pool.reservation and pool.capacity_block:
        message = "The pool has both reservation and capacityBlock."
        yield Problem(("capacityBlock",), message, "Keep one, and give the other its own pool.")
    reserved = "reservation" if pool.reservation else pool.capacity_block and "capacityBlock"
    if reserved and not pool.zones and not spec.existing:
        yield Problem(("zones",), f"A {reserved} is in one zone.", "Give its zone id here.")
    if pool.capacity_block and not any(machine.capacity_block for machine in pool.machines):
        yield Problem(
            ("capacityBlock",),
            "None of the pool's types is sold as Capacity Blocks.",
            "Allow the block's type, or use reservation for an on-demand reservation.",
        )
    if spec.on_demand_fallback is not None and not (reserved or pool.spot):
        message = "The pool buys on demand anyway."
        yield Problem(("karpenter", "onDemandFallback"), message, "Remove it, or add spot: true.")
    if pool.efa and len(pool.machines) > 1:
        yield Problem(
            ("karpenter",),
            "A pool with efa has one type: a pod's share of EFA follows from it.",
            "Give each type a pool of its own.",
        )
    placed = (
        "efa" if pool.efa else pool.placement_group not in ("auto", "none") and "placementGroup"
    )
    if placed and len(set(pool.zones or ())) > 1:
        yield Problem(("zones",), f"A pool with {placed} needs one zone.", "Keep one.")


def _ownership_problems(pool: NodePoolSpec, spec: KarpenterPoolSpec) -> Iterator[Problem]:
    if spec.adopted and not (spec.existing or spec.node_class):
        message = "An adopted NodePool keeps the node class that it has."
        yield Problem(("karpenter", "nodeClass"), message, "Name it.")
    if not (spec.existing or spec.node_class):
        return
    owner = "NodePool" if spec.existing else "node class"
    message = f"The {owner} is someone else's, so this would do nothing."
    unused = _OF_THE_NODE_POOL if spec.existing else ("node_class_patch",)
    for key in sorted(spec.model_fields_set.intersection(unused)):
        yield Problem(("karpenter", to_camel(key)), message, "Remove it.")
    for key in sorted(pool.model_fields_set.intersection(_OF_THE_NODE_CLASS)):
        yield Problem((to_camel(key),), message, "Remove it.")

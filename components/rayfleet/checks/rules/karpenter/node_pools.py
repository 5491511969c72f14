"""A NodePool's requirements and limits."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.karpenter.node_pool import NodePool, node_pool, requirements_in
from rayfleet.checks.rule import Fault, error, rule, unchecked, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import (
    HOSTNAME_LABEL,
    INSTANCE_TYPE_LABEL,
    KARPENTER_CAPACITY_LABEL,
    ZONE_ID_LABEL,
    ZONE_LABEL,
)
from rayfleet.spec.aws.karpenter_pool import counted_capacity
from rayfleet.spec.instance_types import all_types, is_known_type
from rayfleet.spec.karpenter import REQUIREMENT_KEYS
from rayfleet.spec.karpenter_types import TYPE_LABEL_PREFIX, TYPE_LABELS, type_labels, why_no_type
from rayfleet.spec.problems import nearest
from rayfleet.spec.quantity import format_quantity
from rayfleet.wording import counted, listed

_CAPACITY_TYPES = ("on-demand", "spot", "reserved")
# A region, or the id of a zone.
_NO_ZONE_NAME = re.compile(r"[a-z]{2}-[a-z]+-\d|[a-z]+\d-az\d")
_LOOSEN = "Loosen or remove one of them."


@rule("karpenter/no-instance-type", kinds.NODE_POOL, needs_others=True)
def no_instance_type(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Some instance type must meet all of a NodePool's requirements, and be within its limits.

    Otherwise the API server takes the NodePool, and it never launches a node. The message names
    the fewest requirements that exclude every type. A family that the packaged table lacks, and
    the types of other clouds, are unchecked.
    """
    pool = node_pool(subject, scope)
    at = pool.node["requirements"]
    for key in dict.fromkeys(one.key for one in pool.requirements):
        if key not in TYPE_LABELS and pool.values_of(key) == ():
            clash = listed((one for one in pool.requirements if one.key == key), joint=" and ")
            yield error(at, f"No node can have {clash}.", _LOOSEN)
    bought = pool.values_of(KARPENTER_CAPACITY_LABEL)
    if pool.is_on_ec2 and bought and not set(bought) & set(_CAPACITY_TYPES):
        fix = f"Use {listed(_CAPACITY_TYPES)}."
        yield error(at, f"No type is sold with the capacity type {listed(bought)}.", fix)
    zones = pool.values_of(ZONE_LABEL) or ()
    if pool.is_on_ec2 and zones and all(map(_NO_ZONE_NAME.fullmatch, zones)):
        fix = f"Name a zone, like us-east-1a. Ids go in {ZONE_ID_LABEL}."
        yield error(at, f"No node has the {ZONE_LABEL} {listed(zones)}.", fix)
    if not pool.is_on_ec2 or pool.unknown_types:
        which = listed(pool.unknown_types) or "its types"
        message = f"The size of {which} is not known, so any pod is taken to fit on this NodePool."
        yield unchecked(at, message, "Check the name, and that the pods fit.")
    elif not pool.machines:
        cause = why_no_type(pool.requirements, all_types())
        yield error(at, f"No instance type has {cause}.", _misspelt(pool) or _LOOSEN)
    elif not pool.launchable:
        yield from _above_limits(pool)
    else:
        yield from _too_few_values(pool)
        if hint := _misspelt(pool):
            yield warning(at, "The NodePool names a type that EC2 does not have.", hint)


def _misspelt(pool: NodePool) -> str | None:
    for name in pool.values_of(INSTANCE_TYPE_LABEL) or ():
        if not is_known_type(name):
            guess = nearest(name, [machine.name for machine in all_types()])
            return f"There is no {name}." + (f" Did you mean {guess}?" if guess else "")
    return None


def _above_limits(pool: NodePool) -> Iterator[Fault]:
    # A limit of 0 is how a NodePool is switched off.
    if 0 in pool.limits.values():
        return
    smallest = min(pool.machines, key=lambda m: (m.accelerator_count, m.vcpus, m.memory_mib))
    has = counted_capacity(smallest)
    key = next(key for key, limit in pool.limits.items() if has.get(key, 0) > limit)
    yield error(
        pool.spec["limits"][key],
        f"Every allowed type is above a limit. The smallest, {smallest.name}, has "
        f"{format_quantity(key, has[key])} {key}, and the limit is "
        f"{format_quantity(key, pool.limits[key])}.",
        "Raise the limit, or allow a smaller type.",
    )


def _too_few_values(pool: NodePool) -> Iterator[Fault]:
    items = pool.node["requirements"]
    for item, requirement in zip(items, requirements_in(items), strict=True):
        wanted, key = item["minValues"].integer() or 0, requirement.key
        if wanted and key in TYPE_LABELS:
            values = sorted({type_labels(one).get(key, "") for one in pool.launchable} - {""})
            if len(values) < wanted:
                yield error(
                    item["minValues"],
                    f"minValues is {wanted}, and the allowed types have "
                    f"{counted(len(values), 'value')} of {key}: {listed(values)}.",
                    "Lower minValues, or allow more types.",
                )


@rule("karpenter/restricted-label", kinds.NODE_POOL)
def restricted_label(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A NodePool's labels and requirements must not use keys that Karpenter keeps for itself.

    The API server refuses the NodePool. A misspelt `karpenter.k8s.aws/instance-*` key is one.
    """
    template = subject.body["spec"]["template"]
    keys = [(item["key"].text() or "", item["key"]) for item in template["spec"]["requirements"]]
    for key, at in (*keys, *template["metadata"]["labels"].entries()):
        domain = key.partition("/")[0]
        is_karpenters = domain.endswith("karpenter.sh") and key != KARPENTER_CAPACITY_LABEL
        is_unknown = key.startswith(TYPE_LABEL_PREFIX) and key not in REQUIREMENT_KEYS
        if key == HOSTNAME_LABEL or is_karpenters or is_unknown:
            guess = nearest(key, [*REQUIREMENT_KEYS, KARPENTER_CAPACITY_LABEL])
            fix = f"Did you mean {guess}?" if guess else "Use a key under a domain of your own."
            yield error(at, f"A NodePool cannot have the label {key}.", fix)
        meant = TYPE_LABEL_PREFIX + key.partition("/instance-")[2]
        if domain.endswith(("kubernetes.io", "karpenter.aws")) and meant in REQUIREMENT_KEYS:
            message = f"Karpenter takes {key} for a label of your own, which limits no type."
            yield warning(at, message, f"Write {meant}.")


@rule("karpenter/no-limits", kinds.NODE_POOL, needs_others=True)
def no_limits(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A NodePool that can launch accelerators should have limits that count them.

    Otherwise only the account's quota stops a mistyped replica count.
    """
    pool = node_pool(subject, scope)
    for machine in pool.machines:
        if (
            machine.accelerator_resource in counted_capacity(machine)
            and pool.most_nodes(machine) is None
        ):
            yield warning(
                pool.spec["limits"],
                f"Nothing limits how many {machine.name} the NodePool launches.",
                f"Set limits, such as {machine.accelerator_resource} or cpu.",
            )
            return

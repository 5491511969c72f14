"""Refuses an edit that would destroy what the stack file did not ask to remove.

Removing a thing from the file asks for its deletion. Editing one does not, though Pulumi would
delete a namespace that a workload moves out of, or a cluster whose key is renamed.
"""

from collections.abc import Iterator

from rayfleet.checks.fixed_fields import fixed_field_problems
from rayfleet.checks.handovers import handover_problems
from rayfleet.graph.cluster_view import cluster_views
from rayfleet.graph.facts import ClusterFacts, Facts, stack_facts
from rayfleet.graph.inventory import Inventory, inventory_of
from rayfleet.render.bundle import StackBundle
from rayfleet.spec.karmada.section import CONTROL_PLANE
from rayfleet.spec.stack import StackSpec

_CONSENT_KEY = "rayfleet:allowDeletion"
_LOSSES = {
    "Namespace": "the namespace {name} on {cluster}, with all that is in it",
    "PersistentVolumeClaim": "the volume {name} on {cluster}, with its data",
    "CustomResourceDefinition": "the CRD {name} on {cluster}, with every object of its kind",
    "Release": "the release {name} on {cluster}, with its CRDs and every object of their kinds",
    "Cluster": "all that Karmada has put on the member {name}",
    "ControlPlane": "all that the stack has on the existing Karmada",
}
_STORE_LOSS = "{name}, with its data"


def refused_deletions(
    old: StackSpec, old_bundle: StackBundle, new: StackSpec, new_bundle: StackBundle
) -> list[str]:
    """What a deploy of `new` over `old` will say."""
    was, now = (stack_facts(stack, cluster_views(stack)) for stack in (old, new))
    inventories = inventory_of(old, old_bundle), inventory_of(new, new_bundle)
    return [*fixed_field_problems(*inventories), *deletion_problems(was, now, *inventories)]


def deletion_problems(
    old_facts: Facts, new_facts: Facts, old: Inventory, new: Inventory
) -> Iterator[str]:
    """`old` is empty for a stack that was last deployed before inventories were kept."""
    if renames := list(_renames(old, new)):
        yield from renames
        return
    losses = {}
    gone = {CONTROL_PLANE} - new_facts.keys() if "karmada" not in new.declared else set()
    for cluster, was in old_facts.items():
        if cluster not in new_facts or was.eks != new_facts[cluster].eks:
            gone.add(cluster)
            if loss := _cluster_loss(cluster, old_facts, new_facts, old, new):
                losses[_cluster_id(cluster, was)] = loss
    yield from handover_problems(old, new, gone | _with_moved_workloads(old_facts, new_facts))
    for name in old.holders:
        if name.partition("/")[0] not in gone and (loss := _holder_loss(name, old, new)):
            losses[name] = loss
    if refused := {name: loss for name, loss in losses.items() if name not in new.allowed}:
        yield " ".join(
            [
                *refused.values(),
                f"If that is meant, add `{_CONSENT_KEY}: [{', '.join(refused)}]` for one deploy.",
            ]
        )


def _with_moved_workloads(old: Facts, new: Facts) -> set[str]:
    """The clusters where a workload moves between `cluster` and `placement`."""
    return {
        cluster
        for cluster in old.keys() & new.keys()
        for name, is_placed in new[cluster].workloads.items()
        if old[cluster].workloads.get(name, is_placed) != is_placed
    }


def _renames(old: Inventory, new: Inventory) -> Iterator[str]:
    """No consent can help: Pulumi would create each object over itself, and then delete it."""
    for before, connection in old.connections.items():
        if new.connections.get(before) == connection:
            continue
        for after, own in new.connections.items():
            if own == connection and after not in old.connections:
                yield (
                    f"Cluster {before} is renamed to {after} (both are {connection}). Pulumi would "
                    "take it for another cluster, and delete all that the stack has on this one. "
                    f"Keep the key {before}, or destroy the stack before you rename it."
                )


def _cluster_id(cluster: str, facts: ClusterFacts) -> str:
    if facts.eks is None:
        return f"{cluster}/Cluster"
    region, name, *_ = facts.eks.split("/")
    return f"{cluster}/Cluster/{region}/{name}"


def _cluster_loss(
    cluster: str, old_facts: Facts, new_facts: Facts, old: Inventory, new: Inventory
) -> str | None:
    was = old_facts[cluster]
    what = "the EKS cluster and all on it" if was.eks else "all that the stack has on it"
    if cluster in new_facts:
        return (
            f"Cluster {cluster} would become another cluster, so this deploy would delete {what}. "
            "To keep it, restore its `eks` or `existing`, with its name, region and serviceCidr."
        )
    added = sorted(new_facts.keys() - old_facts.keys())
    moving = (name for name, is_placed in was.workloads.items() if not is_placed)
    # An EKS cluster takes its name from its key, so a renamed one has another connection too.
    may_be_renamed = was.eks or not old.connections or any(w in new.declared for w in moving)
    if added and may_be_renamed:
        return (
            f"Cluster {cluster} goes and {', '.join(added)} comes. A key cannot be renamed: this "
            f"deploy would delete {what}, also if both keys stand for the same cluster. "
            f"To keep it, keep the key {cluster}."
        )
    return None


def _holder_loss(name: str, old: Inventory, new: Inventory) -> str | None:
    was, now = old.holders[name], new.holders.get(name)
    owners = [owner for owner in was.owners if owner in new.declared]
    if not owners or (now and now.size >= was.size):
        return None
    cluster, kind, own_name = name.partition("@")[0].split("/", 2)
    what = _LOSSES.get(kind, _STORE_LOSS).format(name=own_name, cluster=cluster)
    message = f"This deploy would delete {what}, though the stack file still has {owners[0]}."
    if kind == "Namespace":
        return f"{message} To keep it, list it under `namespaces`."
    return message

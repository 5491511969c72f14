"""Kueue's topology-aware scheduling."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import find_one, known, mapping, pods_of, repeats
from rayfleet.checks.model.kueue.entries import cluster_queue, entries_of
from rayfleet.checks.model.kueue.flavors import flavor_spec, stands_for
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.conventions.labels import HOSTNAME_LABEL
from rayfleet.spec.problems import shown
from rayfleet.wording import listed

_TOPOLOGY = "kueue.x-k8s.io/Topology"
_PREFIX = "kueue.x-k8s.io/podset-"
_MODES = tuple(f"{_PREFIX}{mode}-topology" for mode in ("required", "preferred", "unconstrained"))
_SLICE = (f"{_PREFIX}slice-required-topology", f"{_PREFIX}slice-size")


def _levels(flavor: Field, scope: Scope) -> list[str] | None:
    """Empty for a flavor without a topology. None if the input lacks its Topology."""
    if not flavor["topologyName"]:
        return []
    topology = find_one(scope, _TOPOLOGY, known(flavor["topologyName"]))
    if topology is None:
        return None
    return [known(level["nodeLabel"]) for level in topology.body["spec"]["levels"]]


@rule("kueue/invalid-topology", _TOPOLOGY, kinds.RESOURCE_FLAVOR, needs_others=True)
def invalid_topology(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Topology has distinct levels with the host name last, and its flavor's nodes have them all.

    Kueue leaves out a node that lacks the label of any level. A flavor with a topology needs
    `nodeLabels`.
    """
    spec = subject.body["spec"]
    labels = [level["nodeLabel"] for level in spec["levels"]]
    for at in (*repeats(labels, known), *(at for at in labels[:-1] if at.raw == HOSTNAME_LABEL)):
        fix = f"List each level once, from the widest down to {HOSTNAME_LABEL}."
        yield error(at, f"The API server refuses {at.raw} at this level.", fix)
    if not spec["topologyName"]:
        return
    if not spec["nodeLabels"].raw:
        message = "The API server refuses a flavor with a topologyName and no nodeLabels."
        yield error(spec["nodeLabels"], message, "Add a label that its nodes have.")
    levels = [key for key in _levels(spec, scope) or () if key != HOSTNAME_LABEL]
    lacking = [
        [key for key in levels if key not in pool.labels and not pool.may_have_label(key)]
        for pool in known_pools(scope)
        if stands_for(spec, pool)
    ]
    if lacking and all(lacking):
        message = f"The flavor's nodes lack the label {listed(lacking[0])}, so Kueue uses none."
        yield error(spec["topologyName"], message, "Label them, or remove that level.")


@rule("kueue/topology-not-served", *WORKLOAD_KINDS, needs_others=True)
def topology_not_served(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod template has one topology annotation, with a level that a flavor of its queue has.

    The webhook refuses several, and Kueue never admits a workload whose level no flavor has.
    """
    outer = subject.body["metadata"]["annotations"]
    for key in sorted(mapping(outer).keys() & _MODES) if subject.kind != "Pod" else ():
        message = "Kueue reads this annotation only on a pod template."
        yield warning(outer[key], message, "Move it there.")
    for pod in pods_of(subject):
        if not (notes := pod.template.template["metadata"]["annotations"]):
            continue
        modes = [key for key in _MODES if key in mapping(notes)]
        if modes[1:]:
            yield error(notes[modes[1]], f"Kueue refuses {listed(modes)} together.", "Keep one.")
        if bool(notes[_SLICE[0]]) != bool(notes[_SLICE[1]]):
            yield error(notes, f"Kueue takes {listed(_SLICE)} only together.", "Set both.")
        for at in filter(known, (notes[key] for key in (*_MODES[:2], _SLICE[0]))):
            yield from _unserved(at, subject, scope)


def _unserved(at: Field, subject: Subject, scope: Scope) -> Iterator[Fault]:
    names = {entry.name for entry in entries_of(subject, scope)}
    queue = cluster_queue(names.pop(), subject, scope) if len(names) == 1 else None
    flavors = sorted({name for name, _ in queue.quotas}) if queue else []
    if not queue or not all(find_one(scope, kinds.RESOURCE_FLAVOR, name) for name in flavors):
        return
    levels = [_levels(flavor_spec(name, scope), scope) for name in flavors]
    if flavors and all(one is not None and at.raw not in one for one in levels):
        offered = listed(sorted({key for one in levels for key in one or ()}), empty="none")
        yield error(
            at,
            f"No flavor of ClusterQueue {queue.name} has the topology level {shown(at.raw)}. "
            f"They have: {offered}.",
            "Name a level of the flavor's Topology, or give the flavor a topologyName.",
        )

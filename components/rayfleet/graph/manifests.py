"""The nodes of `rayfleet:manifests`, and the order of its entries."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from rayfleet.graph import primitives
from rayfleet.graph.cluster import ClusterNodes
from rayfleet.graph.fleet import FleetNodes
from rayfleet.graph.node import Call, Dependency, Node, present
from rayfleet.render.components import manifests as render
from rayfleet.render.karmada.workloads import Destination
from rayfleet.render.manifests.objects import defined_kinds, kind_of
from rayfleet.spec.karmada.section import CONTROL_PLANE
from rayfleet.spec.manifests import ManifestsSpec
from rayfleet.spec.problems import Problem, SpecError

_MONITORS = "monitoring.coreos.com/"


def manifest_nodes(
    entries: Mapping[str, ManifestsSpec],
    clusters: Mapping[str, ClusterNodes],
    monitoring: Mapping[str, Node],
    fleet: FleetNodes | None,
) -> dict[str, Node]:
    """By entry, each after those that it needs. Raises SpecError on a cycle."""
    nodes: dict[str, Node] = {}
    for name, before in _in_order(entries).items():
        spec, origin = entries[name], ("manifests", name)
        has_monitors = any(kind_of(body).startswith(_MONITORS) for body in spec.objects)
        needs: dict[str, list[Dependency]] = {
            key: [
                *cluster.needs_of_manifests(name),
                *present(monitoring.get(key) if has_monitors else None),
                *(fleet.queues_on(key) if fleet else ()),
                *(nodes[other] for other in before),
            ]
            for key, cluster in clusters.items()
            if name in cluster.view.manifests
        }
        args = {"spec": spec, "secrets": primitives.SECRETS, "create_namespaces": False}
        if fleet and spec.placement:
            args["members"] = {key: _destination(clusters[key], needs[key]) for key in needs}
            nodes[name] = fleet.placing(
                "PlacedManifests",
                render.placed_manifests,
                args,
                list(needs),
                f"{CONTROL_PLANE}.manifests.{name}",
                origin,
            )
        else:
            ((key, after),) = needs.items()
            args["platform"] = clusters[key].view.platform
            nodes[name] = clusters[key].node(
                "Manifests",
                render.manifests,
                args,
                name=f"{key}.{name}",
                after=after,
                origin=origin,
            )
    return nodes


def _destination(cluster: ClusterNodes, after: list[Dependency]) -> Call:
    provider, platform = cluster.infrastructure.provider, cluster.view.platform
    return Call(Destination, {"provider": provider, "platform": platform, "after": after})


def _in_order(entries: Mapping[str, ManifestsSpec]) -> dict[str, list[str]]:
    definers: dict[str, set[str]] = {}
    for name, spec in entries.items():
        for kind in defined_kinds(spec.objects):
            definers.setdefault(kind, set()).add(name)
    before = {}
    for name, spec in sorted(entries.items()):
        defining = (definers.get(kind_of(body), set()) for body in spec.objects)
        before[name] = sorted({*spec.after, *(d for ds in defining if name not in ds for d in ds)})
    try:
        return {name: before[name] for name in TopologicalSorter(before).static_order()}
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"A cycle: {' comes after '.join(cycle)}."
        fix = "Remove one from `after`, or give the CRDs an entry of their own."
        raise SpecError([Problem(("manifests", cycle[0], "after"), message, fix)]) from None

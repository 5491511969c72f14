"""The loop that renders a graph for the checks and the reports."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import reduce
from typing import Any

from rayfleet.graph.node import Evaluation, Graph, Node, OutputOf
from rayfleet.graph.primitives import AWS_PROVIDER, OBJECT
from rayfleet.render.bundle import (
    SOMEONE_ELSE,
    AwsBundle,
    AwsResource,
    ClusterBundle,
    Manifest,
    Rendered,
    RenderedComponent,
    StackBundle,
)
from rayfleet.render.late import Ref
from rayfleet.render.manifests.objects import kind_of
from rayfleet.spec.karmada.section import CONTROL_PLANE
from rayfleet.spec.problems import Problem, SpecError


def render_graph(graph: Graph) -> StackBundle:
    """Raises SpecError on the problems that only rendering shows."""
    evaluation = Evaluation(_rendered, _output)
    regions: dict[str, list[AwsResource]] = defaultdict(list)
    parts: dict[str, list[Rendered]] = defaultdict(list)
    creators: dict[str, str] = {}
    for node in graph.nodes:
        rendered: RenderedComponent = evaluation.made(node)
        if node.provider and node.provider.type == AWS_PROVIDER:
            regions[node.provider.name] += rendered.aws
        elif node.provider:
            parts[node.provider.name].append(rendered.objects)
            creators |= _creators(node, node.provider.name, rendered.objects)
        for api_server, objects in rendered.elsewhere.items():
            parts[api_server].append(objects)
            creators |= _creators(node, api_server, objects)
    clusters = {empty.name: _filled(empty, parts[empty.name]) for empty in graph.clusters}
    aws = {region: AwsBundle(region, tuple(regions[region])) for region in sorted(regions)}
    plane = parts.get(CONTROL_PLANE) if CONTROL_PLANE not in clusters else None
    control_plane = _filled(ClusterBundle(name=CONTROL_PLANE), plane) if plane else None
    return StackBundle(clusters, aws, control_plane, creators)


def _creators(node: Node, api_server: str, objects: Rendered) -> dict[str, str]:
    """A node's type and name decide the URNs of its objects."""
    own = "the stack" if node.type == OBJECT else f"{node.type} {node.name}"
    return {
        f"{api_server}/{one.identity}": SOMEONE_ELSE if one.patch_only or one.external else own
        for one in objects.manifests
    }


def _rendered(node: Node, evaluation: Evaluation) -> RenderedComponent:
    if node.render is None:
        return RenderedComponent()
    return node.render(node.name, origin=node.origin, **evaluation.value(node.args))


def _output(rendered: RenderedComponent, output: OutputOf) -> Any:
    """A whole node, such as a provider, is its name. What only a deploy can tell is unknown."""
    if not output.path:
        return output.node.name
    name, *attributes = output.path
    if name not in rendered.outputs:
        return Ref(output.node.name, ".".join(output.path))
    return reduce(getattr, attributes, rendered.outputs[name])


def _refuse_duplicates(manifests: list[Manifest]) -> None:
    """Only `rayfleet:manifests` can name an object that another part makes."""
    written = [one for one in manifests if one.origin[:1] == ("manifests",)]
    counts = Counter((kind_of(one.body), one.identity) for one in manifests if written)
    repeated = {one.identity: one for one in written if counts[kind_of(one.body), one.identity] > 1}
    if repeated:
        fix = "Keep one, or change the other with its patch."
        raise SpecError(
            Problem(one.origin, f"The stack has {name} twice.", fix)
            for name, one in repeated.items()
        )


def _filled(bundle: ClusterBundle, parts: list[Rendered]) -> ClusterBundle:
    manifests = [manifest for part in parts for manifest in part.manifests]
    _refuse_duplicates(manifests)
    return replace(
        bundle,
        manifests=tuple(manifest for manifest in manifests if not manifest.external),
        external=tuple(manifest for manifest in manifests if manifest.external),
        charts=tuple(chart for part in parts for chart in part.charts),
        implied=tuple(manifest for part in parts for manifest in part.implied),
        propagated=tuple(manifest for part in parts for manifest in part.propagated),
        addons=tuple(addon for part in parts for addon in part.addons),
    )

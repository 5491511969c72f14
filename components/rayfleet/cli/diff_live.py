"""`rayfleet diff --live`: compares a stack file with the clusters that it names."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from functools import partial

from rayfleet.errors import InputError, RayfleetError
from rayfleet.live.api import ApiServer, connect
from rayfleet.live.observation import Target
from rayfleet.render.bundle import ChartRelease, ClusterBundle, Data, Manifest
from rayfleet.report.diff.compare import StackDiff, compare
from rayfleet.report.diff.live import LiveCluster
from rayfleet.report.diff.side import Side
from rayfleet.spec.problems import choices
from rayfleet.spec.stack import StackSpec

LABEL = "the live cluster"


def compare_with_live(name: str, new: Side, contexts: Sequence[str]) -> StackDiff:
    """`contexts` are `CLUSTER=CONTEXT`, for the clusters whose context the file does not give."""
    if new.spec is None:
        return compare(name, Side(LABEL), new)
    servers = {server.name: server for server in new.bundle.api_servers()}
    given = dict(_named_context(text, list(servers)) for text in contexts)
    running, wanted, impacts = {}, {}, []
    for cluster, server in servers.items():
        try:
            api = connect(*_connection(new.spec, cluster, given))
            live = LiveCluster(server, partial(_read, api), partial(_has_release, api))
            running[cluster], wanted[cluster] = live.bundles()
        except RayfleetError as error:
            raise InputError(f"Cluster {cluster} cannot be read: {error}") from None
        impacts += live.impacts
    old = replace(_with_servers(new, running), label=LABEL, findings=(), waived={})
    return compare(name, old, _with_servers(new, wanted), known=impacts)


def _named_context(text: str, clusters: list[str]) -> tuple[str, str]:
    cluster, equals, context = text.partition("=")
    if not equals and len(clusters) == 1:
        return clusters[0], text
    if cluster not in clusters or not context:
        raise InputError(f"--context takes CLUSTER=CONTEXT. {choices(cluster, clusters)}")
    return cluster, context


def _connection(stack: StackSpec, cluster: str, given: dict[str, str]) -> tuple[str | None, str]:
    owner = stack.clusters.get(cluster) or stack.karmada
    existing = owner.existing if owner else None
    if context := given.get(cluster) or (existing and existing.context):
        return existing.kubeconfig if existing else None, context
    raise InputError(f"the stack file gives no context for it. Add --context {cluster}=CONTEXT.")


def _read(api: ApiServer, manifest: Manifest) -> Data | None:
    return api.get(*astuple(Target.of(manifest.body)))


def _has_release(api: ApiServer, release: ChartRelease) -> bool:
    selector = f"owner=helm,status=deployed,name={release.name}"
    return bool(api.items("v1", "Secret", release.namespace, label_selector=selector))


def _with_servers(side: Side, servers: dict[str, ClusterBundle]) -> Side:
    clusters = {name: servers[name] for name in side.bundle.clusters}
    plane = side.bundle.control_plane and servers[side.bundle.control_plane.name]
    return replace(side, bundle=replace(side.bundle, clusters=clusters, control_plane=plane))

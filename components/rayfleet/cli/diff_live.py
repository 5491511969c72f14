"""`rayfleet diff --live`: compares a stack file with the clusters that it names."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from functools import partial
from itertools import product

from rayfleet.errors import InputError, RayfleetError
from rayfleet.live.api import ApiServer, connect
from rayfleet.live.observation import Target
from rayfleet.render.bundle import ChartRelease, ClusterBundle, Data, Manifest
from rayfleet.render.objects import MANAGED_BY
from rayfleet.report.diff.compare import StackDiff, compare
from rayfleet.report.diff.live import LiveCluster
from rayfleet.report.diff.side import Side
from rayfleet.spec.problems import choices
from rayfleet.spec.stack import StackSpec

LABEL = "the live cluster"

_WORKLOADS = (
    *(("ray.io/v1", kind) for kind in ("RayCluster", "RayJob", "RayCronJob", "RayService")),
    ("batch.volcano.sh/v1alpha1", "Job"),
)
_CAPACITY = (
    ("scheduling.volcano.sh/v1beta1", "Queue"),
    ("kueue.x-k8s.io/v1beta2", "ClusterQueue"),
    ("karpenter.sh/v1", "NodePool"),
)


def compare_with_live(name: str, old: Side, new: Side, contexts: Sequence[str]) -> StackDiff:
    """`old` tells what the stack owns, if it is given. `contexts` are `CLUSTER=CONTEXT`, for the
    clusters whose context the file does not give."""
    if new.spec is None or old.is_invalid:
        return compare(name, old, new)
    servers = {server.name: server for server in new.bundle.api_servers()}
    earlier = {server.name: server for server in old.bundle.api_servers()}
    given = dict(_named_context(text, list(servers)) for text in contexts)
    running, wanted, impacts = dict(earlier), {}, []
    for cluster, server in servers.items():
        try:
            api = connect(*_connection(new.spec, cluster, given))
            was = earlier.get(cluster) or ClusterBundle(name=cluster)
            live = LiveCluster(server, partial(_read, api), partial(_has_release, api), was)
            running[cluster], wanted[cluster] = live.bundles()
            if old.spec is None:
                live.add_strays(_labelled(api, server, new.is_team_stack))
        except RayfleetError as error:
            raise InputError(f"Cluster {cluster} cannot be read: {error}") from None
        impacts += live.impacts
    old = old if old.spec else replace(new, findings=(), waived={})
    old = replace(_with_servers(old, running), label=LABEL)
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


def _labelled(api: ApiServer, server: ClusterBundle, is_team_stack: bool) -> Iterator[Data]:
    """A team's stack has only its namespace. A platform's may have left any."""
    selector = ",".join(map("=".join, MANAGED_BY.items()))
    namespaces = {one.namespace for one in server.manifests} - {None} if is_team_stack else {None}
    kinds = _WORKLOADS if is_team_stack else (*_WORKLOADS, *_CAPACITY)
    for (version, kind), namespace in product(kinds, namespaces):
        yield from api.items(version, kind, namespace, label_selector=selector)


def _has_release(api: ApiServer, release: ChartRelease) -> bool:
    selector = f"owner=helm,status=deployed,name={release.name}"
    return bool(api.items("v1", "Secret", release.namespace, label_selector=selector))


def _with_servers(side: Side, servers: dict[str, ClusterBundle]) -> Side:
    clusters = {name: servers[name] for name in side.bundle.clusters}
    plane = side.bundle.control_plane and servers[side.bundle.control_plane.name]
    return replace(side, bundle=replace(side.bundle, clusters=clusters, control_plane=plane))

"""The inventory that state keeps: each deployed object whose deletion destroys data or work.

`checks.deletions` and `checks.fixed_fields` compare it with the next deploy's.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from rayfleet.fieldpath import FieldPath, format_path
from rayfleet.graph.cluster_view import cluster_views
from rayfleet.graph.fixed import FixedFields, bucket_owners, fixed_fields
from rayfleet.graph.fleet_view import placed_namespaces
from rayfleet.graph.namespaces import namespace_users
from rayfleet.graph.operators import operators_on
from rayfleet.render.aws import types
from rayfleet.render.aws.replacement import REPLACING_INPUTS
from rayfleet.render.bundle import SOMEONE_ELSE, AwsResource, ClusterBundle, Manifest, StackBundle
from rayfleet.render.immutable import value_at
from rayfleet.render.objects import revision_of
from rayfleet.render.pod_specs import map_at
from rayfleet.render.volcano.agent import AGENT_CONFIG_MAP
from rayfleet.spec.cluster import ClusterSpec
from rayfleet.spec.karmada.section import CONTROL_PLANE
from rayfleet.spec.stack import StackSpec

_STORES = {types.BUCKET: "Bucket", types.EFS: "Efs", types.LUSTRE: "Lustre"}
_CLAIM = "PersistentVolumeClaim"
_HOLD_DATA = ("Cluster", "CustomResourceDefinition", _CLAIM)
_FIXED_CLAIM_FIELDS = ("spec.storageClassName", "spec.accessModes")
# Down to `ray.clusters.NAME.faultTolerance` and `teams.NAME.clusters.CLUSTER`.
_OWNER_DEPTH = 4


@dataclass(frozen=True)
class Holder:
    owners: list[str]
    """The parts of the stack file that need it. It may go once all of them have been removed.
    Empty for an object that outlives the stack."""
    size: int = 0
    """Of a file system that is made anew when it shrinks."""


@dataclass(frozen=True)
class Inventory:
    """State holds the fields by name: each needs a default, and none is renamed."""

    connections: dict[str, str] = field(default_factory=dict)
    """For each cluster's key, what tells that cluster from others."""
    holders: dict[str, Holder] = field(default_factory=dict)
    """By `CLUSTER/KIND/NAME`. Where an edit can replace the object, `@` and a hash follow."""
    declared: list[str] = field(default_factory=list)
    """The parts that the stack file has. State keeps neither these nor `allowed`."""
    allowed: list[str] = field(default_factory=list)
    creators: dict[str, str] = field(default_factory=dict)
    """For `checks.handovers`: the component that creates each Kubernetes object."""
    fixed: dict[str, FixedFields] = field(default_factory=dict)
    buckets: dict[str, str] = field(default_factory=dict)
    adopted: list[str] = field(default_factory=list)
    """Those of `creators` that are imported."""


def inventory_of(stack: StackSpec, bundle: StackBundle) -> Inventory:
    declared = set(_parts(stack.model_dump(by_alias=True, exclude_none=True, warnings=False)))
    views = cluster_views(stack)
    # A cluster that leaves a fleet loses its operators, though their sections stay.
    declared |= {
        f"{one.section}.operator on {view.name}" for view in views for one in operators_on(view)
    }

    def holder(cluster: str, owners: Iterable[FieldPath], size: int = 0) -> Holder:
        return Holder(sorted({_part_of(owner, cluster, declared) for owner in owners}), size)

    users = {CONTROL_PLANE: _placed_users(stack)}
    users |= {view.name: namespace_users(view) for view in views}
    holders: dict[str, Holder] = {}
    if stack.karmada and stack.karmada.existing:
        holders[f"{CONTROL_PLANE}/ControlPlane/existing"] = Holder(["karmada"])
    for server in bundle.api_servers():
        found = _on_api_server(server, users[server.name])
        holders |= {f"{server.name}/{name}": holder(server.name, owners) for name, owners in found}
    for resource in (resource for region in bundle.aws.values() for resource in region.resources):
        if resource.type in _STORES:
            owners = [] if resource.retain else [resource.origin]
            size = resource.inputs.get("storageCapacity", 0)
            holders[_store_id(resource)] = holder("", owners, size)
    connections = {name: _connection(name, spec) for name, spec in stack.clusters.items()}
    creators = dict.fromkeys(_made_by_agents(bundle), SOMEONE_ELSE) | dict(bundle.creators)
    fixed, buckets = fixed_fields(bundle), bucket_owners(bundle)
    adopted = [
        f"{server.name}/{manifest.identity}"
        for server in bundle.api_servers()
        for manifest in server.manifests
        if manifest.adopted
    ]
    allowed = stack.allow_deletion
    return Inventory(
        connections, holders, sorted(declared), allowed, creators, fixed, buckets, adopted
    )


def _made_by_agents(bundle: StackBundle) -> Iterator[str]:
    """Volcano's agent creates its own configuration, if a user's values turn it on."""
    for server in bundle.api_servers():
        for release in server.charts:
            if map_at(release.values, "custom").get("colocation_enable"):
                yield f"{server.name}/ConfigMap/{release.namespace}/{AGENT_CONFIG_MAP}"


def _on_api_server(
    server: ClusterBundle, users: Mapping[str, list[FieldPath]]
) -> Iterator[tuple[str, list[FieldPath]]]:
    for manifest in (manifest for manifest in server.manifests if not manifest.patch_only):
        if manifest.kind == "Namespace":
            yield _object_id(manifest), users.get(manifest.name, [manifest.origin])
        elif manifest.kind == "CustomResourceDefinition" and manifest.origin[:1] != ("manifests",):
            section = "ray" if manifest.body["spec"]["group"] == "ray.io" else "volcano"
            yield _object_id(manifest), [(section,)]
        elif manifest.kind in _HOLD_DATA and not _is_claim_of_a_store(manifest):
            yield _object_id(manifest), [manifest.origin]
    for manifest in server.external:
        yield _object_id(manifest), []
    for release in server.charts:
        # Deleting a CRD deletes every object of its kind.
        yield f"Release/{release.name}", [] if release.keep_crds else [release.origin]


def _placed_users(stack: StackSpec) -> dict[str, list[FieldPath]]:
    """The users of each namespace on the control plane."""
    users = placed_namespaces(stack)
    for name in stack.karmada.namespaces if stack.karmada else ():
        users.setdefault(name, []).append(("karmada", "namespaces", name))
    for name, team in stack.teams.items():
        users.setdefault(team.namespace_of(name), []).append(("teams", name))
    return users


def _is_claim_of_a_store(manifest: Manifest) -> bool:
    """Such a claim binds a volume of rayfleet's, whose deletion leaves the files alone."""
    return manifest.kind == _CLAIM and "volumeName" in map_at(manifest.body, "spec")


def _object_id(manifest: Manifest) -> str:
    name = "/".join(filter(None, (manifest.kind, manifest.namespace, manifest.name)))
    fixed = _FIXED_CLAIM_FIELDS if manifest.kind == _CLAIM else manifest.replace_on
    return name + _hash_of(manifest.body, fixed)


def _store_id(resource: AwsResource) -> str:
    fixed = _hash_of(resource.inputs, REPLACING_INPUTS[resource.type])
    return f"aws/{_STORES[resource.type]}/{resource.name}{fixed}"


def _hash_of(data: Any, paths: Iterable[str]) -> str:
    values = {path: str(value) for path in paths if (value := value_at(data, path)) is not None}
    return f"@{revision_of(values)[:6]}" if values else ""


def _connection(name: str, spec: ClusterSpec) -> str:
    if spec.aws:
        return f"EKS cluster {spec.aws.name or name} in {spec.aws.region}"
    assert spec.existing
    if stack := spec.existing.stack:
        return f"{spec.existing.output or name} of stack {stack}"
    kubeconfig = f" of {spec.existing.kubeconfig}" if spec.existing.kubeconfig else ""
    return f"context {spec.existing.context}{kubeconfig}"


def _parts(data: Any, path: FieldPath = ()) -> Iterator[str]:
    """The path of each map, and of each name in a list, down to `_OWNER_DEPTH`."""
    if isinstance(data, list):
        yield from (format_path((*path, item)) for item in data if isinstance(item, str))
    elif isinstance(data, dict):
        yield format_path(path)
        for key, value in data.items() if len(path) < _OWNER_DEPTH else ():
            yield from _parts(value, (*path, key))


def _part_of(owner: FieldPath, cluster: str, declared: set[str]) -> str:
    """The longest start of `owner` that the stack file has."""
    starts = (format_path(owner[:length]) for length in range(_OWNER_DEPTH, -1, -1))
    candidates = (f"{format_path(owner)} on {cluster}", *starts)
    return next(part for part in candidates if part in declared)

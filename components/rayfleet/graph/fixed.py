"""The part of the inventory that holds what no edit can change, and what can only grow."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from rayfleet.fieldpath import FieldPath, format_path
from rayfleet.render.aws import types
from rayfleet.render.bundle import ClusterBundle, Data, StackBundle
from rayfleet.render.claims import claims_of
from rayfleet.render.immutable import FIXED, FIXED_VALUES, MAY_BE_UNSET, REPLACED, value_at
from rayfleet.render.objects import revision_of


@dataclass(frozen=True)
class FixedFields:
    """One object's or release's. State holds the fields by name."""

    origin: str = ""
    identity: str = ""
    """A hash of the fields whose edit makes a new object, which starts free of the rest."""
    values: dict[str, str] = field(default_factory=dict)
    """As JSON, by path."""
    sizes: dict[str, str] = field(default_factory=dict)
    """Of its volumes, by path."""


def fixed_fields(bundle: StackBundle) -> dict[str, FixedFields]:
    """By the object's description, such as `PersistentVolumeClaim/ml/train-gcs on main`."""
    return {
        f"{name} on {server.name}": fields
        for server in bundle.api_servers()
        for name, fields in _on_api_server(server)
        if fields.values or fields.sizes
    }


def bucket_owners(bundle: StackBundle) -> dict[str, str]:
    """The Pulumi name of each bucket that the stack creates, by the bucket's own name."""
    resources = (resource for region in bundle.aws.values() for resource in region.resources)
    return {str(r.inputs.get("bucket")): r.name for r in resources if r.type == types.BUCKET}


def _on_api_server(server: ClusterBundle) -> Iterator[tuple[str, FixedFields]]:
    for manifest in server.manifests:
        group = manifest.body["apiVersion"].rpartition("/")[0]
        kind = "/".join(filter(None, (group, manifest.kind)))
        if kind in FIXED:
            name = "/".join(filter(None, (manifest.kind, manifest.namespace, manifest.name)))
            replacing = (*REPLACED.get(kind, ()), *manifest.replace_on)
            yield name, _fields(manifest.body, FIXED[kind], replacing, manifest.origin)
    for release in server.charts:
        # Helm makes a chart's objects anew when they take other names.
        body, replacing = {"values": release.values}, ("values.fullnameOverride",)
        table = FIXED_VALUES.get(release.chart.name, {})
        yield (
            f"chart {release.namespace}/{release.name}",
            _fields(body, table, replacing, release.origin),
        )


def _fields(
    body: Data, table: Mapping[str, Any], replacing: tuple[str, ...], origin: FieldPath
) -> FixedFields:
    values = {}
    for path, default in table.items():
        if (value := value_at(body, path)) is not None or default is not MAY_BE_UNSET:
            values[path] = default if value is None else value
    sizes = {}
    for path, claim in claims_of(body).items():
        if not any(fixed.startswith(f"{path}.") for fixed in table if "values" in body):
            sizes[path] = str(claim.size)
            values[f"the storage class of {path}"] = claim.storage_class
    identity = revision_of([value_at(body, path) for path in replacing])[:8]
    texts = {path: json.dumps(value, sort_keys=True, default=str) for path, value in values.items()}
    return FixedFields(format_path(origin), identity, texts, sizes)

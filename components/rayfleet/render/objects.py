"""Helpers for building Kubernetes objects: metadata, annotations and revision hashes."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.patch import merged

MANAGED_BY = {"app.kubernetes.io/managed-by": "rayfleet"}
REVISION_ANNOTATION = "rayfleet.io/revision"
NO_WAIT = {"pulumi.com/skipAwait": "true"}
FORCE_APPLY = {"pulumi.com/patchForce": "true"}


def kubernetes_object(
    api_version: str,
    kind: str,
    name: str,
    namespace: str | None = None,
    *,
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, Any] | None = None,
    **fields: Any,
) -> Data:
    metadata = present(
        name=name,
        namespace=namespace,
        labels=MANAGED_BY | dict(sorted((labels or {}).items())),
        annotations=dict(annotations or {}),
    )
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def present(**fields: Any) -> Data:
    """A dict of the fields that are not None, an empty map or an empty list."""
    return {key: value for key, value in fields.items() if value not in (None, {}, [])}


def metadata_field(section: str, key: str) -> str:
    """A label or annotation, as a Pulumi property path."""
    return f'metadata.{section}["{key}"]'


def with_revision(body: Data) -> Data:
    """Annotates an object with a hash of its content.

    Pulumi then skips the dry run when it previews an edit. `kubernetes/revision.py` says why.
    """
    content = {key: value for key, value in body.items() if key != "metadata"}
    mark = {"metadata": {"annotations": {REVISION_ANNOTATION: revision_of(content)}}}
    marked: Data = merged(body, mark)
    return marked


def run_anew_on_edit(body: Data, origin: FieldPath, *also_on: str) -> Manifest:
    """A job's manifest, which Pulumi replaces (so the job runs again) when its spec is edited.

    A hash decides that. After a refresh, the spec itself also differs by whatever a webhook or
    controller changed.
    """
    replace_on = (metadata_field("annotations", REVISION_ANNOTATION), *also_on)
    return Manifest(with_revision(body), origin, replace_on)


def revision_of(data: Any) -> str:
    text = json.dumps(data, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]

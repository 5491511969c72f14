"""Marks a manifest as adopted or handed back."""

from dataclasses import replace

from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.objects import MANAGED_BY, REVISION_ANNOTATION, present
from rayfleet.render.patch import patched_object
from rayfleet.spec.adoption import AdoptableSpec

ADOPTED_ANNOTATION = "rayfleet.io/adopted"
"""On an adopted object from its first edit on: a hash of what the stack file says."""


def with_ownership(manifest: Manifest, spec: AdoptableSpec) -> Manifest:
    if spec.hand_back:
        return replace(manifest, external=True, patch_only=False, wait_seconds=None)
    return replace(manifest, adopted=spec.adopted)


def as_adopted(manifest: Manifest, spec: AdoptableSpec, patch: Data) -> Manifest:
    """A rendered object without rayfleet's and Pulumi's marks, and then with the user's patch."""
    metadata = dict(manifest.body["metadata"])
    labels, annotations = metadata.pop("labels", {}), metadata.pop("annotations", {})
    for_pulumi = {k: v for k, v in annotations.items() if k.startswith("pulumi.com/")}
    marks = {*for_pulumi, REVISION_ANNOTATION}
    metadata |= present(
        labels={k: v for k, v in labels.items() if (k, v) not in MANAGED_BY.items()},
        annotations={k: v for k, v in annotations.items() if k not in marks},
    )
    body = patched_object(manifest.body | {"metadata": metadata}, patch, manifest.origin)
    return with_ownership(replace(manifest, body=body, for_pulumi=for_pulumi, written=None), spec)

"""Image tags and allowed registries."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.rule import Fault, error, rule
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS, pod_templates, ray_cluster_spec
from rayfleet.conventions.images import ImageRef
from rayfleet.spec.problems import shown

_UNPINNED = "production/unpinned-image"
_REGISTRY = "production/registry-not-allowed"

# Ray's nightly tags with a date and a commit, such as nightly.251201.ab12cd, stay put.
_FLOATING_TAG = re.compile(r"(latest|nightly|main|master|stable|edge|dev)(-(?![0-9a-f]{6,}\b).*)?")


def _images(subject: Subject) -> Iterator[tuple[Field, str]]:
    holders = [c for template in pod_templates(subject) for c in template.containers()]
    if subject.kind in kinds.RAY_KINDS:
        holders.append(ray_cluster_spec(subject)["autoscalerOptions"])
    return ((holder["image"], image) for holder in holders if (image := holder["image"].text()))


@rule(
    _UNPINNED,
    *WORKLOAD_KINDS,
    pack="production",
    defaults={"requireDigest": False},
    judges_patches=True,
)
def unpinned_image(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Every image has a fixed tag or a digest.

    With no tag, or one such as `latest` or `nightly`, a node that joins later pulls another build,
    and a Ray worker whose version differs from its head's cannot join.
    """
    for at, image in _images(subject):
        _, tag, digest = ImageRef.parse(image)
        if digest.startswith("sha256:"):
            continue
        if scope.settings[_UNPINNED]["requireDigest"]:
            yield error(at, f"The image {shown(image)} has no digest.", "Append its @sha256:...")
        elif not tag or _FLOATING_TAG.fullmatch(tag):
            has = f"the floating tag {tag}" if tag else "no tag, which means latest"
            yield error(at, f"The image {shown(image)} has {has}.", "Name a version or a digest.")


@rule(_REGISTRY, *WORKLOAD_KINDS, pack="production", defaults={"allowed": []}, judges_patches=True)
def registry_not_allowed(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Every image comes from an allowed registry.

    `allowed` lists registries, each with an optional path, such as `docker.io/rayproject`. While
    it is empty, any registry passes. The images that a chart brings are not seen.
    """
    allowed = [prefix.rstrip("/") for prefix in scope.settings[_REGISTRY]["allowed"]]
    for at, image in _images(subject) if allowed else ():
        repository = ImageRef.parse(image).full_name
        if not any(f"{repository}/".startswith(f"{prefix}/") for prefix in allowed):
            yield error(
                at,
                f"{shown(repository)} is not in an allowed registry.",
                f"Use an image under {' or '.join(allowed)}.",
            )

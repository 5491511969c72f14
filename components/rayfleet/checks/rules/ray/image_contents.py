"""Images that do not exist, or lack a program that KubeRay runs in them."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import known
from rayfleet.checks.model.ray.cluster import cluster_of
from rayfleet.checks.model.ray.images import ray_image
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.images import ImageRef
from rayfleet.conventions.operators import CUDA_13_SINCE, HTTP_PROBES_SINCE, llm_build
from rayfleet.conventions.version_numbers import dotted

# From Ray's ray-images.json. 13.3 is there too, and so far only in nightly builds.
_CUDA_BUILDS = (118, 121, 123, 124, 125, 126, 128, 129, 130)
_BUILDS_KNOWN = ((2, 52, 0), (2, 59, 0))
_PYTHON_SINCE = {"3.13": (2, 54, 0), "3.14": (2, 55, 0)}
_CUDA_TAG = re.compile(r"-cu([0-9]{3,4})(?:-|$)")
_LLM_BUILD = re.compile(r"py3[0-9]{2}-cu[0-9]{3}")
_WITHOUT_WGET = re.compile(r"nvidia/cuda:|/library/(debian|ubuntu):|:.*\bslim\b")


@rule("ray/image-not-published", *kinds.RAY_KINDS)
def image_not_published(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A tag of `rayproject/ray` or `ray-llm` names a CUDA and a Python that the release has.

    Otherwise the pull fails, and the deploy waits until it times out.
    """
    seen = set()
    for group in cluster_of(subject).groups:
        at, image = group.container["image"], ray_image(group.container)
        name, tag, digest = ImageRef.parse(known(at))
        if digest or tag in seen or not (image and image.version):
            continue
        build = _LLM_BUILD.search(tag) if name.endswith("rayproject/ray-llm") else None
        if build and image.version >= CUDA_13_SINCE and build[0] < llm_build(image.version):
            seen.add(tag)
            message = f"Ray {dotted(image.version)} has no known ray-llm image for {build[0]}."
            yield warning(at, message, f"Use {llm_build(image.version)}.")
        if not name.endswith("rayproject/ray") or image.version < _BUILDS_KNOWN[0]:
            continue
        seen.add(tag)
        if image.version < (since := _PYTHON_SINCE.get(image.python or "", ())):
            yield warning(
                at,
                f"Ray {dotted(image.version)} has no known image for Python {image.python}.",
                f"Use Ray {dotted(since)} or later, Python 3.12, or an image of your own.",
            )
        cuda = int(found[1]) if (found := _CUDA_TAG.search(tag)) else _CUDA_BUILDS[0]
        may_be_newer = image.version >= _BUILDS_KNOWN[1] and cuda > _CUDA_BUILDS[-1]
        if cuda not in _CUDA_BUILDS and not may_be_newer:
            builds = ", ".join(str(build / 10) for build in _CUDA_BUILDS)
            yield warning(
                at,
                f"Ray {dotted(image.version)} has no image for CUDA {cuda / 10}.",
                f"Use one of {builds}, or an image of your own.",
            )


@rule("ray/probe-needs-wget", *kinds.RAY_KINDS)
def probe_needs_wget(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An image that KubeRay's default probes run in has `wget`.

    They use it below Ray 2.53 or with no rayVersion, and for the readiness of a service's workers
    in any version. Slim images and CUDA's have none, so the pods never become ready.
    """
    cluster = cluster_of(subject)
    is_old = (cluster.version or ()) < HTTP_PROBES_SINCE
    for group in cluster.groups:
        serves = subject.kind == kinds.RAY_SERVICE and not group.is_head
        if not (is_old or serves):
            continue
        probes = ("livenessProbe", "readinessProbe") if is_old else ("readinessProbe",)
        image = ImageRef.parse(known(group.container["image"]))
        missing = [probe for probe in probes if not group.container[probe]]
        installs = "wget" in str([group.container[key].raw for key in ("command", "args")])
        if missing and not installs and _WITHOUT_WGET.search(f"{image.full_name}:{image.tag}"):
            yield warning(
                group.container["image"],
                f"KubeRay probes {group} with wget, which images of this kind lack.",
                f"Install wget in the image, or give an httpGet {' and '.join(missing)}.",
            )

"""A workload's Ray version: the defaults that follow from it, and what it rules out."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator

from rayfleet.conventions.images import ImageRef
from rayfleet.conventions.version_numbers import Version, dotted, parse_version, version_of
from rayfleet.fieldpath import FieldPath
from rayfleet.spec.problems import Problem, invalid
from rayfleet.spec.ray import releases
from rayfleet.spec.ray.groups import RayNodeSpec
from rayfleet.spec.values import matching

if TYPE_CHECKING:
    from rayfleet.spec.ray.cluster import RayWorkloadSpec

VERSION_PLACEHOLDER = "{version}"

_UPSTREAM_NAME = re.compile(r"(?:.*/)?rayproject/ray[\w-]*")
_UPSTREAM_TAG = re.compile(r"(?P<tag>[\w.]+)(?:-extra)?(?:-py3(?P<minor>\d+))?")


def _supported(version: str) -> str:
    if version_of(version) < releases.OLDEST:
        raise invalid(
            f"Ray {version} is older than any that rayfleet renders for.",
            f"Use {dotted(releases.OLDEST)} or later.",
        )
    return version


RayVersion = Annotated[
    str,
    matching(r"\d{1,4}\.\d{1,4}\.\d{1,4}", "Ray version", 'Give all three parts, like "2.58.0".'),
    AfterValidator(_supported),
]


def with_version_defaults(written: dict[str, Any]) -> dict[str, Any]:
    """Fills in the keys whose usual default the version or its image does not have."""
    text, image = written.get("version"), written.get("image")
    if not (isinstance(text, str) and (version := parse_version(text))):
        return written
    defaults = dict(releases.OLD_IMAGE) if version < releases.OLD_IMAGES_UNTIL else {}
    if version < releases.TOKEN_AUTH:
        defaults["auth"] = "none"
    if isinstance(image, str) and (tag := _upstream_tag(image, text)):
        defaults["python"] = _python_in(tag, version)
    return defaults | written


def version_problems(spec: "RayWorkloadSpec") -> Iterator[Problem]:
    yield from _image_problems(spec)
    for path, feature, since in _features(spec):
        if spec.release < since:
            message = f"Ray {spec.version} has no {feature}."
            yield Problem(path, message, f"Remove it, or use Ray {dotted(since)} or later.")
    if spec.release[:2] > (last := releases.LAST_WITH_PYTHON.get(spec.python, spec.release)):
        yield Problem(
            ("python",),
            f"Ray {spec.version} does not run on Python {spec.python}.",
            f"Use a later Python, or Ray {dotted(last)} or earlier.",
        )
    for name, group in spec.workers.items():
        is_v1 = spec.autoscales and spec.autoscaler_version == "v1"
        if is_v1 and group.idle_timeout_seconds is not None:
            yield Problem(
                ("workers", name, "idleTimeoutSeconds"),
                "Only Ray's second autoscaler has a timeout for each group.",
                "Use autoscaling.idleTimeoutSeconds, or set autoscaling.version: v2.",
            )


def _features(spec: "RayWorkloadSpec") -> Iterator[tuple[FieldPath, str, Version]]:
    """Those that the workload uses, each with the release that brought it."""
    if spec.auth == "token" or spec.token_secret:
        key = "tokenSecret" if spec.token_secret else "auth"
        yield (key,), "token authentication", releases.TOKEN_AUTH
    if spec.auth == "kubernetes":
        yield ("auth",), "authentication by Kubernetes", releases.KUBERNETES_AUTH
    if spec.autoscaling and spec.autoscaling.version == "v2":
        yield ("autoscaling", "version"), "second autoscaler", releases.AUTOSCALER_V2_ALPHA
    for path, group in _groups(spec):
        if group.labels:
            yield (*path, "labels"), "node labels that KubeRay can set", releases.NODE_LABELS
        if group.efa and not (group.image or spec.image or (group.gpu and spec.gpu_image)):
            yield (*path, "efa"), "known image with EFA's libraries", releases.EFA_IMAGES


def _groups(spec: "RayWorkloadSpec") -> list[tuple[FieldPath, RayNodeSpec]]:
    return [(("head",), spec.head), *((("workers", n), one) for n, one in spec.workers.items())]


def _image_problems(spec: "RayWorkloadSpec") -> Iterator[Problem]:
    for path, group in _groups(spec):
        if re.search("[{}]", (group.image or "").replace(VERSION_PLACEHOLDER, "")):
            yield Problem((*path, "image"), "Unknown placeholder.", "Only {version} is filled in.")
    for key, image in (("image", spec.image), ("gpuImage", spec.gpu_image)):
        if image is None:
            continue
        upstream = _upstream_tag(image, spec.version)
        if re.search("[{}]", image.replace(VERSION_PLACEHOLDER, "")):
            yield Problem((key,), "Unknown placeholder.", "Only {version} is filled in.")
        elif spec.gpu_image and VERSION_PLACEHOLDER not in image:
            yield Problem(
                (key,),
                "With two images, nothing would keep head and workers on one Ray version.",
                "Put {version} in the tag, or use image alone.",
            )
        elif upstream and not f"{upstream['tag']}.".startswith(f"{spec.version}."):
            yield Problem(
                (key,),
                f"The tag is {upstream['tag']}, but version is {spec.version}.",
                "Write {version} in the tag.",
            )
        elif upstream and (python := _python_in(upstream, spec.release)) != spec.python:
            yield Problem(
                (key,),
                f"This image has Python {python}, but python is {spec.python}.",
                f'Set python: "{python}".',
            )


def _upstream_tag(image: str, version: str) -> re.Match[str] | None:
    name, tag, _ = ImageRef.parse(image.replace(VERSION_PLACEHOLDER, version))
    return _UPSTREAM_TAG.match(tag) if _UPSTREAM_NAME.fullmatch(name) else None


def _python_in(tag: re.Match[str], version: Version) -> str:
    return f"3.{tag['minor']}" if tag["minor"] else releases.untagged_python(version)

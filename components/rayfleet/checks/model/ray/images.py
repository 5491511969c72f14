"""The Ray version, Python version and CUDA build in the tag of one of Ray's images."""

import re
from dataclasses import dataclass
from functools import lru_cache

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import mapping
from rayfleet.conventions.images import ImageRef
from rayfleet.conventions.version_numbers import Version, parse_version

_RAY_IMAGE = re.compile(r"(?:.*/)?(?:rayproject|anyscale)/ray(-ml|-llm)?")
_RELEASE = re.compile(r"[0-9]{1,2}\.[0-9]{1,3}\.[0-9]{1,3}(?![0-9a-z])")
_PYTHON = re.compile(r"-py3([0-9]+)")
_CUDA = re.compile(r"-(gpu|cu[0-9]+)")
_UNTAGGED_PYTHON, _UNTAGGED_PYTHON_SINCE = "3.10", (2, 52, 0)


@dataclass(frozen=True)
class RayImage:
    """One of Ray's own images. Nothing can be read from the tag of any other."""

    version: Version | None
    python: str | None
    has_cuda: bool
    arm_only: bool
    lacks_efa: bool


def release_in_tag(tag: str) -> Version | None:
    """None for a tag such as `nightly`, or one that starts with a date or a commit."""
    return parse_version(tag) if _RELEASE.match(tag) else None


@lru_cache(maxsize=256)
def parse_ray_image(image: str) -> RayImage | None:
    name, tag, _ = ImageRef.parse(image)
    match = _RAY_IMAGE.fullmatch(name)
    if match is None:
        return None
    version = release_in_tag(tag)
    python = _PYTHON.search(tag)
    has_default = not match[1] and version is not None and version >= _UNTAGGED_PYTHON_SINCE
    return RayImage(
        version,
        f"3.{python[1]}" if python else _UNTAGGED_PYTHON if has_default else None,
        bool(match[1] and "-cpu" not in tag) or not tag or _CUDA.search(tag) is not None,
        tag.endswith("-aarch64"),
        # Anyscale builds all of its images from the `extra` ones.
        "rayproject/" in name and "-extra" not in tag,
    )


def ray_image(container: Field) -> RayImage | None:
    image = mapping(container).get("image")
    return parse_ray_image(image) if type(image) is str else None


def version_in_image(container: Field) -> Version | None:
    image = ray_image(container)
    return image.version if image else None

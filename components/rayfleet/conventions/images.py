"""Container image references: `registry/repository:tag@digest`."""

import re
from typing import NamedTuple, Self

_DOCKER_HUB = "docker.io"
_REFERENCE = re.compile(
    r"(?:[\w.\[\]:-]+/)?[a-z0-9][a-z0-9._/-]*(?::\w[\w.-]{0,127})?(?:@\w+:[0-9a-fA-F]{32,})?"
)


class ImageRef(NamedTuple):
    """The parts of a reference as they are written. One that is left out is empty."""

    name: str
    """The registry, if it is written, and the repository."""
    tag: str
    digest: str

    @classmethod
    def parse(cls, reference: str) -> Self:
        """Splits any text, valid or not."""
        rest, _, digest = reference.partition("@")
        folder, slash, last = rest.rpartition("/")
        name, _, tag = last.partition(":")
        return cls(folder + slash + name, tag, digest)

    @property
    def full_name(self) -> str:
        """With the defaults of a container runtime: `redis` is `docker.io/library/redis`."""
        name = re.sub(r"^(index\.)?docker\.io/", "", self.name)
        first, slash, _ = name.partition("/")
        if not slash:
            return f"{_DOCKER_HUB}/library/{name}"
        is_registry = "." in first or ":" in first or first == "localhost"
        return self.name if is_registry else f"{_DOCKER_HUB}/{name}"

    @property
    def registry(self) -> str:
        return self.full_name.partition("/")[0]

    @property
    def repository(self) -> str:
        return self.full_name.partition("/")[2]


def is_image_reference(text: str) -> bool:
    return _REFERENCE.fullmatch(text[:1000]) is not None

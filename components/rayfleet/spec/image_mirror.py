"""A registry that a cluster pulls public images through."""

import re
from collections.abc import Collection, Iterator
from typing import Annotated

from pydantic import Field

from rayfleet.spec.aws.zones import partition_of
from rayfleet.spec.base import Spec
from rayfleet.spec.problems import Problem
from rayfleet.spec.values import matching

NVIDIA_REGISTRY = "nvcr.io"
EKS_REGISTRY = "602401143452.dkr.ecr.us-west-2.amazonaws.com"
"""Holds the EFA device plugin."""
PUBLIC_REGISTRIES = (
    "docker.io",
    "ghcr.io",
    NVIDIA_REGISTRY,
    "public.ecr.aws",
    "quay.io",
    "registry.k8s.io",
    EKS_REGISTRY,
)

_HOST = r"(localhost|[a-z0-9-]+(\.[a-z0-9-]+)+|[a-z0-9-]+(?=:))(:\d{1,5})?"
_FOLDER = r"[a-z0-9]+([._-]+[a-z0-9]+)*"
_ECR = re.compile(r"(?P<account>\d{12})\.dkr\.ecr\.(?P<region>[a-z0-9-]+)\.amazonaws\.com(\.cn)?")

Registry = Annotated[str, matching(_HOST, "registry", "Give a host name, such as docker.io.")]
MirrorAddress = Annotated[
    str,
    matching(
        rf"{_HOST}(/{_FOLDER})*",
        "registry",
        "Write it like mirror.example.com or mirror.example.com/cache, with no https://.",
    ),
]
Prefix = Annotated[
    str,
    matching(
        rf"({_FOLDER}(/{_FOLDER})*)?", "prefix", "Write it like docker-hub, with no '/' at an end."
    ),
]


class ImageMirrorSpec(Spec):
    registry: MirrorAddress
    """The mirror's host, with an optional path. `quay.io/a/b` becomes `REGISTRY/quay.io/a/b`, and
    `redis` becomes `REGISTRY/docker.io/library/redis`."""
    prefixes: dict[Registry, Prefix] = Field(default_factory=dict)
    """By upstream registry, its path in the mirror, if that is not its own name. Name a private
    registry here to mirror it too."""
    direct: list[Registry] = Field(default_factory=list)
    """Registries that are not mirrored."""

    def locations(self) -> dict[str, str]:
        """By upstream registry, what takes its place in an image's name."""
        prefixes = {registry: registry for registry in PUBLIC_REGISTRIES} | self.prefixes
        return {
            registry: f"{self.registry}/{prefix}".rstrip("/")
            for registry, prefix in prefixes.items()
            if registry not in self.direct
        }

    def ecr_repositories(self) -> list[str]:
        """ARN patterns of the repositories that a first pull creates, for a mirror in ECR."""
        host = self.registry.partition("/")[0]
        if not (ecr := _ECR.fullmatch(host)):
            return []
        registry = f"arn:{partition_of(ecr['region'])}:ecr:{ecr['region']}:{ecr['account']}"
        paths = {location.removeprefix(host) for location in self.locations().values()}
        return [f"{registry}:repository{path}/*" for path in sorted(paths)]

    def problems(self) -> Iterator[Problem]:
        for index, registry in enumerate(self.direct):
            if registry in self.prefixes:
                yield Problem(("direct", index), f"{registry} is under prefixes too.", "Keep one.")

    def uncached_problems(self, in_use: Collection[str]) -> Iterator[Problem]:
        """`in_use` are registries that ECR cannot cache under their own names."""
        if not self.ecr_repositories():
            return
        for registry in sorted({*in_use} - {*self.prefixes, *self.direct}):
            yield Problem(
                ("registry",),
                f"This cluster's device plugins come from {registry}, which an ECR pull-through "
                "cache cannot serve under that name.",
                f"Add {registry} to direct. Or copy its images to ECR, and give their path under "
                "prefixes.",
            )

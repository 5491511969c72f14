"""Settings that every operator has."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, Field

from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.problems import Problem, invalid
from rayfleet.spec.values import Name, Positive, Text, matching


def _no_credentials(repository: str) -> str:
    if "@" in repository.partition("://")[2].partition("/")[0]:
        raise invalid(
            "The address holds credentials, which would reach state and logs.",
            "Move them to ~/.netrc, or for OCI to `docker login`.",
        )
    return repository


Repository = Annotated[
    str,
    AfterValidator(_no_credentials),
    matching(r"(https?|oci)://[^\s/]+\S*", "repository", "Start it with https:// or oci://."),
]


class ChartSourceSpec(Spec):
    repository: Repository | None = None
    """A Helm repository (`https://...`) or the OCI path that holds the chart (`oci://...`).
    Left out, the chart's home."""
    path: Text | None = None
    """A chart folder or `.tgz` file, instead of a repository. Relative to Pulumi.yaml."""
    version: (
        Annotated[str, matching(r"v?\d+\.\d+\.\d+[\w.+-]*", "version", "Write it like 1.7.0.")]
        | None
    ) = None
    """Another version than the one that rayfleet pins and is tested with."""
    sha256: (
        Annotated[str, matching("[0-9a-f]{64}", "checksum", "Give 64 lower-case hex digits.")]
        | None
    ) = None
    """The archive's checksum. Left out: rayfleet's own for a pinned chart where it has one,
    else the one that the repository publishes."""
    timeout_seconds: Positive = 900
    """How long Helm waits for the chart's hooks and pods."""

    def problems(self) -> Iterator[Problem]:
        if self.path and self.repository:
            yield Problem(("path",), "A chart has both a path and a repository.", "Keep one.")


class ChartSpec(Spec):
    install: bool = True
    """False where someone else runs it on the cluster."""
    chart: ChartSourceSpec = Field(default_factory=ChartSourceSpec)
    """Where the chart comes from."""
    values: Freeform = Field(default_factory=dict)
    """Chart values, merged over those that rayfleet sets. They are stored in plain state."""


class OperatorSpec(ChartSpec):
    namespace: Name
    """Where the operator runs."""
    delete_crds: bool = False
    """True lets removal of the operator delete its CRDs, and with them every object of those
    kinds on the cluster, whoever made it. Deploy the change before you destroy."""

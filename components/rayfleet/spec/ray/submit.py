"""The defaults of the jobs that `rayfleet submit` makes."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from rayfleet.spec.base import Spec
from rayfleet.spec.problems import Problem
from rayfleet.spec.ray.version import RayVersion
from rayfleet.spec.secret import Env, SecretRef
from rayfleet.spec.values import Image, Name, ObjectName, Positive


class SubmitSpec(Spec):
    version: RayVersion | None = None
    """Ray's version. Left out: the newest among the namespace's Ray workloads, or else the
    cluster's, if it has token authentication. Otherwise the one that rayfleet pins."""
    python: Literal["3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14"] | None = None
    """Python's version. Left out, that of the workload which gave `version`."""
    image: Image | None = None
    """Your own image. `{version}` in it stands for `version`. Left out, Ray's."""
    image_pull_secret: ObjectName | None = None
    """A Secret in the job's namespace with the registry's credentials."""
    gpu_pool: Name | None = None
    """The pool of jobs with GPUs. Left out, the one that holds them on the fewest nodes."""
    env: Env = Field(default_factory=dict)
    """Environment variables: text, or a pointer to a Secret. Members can read them."""
    deadline_seconds: Positive | None = None
    """A job fails after this long, waiting included. Left out, there is no limit."""

    def problems(self) -> Iterator[Problem]:
        for name, value in self.env.items():
            if isinstance(value, SecretRef) and value.from_config:
                yield Problem(
                    ("env", name),
                    "`rayfleet submit` cannot read Pulumi's config.",
                    "Point at a Secret in the namespace, with {secret: NAME, key: KEY}.",
                )

"""What a user asks of `rayfleet submit`."""

import hashlib
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from rayfleet.render.bundle import Data

# A Secret holds 1 MiB.
MOST_CARRIED_BYTES = 1000 * 2**10


@dataclass(frozen=True)
class Package:
    """A zipped folder, under the name that Ray's package API knows it by."""

    data: bytes = field(repr=False)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()[:32]

    @property
    def uri(self) -> str:
        return f"gcs://_ray_pkg_{self.digest}.zip"

    @property
    def api_path(self) -> str:
        return "/api/packages/" + self.uri.replace("://", "/")

    @property
    def is_carried(self) -> bool:
        """Whether it travels with the job, which can then wait in its queue without the client."""
        return len(self.data) <= MOST_CARRIED_BYTES


@dataclass(frozen=True)
class Shape:
    """The settings of a job's own cluster. None leaves each to the platform."""

    gpus: int | None = None
    nodes: int | None = None
    pool: str | None = None
    cpus: str | None = None
    memory: str | None = None
    efa: bool | None = None
    queue: str | None = None
    priority_class: str | None = None
    stores: Sequence[str] | None = None
    image: str | None = None
    ray_version: str | None = None
    python: str | None = None


@dataclass(frozen=True)
class Request:
    name: str
    command: Sequence[str] = ()
    package: Package | None = None
    pip: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    user: str | None = None
    time: int = 0
    """Of the submission, in Unix seconds."""
    deadline_seconds: int | None = None
    start_seconds: int = 24 * 3600
    upload_seconds: int = 600
    keep_seconds: int = 3 * 24 * 3600

    @property
    def entrypoint(self) -> str:
        """Ray gives it to a shell, from which each word comes back as it is."""
        return shlex.join(self.command)

    def runtime_env(self, base: Data) -> Data:
        env = dict(base)
        if self.package:
            env["working_dir"] = self.package.uri
        if self.pip:
            installer = "uv" if "uv" in env else "pip"
            settings = env.get(installer) or []
            if not isinstance(settings, dict):
                settings = {"packages": settings if isinstance(settings, list) else []}
            env[installer] = settings | {"packages": [*settings.get("packages", ()), *self.pip]}
        return env

"""GCS fault tolerance: storage that lets a Ray cluster survive the loss of its head."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.problems import Problem, invalid
from rayfleet.spec.quantity import parse_quantity
from rayfleet.spec.references import PoolName
from rayfleet.spec.secret import SecretRef
from rayfleet.spec.values import Bytes, Cpu, Image, ObjectName

_REDIS_ADDRESS = r"(rediss?://)?[\w.-]+:[0-9]{1,5}"
_LEAST_MEMORY = "64Mi"


def _redis_address(address: str) -> str:
    if not re.fullmatch(_REDIS_ADDRESS, address, re.ASCII):
        # Not echoed: a wrong address often holds the password.
        raise invalid("This is not a Redis address.", "Write host:port, with no credentials.")
    return address


class GcsServerSpec(Spec):
    engine: Literal["valkey", "redis"] = "valkey"
    """Which of the two it runs. Neither reads the other's newer files."""
    image: Image | None = None
    """Another image of the engine than the pinned one."""
    pool: PoolName | None = None
    """Its node pool. Left out, that of `head`, or else any node without GPUs."""
    cpu: Cpu = "250m"
    """Cores that it requests."""
    memory: Bytes = "1Gi"
    """Its request and limit. Half holds data, and half is for rewriting the file."""
    storage_class: ObjectName | None = None
    """The class of its volume. Left out, the cluster's default."""
    size: Bytes = "8Gi"
    """The size of its volume."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the rendered StatefulSet."""

    def problems(self) -> Iterator[Problem]:
        memory = parse_quantity(self.memory)
        if memory < parse_quantity(_LEAST_MEMORY):
            message = f"With {self.memory}, the server would refuse Ray's writes."
            yield Problem(("memory",), message, f"Give it {_LEAST_MEMORY} or more.")
        elif parse_quantity(self.size) < 2 * memory:
            yield Problem(
                ("size",),
                f"A volume of {self.size} can fill up while {self.memory} of memory is written to "
                "it anew, and the server then refuses writes.",
                "Make it at least twice the memory.",
            )


class FaultToleranceSpec(Spec):
    redis_address: Annotated[str, AfterValidator(_redis_address)] | None = None
    """`host:port` of a Redis that outlives the cluster; `rediss://host:port` for TLS. Left out,
    the workload gets a server of its own."""
    username: SecretRef | None = None
    """Where Redis's user name is."""
    password: SecretRef | None = None
    """Where Redis's password is."""
    server: GcsServerSpec = Field(default_factory=GcsServerSpec)
    """Settings of its own server."""

    def problems(self) -> Iterator[Problem]:
        if self.redis_address and "server" in self.model_fields_set:
            message = "With a redisAddress, rayfleet runs no server."
            yield Problem(("server",), message, "Keep one.")
        for key in ("username", "password"):
            if getattr(self, key) and not self.redis_address:
                yield Problem(
                    (key,),
                    "There is no redisAddress, and the workload's own server gets a new password.",
                    f"Add redisAddress, or remove {key}.",
                )

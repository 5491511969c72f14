"""A collector for the rendered resources of one component, and helpers for their names."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws import types
from rayfleet.render.bundle import AwsResource, Data
from rayfleet.render.objects import present
from rayfleet.render.patch import merged

_UNTAGGED = frozenset(
    {
        types.ROUTE,
        types.ROUTE_TABLE_ASSOCIATION,
        types.ROLE_POLICY,
        types.POLICY_ATTACHMENT,
        types.ACCESS_POLICY,
        types.BUCKET_ACCESS_BLOCK,
        types.BUCKET_ENCRYPTION,
        types.BUCKET_LIFECYCLE,
        types.BUCKET_POLICY,
        types.BUCKET_VERSIONING,
        types.EFS_MOUNT_TARGET,
        types.SQS_QUEUE_POLICY,
        types.EVENT_TARGET,
    }
)


def digest(text: str, length: int = 8) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def shortened(name: str, length: int) -> str:
    """Cuts a name to `length`. A cut name ends in a hash, so that different names stay
    different."""
    return name if len(name) <= length else f"{name[: length - 7]}-{digest(name, 6)}"


def security_group_prefix(instance: str) -> str:
    """EC2 refuses a name that starts like a security group's id."""
    return shortened(f"rayfleet-{instance}" if instance.startswith("sg-") else instance, 90) + "-"


@dataclass
class Resources:
    """The resources of one component, named `<instance>.<role>`. Each that can be tagged gets
    `tags` and a Name tag."""

    instance: str
    tags: Mapping[str, str]
    origin: FieldPath
    made: list[AwsResource] = field(default_factory=list)

    def add(
        self,
        type: str,
        role: str,
        inputs: Data,
        *,
        after: Iterable[Any] = (),
        patch: Data | None = None,
        **options: Any,
    ) -> AwsResource:
        """`options` are further fields of AwsResource."""
        name = f"{self.instance}.{role}"
        if type not in _UNTAGGED:
            inputs = inputs | {"tags": self.tags_for(name) | inputs.get("tags", {})}
        options.setdefault("origin", self.origin)
        resource = AwsResource(
            type,
            name,
            merged(present(**inputs), patch or {}),
            tuple(item.whole if isinstance(item, AwsResource) else item for item in after),
            **options,
        )
        self.made.append(resource)
        return resource

    def tags_for(self, name: str) -> dict[str, str]:
        return dict(sorted({"Name": name, "managed-by": "rayfleet", **self.tags}.items()))

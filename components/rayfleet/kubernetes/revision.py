"""Keeps a preview from trying an edit against the cluster as it is before the deploy.

The provider previews an object with a server-side dry run. That fails for a job whose queue the
same deploy creates, for a queue whose parent it grows, and for the replacement of an object that
cannot be edited. The provider skips the dry run while any input is unknown, so such an object
takes its revision annotation from this resource: unknown in just those previews that change it.
"""

from typing import Any

import pulumi
from pulumi import dynamic


class RevisionProvider(dynamic.ResourceProvider):
    """State names this class by its import path: moving it breaks existing stacks."""

    serialize_as_secret_always = False

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        return dynamic.CreateResult("revision", {"value": props["wanted"]})

    def update(
        self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]
    ) -> dynamic.UpdateResult:
        return dynamic.UpdateResult({"value": _news["wanted"]})

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        return dynamic.DiffResult(_olds.get("value") != _news["wanted"])


class Revision(dynamic.Resource, module="rayfleet", name="Revision"):
    value: pulumi.Output[str]

    def __init__(self, name: str, value: pulumi.Input[str], parent: pulumi.Resource | None) -> None:
        options = pulumi.ResourceOptions(parent=parent)
        # A preview echoes inputs as outputs, so the output has another name.
        super().__init__(RevisionProvider(), name, {"wanted": value, "value": None}, options)

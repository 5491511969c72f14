"""A random password that is generated once and kept in Pulumi's state as a secret.

`pulumi-random` would do the same, at the cost of another plugin to download. Changing to it now
would replace this resource, and so rotate the passwords of running servers.
"""

import secrets
from typing import Any

import pulumi
from pulumi import dynamic


class PasswordProvider(dynamic.ResourceProvider):
    """State names this class by its import path: moving it breaks existing stacks."""

    serialize_as_secret_always = False

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        # In hex, it needs no quotes in a shell line, a URL or a configuration file.
        return dynamic.CreateResult("password", {"value": secrets.token_hex(24)})

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        return dynamic.DiffResult(False)


class Password(dynamic.Resource, module="rayfleet", name="Password"):
    value: pulumi.Output[str]

    def __init__(self, name: str, parent: pulumi.Resource) -> None:
        options = pulumi.ResourceOptions(parent=parent, additional_secret_outputs=["value"])
        super().__init__(PasswordProvider(), name, {"value": None}, options)

"""Waits for a new Pod Identity association to take effect.

EKS answers the call some seconds before its webhook knows the association. A pod that is created
in between gets no credentials for as long as it lives. No API tells when that time is over.
"""

import time
from typing import Any

import pulumi
from pulumi import dynamic

_SECONDS = 30


class PropagationProvider(dynamic.ResourceProvider):
    """State names this class by its import path: moving it breaks existing stacks."""

    serialize_as_secret_always = False

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        time.sleep(props["seconds"])
        return dynamic.CreateResult(props["of"], {"of": props["of"]})

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        is_new = _olds["of"] != _news["of"]
        return dynamic.DiffResult(is_new, replaces=["of"] if is_new else [])


class Propagation(dynamic.Resource, module="rayfleet", name="Propagation"):
    """It waits once for each id that `of` has."""

    def __init__(self, name: str, of: pulumi.CustomResource, opts: pulumi.ResourceOptions) -> None:
        super().__init__(PropagationProvider(), name, {"of": of.id, "seconds": _SECONDS}, opts)

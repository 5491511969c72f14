"""Waits until Karmada's API server can be reached from the machine that runs Pulumi.

A new load balancer has a DNS name minutes before it carries traffic. A Kubernetes provider that is
configured in that time takes the cluster as unreachable for the rest of the run.
"""

import ssl
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pulumi
import urllib3
from pulumi import dynamic

from rayfleet.errors import RayfleetError
from rayfleet.render.karmada.names import SERVER_NAME

_MEMBERS = "/apis/cluster.karmada.io/v1alpha1/clusters?limit=1"
_POLL_SECONDS = 5


def wait_for_api(address: str, parts: Mapping[str, str], timeout: float) -> None:
    context = ssl.create_default_context(cadata=parts["caCrt"])
    with tempfile.TemporaryDirectory() as folder:
        identity = Path(folder, "identity")
        identity.write_text(parts["crt"] + parts["key"])
        context.load_cert_chain(identity)
    pool = urllib3.PoolManager(ssl_context=context, server_hostname=SERVER_NAME, retries=False)
    deadline = time.monotonic() + timeout
    while True:
        try:
            status = pool.request("GET", address.rstrip("/") + _MEMBERS, timeout=10).status
            if status == 200:
                return
            cause = f"its list of members has status {status}"
        except urllib3.exceptions.HTTPError as error:
            cause = type(error).__name__
        if time.monotonic() >= deadline:
            raise RayfleetError(
                f"Karmada does not answer at {address} after {timeout:.0f} s: {cause}. Pulumi must "
                "reach it: add this machine to controlPlane.endpoint.publicFrom, or run inside "
                "privateFrom. Then run `pulumi up` again."
            )
        time.sleep(_POLL_SECONDS)


class AnsweringProvider(dynamic.ResourceProvider):
    """State names this class by its import path: moving it breaks existing stacks."""

    serialize_as_secret_always = False

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        return dynamic.CreateResult("answering", _wait_and_record(props))

    def update(
        self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]
    ) -> dynamic.UpdateResult:
        return dynamic.UpdateResult(_wait_and_record(_news))

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        return dynamic.DiffResult(_olds.get("address") != _news.get("address"))


def _wait_and_record(props: dict[str, Any]) -> dict[str, Any]:
    try:
        wait_for_api(props["address"], props["parts"], props["timeoutSeconds"])
    except RayfleetError:
        sys.tracebacklimit = 0
        raise
    return {"address": props["address"]}


class Answering(dynamic.Resource, module="rayfleet", name="Answering"):
    address: pulumi.Output[str]
    """The given address. It resolves only once the API server has answered there."""

    def __init__(
        self,
        name: str,
        address: pulumi.Input[str],
        parts: pulumi.Output[dict[str, str]],
        opts: pulumi.ResourceOptions,
    ) -> None:
        props = {"address": address, "parts": parts, "timeoutSeconds": 900}
        super().__init__(AnsweringProvider(), name, props, opts)

"""Waits until Karmada's API server can be reached from the machine that runs Pulumi.

A new load balancer has a DNS name minutes before it carries traffic. A Kubernetes provider that is
configured in that time takes the cluster as unreachable for the rest of the run.
"""

import ssl
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pulumi
import urllib3
from pulumi import dynamic

from rayfleet.errors import RayfleetError
from rayfleet.kubernetes.readiness.provider import WaitingProvider, say
from rayfleet.live.diagnosis.obstacle import Obstacle
from rayfleet.live.progress import Progress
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
    start, progress = time.monotonic(), Progress(f"Karmada at {address}", int(timeout))
    while cause := _failure(pool, address):
        if (elapsed := time.monotonic() - start) >= timeout:
            raise RayfleetError(
                f"Karmada does not answer at {address} after {timeout:.0f} s: {cause}. Pulumi must "
                "reach it: add this machine to controlPlane.endpoint.publicFrom, or run inside "
                "privateFrom. Then run `pulumi up` again."
            )
        if line := progress.line(elapsed, [Obstacle(cause)], str):
            say(line)
        time.sleep(_POLL_SECONDS)


def _failure(pool: urllib3.PoolManager, address: str) -> str | None:
    try:
        status = pool.request("GET", address.rstrip("/") + _MEMBERS, timeout=10).status
    except urllib3.exceptions.SSLError as error:
        return f"TLS failed: {error}"
    except urllib3.exceptions.HTTPError as error:
        return type(error).__name__
    return None if status == 200 else f"its list of members has status {status}"


class AnsweringProvider(WaitingProvider):
    """State names this class by its import path: moving it breaks existing stacks."""

    def id_of(self, props: dict[str, Any]) -> str:
        return "answering"

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        return dynamic.DiffResult(_olds.get("address") != _news.get("address"))

    def wait(self, props: dict[str, Any]) -> dict[str, Any]:
        wait_for_api(props["address"], props["parts"], props["timeoutSeconds"])
        return {"address": props["address"]}


class Answering(dynamic.Resource, module="rayfleet", name="Answering"):
    address: pulumi.Output[str]
    """The given address. It resolves only once the API server has answered there."""

    def __init__(
        self,
        name: str,
        address: pulumi.Input[str],
        parts: pulumi.Output[dict[str, str]],
        timeout_seconds: int,
        opts: pulumi.ResourceOptions,
    ) -> None:
        props = {"address": address, "parts": parts, "timeoutSeconds": timeout_seconds}
        super().__init__(AnsweringProvider(), name, props, opts)

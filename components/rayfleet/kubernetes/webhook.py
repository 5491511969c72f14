"""Waits for an admission webhook that the stack has just installed or restarted.

Volcano's and volcano-global's pods are Ready before their webhooks listen, and each Helm upgrade
of Volcano restarts its webhook under a new CA. Both refuse every write that they cannot judge, and
the provider does not retry one. So what is written through them depends on this resource.
"""

import json
from typing import Any

import pulumi
from pulumi import dynamic

from rayfleet.errors import RayfleetError
from rayfleet.kubernetes.connection import Connection
from rayfleet.kubernetes.readiness.provider import WaitingProvider, say
from rayfleet.render.volcano.webhook import WebhookProbe

_TIMEOUT_SECONDS = 300


class WebhookReadyProvider(WaitingProvider):
    """State names this class by its import path: moving it breaks existing stacks."""

    def id_of(self, props: dict[str, Any]) -> str:
        return "webhook"

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        return dynamic.DiffResult(_olds.get("revision") != _news.get("revision"))

    def wait(self, props: dict[str, Any]) -> dict[str, Any]:
        if not props.get("renderDirectory"):
            _wait(props)
        return {"revision": props.get("revision")}


def _wait(props: dict[str, Any]) -> None:
    # The client is slow to import, and most runs do not wait.
    from rayfleet.live.admission import dry_run, wait_for_webhook
    from rayfleet.live.api import ApiServer

    connection = props.get("kubeconfig"), props.get("context")
    write, server = dry_run(*connection, json.loads(props["body"])), ApiServer(*connection)

    def missing_queue() -> str | None:
        if not (name := props.get("queue")):
            return None
        try:
            queue = server.get("scheduling.volcano.sh/v1beta1", "Queue", None, name) or {}
        except RayfleetError:
            return None
        return None if queue.get("status", {}).get("state") else f"it has no queue '{name}' yet"

    wait_for_webhook(
        lambda: write() or missing_queue(), props["webhook"], props["timeoutSeconds"], say
    )


class WebhookReady(dynamic.Resource, module="rayfleet", name="WebhookReady"):
    """It waits again whenever `revision` changes, which must be when the webhook restarts."""

    def __init__(
        self,
        name: str,
        probe: WebhookProbe,
        revision: pulumi.Input[str],
        connection: Connection,
        opts: pulumi.ResourceOptions,
        timeout_seconds: int | None = None,
    ) -> None:
        props = {
            "webhook": probe.webhook,
            "body": json.dumps(probe.body),
            "queue": probe.queue,
            "revision": pulumi.Output.unsecret(pulumi.Output.from_input(revision)),
            "timeoutSeconds": timeout_seconds or _TIMEOUT_SECONDS,
            **connection.props(),
        }
        super().__init__(WebhookReadyProvider(), name, props, opts)

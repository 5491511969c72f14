"""A resource that waits for a workload that has changed, or has not yet been seen ready.

The provider's own `waitFor` cannot do this. A RayCluster's conditions stay true while its pods
are replaced, a RayService's while its upgrade hangs, and a timeout names no cause.
"""

import sys
from typing import Any

import pulumi
from pulumi import dynamic

from rayfleet.errors import RayfleetError
from rayfleet.kubernetes.connection import Connection
from rayfleet.render.bundle import Manifest
from rayfleet.render.objects import revision_of

_WAIT_AGAIN_ON = ("uid", "revision", "applied")


class ReadinessProvider(dynamic.ResourceProvider):
    """State names this class by its import path: moving it breaks existing stacks."""

    # The pickled provider holds no secret, and as one it would be encrypted anew on every run.
    serialize_as_secret_always = False

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        return dynamic.CreateResult(
            f"{props['namespace']}/{props['name']}", _wait_and_record(props)
        )

    def update(
        self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]
    ) -> dynamic.UpdateResult:
        return dynamic.UpdateResult(_wait_and_record(_news))

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        return dynamic.DiffResult(any(_olds.get(key) != _news.get(key) for key in _WAIT_AGAIN_ON))


def _wait_and_record(props: dict[str, Any]) -> dict[str, Any]:
    try:
        if not props.get("renderDirectory"):
            _wait(props)
    except RayfleetError:
        # The SDK shows a provider's error with its traceback. The deployment ends here anyway.
        sys.tracebacklimit = 0
        raise
    return {key: props.get(key) for key in _WAIT_AGAIN_ON}


def _wait(props: dict[str, Any]) -> None:
    # The client is slow to import, and most runs do not wait.
    from rayfleet.live.observe import Observer
    from rayfleet.live.wait import wait_until_ready

    observer = Observer(props.get("kubeconfig"), props.get("context"), props["namespace"])
    wait_until_ready(
        lambda: observer.observe(props["kind"], props["name"]),
        f"{props['kind']} {props['namespace']}/{props['name']}",
        int(props["timeoutSeconds"]),
    )


def _last_applied(metadata: dict[str, Any]) -> str:
    """The time of the last server-side apply.

    A failed wait leaves the last good revision in state, so only this time tells a revert from no
    edit at all. The generation would also change whenever Ray's autoscaler scales a group.
    """
    managers = metadata.get("managedFields") or ()
    return max((m.get("time", "") for m in managers if m.get("operation") == "Apply"), default="")


class Readiness(dynamic.Resource, module="rayfleet", name="Readiness"):
    def __init__(
        self,
        name: str,
        manifest: Manifest,
        workload: pulumi.CustomResource,
        connection: Connection,
        timeout_seconds: int,
        opts: pulumi.ResourceOptions,
    ) -> None:
        metadata = vars(workload)["metadata"]
        props = {
            "kind": manifest.kind,
            "name": manifest.name,
            "namespace": manifest.namespace,
            "uid": metadata.apply(lambda known: known.get("uid")),
            "applied": metadata.apply(_last_applied),
            "revision": pulumi.Output.from_input(manifest.body.get("spec")).apply(revision_of),
            "timeoutSeconds": timeout_seconds,
            "kubeconfig": pulumi.Output.secret(connection.kubeconfig),
            "context": connection.context,
            "renderDirectory": connection.render_directory,
        }
        super().__init__(ReadinessProvider(), name, props, opts)

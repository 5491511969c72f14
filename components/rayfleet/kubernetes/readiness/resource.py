"""A resource that waits for an object that has changed, or has not yet been seen ready.

The provider's own `waitFor` cannot do this. A RayCluster's conditions stay true while its pods
are replaced, a RayService's while its upgrade hangs, and a timeout names no cause.
"""

from typing import Any

import pulumi
from pulumi import dynamic

from rayfleet.kubernetes.connection import api_server_of, connection_of
from rayfleet.kubernetes.readiness.provider import WaitingProvider, say
from rayfleet.live.observation import Target
from rayfleet.render.bundle import Manifest
from rayfleet.render.objects import revision_of

_WAIT_AGAIN_ON = ("uid", "revision", "applied")


class ReadinessProvider(WaitingProvider):
    """State names this class by its import path: moving it breaks existing stacks."""

    def id_of(self, props: dict[str, Any]) -> str:
        return f"{props['namespace']}/{props['name']}"

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        return dynamic.DiffResult(any(_olds.get(key) != _news.get(key) for key in _WAIT_AGAIN_ON))

    def wait(self, props: dict[str, Any]) -> dict[str, Any]:
        if not props.get("renderDirectory"):
            # The client is slow to import, and most runs do not wait.
            from rayfleet.live.observe import Observer
            from rayfleet.live.session import Session
            from rayfleet.live.wait import wait_until_ready

            target = Target(props["apiVersion"], props["kind"], props["namespace"], props["name"])
            # These can also wait inside Ray, which only a session reaches.
            api = (
                Session(props.get("kubeconfig"), props.get("context"), target.namespace)
                if target.kind in ("RayJob", "RayService")
                else api_server_of(props)
            )
            wait_until_ready(Observer(api, target), int(props["timeoutSeconds"]), say)
        return {key: props.get(key) for key in _WAIT_AGAIN_ON}


def _last_applied(metadata: dict[str, Any]) -> str:
    """The time of the last server-side apply.

    A failed wait leaves the last good revision in state, so only this time tells a revert from no
    edit at all. The generation would also change whenever Ray's autoscaler scales a group.
    """
    managers = metadata.get("managedFields") or ()
    return max((m.get("time", "") for m in managers if m.get("operation") == "Apply"), default="")


def metadata_once_applied(resource: pulumi.CustomResource) -> pulumi.Output[Any]:
    """What takes this still starts after the object exists, but state records no dependency.

    With one, engine 3.125 corrupts its state when it resumes a replacement that was cut short
    (https://github.com/pulumi/pulumi/pull/17146).
    """
    output = vars(resource)["metadata"]
    return pulumi.Output(set(), output.future(True), output.is_known(), output.is_secret())


class Readiness(dynamic.Resource, module="rayfleet", name="Readiness"):
    def __init__(
        self,
        name: str,
        manifest: Manifest,
        resource: pulumi.CustomResource,
        timeout_seconds: int,
        opts: pulumi.ResourceOptions,
    ) -> None:
        metadata = metadata_once_applied(resource)
        props = {
            "apiVersion": manifest.body["apiVersion"],
            "kind": manifest.kind,
            "name": manifest.name,
            "namespace": manifest.namespace,
            "uid": metadata.apply(lambda known: known.get("uid")),
            "applied": metadata.apply(_last_applied),
            "revision": pulumi.Output.from_input(manifest.body.get("spec")).apply(revision_of),
            "timeoutSeconds": timeout_seconds,
            **connection_of(resource).props(),
        }
        super().__init__(ReadinessProvider(), name, props, opts)

"""Gives a RayService's running cluster the new sizes of its worker groups.

KubeRay copies them only when it makes a cluster, and an edit of sizes alone makes none.
"""

from typing import Any

import pulumi
from pulumi import dynamic

from rayfleet.kubernetes.connection import connection_of, known_settings
from rayfleet.kubernetes.readiness.provider import WaitingProvider
from rayfleet.kubernetes.readiness.resource import metadata_once_applied
from rayfleet.render.bundle import Manifest
from rayfleet.render.objects import revision_of
from rayfleet.render.pod_specs import ray_cluster_in


class GroupSizesProvider(WaitingProvider):
    """State names this class by its import path: moving it breaks existing stacks."""

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        """A new service's cluster has its sizes, and an adopted one's is left as it runs."""
        return dynamic.CreateResult("group-sizes", {"revision": props["revision"]})

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        return dynamic.DiffResult(_olds.get("revision") != _news["revision"])

    def wait(self, props: dict[str, Any]) -> dict[str, Any]:
        settings = known_settings(props)
        if not settings.get("renderDirectory"):
            # The client is slow to import, and most runs edit no service.
            from rayfleet.live.resize import resize_clusters
            from rayfleet.live.session import Session

            access = settings.get("kubeconfig"), settings.get("context")
            resize_clusters(Session(*access, props["namespace"]), props["name"])
        return {"revision": props["revision"]}


class GroupSizes(dynamic.Resource, module="rayfleet", name="GroupSizes"):
    def __init__(
        self,
        instance: str,
        service: Manifest,
        resource: pulumi.CustomResource,
        opts: pulumi.ResourceOptions,
    ) -> None:
        props = {
            "name": service.name,
            "namespace": service.namespace,
            "uid": metadata_once_applied(resource).apply(lambda known: known.get("uid")),
            "revision": revision_of(ray_cluster_in(service.body)),
            **connection_of(resource).props(),
        }
        super().__init__(GroupSizesProvider(), instance, props, opts)

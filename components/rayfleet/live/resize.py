"""Copies the sizes of a RayService's worker groups to its running clusters."""

from collections.abc import Iterator

from rayfleet.live.observation import at
from rayfleet.live.session import Session
from rayfleet.render.bundle import Data
from rayfleet.render.objects import REVISION_ANNOTATION
from rayfleet.render.ray.revision import SIZE_FIELDS

_RAY = "ray.io/v1"


def resize_clusters(session: Session, name: str) -> None:
    """A cluster of another revision is about to be replaced, and is left alone."""
    service = session.get(_RAY, "RayService", session.namespace, name)
    wanted = at(service, "spec", "rayClusterConfig")
    for status in ("activeServiceStatus", "pendingServiceStatus"):
        own = at(service, "status", status, "rayClusterName")
        cluster = session.get(_RAY, "RayCluster", session.namespace, own) if own else None
        is_current = cluster and _revision(cluster["spec"]) == _revision(wanted)
        if cluster and is_current and (edits := list(_edits(cluster["spec"], wanted))):
            session.patch(cluster, edits)


def _revision(cluster: Data) -> object:
    return at(cluster, "headGroupSpec", "template", "metadata", "annotations", REVISION_ANNOTATION)


def _edits(running: Data, wanted: Data) -> Iterator[Data]:
    """Field by field, so that they cannot undo what the autoscaler writes meanwhile."""
    groups = {group["groupName"]: group for group in wanted.get("workerGroupSpecs", ())}
    for index, group in enumerate(running.get("workerGroupSpecs", ())):
        sizes = groups.get(group["groupName"], {})
        has_range = sizes.get("minReplicas") != sizes.get("maxReplicas")
        is_scaled = has_range and wanted.get("enableInTreeAutoscaling")
        # The API server fills in `replicas: 0` where the autoscaler owns the count.
        for key in ("minReplicas", "maxReplicas") if is_scaled else SIZE_FIELDS:
            if key in sizes and sizes[key] != group.get(key):
                path = f"/spec/workerGroupSpecs/{index}/{key}"
                yield {"op": "add", "path": path, "value": sizes[key]}

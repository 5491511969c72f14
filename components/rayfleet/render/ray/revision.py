"""Annotates Ray's pod templates with a hash of the cluster spec.

KubeRay's own hashes leave out tolerations, sizes and the queue, so some edits would never reach a
running cluster. A changed annotation makes KubeRay apply them, and tells new pods from old.
"""

from typing import Any

from rayfleet.render.bundle import Data
from rayfleet.render.objects import REVISION_ANNOTATION, revision_of
from rayfleet.render.patch import merged

SIZE_FIELDS = ("replicas", "minReplicas", "maxReplicas")


def marked_cluster(cluster: Any) -> Any:
    """Annotates a RayCluster. Sizes and `suspend` are not hashed: KubeRay applies them live."""
    return _marked(cluster, cluster_revision(cluster)) if _well_formed(cluster) else cluster


def cluster_revision(cluster: Any) -> str:
    if not _well_formed(cluster):
        return revision_of(cluster)
    groups = [_without(g, *SIZE_FIELDS, "suspend") for g in cluster.get("workerGroupSpecs", [])]
    return revision_of(_without(cluster, "suspend") | {"workerGroupSpecs": groups})


def marked_service_cluster(cluster: Any, gang_labels: Data, *, with_sizes: bool) -> Any:
    """Annotates a RayService's cluster. The queue is hashed, since it needs a new one. So do the
    sizes, unless `kubernetes/group_sizes.py` applies them."""
    if not _well_formed(cluster):
        return cluster
    groups = [_without(group, *SIZE_FIELDS) for group in cluster.get("workerGroupSpecs", [])]
    hashed = cluster if with_sizes else cluster | {"workerGroupSpecs": groups}
    return _marked(cluster, revision_of([hashed, gang_labels]))


def _well_formed(cluster: Any) -> bool:
    """False if a user's patch broke the structure. The rules and the API server report that."""
    groups = cluster.get("workerGroupSpecs", []) if isinstance(cluster, dict) else None
    return isinstance(groups, list) and all(isinstance(group, dict) for group in groups)


def _marked(cluster: Data, revision: str) -> Data:
    mark = {"template": {"metadata": {"annotations": {REVISION_ANNOTATION: revision}}}}
    result: Data = merged(cluster, {"headGroupSpec": mark})
    if "workerGroupSpecs" in cluster:
        result["workerGroupSpecs"] = [merged(group, mark) for group in cluster["workerGroupSpecs"]]
    return result


def _without(data: Data, *keys: str) -> Data:
    return {key: value for key, value in data.items() if key not in keys}

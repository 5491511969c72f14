"""The fields that send a RayJob to a standing cluster."""

from rayfleet.conventions.labels import RAY_CLUSTER_LABEL
from rayfleet.render.bundle import Data
from rayfleet.render.platform import Platform


def on_standing_cluster(name: str, platform: Platform) -> Data:
    selector: Data = {"clusterSelector": {RAY_CLUSTER_LABEL: name}}
    if not platform.has_volcano:
        return selector
    # Under Volcano, KubeRay starts no job that lacks a cluster spec. Beside a selector it makes
    # only a PodGroup from it, and this one reserves nothing.
    head = {"template": {"spec": {"containers": [{"name": "unused"}]}}}
    return selector | {"rayClusterSpec": {"headGroupSpec": head}}

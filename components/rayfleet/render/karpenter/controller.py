"""The chart of Karpenter's controller."""

from collections.abc import Collection
from typing import Any

from rayfleet.conventions.labels import SAFE_TO_EVICT, ZONE_LABEL
from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws.controllers import NAMESPACE, on_system_nodes
from rayfleet.render.aws.handles import ClusterHandle
from rayfleet.render.bundle import ChartRelease, NodeShape
from rayfleet.render.node_terms import is_system_pool
from rayfleet.render.patch import merged
from rayfleet.render.placement import has_gpus
from rayfleet.spec.operator import ChartSpec
from rayfleet.versions import KARPENTER_CHART as CHART


def karpenter_release(
    spec: ChartSpec,
    cluster: ClusterHandle,
    queue: Any,
    pools: Collection[NodeShape],
    origin: FieldPath = (),
) -> ChartRelease:
    steady = sum(pool.min_count for pool in pools if is_system_pool(pool) and not has_gpus(pool))
    has_overlays = any(pool.hardware.gpu_slices for pool in pools)
    values = {
        "fullnameOverride": CHART.name,
        "serviceAccount": {"name": CHART.name},
        # The chart allows one replica on a node.
        "replicas": 1 if pools and steady < 2 else 2,
        # The chart's constraint is hard, and the steady nodes may be in one zone.
        "topologySpreadConstraints": [
            {"maxSkew": 1, "topologyKey": ZONE_LABEL, "whenUnsatisfiable": "ScheduleAnyway"}
        ],
        "podAnnotations": {SAFE_TO_EVICT: "false"},
        "controller": {
            # Pods cannot read the region from instance metadata.
            "env": [{"name": "AWS_REGION", "value": cluster.region}],
            "resources": {
                "requests": {"cpu": "250m", "memory": "1Gi"},
                "limits": {"memory": "2Gi"},
            },
        },
        "settings": {
            "clusterName": cluster.name,
            "eksControlPlane": True,
            "interruptionQueue": queue,
            **({"featureGates": {"nodeOverlay": True}} if has_overlays else {}),
        },
        **on_system_nodes(pools),
    }
    values = merged(values, spec.values)
    return ChartRelease(CHART.name, NAMESPACE, CHART, spec.chart, values, origin=origin)

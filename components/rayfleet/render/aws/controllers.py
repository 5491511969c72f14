"""Charts and IAM identities of Cluster Autoscaler and the AWS Load Balancer Controller."""

from collections.abc import Collection
from typing import Any

from rayfleet.conventions.labels import CAPACITY_TYPE_LABEL, SAFE_TO_EVICT
from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws.handles import ClusterHandle
from rayfleet.render.aws.iam import Identity
from rayfleet.render.aws.policies import autoscaler_statements, load_balancer_statements
from rayfleet.render.bundle import ChartRelease, Data, NodeShape
from rayfleet.render.node_terms import is_system_pool, on_any_of
from rayfleet.render.patch import merged
from rayfleet.render.placement import has_gpus
from rayfleet.spec.operator import ChartSpec
from rayfleet.versions import AUTOSCALER_CHART, AUTOSCALER_IMAGES, LOAD_BALANCER_CONTROLLER_CHART

NAMESPACE = "kube-system"

_AUTOSCALER, _LOAD_BALANCERS = AUTOSCALER_CHART.name, LOAD_BALANCER_CONTROLLER_CHART.name


def autoscaler_identity(cluster: ClusterHandle, origin: FieldPath = ()) -> Identity:
    return Identity(NAMESPACE, _AUTOSCALER, autoscaler_statements(cluster), origin)


def autoscaler_release(
    spec: ChartSpec, cluster: ClusterHandle, pools: Collection[NodeShape], origin: FieldPath = ()
) -> ChartRelease:
    values = {
        "fullnameOverride": _AUTOSCALER,
        "awsRegion": cluster.region,
        "autoDiscovery": {"clusterName": cluster.name},
        "image": {"tag": AUTOSCALER_IMAGES.get(cluster.version, f"v{cluster.version}.0")},
        "rbac": {"serviceAccount": {"name": _AUTOSCALER}},
        "extraArgs": {
            "v": 2,
            "expander": "least-waste",
            # Keeps every node with a Ray or Volcano pod, also if rayfleet did not make the pod.
            "skip-nodes-with-custom-controller-pods": "true",
            "skip-nodes-with-local-storage": "true",
            # The largest GPU instances can take longer than the usual 15 minutes to join.
            "max-node-provision-time": "25m",
        },
        "podAnnotations": {SAFE_TO_EVICT: "false"},
        "resources": {"requests": {"cpu": "100m", "memory": "600Mi"}, "limits": {"memory": "2Gi"}},
        **on_system_nodes(pools),
    }
    return ChartRelease(
        _AUTOSCALER,
        NAMESPACE,
        AUTOSCALER_CHART,
        spec.chart,
        merged(values, spec.values),
        origin=origin,
    )


def load_balancer_identity(cluster: ClusterHandle, origin: FieldPath = ()) -> Identity:
    return Identity(NAMESPACE, _LOAD_BALANCERS, load_balancer_statements(cluster), origin)


def load_balancer_release(
    spec: ChartSpec, cluster: ClusterHandle, vpc_id: Any, origin: FieldPath = ()
) -> ChartRelease:
    values = {
        # Pods cannot read these from instance metadata.
        "clusterName": cluster.name,
        "region": cluster.region,
        "vpcId": vpc_id,
        "serviceAccount": {"name": _LOAD_BALANCERS},
        "defaultTargetType": "ip",
        "defaultTags": dict(sorted(cluster.tags.items())),
        # While the controller starts, this webhook would refuse every other chart's Services.
        "enableServiceMutatorWebhook": False,
        "keepTLSSecret": True,
        "enableShield": False,
        "enableWaf": False,
        "enableWafv2": False,
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "1Gi"}},
    }
    chart = LOAD_BALANCER_CONTROLLER_CHART
    return ChartRelease(
        _LOAD_BALANCERS, NAMESPACE, chart, spec.chart, merged(values, spec.values), origin=origin
    )


def on_system_nodes(pools: Collection[NodeShape]) -> Data:
    system = [
        pool
        for pool in pools
        if is_system_pool(pool)
        and not has_gpus(pool)
        and pool.labels.get(CAPACITY_TYPE_LABEL) != "SPOT"
    ]
    return {"affinity": on_any_of(system)} if system else {}

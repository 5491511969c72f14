"""NodePools, and workloads for them, as data."""

from tests.support.rules import as_yaml, findings_for, ray_cluster
from tests.support.stacks import data

TYPE = "node.kubernetes.io/instance-type"
LABEL = "karpenter.k8s.aws/instance-"
GPU = "nvidia.com/gpu"
PROTECTED = {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}


def requirement(key, *values, operator="In"):
    return {"key": key, "operator": operator, "values": list(values)}


def node_pool(*requirements, name="gpu", node=None, labels=None, **spec):
    reference = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}
    node = {"nodeClassRef": reference, "requirements": list(requirements)} | (node or {})
    template = {"metadata": {"labels": labels or {}}, "spec": node}
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": name},
        "spec": {"template": template, **spec},
    }


def node_class(spec="{}"):
    usual = {"role": "nodes", "amiSelectorTerms": [{"alias": "al2023@v20260701"}]}
    return {
        "apiVersion": "karpenter.k8s.aws/v1",
        "kind": "EC2NodeClass",
        "metadata": {"name": "default"},
        "spec": usual | data(spec),
    }


def gang(replicas, limits, **pod):
    """A RayCluster whose head is small."""
    worker = {"name": "w", "image": "rayproject/ray:2.58.0-gpu", "resources": {"limits": limits}}
    sizes = dict.fromkeys(("replicas", "minReplicas", "maxReplicas"), replicas)
    group = {"groupName": "w", **sizes, "template": {"spec": {"containers": [worker], **pod}}}
    cluster = ray_cluster(
        {"workerGroupSpecs": [group]},
        container={"resources": {"limits": {"cpu": "1", "memory": "2Gi"}}},
    )
    cluster["metadata"]["labels"] = {"volcano.sh/queue-name": "default"}
    return cluster


def volcano(actions, *queues):
    config = f"actions: {actions}\ntiers: [{{plugins: [{{name: gang}}]}}]"
    scheduler = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "volcano-scheduler-configmap", "namespace": "volcano-system"},
        "data": {"volcano-scheduler.conf": config},
    }
    queue = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "spec": {}}
    return [scheduler, *(queue | {"metadata": {"name": name}} for name in queues)]


def found(objects, only, **options):
    return findings_for(as_yaml(*objects), only, **options)


def existing(pools, **settings):
    """The clusters of a stack on a cluster that has Karpenter."""
    karpenter = {"nodeRole": "nodes", "discoveryTags": {"karpenter.sh/discovery": "prod"}}
    cluster = {"existing": {"context": "prod"}, "karpenter": karpenter, "nodePools": data(pools)}
    return {"main": cluster | settings}

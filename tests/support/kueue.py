"""Small stacks and manifests with Kueue."""

from tests.support.stacks import POOLS, bundle_of, data

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
GPU = "nvidia.com/gpu"
TWO_GPU_POOLS = POOLS | {"big": {"instanceType": "g6e.48xlarge", "max": 1}}


def on(pools):
    return {"main": {"existing": {"context": "c"}, "nodePools": pools}}


def job(replicas=4, queue="research", **more):
    size = replicas if isinstance(replicas, dict) else {"replicas": replicas}
    workers = {"gpu": {"pool": "gpu", "gpu": 1, **size}}
    return {"version": "2.58.0", "entrypoint": "true", "queue": queue, "workers": workers} | more


def cluster(replicas=4, **more):
    return {key: value for key, value in job(replicas, **more).items() if key != "entrypoint"}


def objects(kind, **sections):
    return {m.name: m.body for m in bundle_of(**sections).manifests if m.kind == kind}


def quotas(resource=GPU, **sections):
    """By the ClusterQueue or Cohort and by flavor: nominal, borrowing and lending."""
    keys = ("nominalQuota", "borrowingLimit", "lendingLimit")
    return {
        f"{manifest.name}/{flavor['name'].removeprefix('rayfleet-')}": tuple(map(one.get, keys))
        for manifest in bundle_of(**sections).manifests
        if manifest.kind in ("ClusterQueue", "Cohort")
        for group in manifest.body["spec"].get("resourceGroups", ())
        for flavor in group["flavors"]
        for one in flavor["resources"]
        if one["name"] == resource
    }


def kueue_object(kind, name, spec, namespace=None):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    spec = data(spec) if isinstance(spec, str) else spec
    return {
        "apiVersion": "kueue.x-k8s.io/v1beta2",
        "kind": kind,
        "metadata": metadata,
        "spec": spec,
    }


def cluster_queue(name="gpus", flavors=None, **spec):
    """`flavors` gives each one's GPU quota, as a number or as the fields of one."""

    def flavor(name, gpus):
        plenty = [{"name": "cpu", "nominalQuota": 500}, {"name": "memory", "nominalQuota": "2Ti"}]
        quota = gpus if isinstance(gpus, dict) else {"nominalQuota": gpus}
        return {"name": name, "resources": [*plenty, {"name": GPU, **quota}]}

    group = {
        "coveredResources": ["cpu", "memory", GPU],
        "flavors": [flavor(*item) for item in (flavors or {"l4": 8}).items()],
    }
    return kueue_object(
        "ClusterQueue", name, {"namespaceSelector": {}, "resourceGroups": [group]} | spec
    )


def ray_job(replicas=8, *, name="big", queue="research", pod=None, gpus=1, **spec):
    """As a user writes one for Kueue."""

    def template(limits, more):
        container = {
            "name": "ray",
            "image": "rayproject/ray:2.58.0",
            "resources": {"limits": limits},
        }
        return {"spec": {"containers": [container]} | more}

    size = {"cpu": "1", "memory": "4Gi"}
    workers = {
        "groupName": "gpu",
        **dict.fromkeys(("replicas", "minReplicas", "maxReplicas"), replicas),
        "rayStartParams": {},
        "template": template(size | {GPU: str(gpus)}, pod or {}),
    }
    cluster = {
        "rayVersion": "2.58.0",
        "headGroupSpec": {"rayStartParams": {}, "template": template(size, {})},
        "workerGroupSpecs": [workers],
    }
    labels = {QUEUE_LABEL: queue} if queue else {}
    return {
        "apiVersion": "ray.io/v1",
        "kind": "RayJob",
        "metadata": {"name": name, "namespace": "ml", "labels": labels},
        "spec": {"entrypoint": "true", "shutdownAfterJobFinishes": True, "rayClusterSpec": cluster}
        | spec,
    }

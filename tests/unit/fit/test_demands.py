import json

import pytest
import yaml
from pydantic import ValidationError

from rayfleet.conventions.labels import DEMANDS_ANNOTATION
from rayfleet.spec.ray.demand import DemandSpec
from tests.support.fit.expect import check, only
from tests.support.fit.objects import nodes, pod, pool, queue, ray, workers

SIZE, TOGETHER, WAIT = "demand-larger-than-any-pod", "demand-exceeds-cluster", "demand-may-wait"
NO_UPGRADE = {"upgradeStrategy": {"type": "None"}}


def two_pods(**more):
    return workers(pod(4, "8Gi", 1), 2, **more)


def asks(demand, *groups, **options):
    cluster = ray(*(groups or [two_pods()]), **options)
    text = demand if isinstance(demand, str) else json.dumps({"d": demand})
    cluster["metadata"]["annotations"] = {DEMANDS_ANNOTATION: text}
    return [cluster]


def actors(count, **request):
    return {"kind": "actor", "count": count, **request}


def bundles(strategy, *listed, count=1):
    return {"strategy": strategy, "bundles": list(listed), "count": count}


def serves(*deployments, group=None, **application):
    named = [{"name": f"D{i}", **deployment} for i, deployment in enumerate(deployments)]
    config = yaml.safe_dump({"applications": [{"deployments": named, **application}]})
    return [ray(group or two_pods(), kind="RayService", serveConfigV2=config, **NO_UPGRADE)]


def replicas(count, **options):
    return {"num_replicas": count, "ray_actor_options": options}


def llm(size):
    args = {"llm_configs": [{"engine_kwargs": {"tensor_parallel_size": size}}]}
    return serves(import_path="ray.serve.llm:build_openai_app", args=args)


def ray_job(**spec):
    return [ray(two_pods(), kind="RayJob", **spec)]


UNBOUNDED = workers(pod(1, None, 1), 0, 2**31 - 1)
CASES = {
    "task": (asks({"cpu": 4.5}), asks({"cpu": 4}), f"error {SIZE}: 4.5 CPU for each task"),
    "memory": (asks({"memory": "9Gi"}), asks({"memory": "8Gi"}), f"error {SIZE}: 9Gi memory"),
    "a head takes no work": (
        asks({}, workers(pod(), 0)),
        asks(actors(3), workers(pod(), 0)),
        f"error {SIZE}: worker group workers can have no pods",
    ),
    "num-cpus overrides the container": (
        asks({"cpu": 4}, two_pods(rayStartParams={"num-cpus": "2"})),
        asks({"cpu": 8}, two_pods(rayStartParams={"num-cpus": "$(nproc)"})),
        f"error {SIZE}: offers 2 CPU",
    ),
    "custom resource": (
        asks({"resources": {"ssd": 1}}),
        asks({"resources": {"ssd": 1}}, two_pods(rayStartParams={"resources": """'{"ssd": 1}'"""})),
        f"error {SIZE}: no Ray pod offers any ssd",
    ),
    "resources on different pods": (
        asks({"gpu": 1, "cpu": 8}, two_pods(), workers(pod(8), 1, name="cpu")),
        asks({"cpu": 8}, two_pods(), workers(pod(8), 1, name="cpu")),
        f"error {SIZE}: no one Ray pod",
    ),
    "labels": (
        asks({"labelSelector": {"zone": "!a"}}, two_pods(labels={"zone": "a"})),
        asks({"labelSelector": {"zone": "in(a,b)"}}, two_pods(labels={"zone": "a"})),
        f"error {SIZE}: label_selector zone=!a",
    ),
    "actors": (asks(actors(9, cpu=1)), asks(actors(8, cpu=1)), f"error {TOGETHER}: 9 CPU"),
    "tasks take turns": (asks({"count": 9}), asks({"count": 8}), f"warning {WAIT}: at most 8"),
    "fractions of one GPU": (
        asks(actors(3, gpu=0.6), workers(pod(8, None, 2), 1)),
        asks(actors(4, gpu=0.5), workers(pod(8, None, 2), 1)),
        f"error {TOGETHER}: single GPU",
    ),
    "a large fraction wastes the rest": (
        asks(
            bundles("STRICT_PACK", {"gpu": 0.6, "count": 2}, {"gpu": 0.5}),
            workers(pod(8, None, 2), 1),
        ),
        asks(
            bundles("STRICT_PACK", {"gpu": 0.6, "count": 2}, {"gpu": 0.4}),
            workers(pod(8, None, 2), 1),
        ),
        f"error {SIZE}: STRICT_PACK",
    ),
    "bundles that overbook single GPUs": (
        asks(bundles("PACK", {"gpu": 0.6, "count": 3}), workers(pod(8, None, 2), 2)),
        asks(bundles("PACK", {"gpu": 0.5, "count": 5}), workers(pod(8, None, 2), 2)),
        f"warning {WAIT}: fraction of a GPU",
    ),
    "STRICT_PACK": (
        asks(bundles("STRICT_PACK", {"gpu": 1, "count": 2})),
        asks(bundles("PACK", {"gpu": 1, "count": 2})),
        f"error {SIZE}: 2 GPU for one pod, by STRICT_PACK",
    ),
    "STRICT_SPREAD": (
        asks(bundles("STRICT_SPREAD", {"cpu": 1, "count": 2}, {"cpu": 2})),
        asks(bundles("SPREAD", {"cpu": 1, "count": 2}, {"cpu": 2})),
        f"error {TOGETHER}: STRICT_SPREAD needs more pods",
    ),
    "order": (
        asks(bundles("SPREAD", {"cpu": 1, "count": 2}, {"cpu": 4})),
        asks(bundles("SPREAD", {"cpu": 1}, {"cpu": 4})),
        f"warning {WAIT}: its own bundles",
    ),
    "numOfHosts at the maximum": (
        asks(actors(7, gpu=1), workers(pod(1, None, 1), 0, 3, numOfHosts=2)),
        asks(actors(6, gpu=1), workers(pod(1, None, 1), 0, 3, numOfHosts=2)),
        f"error {TOGETHER}: 6 pods",
    ),
    "the nodes hold fewer pods": (
        [nodes(1, gpu=4), *asks(actors(5, gpu=1), UNBOUNDED)],
        [nodes(1, gpu=4), *asks(actors(4, gpu=1), UNBOUNDED)],
        f"error {TOGETHER}: the most that the nodes can hold",
    ),
    "the queue holds fewer pods": (
        [queue("q", {"nvidia.com/gpu": 4}), *asks(actors(5, gpu=1), UNBOUNDED, queue="q")],
        [queue("q", {"nvidia.com/gpu": 4}), *asks(actors(4, gpu=1), UNBOUNDED, queue="q")],
        f"error {TOGETHER}: its queue",
    ),
    "entrypoint": (
        ray_job(entrypointNumGpus=2),
        ray_job(entrypointNumGpus=1),
        f"error {SIZE}: entrypointNumGpus 2",
    ),
    "entrypointResources": (
        ray_job(entrypointResources='{"ssd": 1}'),
        ray_job(entrypointResources="{}"),
        f"error {SIZE}: entrypointResources ssd",
    ),
    "the driver holds its share": (
        asks(actors(2, gpu=1), kind="RayJob", entrypointNumGpus=1),
        asks(actors(1, gpu=1), kind="RayJob", entrypointNumGpus=1),
        f"error {TOGETHER}: the entrypoint",
    ),
    "a selected cluster": (
        [
            ray(two_pods()),
            ray(kind="RayJob", clusterSelector={"ray.io/cluster": "train"}, entrypointNumCpus=5),
        ],
        [
            ray(two_pods()),
            ray(kind="RayJob", clusterSelector={"ray.io/cluster": "train"}, entrypointNumCpus=4),
        ],
        f"error {SIZE}: entrypointNumCpus 5",
    ),
    "Serve's deployments together": (
        serves(replicas(2, num_cpus=3), replicas(3, num_cpus=1)),
        serves(replicas(2, num_cpus=3), replicas(1, num_cpus=1)),
        f"error {TOGETHER}: Serve deployment D1",
    ),
    "Serve's default of one CPU": (
        serves(replicas(9, num_gpus=0.1)),
        serves(replicas(9, num_gpus=0.1, num_cpus=0)),
        f"error {TOGETHER}: 9 CPU",
    ),
    "the code may decide": (
        serves({"num_replicas": 9}),
        serves({"num_replicas": 8}),
        f"warning {TOGETHER}: the code may",
    ),
    "max_replicas_per_node": (
        serves(replicas(3, num_cpus=1) | {"max_replicas_per_node": 1}),
        serves(replicas(3, num_cpus=1) | {"max_replicas_per_node": 2}),
        f"error {TOGETHER}: max_replicas_per_node",
    ),
    "max_replicas": (
        serves({"autoscaling_config": {"max_replicas": 3}, "ray_actor_options": {"num_gpus": 1}}),
        serves({"num_replicas": "auto", "ray_actor_options": {"num_gpus": 1}}),
        f"warning {WAIT}: max_replicas 3, but at most 2",
    ),
    "Serve's bundles": (
        serves({"placement_group_bundles": [{"GPU": 1}] * 3}),
        serves({"placement_group_bundles": [{"GPU": 1}] * 2}),
        f"error {TOGETHER}: 3 GPU",
    ),
    "accelerator_type without GPUs": (
        serves(replicas(1, accelerator_type="L4"), group=workers(pod(), 1)),
        serves(replicas(1, accelerator_type="L4")),
        f"error {SIZE}: accelerator_type L4",
    ),
    "tensor parallelism": (llm(4), llm(2), f"error {TOGETHER}: tensor_parallel_size"),
    "not JSON": (asks("{"), asks("{}"), "error demand-invalid: not a JSON map"),
    "a misspelt key": (asks({"gpus": 1}), asks({"gpu": 1}), "error demand-invalid: mean 'gpu'"),
}


@pytest.mark.parametrize("name", CASES)
def test_demands_that_wait(name):
    check(*CASES[name])


def test_accelerator_type_follows_the_instance_type():
    pools = [pool("gpu", 4, gpu=1, instance_type="g5.2xlarge")]
    only(None, asks({"acceleratorType": "A10G"}), pools=pools)
    only(f"error {SIZE}: its GPUs are A10G", asks({"acceleratorType": "L4"}), pools=pools)


def test_a_selected_cluster_that_is_elsewhere():
    elsewhere = ray_job(clusterSelector={"ray.io/cluster": "shared"}, entrypointNumGpus=8)
    only(f"unchecked {SIZE}: not in the input", elsewhere)


@pytest.mark.parametrize(
    ("demand", "words"),
    [
        ({"gpu": 1.5}, "single GPU"),
        ({"cpu": 0.00001}, "finer than Ray counts"),
        ({"resources": {"GPU": 1}}, "Use the key gpu"),
        ({"bundles": [{"cpu": 0}]}, "empty bundle"),
        ({"strategy": "SPREAD"}, "Only a placement group"),
        ({"bundles": [{"cpu": 1}], "gpu": 1}, "Move it into a bundle"),
    ],
)
def test_demands_that_ray_refuses(demand, words):
    with pytest.raises(ValidationError, match=words):
        DemandSpec.model_validate(demand)

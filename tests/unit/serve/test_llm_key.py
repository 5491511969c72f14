"""A service's `llm`: what it renders, held to the checks."""

import pytest

from rayfleet.spec.instance_types import instance_type, types_with
from tests.support.serving import (
    EXPOSE,
    FULL,
    QWEN,
    SMALL,
    errors,
    findings,
    llm,
    objects,
    sections,
    serve_config,
)
from tests.support.settings import bodies, refusal


def groups(service, **options):
    cluster = objects(service, **options)["RayService"]["spec"]["rayClusterConfig"]
    workers = {group["groupName"]: group for group in cluster["workerGroupSpecs"]}
    return {"head": cluster["headGroupSpec"]} | workers


def container(group):
    return group["template"]["spec"]["containers"][0]


def size(group):
    gpus = container(group)["resources"]["limits"]["nvidia.com/gpu"]
    return int(gpus), group["minReplicas"], group["maxReplicas"]


def test_every_pod_has_the_token_and_the_cache_and_the_claim_exists():
    for group in groups(FULL).values():
        env = {one.pop("name"): one for one in container(group)["env"]}
        (volume,) = group["template"]["spec"]["volumes"]

        assert env["HF_TOKEN"]["valueFrom"]["secretKeyRef"]["name"] == "hf-token"
        assert env["HF_HOME"] == {"value": "/mnt/models/huggingface"}
        claim = volume["persistentVolumeClaim"]["claimName"]
        assert f"PersistentVolumeClaim/{claim}" in objects(FULL)
    assert not {one for one in findings(FULL) if not one.startswith("unchecked")}


@pytest.mark.parametrize(
    ("service", "image"),
    [
        ({"version": "2.55.1"}, "rayproject/ray-llm:2.55.1-py311-cu128"),
        ({"version": "2.56.0"}, "rayproject/ray-llm:2.56.0-py312-cu130"),
        ({"image": "own.example.com/llm:{version}"}, "own.example.com/llm:2.58.0"),
    ],
)
def test_the_image_follows_the_version(service, image):
    assert {container(one)["image"] for one in groups(llm(a=QWEN) | service).values()} == {image}


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ({}, (1, 1, 1)),
        ({"tensorParallel": 2, "min": 0, "max": 3}, (2, 0, 3)),
        ({"tensorParallel": 2, "pipelineParallel": 2}, (4, 1, 1)),
        ({"tensorParallel": 2, "pipelineParallel": 3}, (2, 3, 3)),
        ({"tensorParallel": 8, "max": 2}, (4, 2, 4)),
        ({"gpuShare": 0.3, "min": 3, "max": 7}, (1, 1, 3)),
    ],
)
def test_workers_hold_the_replicas_exactly(model, expected):
    service = llm(a=SMALL | model)

    assert size(groups(service)["a"]) == expected
    assert not {one for one in findings(service) if "/demand-" in one or "llm/" in one}


@pytest.mark.parametrize("name", ["g4dn.xlarge", "g5.12xlarge", "g6.48xlarge", "p5.48xlarge"])
def test_one_gpu_workers_fill_every_gpu_of_a_pool(name):
    assert name in types_with("nvidia.com/gpu")
    service = llm(a=SMALL | {"replicas": 4 * instance_type(name).accelerator_count})

    assert findings(service | {"upgrade": "recreate"}, gpu=name) == set()


def test_a_model_runs_on_the_services_own_workers_if_they_have_gpus():
    service = llm(a=QWEN) | {"workers": {"own": {"pool": "gpu", "gpu": 4, "cpu": 8}}}

    assert groups(service).keys() == {"head", "own"}
    assert "placement_group_config" not in str(serve_config(service))


def test_each_of_several_models_is_tied_to_its_own_workers():
    configs = serve_config(FULL)["applications"][0]["args"]["llm_configs"]

    assert [one["placement_group_config"]["bundles"] for one in configs] == [
        [{"GPU": 1, "qwen-model": 1}] * 4,
        [{"GPU": 0.25, "small-model": 0.25}],
    ]
    assert groups(FULL)["qwen"]["resources"] == {"qwen-model": "4"}


@pytest.mark.parametrize(
    ("model", "rule"),
    [
        (QWEN | {"replicas": 5}, "fit/demand-exceeds-cluster"),
        (SMALL | {"tensorParallel": 32, "min": 0, "max": 1}, "fit/demand-exceeds-cluster"),
        (QWEN | {"tensorParallel": 1}, "llm/gpu-memory-exceeded"),
        (QWEN | {"tensorParallel": 3}, "llm/parallelism-mismatch"),
    ],
)
def test_a_replica_that_can_never_run_is_an_error(model, rule):
    assert [one for one in findings(llm(a=model)) if one.startswith(f"error {rule}")]


@pytest.mark.parametrize(
    ("service", "words"),
    [
        ({}, "applications: There is nothing to serve"),
        (llm(a=SMALL | {"pool": "system"}), "models.a.pool: Pool system has no GPUs"),
        (llm(a=QWEN | {"gpuShare": 0.5}), "cannot share one"),
        (llm(a=SMALL | {"engine": {"tensor_parallel_size": 2}}), "rayfleet sets"),
        (llm(a=SMALL | {"engine": {"data_parallel_size": 2}}), "rayfleet sets"),
        (llm(a=SMALL | {"options": {"deployment_config": {"name": "b"}}}), "rayfleet sets name"),
        (llm(a=SMALL | {"options": {"deployment_config": {"num_replicas": 2}}}), "rayfleet sets"),
        (llm(a=SMALL | {"options": {"deployment_config": {"autoscaling_config": 2}}}), "a map"),
        (llm(a=SMALL | {"id": "x.y"}, b=SMALL | {"id": "x_y"}), "cannot tell its id"),
        (llm(a=SMALL) | {"workers": {"a": {}}}, "that name is taken"),
        (llm(a=SMALL) | {"version": "2.49.0"}, "takes another configuration"),
        (llm(a=SMALL) | {"applications": {"b": {"importPath": "b:app"}}}, "already answers at /"),
        ({"llm": {"models": {"a": SMALL}, "cache": "bucket"}}, "cache: Store bucket is not a"),
        ({"llm": {"models": {"a": SMALL}, "cache": "modles"}}, "cache: There is no store"),
        ({"llm": {"models": {"a": SMALL}, "token": "hf_abc"}}, "A secret is not written here"),
    ],
)
def test_a_contradiction_is_one_error(service, words):
    (error,) = errors(service)

    assert words in error


def test_further_autoscaling_settings_reach_serve_and_restart_nothing():
    def with_delay(seconds):
        scaling = {"autoscaling_config": {"downscale_delay_s": seconds}}
        model = SMALL | {"max": 3, "options": {"deployment_config": scaling}}
        return serve_config(llm(a=model))["applications"][0]

    assert with_delay(900)["deployments"][0]["autoscaling_config"] == {
        "max_replicas": 3,
        "min_replicas": 1,
        "target_ongoing_requests": 32,
        "downscale_delay_s": 900,
    }
    assert with_delay(900)["args"] == with_delay(60)["args"]


@pytest.mark.parametrize("upgrade", ["sideBySide", "incremental"])
def test_the_disruption_budget_counts_the_workers_of_the_fewest_replicas(upgrade):
    service = llm(a=QWEN | {"min": 2, "max": 3}) | {"expose": EXPOSE, "upgrade": upgrade}

    assert objects(service)["PodDisruptionBudget"]["spec"]["minAvailable"] == 2
    assert size(groups(service)["a"])[1] == (0 if upgrade == "incremental" else 2)


@pytest.mark.parametrize(
    ("source", "settings", "is_blocked"),
    [
        ("org/small", {}, True),
        ("s3://weights/small", {"env": {"HF_HUB_OFFLINE": "1"}}, True),
        ("org/small", {"env": {"HF_HUB_OFFLINE": "1"}}, False),
        ("org/small", {"env": {"https_proxy": "http://proxy:3128"}}, False),
        ("/mnt/models/small", {"stores": ["models"]}, False),
    ],
)
def test_restricted_egress_against_the_download(source, settings, is_blocked):
    service = llm(a={"source": source}) | settings | {"network": {"egress": {}}}

    assert ("warning ray/policy-blocks-download" in findings(service)) == is_blocked


@pytest.mark.parametrize(
    ("settings", "replicas", "has_room"),
    [
        ({"upgrade": "incremental"}, 3, True),
        ({"upgrade": "incremental"}, 4, False),
        ({"upgrade": "incremental", "incremental": {"surgePercent": 50}}, 3, False),
        ({"workers": {"own": {"pool": "gpu", "gpu": 4, "cpu": 8, "min": 0, "max": 4}}}, 2, True),
        ({"workers": {"own": {"pool": "gpu", "gpu": 4, "cpu": 8, "min": 0, "max": 4}}}, 3, False),
    ],
)
def test_an_upgrade_needs_room_beside_the_replicas_that_hold_the_workers(
    settings, replicas, has_room
):
    found = findings(llm(a=QWEN | {"replicas": replicas}) | settings)

    assert ("warning fit/no-room-for-upgrade" not in found) == has_room


def test_scratch_space_is_no_cache():
    stack = sections({"llm": {"models": {"a": SMALL}, "cache": "spill"}})

    assert "not a lasting folder" in refusal(
        stack | {"storage": {"spill": {"scratch": {"size": "9Gi"}}}}
    )


@pytest.mark.parametrize(
    ("slices", "model", "words"),
    [
        ({"mig": {"profile": "3g.40gb"}}, {"tensorParallel": 2}, "NCCL"),
        ({"mig": {"profile": "3g.40gb"}}, {}, None),
        ({"timeSlicing": {"replicas": 4}}, {}, "share a GPU's memory"),
        ({"timeSlicing": {"replicas": 4, "rename": False}}, {}, "share a GPU's memory"),
        ({"timeSlicing": {"replicas": 4}}, {"engine": {"gpu_memory_utilization": 0.2}}, None),
    ],
)
def test_a_pool_of_slices(slices, model, words):
    stack = sections(llm(a=SMALL | model), gpu="p5.48xlarge")
    stack["clusters"]["main"]["nodePools"]["gpu"] |= slices

    assert words in refusal(stack) if words else bodies(stack, "RayService")

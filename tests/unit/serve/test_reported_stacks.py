"""LLM services as they were first tried, with patches, and as they are written now."""

import pytest

from tests.support.serving import EXPOSE, QWEN, findings

COMMON = {"faultTolerance": {}, "network": {"clients": {"apps": {"cidr": "10.0.0.0/8"}}}}
TOKEN = {"secret": "hf-token", "key": "hf_token"}
WORKERS = {"workers": {"gpu": {"pool": "gpu", "cpu": 32, "gpu": 4, "min": 1, "max": 2}}}
NLB = {
    "metadata": {
        "name": "llm-lb",
        "annotations": {"service.beta.kubernetes.io/aws-load-balancer-type": "external"},
    },
    "spec": {"type": "LoadBalancer", "ports": [{"name": "serve", "port": 80, "targetPort": 8000}]},
}
STEPS = {
    "type": "NewClusterWithIncrementalUpgrade",
    "clusterUpgradeOptions": {
        "gatewayClassName": "istio",
        "stepSizePercent": 10,
        "intervalSeconds": 30,
    },
}


def by_hand(ranks=4, replicas=1, image="rayproject/ray-llm:{version}-py312-cu130", **keys):
    model = {
        "model_loading_config": {"model_id": "qwen", "model_source": QWEN["source"]},
        "accelerator_type": "L40S",
        "engine_kwargs": {"tensor_parallel_size": ranks, "max_model_len": 8192},
        "deployment_config": {
            "autoscaling_config": {"min_replicas": replicas, "max_replicas": replicas + 1}
        },
    }
    application = {"importPath": "ray.serve.llm:build_openai_app", "args": {"llm_configs": [model]}}
    own = {"applications": {"llms": application}} | ({"image": image} if image else {})
    return COMMON | WORKERS | own | keys


def with_keys(model=QWEN | {"min": 1, "max": 2}, **keys):
    return COMMON | {"llm": {"token": TOKEN, "cache": "models", "models": {"qwen": model}}} | keys


def judged(service):
    return {one for one in findings(service) if not one.startswith("unchecked")}


MISSING = "warning ray/serve-controller-missing"
STACKS = {
    "the default image": (by_hand(image=None), {"error llm/engine-not-in-image"}, with_keys()),
    "an image that was never built": (
        by_hand(image="rayproject/ray-llm:{version}-py311-cu128"),
        {"warning ray/image-not-published"},
        with_keys(**WORKERS),
    ),
    "a load balancer": (
        by_hand(patch={"spec": {"serveService": NLB}}),
        {MISSING},
        with_keys(expose=EXPOSE),
    ),
    "a blocked load balancer": (
        by_hand(patch={"spec": {"serveService": NLB}}, network={}),
        {MISSING, "error ray/policy-blocks-load-balancer"},
        with_keys(expose=EXPOSE, network={}),
    ),
    "an incremental upgrade": (
        by_hand(patch={"spec": {"upgradeStrategy": STEPS}}),
        {MISSING},
        with_keys(upgrade="incremental", incremental={"stepPercent": 10, "intervalSeconds": 30}),
    ),
}


@pytest.mark.parametrize(("patched", "expected", "rewritten"), STACKS.values(), ids=STACKS)
def test_the_patched_stack_gets_a_finding_and_the_rewritten_none(patched, expected, rewritten):
    assert judged(patched) == expected
    assert judged(rewritten) == set()


def test_replicas_that_cannot_fit_are_an_error_either_way():
    model = QWEN | {"tensorParallel": 16, "min": 6, "max": 20}

    for service in (by_hand(16, 6), with_keys(model, **WORKERS)):
        assert "error fit/demand-exceeds-cluster" in judged(service)

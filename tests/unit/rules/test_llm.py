"""The arithmetic of LLM serving. Each fault comes with a near miss that must pass."""

import pytest
import yaml

from tests.support.rules import as_yaml, findings_for

LLAMA, QWEN = "meta-llama/Llama-3.1-8B-Instruct", "Qwen/Qwen2.5-7B-Instruct"
L4 = {"nodeSelector": {"cloud.google.com/gke-accelerator": "nvidia-l4"}}
T4 = {"nodeSelector": {"node.kubernetes.io/instance-type": "g4dn.xlarge"}}
MIG, SHARED = "nvidia.com/mig-3g.40gb", "nvidia.com/gpu.shared"


def vllm(line, gpus=1, pod=None, resource="nvidia.com/gpu", shm="8Gi", **container):
    container = {
        "name": "server",
        "image": "vllm/vllm-openai:v0.12.0",
        "args": line.split() if isinstance(line, str) else line,
        "envFrom": [{"secretRef": {"name": "token"}}],
        "resources": {"limits": {resource: gpus}},
        "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}] if shm else [],
    } | container
    volumes = [{"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": shm}}] if shm else []
    spec = {"containers": [container], "volumes": volumes} | (pod or {})
    body = {"spec": {"template": {"spec": spec}}}
    return [{"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "chat"}} | body]


def script(text, gpus=1, **env):
    variables = [{"name": name, "value": value} for name, value in env.items()]
    return vllm([text], gpus, command=["/bin/bash", "-ec"], image="own:1", env=variables)


def served(*configs, image="rayproject/ray-llm:2.58.0-py312-cu130", builder="openai", **app):
    def group(**limits):
        container = {"name": "ray", "image": image, "resources": {"limits": limits}}
        return {"template": {"spec": {"containers": [container]}}}

    models = [{"model_loading_config": {"model_id": "org/chat"}} | config for config in configs]
    args = {"llm_config": models[0]} if builder == "dp_openai" else {"llm_configs": models}
    app |= {"import_path": f"ray.serve.llm:build_{builder}_app", "args": args}
    workers = group(cpu=8, **{"nvidia.com/gpu": 2}) | {"groupName": "gpu", "replicas": 2}
    spec = {
        "serveConfigV2": yaml.safe_dump({"applications": [app]}),
        "rayClusterConfig": {"headGroupSpec": group(cpu=1), "workerGroupSpecs": [workers]},
    }
    return [
        {"apiVersion": "ray.io/v1", "kind": "RayService", "metadata": {"name": "a"}, "spec": spec}
    ]


def ranks(size, bundles=None, strategy="PACK", **config):
    layout = {"placement_group_config": {"bundles": bundles, "strategy": strategy}}
    return served(
        {"engine_kwargs": {"tensor_parallel_size": size}} | (layout if bundles else {}) | config
    )


def halves(utilization):
    config = {
        "engine_kwargs": {"gpu_memory_utilization": utilization},
        "placement_group_config": {"bundles": [{"GPU": 0.5}]},
        "deployment_config": {"num_replicas": 2},
    }
    return served(config)


def on(accelerator, source):
    loading = {"model_id": "chat", "model_source": source}
    short = {"engine_kwargs": {"max_model_len": 4096}}
    return served({"model_loading_config": loading, "accelerator_type": accelerator} | short)


def probed(**probes):
    return vllm("m", **{name: {"httpGet": {"port": 8000}} | own for name, own in probes.items()})


SERVICE = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "vllm"}, "spec": {}}
GPU = {"GPU": 1}
RANKS, MEMORY, OPTION = "parallelism-mismatch", "gpu-memory-exceeded", "invalid-option"
CASES = {
    "tensor": (vllm("m -tp 4", 2), vllm("m -tp 2", 2), f"error {RANKS}: needs 4 GPUs"),
    "pipeline": (
        vllm("--model=m --tensor_parallel_size=2 --pipeline-parallel-size 2", 2),
        vllm("m -tp 2 -pp 2 --nnodes $(N)", 2),
        f"error {RANKS}: --tensor-parallel-size 2 x --pipeline-parallel-size 2",
    ),
    "data": (
        vllm("m --data-parallel-size 4", 2),
        vllm("m --data-parallel-size 4 --data-parallel-size-local 2", 2),
        f"error {RANKS}: --data-parallel-size 4",
    ),
    "a script and its variables": (
        script("# vllm serve x\nexec vllm serve m \\\n -tp ${TP} && echo -tp 1", TP="2"),
        script("TP=$(nproc)\nvllm serve m -tp $TP", TP="2"),
        f"error {RANKS}: needs 2 GPUs",
    ),
    "JSON that loses its quotes": (
        script('vllm serve m --speculative-config {"method":"ngram"}'),
        script("""vllm serve m --speculative-config '{"method":"ngram"}'"""),
        f"warning {OPTION}: takes a JSON object",
    ),
    "JSON in a variable": (
        script('vllm serve m --kv-transfer-config "$KV"', KV="kv_role=kv_both"),
        script('vllm serve m --kv-transfer-config "$KV"', KV='{"kv_role": "kv_both"}'),
        f"warning {OPTION}: takes a JSON object",
    ),
    "JSON in a variable that is not quoted": (
        script("vllm serve m --kv-transfer-config $KV", KV="{kv_role:kv_both}"),
        script("vllm serve m --kv-transfer-config $KV", KV='{"kv_role":"kv_both"}'),
        f"warning {OPTION}: takes a JSON object",
    ),
    "JSON in escaped quotes": (
        script('vllm serve m --hf-overrides "{"a": 1}"'),
        script(r'vllm serve m --hf-overrides "{\"a\": 1}"'),
        f"warning {OPTION}: takes a JSON object",
    ),
    "a level where JSON is due": (
        vllm("m --compilation-config 3"),
        vllm("--model m --compilation-config 3", image="vllm/vllm-openai:v0.8.5"),
        f"error {OPTION}: takes a JSON object",
    ),
    "a level by its own flag": (
        vllm("m --compilation-config O3"),
        vllm("m -O 3"),
        f"error {OPTION}: takes a JSON object",
    ),
    "a Ray cluster of pods": (
        script("python3 -m vllm.entrypoints.openai.api_server --model m -tp 2"),
        script("ray start --head; vllm serve m -tp 2", RAY_ADDRESS="auto"),
        f"error {RANKS}: needs 2 GPUs",
    ),
    "hidden GPUs": (
        script("vllm serve m -tp 2", 2, CUDA_VISIBLE_DEVICES="2,3"),
        script("vllm serve m -tp 2", 2, CUDA_VISIBLE_DEVICES="0,1"),
        f"error {RANKS}: leaves it 0 of its 2",
    ),
    "idle GPUs": (vllm("m", 4), vllm("m --config c.yaml", 4), f"warning {RANKS}: stay idle"),
    "options in a variable": (
        script("vllm serve m --enforce-eager", 2),
        script("vllm serve m --enforce-eager $MORE", 2),
        f"warning {RANKS}: stay idle",
    ),
    "a value in a variable": (
        vllm("m --api-key $(KEY) -tp 2"),
        vllm("m --api-key $(KEY) -tp $(SIZE)"),
        f"error {RANKS}: needs 2 GPUs",
    ),
    "MIG": (vllm("m -tp 2", 2, resource=MIG), vllm("m", resource=MIG), f"error {RANKS}: NCCL"),
    "heads": (vllm(f"{QWEN} -tp 8", 8), vllm(f"{QWEN} -tp 4", 4), f"error {RANKS}: 28 attention"),
    "a wide bundle": (ranks(2, [{"GPU": 2}]), ranks(2, [GPU] * 2), f"error {RANKS}: has 2 GPUs"),
    "too few bundles": (ranks(2, [GPU]), ranks(1, [GPU]), f"error {RANKS}: has 1 bundle"),
    "the actor's GPU": (
        served({"deployment_config": {"ray_actor_options": {"num_gpus": 1}}}),
        served({"deployment_config": {"ray_actor_options": {"num_cpus": 2}}}),
        f"error {RANKS}: num_gpus 1 is added",
    ),
    "one pod": (
        ranks(4, [GPU] * 4, "STRICT_PACK"),
        ranks(4, [GPU] * 4),
        "error demand-larger-than-any-pod: STRICT_PACK",
    ),
    "replicas": (
        ranks(2, deployment_config={"num_replicas": 3}),
        ranks(2, deployment_config={"num_replicas": 2}),
        "error demand-exceeds-cluster: 6 GPU",
    ),
    "data-parallel groups": (
        served({"engine_kwargs": {"data_parallel_size": 8}}, builder="dp_openai"),
        served({"engine_kwargs": {"data_parallel_size": 4}}, builder="dp_openai"),
        "error demand-exceeds-cluster: 8 GPU",
    ),
    "weights": (
        on("L4", "Qwen/Qwen2.5-32B-Instruct"),
        on("L4", "Qwen/Qwen2.5-32B-Instruct-AWQ"),
        f"error {MEMORY}: take 60.5 GiB",
    ),
    "weights by name": (
        vllm("org/own-34B-A3B", pod=L4),
        vllm("org/own-34B-A3B --cpu-offload-gb 60", pod=L4),
        f"warning {MEMORY}: by its name",
    ),
    "KV cache": (
        vllm(LLAMA, pod=L4),
        vllm(f"{LLAMA} --max-model-len 8192", pod=L4),
        f"error {MEMORY}: may have 131,072",
    ),
    "fractions": (halves(0.9), halves(0.45), f"warning {MEMORY}: takes 0.9"),
    "time slices": (
        vllm("m", resource=SHARED),
        vllm("m --gpu-memory-utilization 0.3", resource=SHARED),
        f"warning {MEMORY}: shares its GPU",
    ),
    "no shared memory": (
        vllm("m -tp 2", 2, shm=None),
        vllm("m -tp 2", 2, {"hostIPC": True}, shm=None),
        "warning shared-memory-too-small: 64 MiB",
    ),
    "little shared memory": (
        vllm("m -tp 2", 2, shm="64Mi"),
        vllm("m", shm="64Mi"),
        "warning shared-memory-too-small: 64 MiB",
    ),
    "a percentage": (
        vllm("m --gpu-memory-utilization 90"),
        vllm("m --gpu-memory-utilization $(SHARE)"),
        f"error {OPTION}: is '90'",
    ),
    "one argument": (vllm(["m", "--port 80"]), vllm("m --port 80"), f"error {OPTION}: one arg"),
    "context": (
        vllm(f"{QWEN} --max-model-len 65536"),
        vllm(f"{QWEN} --max-model-len 65536 --hf-overrides {{}}"),
        f"error {OPTION}: at most 32768",
    ),
    "bfloat16": (
        vllm("m --dtype bfloat16", pod=T4),
        vllm("m --dtype bfloat16", pod=L4),
        f"error {OPTION}: a T4",
    ),
    "a quoted size": (ranks("2"), ranks(2), f"error {OPTION}: whole number"),
    "a misplaced key": (
        served({"tensor_parallel_size": 2}),
        served({"log_engine_metrics": False}),
        f"error {OPTION}: under engine_kwargs",
    ),
    "one id twice": (
        served({}, {}),
        served({}, {"model_loading_config": {"model_id": "org/other"}}),
        f"error {OPTION}: Two models",
    ),
    "no vLLM": (
        served({}, image="rayproject/ray:2.58.0-gpu"),
        served({}, image="rayproject/ray:2.58.0-gpu", runtime_env={"pip": ["vllm"]}),
        "error engine-not-in-image: ray-llm",
    ),
    "a probe": (
        probed(livenessProbe={"initialDelaySeconds": 15}),
        probed(livenessProbe={}, startupProbe={"failureThreshold": 90}),
        "warning server-cannot-start: after 45 s",
    ),
    "a Service named vllm": (
        [*vllm("m"), SERVICE],
        [*vllm("m", pod={"enableServiceLinks": False}), SERVICE],
        "warning server-cannot-start: VLLM_PORT",
    ),
}


def findings(objects):
    text = as_yaml(*objects)
    found = [*findings_for(text, "llm/"), *findings_for(text, "fit/demand-")]
    return [(f"{f.severity} {f.rule.partition('/')[2]}", f"{f.message} {f.fix}") for f in found]


@pytest.mark.parametrize(("bad", "good", "expected"), CASES.values(), ids=CASES)
def test_a_fault_is_found_and_its_near_miss_passes(bad, good, expected):
    verdict, _, words = expected.partition(": ")

    assert [text for found, text in findings(bad) if found == verdict and words in text], findings(
        bad
    )
    assert findings(good) == []


def test_the_rules_on_deployments_hold_for_a_models_own():
    scaling = {"autoscaling_config": {"min_replicas": 3, "max_replicas": 2}}

    (finding,) = findings_for(
        as_yaml(*served({"deployment_config": scaling})), "ray/invalid-serve-replicas"
    )

    assert finding.path.endswith("llm_configs[0].deployment_config.autoscaling_config")

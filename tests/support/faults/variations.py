# ruff: noqa: E501 (a row holds each piece of YAML on one line)
"""The same kinds of fault as different people write them: in other workloads, shells and keys."""

import json

from tests.support.fault_table import (
    deployment,
    node,
    obj,
    ray_cluster,
    release,
    rows,
    template,
    volcano_job,
)
from tests.support.faults.any_pod import gpus, job, policy, variable

IMAGE, VLLM = "example.com/app:1", "vllm/vllm-openai:v0.12.0"
LLAMA = "meta-llama/Llama-3.1-8B-Instruct"
VGPU = "resources: {limits: {volcano.sh/vgpu-number: 1}}"
VOLCANO = "schedulerName: volcano"


def shell(script, program="bash, -c"):
    return f"command: [{program}], args: [{json.dumps(script, ensure_ascii=False)}]"


def on(image, text):
    return text.replace(f"'{IMAGE}'", f"'{image}'")


def server(args, container="", spec="", limits=1, image=VLLM):
    return on(image, deployment(f"args: [{args}], {gpus(limits)}, {container}", spec))


def scripted(script, container="", spec="", limits=1, image=VLLM, program="bash, -c"):
    return on(image, deployment(f"{shell(script, program)}, {gpus(limits)}, {container}", spec))


def config_map(data, name="settings"):
    return obj("v1", "ConfigMap", name, f"data: {json.dumps(data, ensure_ascii=False)}")


def mount(path):
    return f"volumeMounts: [{{name: files, mountPath: {path}}}]"


def volume(source="configMap: {name: settings}"):
    return f"volumes: [{{name: files, {source}}}]"


def card(name):
    return f"nodeSelector: {{nvidia.com/gpu.product: {name}}}"


def lws(size, worker, leader=None, spec=""):
    first = f"leaderTemplate: {template(leader)}, " if leader else ""
    body = f"spec: {{leaderWorkerTemplate: {{size: {size}, {first}workerTemplate: {template(worker, spec)}}}}}"
    return on(VLLM, obj("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "chat", body))


def service(application, container=None, spec="", settings="", head=""):
    config = json.dumps(f"applications: [{{{application}}}]", ensure_ascii=False)
    text = ray_cluster(container or gpus(1), spec, "RayService", head, settings)
    return text.replace("spec: {ray", f"spec: {{serveConfigV2: {config}, ray", 1)


def model(config="", source="org/model", builder="openai", **rest):
    loading = f"model_loading_config: {{model_id: chat, model_source: {source}}}"
    return service(
        f"import_path: 'ray.serve.llm:build_{builder}_app', args: {{llm_configs: [{{{loading}, {config}}}]}}",
        **rest,
    )


def ray_job(settings, container="", spec="", head="", head_spec=""):
    text = ray_cluster(container, spec, "RayJob", head).replace(
        "spec: {ray", f"spec: {{{settings}, ray", 1
    )
    return on(
        "rayproject/ray:2.58.0",
        text.replace("}], }}}, workerGroup", f"}}], {head_spec}}}}}}}, workerGroup", 1),
    )


def at_zero(text, group=""):
    return text.replace("replicas: 2", f"maxReplicas: 4{group and ', '}{group}").replace(
        "headGroupSpec", "enableInTreeAutoscaling: true, headGroupSpec"
    )


def daemon_set(name, image, container="", spec=""):
    return on(
        image, obj("apps/v1", "DaemonSet", name, f"spec: {{template: {template(container, spec)}}}")
    )


def exporter(container=""):
    return daemon_set("exporter", "nvcr.io/nvidia/k8s/dcgm-exporter:4.5.3", container)


def plugin(container="", spec=""):
    return daemon_set("plugin", "nvcr.io/nvidia/k8s-device-plugin:v0.19.3", container, spec)


def with_master(container, plugins, worker="", spec=""):
    master = f"{{name: master, replicas: 1, template: {template(container, spec)}}}"
    return volcano_job(worker, f"plugins: {{{plugins}}}", master)


def scheduler(actions, plugins):
    config = f"{{actions: '{actions}', tiers: [{{plugins: [{plugins}]}}]}}"
    return config_map({"volcano-scheduler.conf": config}, "volcano-scheduler-configmap")


def queued(name, queue, priority):
    return volcano_job(settings=f"queue: {queue}, priorityClassName: {priority}").replace(
        "name: train", f"name: {name}"
    )


def alert(expr, more=""):
    rule = f"{{alert: A, expr: {json.dumps(expr, ensure_ascii=False)}, {more}}}"
    return obj(
        "monitoring.coreos.com/v1",
        "PrometheusRule",
        "alerts",
        f"spec: {{groups: [{{name: a, rules: [{rule}]}}]}}",
    )


def monitor(endpoint="", app="web"):
    spec = f"spec: {{selector: {{matchLabels: {{app: {app}}}}}, podMetricsEndpoints: [{{port: http, {endpoint}}}]}}"
    return obj("monitoring.coreos.com/v1", "PodMonitor", "engine", spec)


RANKS, MEMORY, OPTION, NODES = (
    "parallelism-mismatch",
    "gpu-memory-exceeded",
    "invalid-option",
    "nodes-disagree",
)
ON_RAY = "--distributed-executor-backend ray"
SLICED = config_map(
    {"any": "{sharing: {timeSlicing: {resources: [{name: nvidia.com/gpu, replicas: 2}]}}}"}
)

SERVING = rows(
    "llm",
    (RANKS, "error", "needs 2", scripted("vllm serve m -tp «2|1»", program="/bin/bash, -c, --")),
    (RANKS, "error", "needs 4", scripted("export TP=«4|1»\nvllm serve m --tensor-parallel-size \"$TP\"")),
    (RANKS, "error", "needs 2", scripted("vllm serve m -tp ${TP:-2}", f"«|{variable('TP', repr('1'))}»")),
    (RANKS, "error", "needs 2", scripted("ARGS='-tp «2|1» --enforce-eager'; exec /opt/venv/bin/vllm serve m $ARGS 2>&1 | tee log")),
    (RANKS, "error", "needs 2", scripted("«|if nvidia-smi; then »TP=2«|; fi»; vllm serve m -tp $TP")),
    (RANKS, "error", "needs 2", server("m, -tp, $(TP)", "envFrom: [{configMapRef: {name: settings}}]"), config_map({"TP": "«2|1»"})),
    (RANKS, "error", "needs 2", server("m, -tp, $(TP)", "env: [{name: TP, valueFrom: {configMapKeyRef: {name: settings, key: tp}}}]"), config_map({"tp": "«2|1»"})),
    (RANKS, "error", "needs 2", server("--config, /c/vllm.yaml", mount("/c"), volume()), config_map({"vllm.yaml": "{model: m, tensor-parallel-size: «2|1»}"})),
    (RANKS, "error", "needs 2", deployment(f"command: [bash, /c/run.sh], {gpus(1)}, {mount('/c')}", volume()), config_map({"run.sh": "#!/bin/bash\nset -e\nvllm serve m -tp «2|1»\n"})),
    (RANKS, "error", "needs 2", on(VLLM, obj("serving.kserve.io/v1beta1", "InferenceService", "chat", f"spec: {{predictor: {{containers: [{{name: a, image: '{IMAGE}', args: [m, -tp=«2|1»], {gpus(1)}}}]}}}}"))),
    (RANKS, "error", "vgpu-number is 1", on(VLLM, volcano_job(f"args: [m, -tp=«2|1»], {VGPU}"))),
    (RANKS, "error", "size 2 has 2", volcano_job(f"{shell(f'ray start --head; vllm serve m -pp «4|2» {ON_RAY}')}, {gpus(1)}")),
    (RANKS, "error", "size 3 has 3", ray_cluster(gpus(1), head=f"{shell('ray start --head; vllm serve m -pp «4|3»')}, {gpus(1)}")),
    (RANKS, "error", "needs 2", scripted("ray start --head; vllm serve m -tp 2 --distributed-executor-backend «mp|ray»")),
    (RANKS, "error", "28 attention", server("Qwen/Qwen2.5-7B-Instruct-AWQ, -tp=«8|4»", limits="«8|4»")),
    (RANKS, "error", "32 attention", server("/models/Qwen3-8B/, -tp=«6|4»", limits="«6|4»")),
    (RANKS, "warning", "28 attention", service("runtime_env: {env_vars: {MODEL_ID: Qwen/Qwen2.5-7B-Instruct, TENSOR_PARALLELISM: '«8|4»'}}", gpus(4))),
    (NODES, "error", "--nnodes 4", lws("«2|4»", f"{shell('vllm serve m -tp 4 --nnodes 4 --node-rank $LWS_WORKER_INDEX --master-addr $LWS_LEADER_ADDRESS')}, {gpus(1)}")),
    (NODES, "error", "--ray_cluster_size 3", lws(2, gpus(1), f"{shell(f'bash multi-node-serving.sh leader --ray_cluster_size=«3|$LWS_GROUP_SIZE»; vllm serve m -pp 2 {ON_RAY}')}, {gpus(1)}")),
    (NODES, "error", "does not divide", lws(3, f"args: [m, -pp=«2|3», --nnodes=$(LWS_GROUP_SIZE), --master-addr=a], {gpus(1)}")),
    (NODES, "warning", "--headless", lws(2, f"args: [m, -tp=2, --nnodes=2, --node-rank=1, --master-addr=a«|, --headless»], {gpus(1)}")),
    (NODES, "warning", "loopback", lws(2, f"args: [m, -tp=2, --nnodes=2, --headless«|, --master-addr=a»], {gpus(1)}")),
    (NODES, "error", "no longer", lws(2, gpus(1), f"{shell(f'ray start --head; vllm serve m -tp 2 «|{ON_RAY}»')}, {gpus(1)}").replace("v0.12", "v0.15")),
    (NODES, "warning", "has no GPU", ray_cluster(gpus(1), head=f"{shell('ray start --head; vllm serve m -pp 2')}, resources: {{limits: {{«cpu|nvidia.com/gpu»: 1}}}}")),
    (MEMORY, "error", "131,072", server(f"{LLAMA}«|, --max-model-len=8192»", spec=card("NVIDIA-GeForce-RTX-4090"))),
    (MEMORY, "error", "weights", server("Qwen/Qwen3-32B, --max-model-len=99", spec="nodeSelector: {karpenter.k8s.aws/instance-family: «g5|p5e»}")),
    (MEMORY, "error", "weights", server("Qwen/Qwen3-32B, --max-model-len=99", spec="affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: nvidia.com/gpu.product, operator: In, values: [«NVIDIA-L4, NVIDIA-A10G|NVIDIA-H200»]}]}]}}}")),
    (MEMORY, "error", "weights", server(f"{LLAMA}, --max-model-len=99"), node(labels="nvidia.com/gpu.memory: '«12288|49152»'")),
    (MEMORY, "warning", "L4", server("Qwen/Qwen3-14B, --max-model-len=99"), node("a", "nvidia.com/gpu.product: NVIDIA-L40S"), node("b", "nvidia.com/gpu.product: NVIDIA-L4«|0»")),
    ("model-out-of-reach", "error", "no group mounts", on("rayproject/ray-llm:2.58.0", model(source="/weights/m", container=mount("/«data|weights»")))),
    (MEMORY, "warning", "671", server("deepseek-ai/DeepSeek-R1, -tp=8", spec=card("NVIDIA-«H100-80GB|H200»"), limits=8)),
    (MEMORY, "warning", "vGPU", on(VLLM, deployment(f"args: [{LLAMA}, --max-model-len=99], resources: {{limits: {{volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: «8000|24000»}}}}"))),
    (MEMORY, "warning", "weights", service("args: {model: Qwen/Qwen3-«32|4»B, max_model_len: 99}", spec=card("NVIDIA-L4"))),
    (MEMORY, "warning", "shares its GPU", scripted("vllm serve a --gpu-memory-utilization 0.«6|4» &\nvllm serve b --port 8001 --gpu-memory-utilization 0.5")),
    (MEMORY, "warning", "shares its GPU", server("m«|, --gpu-memory-utilization=0.45»"), SLICED),
    (OPTION, "warning", "leaves free", server("m, --gpu-memory-utilization=«1.0|0.95»")),
    (OPTION, "warning", "float16", server("google/gemma-3-4b-it, --dtype=«half|bfloat16»")),
    (OPTION, "warning", "--enable-lora", server("m, --lora-modules, a=b«|, --enable-lora»")),
    (OPTION, "error", "below --data-parallel-size-local", server("m, -dp=2, -dpl=«4|2»")),
    (OPTION, "error", "accelerator_type", model("accelerator_type: «nvidia-l4|L4»")),
    (OPTION, "error", "accelerator_type", model("accelerator_type: A100-80G«B|»")),
    (OPTION, "warning", "build_dp_openai_app", model("engine_kwargs: {data_parallel_size: 2}", builder="«|dp_»openai")),
    ("unknown-option", "error", "0.17.0 and later", server("m, --disable-log-requests", image="vllm/vllm-openai:v0.«19|12».0")),
    ("unknown-option", "error", "came after", server("m, --nnodes=1", image="vllm/vllm-openai:v0.«10|12».0")),
    ("unknown-option", "warning", "later have no", server("m, --swap-space=1", image="«vllm|own»/vllm-openai:latest")),
    ("unknown-option", "warning", "--enable-metrics", server("m, «--enable-metrics|--no-enable-prefix-caching, --max-model, 9, -O3, --compilation-config.mode=3»")),
    ("unknown-option", "warning", "max_model_len?", model("engine_kwargs: {max_model_len«gth|»: 9}")),
    ("no-kernels-for-gpu", "warning", "v0.8.5", server("m", spec=card("Tesla-V100-SXM2-16GB"), image="vllm/vllm-openai:«latest|v0.8.5»")),
    ("no-kernels-for-gpu", "warning", "gpt-oss", server("openai/gpt-oss-20b", spec=card("«Tesla-T4|NVIDIA-L4»"))),
    ("no-kernels-for-gpu", "warning", "newer image", server("m", spec=card("NVIDIA-B200"), image="vllm/vllm-openai:v0.«8.5|12.0»")),
    ("invalid-command", "warning", "python3", scripted("python«|3» -m vllm.entrypoints.openai.api_server --model m")),
    ("invalid-command", "warning", "v0.18", scripted("«|pip install ray; »ray start --head; vllm serve m", image="vllm/vllm-openai:v0.19.0")),
    ("invalid-command", "error", "refuses --model", scripted("vllm serve «--model |»m", image="vllm/vllm-openai:v0.10.0")),
    ("invalid-command", "warning", "quotes", server("m, \"--dtype=«'half'|half»\"")),
    ("model-out-of-reach", "warning", "no volume", server("/«data|models»/m", mount("/models"), volume("hostPath: {path: /a}"))),
    ("model-out-of-reach", "warning", "nothing fills", server("/models/m", mount("/models"), volume("«emptyDir: {}|hostPath: {path: /a}»"))),
    ("model-out-of-reach", "error", "HF_HUB_OFFLINE", server("org/m", variable("HF_HUB_OFFLINE", "'«1|0»'"))),
    ("model-out-of-reach", "warning", "gated", server(LLAMA, variable("«HF_API_TOKEN|HF_TOKEN»", "a"))),
    ("model-out-of-reach", "warning", "no group has a token", model("«|runtime_env: {env_vars: {HF_TOKEN: a}}»", LLAMA)),
    ("model-out-of-reach", "warning", "model_source", model(source="«null|org/m»")),
    ("no-room-for-model", "warning", "sizeLimit", server(LLAMA, mount("/root/.cache"), volume("emptyDir: {sizeLimit: «10|20»Gi}"))),
    ("no-room-for-model", "warning", "ephemeral-storage", server(LLAMA).replace("limits: {", "limits: {ephemeral-storage: «10|20»Gi, ")),
    ("no-room-for-model", "warning", "of storage", server(f"{LLAMA}, --download-dir=/m", mount("/m"), volume("persistentVolumeClaim: {claimName: m}")), obj("v1", "PersistentVolumeClaim", "m", "spec: {resources: {requests: {storage: «10|50»Gi}}}")),
    ("host-memory-exceeded", "warning", "32 GiB", server("m, -tp=2, --cpu-offload-gb=16", limits=2).replace("limits: {", "limits: {memory: «24|64»Gi, ")),
    ("host-memory-exceeded", "warning", "OOMKilled", server("m").replace("limits: {", "limits: {memory: «1|8»Gi, ")),
)  # fmt: skip

ZERO, A100 = "unknown-at-zero", "accelerator_type: A100"
ACTOR = "import_path: 'a:b', deployments: [{name: A, ray_actor_options: {num_gpus: 1, %s}}]"
COUNTED = "«|rayStartParams: {num-gpus: '1'}, »minReplicas: 0"
WARM = f"workerGroupSpecs: [{{groupName: warm, minReplicas: 1, replicas: 1, template: {template(gpus(1), card('«Tesla-T4|NVIDIA-A100»'))}}}, "
SUBMITTER = "submitterPodTemplate: {spec: {containers: [{name: a, %s}]}}"
CODE = config_map({"app.py": ""})

RAY = rows(
    "ray",
    (ZERO, "warning", "sees no GPU", at_zero(ray_cluster("resources: {claims: [{name: a}]}", "resourceClaims: [{name: a, resourceClaimTemplateName: one-gpu}]"), COUNTED)),
    (ZERO, "warning", "sees no GPU", at_zero(ray_cluster("resources: {limits: {nvidia.com/A100: 1}}"), COUNTED)),
    (ZERO, "warning", "sees no GPU", at_zero(ray_cluster("resources: {limits: {gpu.intel.com/i915: 1}}", kind="RayJob"), COUNTED)),
    (ZERO, "warning", "sees no GPU", at_zero(ray_cluster(variable("NVIDIA_VISIBLE_DEVICES", "all")), COUNTED)),
    (ZERO, "warning", "TPU slice", at_zero(ray_cluster("resources: {limits: {google.com/tpu: 4}}", "nodeSelector: {cloud.google.com/gke-tpu-accelerator: a«|, cloud.google.com/gke-tpu-topology: 2x2»}"))),
    (ZERO, "error", "neuron_cores", at_zero(ray_cluster("resources: {limits: {aws.amazon.com/neuron: 1}}"), "resources: {«a|neuron_cores»: '2'}")),
    (ZERO, "error", "A100", at_zero(service(ACTOR % A100, spec=card("NVIDIA-A100"))).replace("workerGroupSpecs: [", WARM)),
    (ZERO, "error", "accelerator_type:L4", at_zero(model("accelerator_type: L4"), "resources: {'«L4|accelerator_type:L4»': '1'}")),
    (ZERO, "error", "ray.io/accelerator-type", at_zero(service(ACTOR % "label_selector: {ray.io/accelerator-type: L4}"), "labels: {«a|ray.io/accelerator-type»: L4}")),
    (ZERO, "error", "the entrypoint", at_zero(ray_job("entrypointResources: '{\"accelerator_type:L4\": 0.001}'", gpus(1)), "minReplicas: «0|1»")),
    (ZERO, "warning", "only a GPU's model", model("accelerator_type: A100«-80G|»")),
    ("invalid-variable", "warning", "autoscalerOptions.env", at_zero(ray_cluster(head=variable("«AUTOSCALER|OWN»_MAX_CONCURRENT_LAUNCHES", "'9'")))),
    ("invalid-variable", "warning", "Only the head", ray_cluster(variable("«RAY|OWN»_GRAFANA_HOST", "a"))),
    ("invalid-variable", "warning", "RAY_TLS_SERVER_CERT", ray_cluster(variable("RAY_USE_TLS", "'«1|0»'"))),
    ("invalid-variable", "warning", "autoscaler has not", at_zero(ray_cluster(head=f"{variable('RAY_USE_TLS', repr('1'))}, envFrom: [{{}}]", settings="«|autoscalerOptions: {envFrom: [{}]}»"))),
    ("invalid-runtime-env", "warning", "as a node starts", ray_job("runtimeEnvYAML: \"env_vars: {RAY_«memory_monitor_refresh_ms|DEDUP_LOGS»: '0'}\"")),
    ("job-never-submitted", "warning", "replaces the submitter's args", ray_job(SUBMITTER % "«args: [--no-wait]|tty: false»")),
    ("job-never-submitted", "error", "has no Ray", ray_job(SUBMITTER % "image: '«busybox:1|own:1»'")),
    ("job-never-submitted", "warning", "submits nothing", ray_job(SUBMITTER % "command: [sh, -c, echo a«|; ./submit»]")),
    ("job-never-submitted", "warning", "--submission-id", ray_job(SUBMITTER % "command: [sh, -c, ray job submit «|--submission-id=$RAY_JOB_SUBMISSION_ID »-- a]")),
    ("entrypoint-not-mounted", "warning", "mounted in /code", ray_job("entrypoint: python «|/code/»app.py", head=mount("/code"), head_spec=volume()), CODE),
    ("entrypoint-not-mounted", "warning", "runs on the head", ray_job("entrypoint: python /code/app.py«|, entrypointNumGpus: 1»", mount("/code"), volume()), CODE),
    ("application-not-mounted", "warning", "not mounted in the head", service("import_path: 'app:app'«|, runtime_env: {working_dir: a.zip}»", mount("/code"), volume()), CODE),
)  # fmt: skip

SHELL, RUNS, UNSET, ENV = (
    "command-expects-shell",
    "program-not-running",
    "variable-not-set",
    "env-expects-shell",
)
CONTAINERS = rows(
    "kubernetes",
    (SHELL, "error", "is the program", deployment("«command|args»: [--model, m]")),
    (SHELL, "warning", "$(MODEL)", server("'«${MODEL}|$(MODEL)»'", variable("MODEL", "m"))),
    (SHELL, "warning", "text $MODEL", deployment(f"command: [vllm, serve, «$MODEL|$(MODEL)»], {variable('MODEL', 'm')}")),
    (SHELL, "warning", "one word", job("«|command: [sh, -c], »args: [python train.py]")),
    (SHELL, "warning", "later items", deployment("command: [sh, -c], args: [vllm serve m«, | »--port=80]")),
    (SHELL, "warning", "--port is cut off", scripted("vllm serve m«| \\\\»\n  --port 80".replace("\\\\", "\\"), program="bash, -c, --")),
    (RUNS, "error", "goes to the background", volcano_job(shell("ray start --address=a:6379«| --block»"))),
    (RUNS, "error", "goes to the background", lws(2, "command: [ray, start, --address=a:6379«|, --block»]")),
    (RUNS, "error", "sshd", volcano_job(shell("mkdir -p /run/sshd; /usr/sbin/sshd«| -D»"))),
    (RUNS, "error", "vllm serve", scripted("nohup vllm serve m > log 2>&1 &«|\nwait»")),
    (RUNS, "error", "vllm never runs", scripted("ray start --head «--block |»&& vllm serve m")),
    (RUNS, "error", "python never runs", ray_cluster(head=shell("ulimit -n 65536; $KUBERAY_GEN_RAY_START_CMD«;| &» python app.py"))),
    (RUNS, "warning", "only a shell", on("nvidia/cuda:12.8.1-base", deployment("«|command: [sleep, infinity]»"))),
    (RUNS, "warning", "dash", scripted("source /env && vllm serve m", program="«sh|bash», -c")),
    (UNSET, "warning", "plugin pytorch", with_master(shell("torchrun --master_addr=$MASTER_ADDR a.py"), "«svc|pytorch»: []")),
    (UNSET, "warning", "Indexed", job("args: [--rank=$(JOB_COMPLETION_INDEX)]", "«|completionMode: Indexed»")),
    (UNSET, "warning", "LeaderWorkerSet", deployment(shell("«|LWS_LEADER_ADDRESS=a; »run ${LWS_LEADER_ADDRESS}"))),
    (ENV, "warning", "$(POD_IP)", deployment("env: [{name: POD_IP, value: a}, {name: VLLM_HOST_IP, value: '«${POD_IP}|$(POD_IP)»'}]")),
    (ENV, "warning", "$(VC_TASK_INDEX) stays", volcano_job(variable("NODE_RANK", "«$(VC_TASK_INDEX)|'0'»"))),
    (ENV, "warning", "command in", ray_cluster(variable("CLASSPATH", "«$(hadoop classpath --glob)|/opt»"))),
    ("mount-without-volume", "error", "'files'", lws(2, mount("/a")).replace("size:", "«|volumeClaimTemplates: [{metadata: {name: files}}], »size:")),
)  # fmt: skip

MPI, SHARING = "mpi-cannot-reach-workers", "shared-gpu-not-served"
MPIRUN, SSHD = shell("mpirun --host $MPI_HOST -np 2 a"), "command: [/usr/sbin/sshd, -D]"
PRIORITIES = queued("a", "one", "high"), queued("b", "one", "low")
PYTORCH_JOB = obj(
    "kubeflow.org/v1",
    "PyTorchJob",
    "a",
    "spec: {runPolicy: {schedulingPolicy: {queue: «root|default»}}}",
)

PLUGINS = rows(
    "volcano",
    ("unknown-host", "warning", "no such pod", with_master(variable("MASTER_ADDR", "«old-master-0.old|train-master-0.train»"), "svc: []")),
    ("unknown-host", "warning", "no such pod", with_master(shell("run --master_addr=train-«chief|master»-0.train:1"), "svc: []")),
    ("unknown-host", "warning", "last part", with_master(variable("MASTER_ADDR", "train-master-0«|.train»"), "svc: []")),
    ("unknown-host", "warning", "without the plugin svc", with_master("args: ['--address=train-master-0.train:6379']", "«env|svc»: []")),
    ("unknown-host", "warning", "counted from 0", with_master(variable("HOST", "train-master-«1|0».train"), "svc: []")),
    ("plugin-overrides-pod", "warning", "WORLD_SIZE", with_master(variable("«WORLD_SIZE|NNODES»", "'8'"), "pytorch: []")),
    ("plugin-overrides-pod", "warning", "replaces the command", volcano_job("«command: [a]|tty: false»", "plugins: {ray: [--workerContainer=main]}")),
    ("plugin-overrides-pod", "warning", "own PodGroup", volcano_job().replace("labels: {app", "annotations: {«scheduling.k8s.io/group-name|a»: pg}, labels: {app")),
    (MPI, "warning", "no keys", with_master(MPIRUN, "svc: []«|, ssh: []»", SSHD)),
    (MPI, "warning", "No sshd", with_master(MPIRUN, "mpi: []", f"«command: [sleep, infinity]|{SSHD}»")),
    (MPI, "warning", "not root", with_master(MPIRUN, "mpi: []«|, ssh: [--ssh-key-file-path=/home/a/.ssh]»", SSHD, "securityContext: {runAsUser: 1000}")),
    (MPI, "warning", "may start before", with_master(MPIRUN, "mpi: []", SSHD, "restartPolicy: «Never|OnFailure»")),
    (MPI, "warning", "may start before", with_master(MPIRUN.replace("mpirun", "«|sleep 60; »mpirun"), "mpi: []", SSHD, "restartPolicy: Never")),
    (MPI, "warning", "slots", with_master(MPIRUN.replace("-np 2", "-np «4|2»"), "mpi: []", SSHD)),
    (MPI, "warning", "port 22", with_master(MPIRUN, "mpi: []", SSHD).replace("-D]}], ", "-D]}], hostNetwork: «true|false»")),
    ("launcher-disagrees", "warning", "in all of 2", volcano_job(shell("torchrun --nnodes=2 --node_rank=«0|$VC_TASK_INDEX» a.py"))),
    (SHARING, "error", "schedulerName", lws(2, VGPU, spec=f"«|{VOLCANO}»")),
    (SHARING, "warning", "nothing gives it", ray_cluster(VGPU, f"«|{VOLCANO}»")),
    (SHARING, "error", "nodeName", deployment(VGPU, f"{VOLCANO}«, nodeName: a|»")),
    (SHARING, "warning", "vgpu-cores", deployment(VGPU.replace(": 1", ": 1, volcano.sh/vgpu-core«|s»: 50"), VOLCANO)),
    (SHARING, "warning", "HAMi", deployment(VGPU.replace(": 1", ": 1, «nvidia.com/gpumem|volcano.sh/vgpu-memory»: 3000"), VOLCANO)),
    (SHARING, "warning", "--gpu-strategy=number", deployment(VGPU.replace("vgpu", "gpu"), VOLCANO), daemon_set("plugin", "volcanosh/volcano-device-plugin:1", "args: [--gpu-strategy=«share|number»]")),
    (SHARING, "error", "nodes have hami-core", deployment(VGPU, VOLCANO).replace("metadata: {labels", "metadata: {annotations: {volcano.sh/vgpu-mode: «mig|hami-core»}, labels"), node().replace("labels: {}", "annotations: {volcano.sh/node-vgpu-register: 'GPU-1,10,9,NVIDIA,true,hami-core:'}")),
    ("queue-takes-no-jobs", "error", "leaf", PYTORCH_JOB),
    ("not-scheduled-by-volcano", "warning", "queue-name", lws(2, "", spec=f"«|{VOLCANO}»").replace("metadata: {labels", "metadata: {annotations: {scheduling.volcano.sh/queue-name: a}, labels")),
    ("invalid-annotation", "warning", "unless it is *", deployment().replace("metadata: {labels", "metadata: {annotations: {volcano.sh/revocable-zone: '«rz1|*»'}, labels")),
    ("essential-plugin-missing", "warning", "resourcequota", scheduler("«|enqueue, »allocate", "{name: gang}, {name: predicates}, {name: resourcequota}")),
    ("essential-plugin-missing", "warning", "revocable-zone", scheduler("allocate", "{name: gang}, {name: predicates}, {name: tdm«|, arguments: {tdm.revocable-zone.a: 1:00-2:00}»}")),
    ("priority-evicts-nothing", "warning", "within a queue", scheduler("allocate, preempt", "{name: priority}"), PRIORITIES[0], queued("b", "«two|one»", "low")),
    ("priority-evicts-nothing", "warning", "drf", scheduler("allocate, preempt", "{name: priority}, {name: drf«|, enablePreemptable: false»}"), *PRIORITIES),
    ("enqueue-blocks-preemption", "warning", "overcommit", scheduler("enqueue, allocate, preempt", "{name: priority}«, {name: overcommit}|»"), *PRIORITIES),
    ("eviction-finds-no-victim", "warning", "vetoes", scheduler("allocate, reclaim", "{name: capacity}, {name: gang«|, enableReclaimable: false»}"), obj("v1", "Pod", "a", f"spec: {{{VOLCANO}}}")),
    ("task-without-replicas", "error", "no pod", volcano_job().replace("replicas: 2, ", "«|replicas: 2, »")),
)  # fmt: skip

SETTINGS, DRIVER, COLLECT, NO_GPU = (
    "invalid-operator-settings",
    "driver-cannot-install",
    "exporter-cannot-collect",
    "operator-offers-no-gpu",
)
POD, V100 = deployment(gpus(1)), node(labels="nvidia.com/gpu.product: Tesla-V100")
K3S = node().replace("status: {", "status: {nodeInfo: {kubeletVersion: v1.33.1+k3s1}, ")
CLASSED = "«|runtimeClassName: nvidia»"
SOCKETS = mount("/var/lib/kubelet/device-plugins")

GPU_AGENTS = rows(
    "gpu",
    ("launcher-disagrees", "error", "accelerate", job(f"command: [accelerate, launch, --num_processes, '«8|4»', a.py], {gpus(4)}")),
    ("launcher-disagrees", "error", "deepspeed", job(f"{shell('N=«8|4»; deepspeed --num_gpus=$N a.py')}, {gpus(4)}")),
    ("launcher-disagrees", "error", "SGLang", lws(2, f"{shell('python3 -m sglang.launch_server --tp «16|8» --nnodes $LWS_GROUP_SIZE')}, {gpus(4)}")),
    ("launcher-disagrees", "warning", "ray start", deployment(f"command: [ray, start, --block, --num-gpus=«2|1»], {gpus(1)}")),
    ("launcher-disagrees", "error", "by itself", job("command: [torchrun, «--standalone, |»--nnodes=2]", "parallelism: 2")),
    (SETTINGS, "error", "all-disabled", release("gpu-operator", "migManager: {config: {default: all-«1g.10gb|disabled»}}")),
    (SETTINGS, "error", "DEVICE_LIST_STRATEGY", policy(f"devicePlugin: {{{variable('DEVICE_LIST_STRATEGY', 'cdi«|-cri»')}}}")),
    (SETTINGS, "warning", "volume-mounts", policy(f"toolkit: {{{variable('ACCEPT_NVIDIA_VISIBLE_DEVICES_ENVVAR_WHEN_UNPRIVILEGED', repr('«false|true»'))}}}")),
    (SETTINGS, "warning", "one ClusterPolicy", policy(""), policy("").replace("name: policy", "name: policy«-2|»")),
    (SETTINGS, "warning", "microk8s", policy(""), node(labels="«microk8s.io/cluster|a»: 'true'")),
    (DRIVER, "warning", "by branch", policy("driver: {usePrecompiled: true, version: '580«.65.06|»'}")),
    (DRIVER, "error", "precompiled", policy("driver: {usePrecompiled: «true|false»}, gds: {enabled: true}")),
    (DRIVER, "warning", "appends", release("gpu-operator", "driver: {version: 535.104.05«-ubuntu22.04|»}")),
    (DRIVER, "warning", "rdma", policy("driver: {enabled: «false|true», rdma: {enabled: true}}")),
    (DRIVER, "warning", "open kernel", policy("driver: {kernelModuleType: «open|auto»}"), V100),
    (DRIVER, "warning", "590", policy("driver: {version: 5«90|80».48.01}"), V100),
    ("operator-image-incomplete", "warning", "all three", policy("driver: {version: 580.65.06«|, repository: a, image: b»}")),
    ("operator-image-incomplete", "error", "in quotes", policy("driver: {repository: a, image: b, version: «580|'580'»}")),
    (COLLECT, "error", "no host engine", policy(f"dcgm: {{enabled: «false|true»}}, dcgmExporter: {{{variable('DCGM_REMOTE_HOSTENGINE_INFO', repr('nvidia-dcgm:5555'))}}}")),
    (COLLECT, "error", "config.name", policy(f"dcgmExporter: {{{variable('DCGM_EXPORTER_COLLECTORS', '/etc/dcgm-exporter/dcgm-metrics.csv')}«|, config: {{name: a}}»}}")),
    (COLLECT, "error", "its pod has none", exporter("args: [-r, '«localhost|dcgm»:5555']")),
    (COLLECT, "warning", "counters file", exporter(f"args: [-f, /etc/own/a.csv], {mount('/etc/«dcgm|own»')}")),
    (COLLECT, "warning", "listens on", exporter("ports: [{containerPort: «9100|9400»}]")),
    (COLLECT, "warning", "takes a GPU", exporter(gpus("«1|0»"))),
    (COLLECT, "warning", "OOMKilled", exporter("resources: {limits: {memory: «128|512»Mi}}")),
    ("metrics-without-pods", "warning", "DCGM_EXPORTER_KUBERNETES", exporter(f"«|args: [-k], »{mount('/var/lib/kubelet/pod-resources')}")),
    ("metrics-without-pods", "warning", "Nothing mounts", exporter(f"args: [-k], {mount('«/var/run|/var/lib/kubelet»/pod-resources')}")),
    ("metrics-without-profiling", "warning", "SYS_ADMIN", exporter("securityContext: {capabilities: {«drop|add»: [SYS_ADMIN]}}")),
    ("invalid-counters", "error", "'gauge'", config_map({"a.csv": "DCGM_FI_DEV_GPU_UTIL, «guage|gauge», Use."})),
    ("invalid-counters", "warning", "GeForce", config_map({"a.csv": "DCGM_FI_PROF_SM_ACTIVE, gauge, Use."}), node(labels="nvidia.com/gpu.product: NVIDIA-«GeForce-RTX-3090|L4»")),
    ("plugin-pod-incomplete", "warning", "meets the kubelet", plugin(f"«|{SOCKETS}»")),
    ("plugin-pod-incomplete", "error", "config file", plugin(f"{SOCKETS}«, args: [--config-file=/a/b]|»")),
    ("plugin-pod-incomplete", "warning", "SYS_ADMIN", plugin(f"{SOCKETS}, args: [--mig-strategy=mixed]«|, securityContext: {{privileged: true}}»")),
    ("runtime-class-missing", "warning", "k3s", plugin(spec=CLASSED), K3S),
    ("runtime-class-missing", "warning", "device plugin names", plugin(spec="runtimeClassName: nvidia"), ray_cluster(gpus(1), CLASSED)),
    ("runtime-class-missing", "warning", "SET_AS_DEFAULT", policy(f"toolkit: {{{variable('CONTAINERD_SET_AS_DEFAULT', repr('false'))}}}"), deployment(gpus(1), CLASSED)),
    ("image-unfit-for-gpu", "warning", "driver 535", on("rayproject/ray:2.58.0-cu1«30|28»", POD), node(labels="nvidia.com/cuda.driver.major: '535'")),
    ("image-unfit-for-gpu", "warning", "driver 470", on("nvidia/cuda:12.4.1-base", POD), policy("driver: {version: «470|550».1.2}")),
    ("image-unfit-for-gpu", "warning", "V100", on("pytorch/pytorch:2.9.0-cuda1«3.0|2.6»", POD), V100),
    (NO_GPU, "warning", "devicePlugin.enabled", POD, policy("devicePlugin: {enabled: «false|true»}")),
    (NO_GPU, "warning", "vm-passthrough", POD, policy("sandboxWorkloads: {enabled: true, defaultWorkload: «vm-passthrough|container»}")),
    (NO_GPU, "warning", "operands=false", POD, policy(""), node(labels="nvidia.com/gpu.deploy.operands: '«false|true»'")),
    (NO_GPU, "warning", "gfd", deployment(gpus(1), card("NVIDIA-L4")), policy("gfd: {enabled: «false|true»}")),
    ("mig-layout-unusable", "error", "built-in", policy("«|migManager: {config: {name: own}}»"), node(labels="nvidia.com/mig.config: mine")),
    ("mig-layout-too-large", "error", "mig-enabled false", config_map({"config.yaml": "mig-configs: {a: [{mig-enabled: «false|true», mig-devices: {1g.5gb: 7}}]}"})),
    ("agent-misses-gpu-nodes", "error", "AMD", daemon_set("amd", "rocm/k8s-device-plugin:1", spec="«|tolerations: [{operator: Exists}]»"), node(taints="{key: amd.com/gpu, effect: NoSchedule}", gpus=0)),
)  # fmt: skip

WAITING, ENGINE = "vllm:num_requests_waiting", server("m")
ALERTS = rows(
    "monitoring",
    ("series-not-scraped", "warning", "scrapes vllm", alert(f"{WAITING} > 9"), ENGINE, monitor(app="«other|web»")),
    ("series-not-scraped", "warning", "drops", alert(f"{WAITING} > 9"), ENGINE, monitor("metricRelabelings: [{sourceLabels: [__name__], action: keep, regex: 'vllm«_|:».*'}]")),
    ("series-not-scraped", "warning", "ml/engine", alert('up{job="«|ml/»engine"} == 0'), ENGINE, monitor()),
    ("window-too-short", "warning", "one sample", alert(f"{WAITING} > 9", "for: «1|5»m"), ENGINE, monitor("interval: 60s")),
    ("window-too-short", "warning", "two scrapes", alert("rate(a_total[«1|5»m]) > 9"), monitor("interval: 1m")),
    ("metric-not-exported", "warning", "kv_cache_usage_perc", alert("vllm:«gpu|kv»_cache_usage_perc > 0.9")),
    ("metric-not-exported", "warning", "colon", alert("vllm«_|:»num_requests_waiting > 9")),
    ("threshold-in-wrong-unit", "warning", "0.9", alert("vllm:kv_cache_usage_perc > «90|0.9»")),
)  # fmt: skip

FAULTS = [
    *SERVING, *RAY, *CONTAINERS, *PLUGINS, *GPU_AGENTS, *ALERTS,
    *rows("fit", ("demand-larger-than-any-pod", "error", "A10G", model("accelerator_type: «A10G|L4»", spec=card("NVIDIA-L4")))),
    *rows("schema", ("unknown-kind", "warning", "no kind", obj("policy.karmada.io/v1alpha1", "«ReplicaScheduling|Propagation»Policy", "a"))),
]  # fmt: skip

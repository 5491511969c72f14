# ruff: noqa: E501 (a row holds each piece of YAML on one line)
"""Faults in what a container runs, and in the settings of GPU agents, Kueue and Karpenter."""

from tests.support.fault_table import deployment, node, obj, ray_cluster, release, rows, template

SHM = "volumeMounts: [{name: shm, mountPath: /dev/shm}]"
KUEUE = "kueue.x-k8s.io/v1beta2"
ALIAS = "amiSelectorTerms: [{alias: al2023@latest}]"
CPU = "resources: {limits: {cpu: 1}}"
QUEUED = "labels: {kueue.x-k8s.io/queue-name: team}"


def gpus(count):
    return f"resources: {{limits: {{nvidia.com/gpu: {count}}}}}"


def variable(name, value):
    return f"env: [{{name: {name}, value: {value}}}]"


def job(container="", settings="", meta="", notes=""):
    pod = template(container).replace("metadata: {", f"metadata: {{annotations: {{{notes}}}, ", 1)
    return obj("batch/v1", "Job", "train", f"spec: {{template: {pod}, {settings}}}", meta)


def pytorch_job(replicas):
    worker = f"{{replicas: {replicas}, template: {template(CPU)}}}"
    spec = f"spec: {{pytorchReplicaSpecs: {{Worker: {worker}}}}}"
    return obj("kubeflow.org/v1", "PyTorchJob", "train", spec, QUEUED)


def cluster_wide(version, kind, name, spec):
    return obj(version, kind, name, f"spec: {{{spec}}}", namespace="")


def policy(spec):
    return cluster_wide("nvidia.com/v1", "ClusterPolicy", "policy", spec)


def vllm(args, container="", limits=1, tag="v0.12.0"):
    text = deployment(f"args: [{args}], {gpus(limits) if limits else 'tty: false'}, {container}")
    return text.replace("example.com/app:1", f"vllm/vllm-openai:{tag}")


def node_pool(spec="", requirement="{key: a, operator: Exists}", name="main"):
    node_spec = f"nodeClassRef: {{kind: EC2NodeClass, name: {name}}}, requirements: [{requirement}]"
    return cluster_wide(
        "karpenter.sh/v1", "NodePool", "work", f"template: {{spec: {{{node_spec}}}}}, {spec}"
    )


def node_class(spec, identity="role: nodes"):
    return cluster_wide("karpenter.k8s.aws/v1", "EC2NodeClass", "main", f"{identity}, {spec}")


def flavor(spec):
    return cluster_wide(KUEUE, "ResourceFlavor", "gpu", spec)


def topology(levels):
    return cluster_wide(KUEUE, "Topology", "racks", f"levels: [{levels}]")


QUEUES = (
    cluster_wide(KUEUE, "ClusterQueue", "team", "resourceGroups: [{coveredResources: [cpu], flavors: [{name: gpu, resources: [{name: cpu, nominalQuota: 8}]}]}]"),
    obj(KUEUE, "LocalQueue", "team", "spec: {clusterQueue: team}"),
    flavor("topologyName: racks"),
    topology("{nodeLabel: rack}"),
)  # fmt: skip
REQUIRED = "kueue.x-k8s.io/podset-required-topology"
GROUP = f"spec: {{leaderWorkerTemplate: {{size: «2|4», workerTemplate: {template(f'command: [sh, -c, ray start --head; vllm serve m -tp 2 -pp 4], {gpus(2)}')}}}}}"
SETTINGS, VISIBLE = "invalid-operator-settings", "visible-devices-overridden"

GPU_FAULTS = rows(
    "gpu",
    ("shared-memory-too-small", "warning", "2 GPUs", job(f"{gpus(2)}«|, {SHM}»")),
    ("launcher-disagrees", "error", "8 processes", job(f"command: [torchrun, '--nproc-per-node=$(N)'], env: [{{name: 'N', value: '«8|4»'}}], {gpus(4)}")),
    ("launcher-disagrees", "error", "waits for 4", job("command: [torchrun, --nnodes=4]", "parallelism: «2|4»")),
    ("launcher-disagrees", "error", "by itself", job("command: [torchrun, --nnodes=2, --master-addr=«localhost|train-0»]", "parallelism: 2")),
    (VISIBLE, "warning", "0 of its 1", deployment(f"{gpus(1)}, env: [{{name: CUDA_VISIBLE_DEVICES, value: '«3|0»'}}]")),
    (VISIBLE, "error", "Ray exits", ray_cluster(f"{gpus(2)}, env: [{{name: CUDA_VISIBLE_DEVICES, value: '0«|,1»'}}]")),
    (VISIBLE, "warning", "libcuda", deployment(f"{gpus(1)}, {variable('NVIDIA_DRIVER_CAPABILITIES', '«utility|all»')}")),
    (SETTINGS, "warning", "'migManager'", policy("«migmanager|migManager»: {enabled: true}")),
    (SETTINGS, "error", "'mixed'", release("gpu-operator", "mig: {strategy: «Mixed|mixed»}")),
    (SETTINGS, "error", "in quotes", policy("toolkit: {env: [{name: A, value: «true|'true'»}]}")),
    (SETTINGS, "warning", "daemonsets.tolerations", policy("«driver|daemonsets»: {tolerations: [{operator: Exists}]}")),
    (SETTINGS, "error", "Only the chart", policy("devicePlugin: {config: {name: a«, data: {a: b}|»}}")),
    (SETTINGS, "error", "toolkit is off", policy("cdi: {nriPluginEnabled: true}, toolkit: {enabled: «false|true»}")),
    (SETTINGS, "warning", "k3s", policy(f"toolkit: {{«|{variable('CONTAINERD_SOCKET', '/a')}»}}"), node().replace("status: {", "status: {nodeInfo: {kubeletVersion: v1.33.1+k3s1}, ")),
    ("invalid-plugin-daemon-set", "error", "MIG_STRATEGY", obj("apps/v1", "DaemonSet", "nvidia-device-plugin", f"spec: {{template: {template(variable('MIG_STRATEGY', '«all|mixed»'))}}}")),
)  # fmt: skip

KUBERNETES_FAULTS = rows(
    "kubernetes",
    ("invalid-resource-reference", "error", "no container 'head'", job("env: [{name: A, valueFrom: {resourceFieldRef: {containerName: «head|main», resource: limits.cpu}}}]")),
    ("invalid-resource-reference", "error", "device", job("env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.«nvidia.com/gpu|cpu»}}}]")),
    ("no-main-container", "error", "'pytorch'", pytorch_job(2).replace("main", "«main|pytorch»")),
)  # fmt: skip

SHELL, COMMAND, OPTION = "command-expects-shell", "invalid-command", "invalid-option"
POOL, CLASS = "invalid-node-pool", "invalid-node-class"
PROBE = "readinessProbe: {httpGet: {port: 8000}}"
FAULTS = [
    *GPU_FAULTS,
    *KUBERNETES_FAULTS,
    *rows("fit", ("exceeds-queue-capability", "error", "cpu", pytorch_job("«9|8»").replace("main", "pytorch"), *QUEUES[:2], flavor(""))),
    *rows(
        "kubernetes",
        ("init-container-never-ends", "error", "postStart", job("lifecycle: {postStart: {exec: {command: [sleep, «infinity|'1'»]}}}")),
        ("utilization-without-request", "error", "only cpu and memory", obj("autoscaling/v2", "HorizontalPodAutoscaler", "a", "spec: {metrics: [{resource: {name: «nvidia.com/gpu|cpu»}}]}")),
        (SHELL, "error", "no script", job("command: [sh, -c«|, date»]")),
        (SHELL, "error", "Add -c", job("command: [bash, «|-c, »python train.py]")),
        (SHELL, "warning", "--epochs is cut off", job('command: [sh, -c, "python a.py «|\\\\»\\n  --epochs 3"]')),
        (SHELL, "warning", "--epochs is cut off", job('command: [sh, -c, "python a.py \\\\« |\\n»--epochs 3"]')),
        (SHELL, "warning", "one plain argument", job("command: [python, a.py, --epochs« |=»3]")),
        (SHELL, "warning", "$(DATA)", job(f"command: [train, $(DATA)]«|, {variable('DATA', '/a')}»")),
    ),
    *rows(
        "llm",
        (COMMAND, "error", "takes no value", vllm("m, --enforce-eager«, 'true'|»")),
        (COMMAND, "error", "quotes", vllm("m, --hf-overrides, «\"'{}'\"|'{}'»")),
        (COMMAND, "warning", "does not serve", vllm("m", "livenessProbe: {httpGet: {port: 8000, path: /health«z|»}}")),
        (COMMAND, "warning", "API key", vllm("m«, --api-key=a|»", "livenessProbe: {httpGet: {port: 8000, path: /v1/models}}")),
        (COMMAND, "warning", "runs as root", vllm("m", "securityContext: {runAsNonRoot: true«|, runAsUser: 1»}")),
        (COMMAND, "warning", "~/.cache", vllm("m", "securityContext: {readOnlyRootFilesystem: «true|false»}")),
        (OPTION, "error", "float16", vllm("m, --dtype=«fp16|half»")),
        ("server-cannot-start", "warning", "leads to 80", vllm("m", PROBE), obj("v1", "Service", "a", "spec: {selector: {app: web}, ports: [{port: «80|8000»}]}")),
        ("parallelism-mismatch", "warning", "size 3 has 2", ray_cluster(gpus(1), kind="RayService").replace("spec: {ray", "spec: {serveConfigV2: 'applications: [{args: {tensor-parallel-size: «4|2»}}]', ray", 1)),
        (COMMAND, "error", "asks port 8000", vllm("m, --port=«8080|8000»", PROBE)),
        (COMMAND, "error", "loopback", vllm("m, --host=«localhost|0.0.0.0»", PROBE)),
        (COMMAND, "warning", "not among", vllm("m", "ports: [{containerPort: «80|8000»}]")),
        (COMMAND, "warning", "no GPU", vllm("m", f"«|{gpus(1)}»", limits=0)),
        (COMMAND, "warning", "only as --model", vllm("«|--model, »m", tag="v0.8.5")),
        ("unknown-option", "warning", "--max-model-len?", vllm("m, --max-model-len«gth|»=8")),
        (OPTION, "error", "--tool-call-parser", vllm("m, --enable-auto-tool-choice«|, --tool-call-parser=hermes»")),
        (OPTION, "error", "below --max-model-len", vllm("m, --max-model-len=8k, --max-num-batched-tokens=2048«, --no-enable-chunked-prefill|»")),
        (OPTION, "error", "quantized already", vllm("Qwen/Qwen3-8B«|-AWQ», --quantization=awq")),
        ("parallelism-mismatch", "error", "size 2 has 4", obj("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "chat", GROUP)),
    ),
    *rows(
        "ray",
        ("autoscaler-cannot-start", "error", "no shell", ray_cluster(f"{variable('C', 'a')}, {CPU}", head=CPU, settings="enableInTreeAutoscaling: true").replace("replicas: 2", "rayStartParams: {num-cpus: «$C|'4'»}")),
        ("command-replaces-start", "error", "never starts Ray", ray_cluster(head="command: [sh, -c], args: ['ulimit -n 65536«|; $KUBERAY_GEN_RAY_START_CMD»']", container="args: [$KUBERAY_GEN_RAY_START_CMD]").replace("name: train", "name: train, annotations: {ray.io/overwrite-container-cmd: 'true'}")),
        ("unknown-at-zero", "warning", "custom resources", ray_cluster(f"«{variable('RAY_OVERRIDE_RESOURCES', 'a')}|tty: true»", settings="enableInTreeAutoscaling: true")),
        ("mixed-versions", "warning", "autoscaler's image", ray_cluster(settings="enableInTreeAutoscaling: true, autoscalerOptions: {image: 'rayproject/ray:2.«9|52».0'}").replace("example.com/app:1", "rayproject/ray:2.52.0")),
        ("invalid-submitter", "warning", "replaces the submitter's args", obj("ray.io/v1", "RayJob", "a", f"spec: {{submitterPodTemplate: {template('«args|command»: [./submit]', 'restartPolicy: Never')}}}")),
        ("invalid-submitter", "warning", "--submission-id", obj("ray.io/v1", "RayJob", "a", f"spec: {{submitterPodTemplate: {template('command: [ray, job, submit«|, --submission-id=a»]', 'restartPolicy: Never')}}}")),
    ),
    *rows(
        "volcano",
        ("shared-gpu-not-served", "error", "one card, of 12000", deployment("resources: {limits: {volcano.sh/gpu-memory: «20000|12000»}}", "schedulerName: volcano"), node().replace("nvidia.com/gpu: 4", "volcano.sh/gpu-number: 2, volcano.sh/gpu-memory: 24000")),
    ),
    *rows(
        "kueue",
        ("label-ignored", "warning", "only from a label", job(meta=QUEUED.replace("labels", "«annotations|labels»"))),
        ("invalid-topology", "error", "at this level", topology("«{nodeLabel: kubernetes.io/hostname}, |»{nodeLabel: rack}")),
        ("invalid-topology", "error", "no nodeLabels", flavor("topologyName: racks«|, nodeLabels: {a: b}»")),
        ("topology-not-served", "error", "They have: rack", job(meta=QUEUED, notes=f"{REQUIRED}: «block|rack»"), *QUEUES),
        ("topology-not-served", "warning", "only on a pod template", job(meta=f"«annotations: {{{REQUIRED}: rack}}|{QUEUED}»")),
        ("topology-not-served", "error", "only together", job(notes="kueue.x-k8s.io/podset-slice-size: '2'«|, kueue.x-k8s.io/podset-slice-required-topology: rack»")),
        ("unknown-reference", "warning", "PriorityClass of that name", job(meta="labels: {kueue.x-k8s.io/priority-class: high}"), obj(f"«scheduling.k8s.io/v1|{KUEUE}»", "«|Workload»PriorityClass", "high", "value: 1", namespace="")),
        ("label-ignored", "warning", "does not read", obj("«argoproj.io|kubeflow.org»/v1", "«Rollout|PyTorchJob»", "a", "spec: {}", QUEUED)),
    ),
    *rows(
        "karpenter",
        ("annotation-ignored", "warning", "do-not-evict", job(notes="karpenter.sh/do-not-«evict|disrupt»: 'true'")),
        (POOL, "error", "schedule and duration", node_pool("disruption: {budgets: [{schedule: '@daily'«|, duration: 1h»}]}")),
        (POOL, "error", "fewer than 2", node_pool(requirement="{key: a, operator: In, minValues: 2, values: [a«|, b»]}")),
        (POOL, "error", "one number", node_pool(requirement="{key: a, operator: Gt, values: ['«4Gi|4096»']}")),
        (POOL, "error", "weight", node_pool("replicas: 2«, weight: 1|»")),
        (POOL, "warning", "'main'", node_pool(name="«mian|main»"), node_class(ALIAS)),
        (CLASS, "error", "one of role", node_class(ALIAS, "role: a«, instanceProfile: a|»")),
        (CLASS, "error", "empty subnet", node_class(f"{ALIAS}, subnetSelectorTerms: [«|{{id: a}}»]")),
        (CLASS, "error", "sets itself", node_class(f"{ALIAS}, tags: {{karpenter.sh/«nodepool|discovery»: a}}")),
        (CLASS, "error", "each signal", node_class(f"{ALIAS}, kubelet: {{evictionSoft: {{a: 1%}}«|, evictionSoftGracePeriod: {{a: 1m}}»}}")),
        (CLASS, "error", "family@version", node_class("amiSelectorTerms: [{alias: al2023«|@latest»}]")),
        (CLASS, "error", "amiFamily AL2 ", node_class(f"{ALIAS}, amiFamily: AL2«|023»")),
        (CLASS, "error", "beside other", node_class("amiSelectorTerms: [{alias: al2023@latest}«, {id: ami-1}|»]")),
        (CLASS, "warning", "NodeConfig", node_class(f"{ALIAS}, userData: «/etc/eks/bootstrap.sh|date»")),
        (CLASS, "error", "neither volumeSize", node_class(f"{ALIAS}, blockDeviceMappings: [{{deviceName: /dev/xvda, ebs: {{iops: 1«|, volumeSize: 1Gi»}}}}]")),
        (CLASS, "warning", "/dev/xvdb", node_class("amiSelectorTerms: [{alias: bottlerocket@latest}], blockDeviceMappings: [{deviceName: /dev/xvd«a|b»}]")),
    ),
    *rows("schema", ("unknown-kind", "warning", "1.1 and later", node_pool().replace("sh/v1", "sh/v1«beta1|»"))),
]  # fmt: skip

# ruff: noqa: E501 (a row holds each piece of YAML on one line)
"""Faults around a workload: in its queues, its nodes, its network, its user and its alerts."""

import json

from tests.support.fault_table import deployment, obj, ray_cluster, release, rows, template
from tests.support.faults.any_pod import (
    ALIAS,
    CPU,
    KUEUE,
    QUEUED,
    cluster_wide,
    flavor,
    gpus,
    job,
    node_class,
    node_pool,
    pytorch_job,
    variable,
)
from tests.support.faults.variations import (
    LLAMA,
    VLLM,
    alert,
    card,
    config_map,
    lws,
    monitor,
    mount,
    on,
    scheduler,
    server,
    shell,
    volume,
)

RAY = "rayproject/ray:2.58.0"
BOTTLEROCKET = "amiSelectorTerms: [{alias: bottlerocket@latest}]"
READY = "readinessProbe: {httpGet: {port: 8000}}"


def quoted(text):
    return json.dumps(text, ensure_ascii=False)


def configuration(body, version="v1beta2"):
    return f"{{apiVersion: config.kueue.x-k8s.io/{version}, kind: Configuration, {body}}}"


def manager(body, version="v1beta2"):
    data = {"controller_manager_config.yaml": configuration(body, version)}
    return config_map(data).replace("namespace: ml", "namespace: kueue-system")


def queues(spec="", name="team", quota="{name: cpu, nominalQuota: 8}", of="gpu"):
    groups = f"resourceGroups: [{{flavors: [{{name: {of}, resources: [{quota}]}}]}}]"
    local = obj(KUEUE, "LocalQueue", name, f"spec: {{clusterQueue: {name}}}")
    return f"{cluster_wide(KUEUE, 'ClusterQueue', name, f'{groups}, {spec}')}\n---\n{local}"


def queued(name, queue="team", labels=""):
    meta = f"labels: {{kueue.x-k8s.io/queue-name: {queue}, {labels}}}"
    return job(CPU, meta=meta).replace("name: train", f"name: {name}")


def annotated(note):
    return f"{QUEUED}, annotations: {{kueue.x-k8s.io/{note}}}"


def named_image(name, family="AL2023"):
    return node_class(f"amiFamily: {family}, amiSelectorTerms: [{{name: '{name}'}}]")


def types(names):
    return node_pool(requirement=f"{{key: node.kubernetes.io/instance-type, operator: In, values: [{names}]}}")  # fmt: skip


def tainted(taints):
    return node_pool().replace("requirements:", f"{taints}, requirements:")


def disk(ebs):
    return node_class(f"{ALIAS}, blockDeviceMappings: [{{deviceName: /dev/xvda, ebs: {{volumeSize: 99Gi, {ebs}}}}}]")  # fmt: skip


def egress(rules):
    spec = f"spec: {{podSelector: {{}}, policyTypes: [Egress], egress: [{rules}]}}"
    return obj("networking.k8s.io/v1", "NetworkPolicy", "fence", spec)


def scaled(query, settings="minReplicaCount: 1", threshold="'0.8'"):
    trigger = f"{{type: prometheus, metadata: {{threshold: {threshold}, query: '{query}'}}}}"
    spec = f"spec: {{{settings}, triggers: [{trigger}]}}"
    return obj("keda.sh/v1alpha1", "ScaledObject", "chat", spec)


def mpi_job(processes, slots):
    launcher = f"Launcher: {{template: {template(shell(f'mpirun -np {processes} train'))}}}"
    replicas = f"{launcher}, Worker: {{replicas: 2, template: {template()}}}"
    spec = f"spec: {{slotsPerWorker: {slots}, mpiReplicaSpecs: {{{replicas}}}}}"
    return obj("kubeflow.org/v2beta1", "MPIJob", "train", spec)


def indexed(spec):
    pod = template(variable("MASTER_ADDR", "train-0.peers"), spec)
    return obj("batch/v1", "Job", "train", f"spec: {{completionMode: Indexed, template: {pod}}}")


def job_set(replicas):
    jobs = f"{{replicas: {replicas}, template: {{spec: {{parallelism: 2, template: {template(CPU)}}}}}}}"
    return obj("jobset.x-k8s.io/v1alpha2", "JobSet", "train", f"spec: {{replicatedJobs: [{jobs}]}}", QUEUED)  # fmt: skip


def stateful(settings):
    pod = template(f"args: [m, -pp=2, --nnodes=2, --master-addr=chat-0.chat], {gpus(1)}, {READY}")
    spec = f"spec: {{replicas: 2, serviceName: chat, template: {pod}, {settings}}}"
    return on(VLLM, obj("apps/v1", "StatefulSet", "chat", spec))


CONFIG, JOIN, NO_NODE = "invalid-config", "node-cannot-join", "no-such-node"
ONE_DISK = "spec: {accessModes: [ReadWriteOnce]}"
CLAIM, MOUNTED = obj("v1", "PersistentVolumeClaim", "disk", ONE_DISK), volume("persistentVolumeClaim: {claimName: disk}")  # fmt: skip
LEADER = f"args: [m, -pp=2, --nnodes=2], {gpus(1)}, {READY}"
FOLLOWER = f"args: [m, -pp=2, --nnodes=2, --headless], {gpus(1)}"

QUEUES = rows(
    "kueue",
    (CONFIG, "error", "'batch/job'", manager("integrations: {frameworks: [batch/job«s|»]}")),
    (CONFIG, "warning", "'waitForPodsReady'", configuration("waitForPod«|s»Ready: {timeout: 5m}")),
    (CONFIG, "error", "'Eviction'", release("kueue", f"managerConfig: {{controllerManagerConfigYaml: {quoted(configuration('waitForPodsReady: {timeout: 5m, requeuingStrategy: {timestamp: Evict«|ion»}}'))}}}")),
    (CONFIG, "error", "kube-system", manager("managedJobsNamespaceSelector: {«|matchLabels: {a: b}»}")),
    (CONFIG, "error", "v1beta2 has no", manager("waitForPodsReady: {enable: true, timeout: 5m}", "v1beta«2|1»")),
    (CONFIG, "error", "preemptionStrategies", manager("fairSharing: {«|preemptionStrategies: [LessThanInitialShare]»}")),
    (CONFIG, "warning", "without enable", manager("waitForPodsReady: {timeout: 5m«|, enable: true»}", "v1beta1")),
    ("managed-by-mistake", "warning", "does not manage", manager("managedJobsNamespaceSelector: {matchLabels: {kubernetes.io/metadata.name: «other|ml»}}"), queued("a")),
    ("managed-by-mistake", "warning", "suspends", manager("manageJobsWithoutQueueName: «true|false»"), job(CPU)),
    ("never-preempts", "warning", "urgent", queues("«|preemption: {withinClusterQueue: Never}»"), queued("a"), queued("b", labels="kueue.x-k8s.io/priority-class: urgent")),
    ("never-preempts", "warning", "can borrow", queues("cohortName: all«|, preemption: {reclaimWithinCohort: Any}»"), queues("cohortName: all", "guest", "{name: cpu, nominalQuota: 0}"), queued("a"), queued("b", "guest")),
    ("invalid-annotation", "error", "seconds", queued("a", labels="kueue.x-k8s.io/max-exec-time-seconds: '«1h|60»'")),
    ("invalid-annotation", "error", "below the job's 2", job(CPU, "parallelism: 2", annotated("job-min-parallelism: '«2|1»'"))),
    ("invalid-annotation", "error", "Indexed", job(CPU, "parallelism: 2, completions: 2«|, completionMode: Indexed»", annotated("job-completions-equal-parallelism: 'true'"))),
    ("invalid-annotation", "error", "pod group", obj("v1", "Pod", "a", "spec: {}", annotated("pod-group-total-count: '2'").replace("team", "team«|, kueue.x-k8s.io/pod-group-name: g»"))),
    ("invalid-quota", "warning", "bytes", queues(quota="{name: memory, nominalQuota: 36«|Gi»}").replace("{flavors", "{coveredResources: [memory], flavors")),
    ("unknown-reference", "warning", "use gpu", queues(of="«spot|gpu»"), flavor("")),
    ("unknown-reference", "error", "inactive", cluster_wide(KUEUE, "AdmissionCheck", "a", "controllerName: kueue.x-k8s.io/provisioning-request«|, parameters: {name: a}»")),
    ("unknown-local-queue", "warning", "is a ClusterQueue", obj(KUEUE, "LocalQueue", "team", "spec: {clusterQueue: big}"), queued("a", "«big|team»")),
    ("label-ignored", "warning", "one by one", job(CPU, meta=f"«|{QUEUED}»").replace("app: web", "kueue.x-k8s.io/queue-name: team")),
    ("bypassed", "warning", "requests nothing", queues(), job(f"«tty: true|{CPU}»", meta=QUEUED)),
    ("label-ignored", "warning", "does not read the label", job(meta="labels: {kueue.«|x-»k8s.io/queue-name: team}")),
    ("label-ignored", "warning", "only from a label", job(meta="«annotations|labels»: {kueue.x-k8s.io/priority-class: a}")),
    ("label-ignored", "warning", "suspended", queues(), job(CPU, "suspend: true", f"«|{QUEUED}»")),
)  # fmt: skip

NODES = rows(
    "karpenter",
    (JOIN, "error", "al2023", named_image("amazon-eks-node-al2023-x86_64-standard-1.33-*", "AL2«|023»")),
    (JOIN, "warning", "Custom", named_image("ours", "«Custom|AL2023»")),
    (JOIN, "error", "TOML", node_class(f"{BOTTLEROCKET}, userData: '«yum install -y git|[settings]»'")),
    (JOIN, "warning", "Bottlerocket's", node_class("amiSelectorTerms: [{alias: «al2023|bottlerocket»@latest}], userData: '[settings]'")),
    (JOIN, "warning", "NodeConfig", node_class("amiSelectorTerms: [{alias: al2«|023»@latest}], userData: 'apiVersion: node.eks.aws/v1alpha1'")),
    (JOIN, "warning", ".shared", node_class(f"{BOTTLEROCKET}, userData: 'settings.kubelet-device-plugins.nvidia = {{device-sharing-strategy = \"time-slicing\"«|, time-slicing.rename-by-default = false»}}'")),
    (JOIN, "warning", "DaemonSets", node_class(f"{ALIAS}, kubelet: {{maxPods: 1«|10»}}")),
    (JOIN, "error", "on gp2", disk("volumeType: gp«2|3», throughput: 500")),
    (JOIN, "error", "4000 IOPS", disk("volumeType: gp3, throughput: 1000«|, iops: 4000»")),
    ("wrong-image", "warning", "no NVIDIA driver", types("g5.xlarge"), named_image("amazon-eks-node-al2023-x86_64-«standard|nvidia»-1.33-*")),
    ("wrong-image", "error", "arm64", types("m7g.xlarge"), named_image("amazon-eks-node-al2023-«x86_64|arm64»-standard-1.33-*")),
    ("wrong-image", "warning", "ARM", types("g5.xlarge«, g5g.xlarge|»")),
    ("nodes-never-removed", "warning", "Never", node_pool("disruption: {consolidateAfter: «Never|1m»}")),
    ("nodes-never-removed", "warning", "budget", node_pool("disruption: {budgets: [{nodes: 10%}, {nodes: '0'«|, reasons: [Drifted]»}]}")),
    ("misplaced-taint", "warning", "to startupTaints", tainted("«taints|startupTaints»: [{key: node.cilium.io/agent-not-ready}]")),
    ("misplaced-taint", "warning", "No agent", tainted("«startupTaints|taints»: [{key: nvidia.com/gpu}]")),
    ("invalid-node-pool", "warning", "6 fields", node_pool("disruption: {budgets: [{nodes: '0', duration: 1h, schedule: '«0 |»0 9 * * *'}]}")),
    ("invalid-node-pool", "warning", "limits nothing", node_pool("limits: {«|nvidia.com/»gpu: 4}")),
    ("restricted-label", "warning", "limits no type", node_pool(requirement="{key: «node.kubernetes.io|karpenter.k8s.aws»/instance-family, operator: Exists}")),
    ("invalid-chart-values", "warning", "settings.aws", release("karpenter", "settings: {«aws: {clusterName: a}|clusterName: a»}", "1.5.0")),
    (JOIN, "error", "metadata service", node_class(f"{ALIAS}, metadataOptions: {{httpEndpoint: «dis|en»abled}}")),
    ("no-instance-type", "error", "Name a zone", node_pool(requirement="{key: topology.kubernetes.io/zone, operator: In, values: [«use1-az1|us-east-1a»]}")),
    ("workload-disrupted", "warning", "pod of train", types("g5.xlarge"), job(gpus(1), notes="«|karpenter.sh/do-not-disrupt: 'true'»")),
    ("annotation-ignored", "warning", "do-not-disrupted", job(notes="karpenter.sh/do-not-disrupt«ed|»: 'true'")),
    ("annotation-ignored", "warning", "safe-to-evict", types("m5.large"), job(notes="cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'«|, karpenter.sh/do-not-disrupt: 'true'»")),
)  # fmt: skip

PODS = rows(
    "kubernetes",
    (NO_NODE, "warning", "on-demand", deployment(spec="nodeSelector: {karpenter.sh/capacity-type: «ON_DEMAND|on-demand»}")),
    (NO_NODE, "warning", "0.33", deployment(spec="nodeSelector: {karpenter.sh/«provisioner-name|nodepool»: gpu}")),
    (NO_NODE, "warning", "has 1 in all", deployment(gpus("«4|1»"), "nodeSelector: {node.kubernetes.io/instance-type: g5.xlarge}")),
    (NO_NODE, "error", "16Gi", deployment("resources: {limits: {memory: «16|12»Gi}}", "nodeSelector: {node.kubernetes.io/instance-type: g5.xlarge}")),
    (NO_NODE, "error", "No instance type", deployment(spec="nodeSelector: {karpenter.k8s.aws/instance-family: g5, kubernetes.io/arch: «arm|amd»64}")),
    ("server-out-of-reach", "error", "loopback", deployment(f"command: [python3, -m, sglang.launch_server, --port=8000«|, --host=0.0.0.0»], {READY}")),
    ("server-out-of-reach", "warning", "30000", deployment(f"{shell('python3 -m sglang.launch_server --host 0.0.0.0«| --port 8000»')}, {READY}")),
    ("policy-blocks-egress", "warning", "DNS", job(), egress("{ports: [{port: 443}«|, {port: 53, protocol: UDP}»]}")),
    ("policy-blocks-egress", "warning", "cannot download", server(LLAMA), egress("{ports: [{port: 53, protocol: UDP}«|, {port: 443}»]}")),
    ("user-cannot-write", "warning", "no user 1000", server("m", "securityContext: {runAsUser: 1000}«|, env: [{name: HOME, value: /tmp}, {name: USER, value: a}]»")),
    ("user-cannot-write", "warning", "/home/ray", on(RAY, ray_cluster("securityContext: {runAsUser: «1234|1000»}"))),
    ("user-cannot-write", "warning", "fsGroup", on(RAY, ray_cluster(mount("/data"), f"{MOUNTED}«|, securityContext: {{fsGroup: 100}}»")), CLAIM),
    ("user-cannot-write", "warning", "init container", on(RAY, ray_cluster(mount("/tmp/ray"), volume("«hostPath: {path: /a, type: DirectoryOrCreate}|emptyDir: {}»")))),
    ("single-node-claim-shared", "warning", "An update", deployment(mount("/a"), MOUNTED).replace("replicas: 2", "replicas: 1«|, strategy: {type: Recreate}»"), CLAIM),
    ("sidecar-never-ends", "warning", "for ever", job().replace("'}]", "'}«, {name: logs, image: 'fluent/fluent-bit:3'}|»]")),
    ("script-not-executable", "error", "/s/run.sh", job(f"command: [«|sh, »/s/run.sh], {mount('/s')}").replace("}], }", f"}}], {volume()}}}")),
    ("script-not-executable", "warning", "/s/run", deployment(f"{shell('cd /tmp && /s/run')}, {mount('/s')}", volume("configMap: {name: a«|, defaultMode: 0755»}"))),
    ("claim-not-mounted", "warning", "'files'", ray_cluster(f"«|{mount('/a')}»tty: true".replace("»", ", »"), MOUNTED)),
    ("unknown-host", "warning", "subdomain is not set", indexed("«|subdomain: peers»")),
    ("unknown-host", "warning", "clusterIP", indexed("subdomain: peers"), obj("v1", "Service", "peers", "spec: {«|clusterIP: None»}")),
    ("scaled-twice", "warning", "KEDA refuses", scaled("a", "scaleTargetRef: {name: web}"), obj("autoscaling/v2", "HorizontalPodAutoscaler", "a", "spec: {scaleTargetRef: {name: «web|other»}}")),
)  # fmt: skip

GPUS = rows(
    "gpu",
    ("network-not-in-pod", "warning", "ens5", deployment(variable("NCCL_SOCKET_IFNAME", "ens5"), "«|hostNetwork: true»")),
    ("network-not-in-pod", "warning", "^eth", deployment(variable("NCCL_SOCKET_IFNAME", "'^«eth|lo»,docker'"))),
    ("network-not-in-pod", "warning", "Gloo", deployment(variable("GLOO_SOCKET_IFNAME", "«^lo|eth0»"))),
    ("network-not-in-pod", "warning", "no other pod", job(variable("NCCL_SOCKET_IFNAME", "lo"), "parallelism: «2|1»")),
    ("network-not-in-pod", "warning", "IPC_LOCK", job("resources: {limits: {rdma/ib: 1}}«|, securityContext: {capabilities: {add: [IPC_LOCK]}}»")),
    ("launcher-disagrees", "warning", "2 slots", mpi_job(4, "«1|2»")),
    ("launcher-disagrees", "error", "one Master", pytorch_job(2).replace("Worker", "«Master|Worker»")),
    ("launcher-disagrees", "error", "TGI", on("ghcr.io/huggingface/text-generation-inference:3", deployment(f"args: [--num-shard, '«2|1»'], {gpus(1)}"))),
    ("visible-devices-overridden", "warning", "GKE", deployment(f"{gpus(1)}, {variable('LD_LIBRARY_PATH', '/opt/lib«|:/usr/local/nvidia/lib64»')}", "nodeSelector: {cloud.google.com/gke-accelerator: nvidia-l4}")),
    ("second-driver", "warning", "driver", node_class(BOTTLEROCKET), release("gpu-operator", "«|driver: {enabled: false}, toolkit: {enabled: false}»")),
    ("driver-cannot-install", "warning", "Talos", release("gpu-operator", "«|driver: {enabled: false}»"), obj("v1", "Node", "a", "status: {nodeInfo: {osImage: Talos (v1.9)}}")),
)  # fmt: skip

ENGINES = rows(
    "llm",
    ("invalid-command", "warning", "v0.12.0", server("m", image="vllm/vllm-openai:«|v»0.12.0")),
    ("group-never-ready", "warning", "Parallel", stateful("«|podManagementPolicy: Parallel»")),
    ("group-never-ready", "warning", "publishNotReadyAddresses", stateful("podManagementPolicy: Parallel"), obj("v1", "Service", "chat", "spec: {«|publishNotReadyAddresses: true»}")),
    ("group-never-ready", "warning", "LeaderCreated", lws(2, FOLLOWER, LEADER).replace("spec: {leader", "spec: {startupPolicy: Leader«Ready|Created», leader")),
    ("group-never-ready", "warning", "--headless", lws(2, f"{FOLLOWER}«, {READY}|»", LEADER)),
    ("group-never-ready", "warning", "selects the workers", lws(2, FOLLOWER, LEADER), obj("v1", "Service", "chat", "spec: {selector: {app: web«|, role: leader»}}")),
    ("gpu-memory-exceeded", "error", "buys that type first", server("Qwen/Qwen2.5-14B-Instruct, --max-model-len=99"), types("g6e.2xlarge«, g6.2xlarge|»")),
    ("no-room-for-model", "warning", "each start", server(LLAMA, mount("«/models|/root/.cache/huggingface»"), MOUNTED)),
    ("server-cannot-start", "warning", "after 300 s", server("meta-llama/Llama-3.1-«70|8»B-Instruct", "livenessProbe: {httpGet: {port: 8000}, initialDelaySeconds: 270}")),
    ("server-cannot-start", "warning", "sends requests", server("m", f"«|{READY}»"), obj("v1", "Service", "chat", "spec: {selector: {app: web}}")),
    ("model-too-new", "warning", "0.8.4", server("--model, Qwen/Qwen3-8B", image="vllm/vllm-openai:v0.«7.3|9.2»")),
    ("invalid-option", "warning", "llama3_json", server("m, --enable-auto-tool-choice, --tool-call-parser=llama3«-|_»json")),
    ("invalid-option", "warning", "48", server("m, --enable-lora, --max-lora-rank=«48|64»")),
    ("invalid-option", "warning", "GGUF", server("'unsloth/Qwen3-8B-GGUF«|:Q4_K_M»'")),
    ("gpu-memory-exceeded", "warning", "weights", server("/hub/models--Qwen--Qwen3-«32|4»B/snapshots/1, --max-model-len=99", spec=card("NVIDIA-L4"))),
)  # fmt: skip

MATCH = "labels-never-match"
QUERIES = rows(
    "monitoring",
    (MATCH, "warning", "state is", alert('jobs{state="a"} + «|ignoring(state) »jobs{state="b"} > 9')),
    (MATCH, "warning", "the label node", alert("sum by (node) (a) / sum«| by (node) »(b) > 1")),
    (MATCH, "warning", "the label engine", alert('absent(a«{engine="gpu"}|») and absent(b)')),
    (MATCH, "warning", "kube-state-metrics", alert("DCGM_FI_DEV_GPU_UTIL < 5 and «|on(pod) »kube_pod_info")),
    (MATCH, "warning", "the label pod", alert("sum by (gpu«|, pod») (a) * on(pod) group_left() sum by (pod) (b)")),
    (MATCH, "warning", "nvidia_com_gpu", alert('kube_node_status_allocatable{resource="nvidia«.com/|_com_»gpu"} == 0')),
    (MATCH, "warning", "requests_cpu", alert('kube_«pod_container_resource_requests|resourcequota»{resource="requests.cpu"} > 9')),
    (MATCH, "warning", "=~", alert('up{job=«|~»"ray.*"} == 0')),
    ("rate-of-gauge", "warning", "only grows", alert("«kube_pod_container_status_restarts_total|increase(kube_pod_container_status_restarts_total[1h])» > 3")),
    ("metric-not-exported", "warning", "colon", scaled("sum(vllm«_|:»num_requests_waiting)")),
    ("threshold-in-wrong-unit", "warning", "0.8", scaled("avg(vllm:kv_cache_usage_perc)", threshold="'«80|0.8»'")),
    ("never-scales-from-zero", "warning", "zero", scaled("sum(vllm:num_requests_waiting)", "minReplicaCount: «0|1»")),
    ("wrong-path", "warning", "/v1/metrics", server("m"), monitor("path: «/v1|»/metrics")),
    ("wrong-path", "warning", "plain HTTP", server("m"), monitor("scheme: http«s|»")),
    ("timeout-above-interval", "warning", "10s", release("dcgm-exporter", "serviceMonitor: {interval: «5|15»s}")),
    ("metric-not-exported", "warning", "karpenter_nodepools_usage", alert("karpenter_nodepool«|s»_usage > 1")),
    ("metric-not-exported", "warning", "on request", manager("«|metrics: {enableClusterQueueResources: true}»"), alert("kueue_cluster_queue_resource_usage > 1")),
    ("wrong-path", "warning", "scheme: https", monitor("«|scheme: https»").replace("port: http", "port: https")),
)  # fmt: skip

EIGHT_CPUS = queues().replace("{flavors", "{coveredResources: [cpu], flavors")
FAULTS = [
    *QUEUES, *NODES, *PODS, *GPUS, *ENGINES, *QUERIES,
    *rows(
        "fit",
        ("exceeds-queue-capability", "error", "cpu", EIGHT_CPUS, flavor(""), job_set("«5|4»")),
        ("exceeds-queue-capability", "error", "cpu", EIGHT_CPUS, flavor(""), lws("«9|8»", CPU, CPU).replace("namespace: ml", f"namespace: ml, {QUEUED}")),
    ),
    *rows("volcano", ("reclaim-ignores-shares", "warning", "conformance", scheduler("allocate, reclaim", "{name: conformance}«]}, {plugins: [|, »{name: capacity}"))),
]  # fmt: skip

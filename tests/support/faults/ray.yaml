invalid-name:
  - {of: cluster, refused: DNS-1035, bad: {meta.name: 1st}, fix: {meta.name: first}}
  - {of: cluster, refused: DNS-1035, bad: {meta.name: ray.demo}}
  - {of: job, refused: "48 characters", bad: {meta.name: a23456789-123456789-123456789-123456789-12345678}, fix: {meta.name: a23456789-123456789-123456789-123456789-1234567}}
duplicate-group-name:
  - {of: cluster, error: earlier, bad: {ray.workerGroupSpecs.1: {groupName: cpu}}, fix: {ray.workerGroupSpecs.1.groupName: gpu}}
  - {of: job, error: the head, bad: {worker.groupName: headgroup}}
invalid-group-name:
  - {of: cluster, error: its pods, bad: {worker.groupName: gpu_group}, fix: {worker.groupName: gpuGroup}}
  - {of: cluster, error: NetworkPolicy, bad: {worker.groupName: gpuGroup, ray.networkPolicy: {}}}
no-container:
  - {of: cluster, refused: no container, bad: {workerPod.containers: []}}
replica-bounds:
  - {of: cluster, refused: greater than maxReplicas 2, bad: {worker.minReplicas: 3}, fix: {worker.minReplicas: 2}}
  - {of: service, refused: negative, bad: {worker.minReplicas: -1}, fix: {worker.minReplicas: 0}}
replicas-out-of-range:
  - {of: cluster, warning: maxReplicas 2, bad: {worker.replicas: 3}, fix: {worker.replicas: 2}}
  - {of: cluster, warning: minReplicas 1, bad: {worker.replicas: 0}, fix: {ray.enableInTreeAutoscaling: true}}
group-never-starts:
  - {of: cluster, warning: never gets a pod, bad: {worker: {replicas: 0, minReplicas: 0}}, fix: {ray.enableInTreeAutoscaling: true}}
  - {of: cluster, warning: numOfHosts, bad: {worker.numOfHosts: 0}}
resources-set-twice:
  - {of: cluster, refused: num-cpus, bad: {worker.resources: {ssd: "1"}, params.num-cpus: "1"}, fix: {params.num-cpus: null}}
invalid-group-resource:
  - {of: cluster, error: ends in 'gpu', bad: {worker.resources: {big_gpu: "1"}}, fix: {worker.resources: {big_gpu: null, GPU: "1"}}}
  - {of: cluster, error: whole numbers, bad: {worker.resources.ssd: "0.5"}, fix: {worker.resources.ssd: "2"}}
  - {of: cluster, warning: not a quantity, bad: {worker.resources.ssd: many}}
  - {of: cluster, warning: custom resource, bad: {worker.resources.cpu: "1", ray.enableInTreeAutoscaling: true}}
invalid-group-label:
  - {of: cluster, refused: rayStartParams.labels, bad: {params.labels: zone=a}}
  - {of: cluster, refused: not valid, bad: {worker.labels.zone: us west}, fix: {worker.labels.zone: us-west}}
managed-pod-label:
  - {of: cluster, warning: ray.io/group, bad: {worker.template.metadata.labels: {ray.io/group: big}}, fix: {worker.template.metadata.labels: {ray.io/group: cpu}}}
autoscaler-conflict:
  - {of: cluster, refused: is false, bad: {headBox.env: &v2 [{name: RAY_enable_autoscaler_v2, value: "1"}]}, fix: {ray.enableInTreeAutoscaling: true}}
  - {of: cluster, refused: Both, bad: {headBox.env: *v2, ray: &autoscaled {enableInTreeAutoscaling: true, autoscalerOptions: {version: v2}}}, fix: {headBox.env: []}}
  - {of: cluster, refused: suspend, bad: {ray: *autoscaled, worker.suspend: true}, fix: {worker.suspend: false}}
  - {of: cluster, refused: negative, bad: {ray.autoscalerOptions.idleTimeoutSeconds: -1}}
  - {of: cluster, refused: itself, bad: {ray.autoscalerOptions.env: [{name: KUBERAY_GEN_AUTOSCALER_START_CMD}]}}
autoscaler-restart-policy:
  - {of: cluster, refused: Always, bad: {ray: *autoscaled, workerPod.restartPolicy: Always}, fix: {workerPod.restartPolicy: Never}}
  - {of: cluster, warning: v1, bad: {ray: *autoscaled, ray.autoscalerOptions.version: v1, workerPod.restartPolicy: Always}}
needs-autoscaler-v2:
  - {of: cluster, refused: idleTimeoutSeconds, bad: {ray.enableInTreeAutoscaling: true, worker.idleTimeoutSeconds: 60}, fix: {ray: *autoscaled}}
  - {of: cluster, refused: 2.56.0, bad: {ray: *autoscaled, worker.priority: 1}, fix: {ray.rayVersion: 2.56.0}}
autoscaler-options-ignored:
  - {of: cluster, warning: does nothing, bad: {ray.autoscalerOptions.version: v2}, fix: {ray: *autoscaled}}
autoscaler-cannot-start:
  - {of: cluster, error: no token, bad: {ray.enableInTreeAutoscaling: true, headPod.automountServiceAccountToken: false, workerPod.automountServiceAccountToken: false}, fix: {headPod.automountServiceAccountToken: null}}
  - {of: cluster, error: CPU, bad: {ray: *autoscaled, workerBox.resources.limits.cpu: null}, fix: {params.num-cpus: "1"}}
  - {of: cluster, warning: workerGroupSpecs, bad: {ray: *autoscaled, ray.workerGroupSpecs: null}}
gpus-unseen:
  - {of: cluster, error: mig-1g.5gb, bad: {ray: *autoscaled, workerBox.resources.limits: {nvidia.com/mig-1g.5gb: 1}}, fix: {params.num-gpus: "1"}}
unknown-at-zero:
  - {of: cluster, error: neuron_cores, bad: {ray: *autoscaled, worker.minReplicas: 0, workerBox.resources.limits: {aws.amazon.com/neuron: 1}}, fix: {worker.resources: {neuron_cores: "2"}}}
  - {of: cluster, warning: ignores labels, bad: {ray: *autoscaled, worker.minReplicas: 0, params.labels: a=b}, fix: {worker.minReplicas: 1}}
unbounded-group:
  - {of: cluster, warning: without limit, bad: {ray: *autoscaled, worker.maxReplicas: null}, fix: {worker.maxReplicas: 9}}
fault-tolerance-conflict:
  - {of: cluster, refused: RAY_REDIS_ADDRESS, bad: {headBox.env: [{name: RAY_REDIS_ADDRESS, value: redis}]}, fix: {meta.annotations: &ft {ray.io/ft-enabled: "true"}}}
  - {of: cluster, refused: both set, bad: {ray.gcsFaultToleranceOptions: &redis {redisAddress: redis}, meta.annotations: *ft}}
  - {of: cluster, refused: redis-password, bad: {ray.gcsFaultToleranceOptions: *redis, headParams.redis-password: x}, fix: {ray.gcsFaultToleranceOptions: null}}
  - {of: cluster, refused: redis-username, bad: {headParams.redis-username: ray}}
fault-tolerance-backend:
  - {of: cluster, refused: only to backend rocksdb, bad: {ray.gcsFaultToleranceOptions: {redisAddress: redis, storage: {size: 1Gi}}}}
  - {of: cluster, error: redisAddress, bad: {ray.gcsFaultToleranceOptions: {backend: rocksdb, redisAddress: redis}}, fix: {ray.gcsFaultToleranceOptions.redisAddress: null}}
  - {of: cluster, error: excludes size, bad: {ray.gcsFaultToleranceOptions: {backend: rocksdb, storage: {claimName: c, size: 1Gi}}}}
  - {of: cluster, error: gcs-storage, bad: {ray.gcsFaultToleranceOptions.backend: rocksdb, headPod.volumes: [{name: gcs-storage}]}}
fault-tolerance-without-redis:
  - {of: cluster, error: no redisAddress, bad: {ray.gcsFaultToleranceOptions: {}}, fix: {ray.gcsFaultToleranceOptions: *redis}}
  - {of: cluster, warning: RAY_REDIS_ADDRESS, bad: {meta.annotations: *ft}}
shared-storage-namespace:
  - {of: service, warning: share one state, bad: {ray.gcsFaultToleranceOptions.externalStorageNamespace: fixed}, fix: {spec.upgradeStrategy.type: None}}
invalid-auth:
  - {of: cluster, refused: 2.52.0, bad: {ray: {rayVersion: 2.51.1, authOptions: {mode: token}}}, fix: {ray.rayVersion: 2.52.0}}
  - {of: cluster, refused: 2.55.0, bad: {ray.authOptions: &k8s {mode: token, enableK8sTokenAuth: true}}, fix: {ray.rayVersion: 2.55.0}}
  - {of: job, refused: only in a RayCluster, bad: {ray: {rayVersion: 2.55.0, authOptions: *k8s}}}
tls-conflict:
  - {of: cluster, error: RAY_USE_TLS, bad: {ray.tlsOptions.enabled: true, workerBox.env: &tls [{name: RAY_USE_TLS, value: "1"}]}, fix: {ray.tlsOptions.enabled: false}}
tls-on-some-groups:
  - {of: cluster, error: cannot connect, bad: {headBox.env: *tls}, fix: {workerBox.env: *tls}}
invalid-history-server:
  - {of: cluster, error: S3_REGION, bad: {ray.historyServerOptions.collectorOptions: {image: c, env: [{name: STORAGE_BACKEND, value: s3}]}}, fix: {ray.historyServerOptions.collectorOptions.env.1: {name: S3_REGION, value: r}}}
  - {of: cluster, error: image, bad: {ray.historyServerOptions: {}}}
upgrade-strategy-on-owned-cluster:
  - {of: job, error: upgradeStrategy, bad: {ray.upgradeStrategy.type: Recreate}}
unknown-start-param:
  - {of: cluster, error: Write num-cpus, bad: {params.num_cpus: "1"}}
  - {of: cluster, error: Write num-gpus, bad: {params: {--num-gpus: "0"}}}
  - {of: cluster, warning: dashboard-grpc-port, bad: {headParams.dashboard-grpc-port: "9000"}}
invalid-start-param:
  - {of: cluster, error: '"1073741824"', bad: {params.object-store-memory: 1Gi}, fix: {params.object-store-memory: $STORE}}
  - {of: cluster, error: whole number, bad: {params.num-cpus: "0.5"}, fix: {params.num-cpus: "1"}}
  - {of: cluster, error: true or false, bad: {params.disable-usage-stats: "1"}, fix: {params.disable-usage-stats: "True"}}
head-only-start-param:
  - {of: cluster, error: only the head, bad: {params.port: "6379"}, fix: {params.port: null, headParams.port: "6379"}}
start-param-quoting:
  - {of: cluster, error: strips the JSON, bad: {params.resources: '{"ssd": 1}'}, fix: {params.resources: "'{\"ssd\": 1}'"}}
  - {of: cluster, error: strips the JSON, bad: {headParams.system-config: '{"a":1}'}, fix: {headParams.system-config: '"{\"a\": 1}"'}}
  - {of: cluster, error: line break, bad: {params.resources: "'{\"ssd\": 1}'\n"}}
  - {of: cluster, error: special characters, bad: {params.redis-password: a&b}, fix: {params.redis-password: "a#b"}}
  - {of: cluster, error: splits it, bad: {params.node-name: my node}, fix: {params.node-name: $(hostname -s)}}
invalid-custom-resources:
  - {of: cluster, error: not valid JSON, bad: {params.resources: '"{"ssd": 1}"'}, fix: {params.resources: '"{\"ssd\": 1}"'}}
  - {of: cluster, error: whole numbers, bad: {params.resources: "'{\"ssd\": 0.5}'"}}
  - {of: cluster, error: has GPU, bad: {params.resources: "'{\"GPU\": 1}'"}}
start-param-variable-unset:
  - {of: cluster, warning: $MY_POD_IP, bad: {params.node-ip-address: $MY_POD_IP}, fix: {workerBox.env: [{name: MY_POD_IP}]}}
object-store-size:
  - {of: cluster, error: limit is 4Gi, bad: {params.object-store-memory: "4294967296"}, fix: {params.object-store-memory: "2000000000"}}
  - {of: cluster, error: minimum, bad: {params.object-store-memory: "2048"}}
shared-memory-too-small:
  - {of: cluster, error: refuses to start, bad: {params.object-store-memory: "20000000000", workerBox.volumeMounts: &shm [{name: shm, mountPath: /dev/shm}], workerPod.volumes: [{name: shm, emptyDir: {medium: Memory, sizeLimit: 1Gi}}]}, fix: {workerPod.volumes.0.emptyDir.sizeLimit: 20Gi}}
  - {of: cluster, warning: on disk, bad: {workerBox.volumeMounts: *shm, workerPod.volumes: [{name: shm, emptyDir: {}}]}}
memory-above-limit:
  - {of: cluster, warning: above its memory limit, bad: {params.memory: "4294967297"}, fix: {params.memory: "4294967296"}}
no-memory-limit:
  - {of: cluster, warning: no memory limit, bad: {workerBox.resources.limits.memory: null}}
head-memory-too-small:
  - {of: cluster, warning: OOMKilled, bad: {headBox.resources.limits.memory: 512Mi}, fix: {headBox.resources.limits.memory: 1G}}
gpu-count-mismatch:
  - {of: cluster, warning: no device, bad: {params.num-gpus: "1", workerBox.env: [{name: NVIDIA_VISIBLE_DEVICES, value: void}]}, fix: {workerBox.env.0.value: all}}
  - {of: cluster, warning: no device, bad: {params.num-gpus: "1"}, fix: {workerBox.resources.limits: &gpu {nvidia.com/gpu: 1}}}
  - {of: cluster, warning: stay idle, bad: {params.num-gpus: "0", workerBox.resources.limits: *gpu}}
mixed-versions:
  - {of: cluster, error: Ray 2.51.0, bad: {workerBox.image: "rayproject/ray:2.51.0-py311"}, fix: {workerBox.image: "rayproject/ray:2.52.0-py311-gpu"}}
  - {of: cluster, error: Python 3.12, bad: {workerBox.image: "rayproject/ray:2.52.0-py312"}, fix: {workerBox.image: "ours/trainer:1.0.0-py312"}}
  - {of: cluster, error: Python 3.10, bad: {workerBox.image: "rayproject/ray:2.52.0"}, fix: {headBox.image: "rayproject/ray:2.52.0-py310-cpu"}}
faulty-version:
  - {of: job, warning: 2.38.0 or later, bad: {headBox.image: "rayproject/ray:2.37.0"}, fix: {headBox.image: "rayproject/ray:2.38.0"}}
  - {of: job, warning: Ray 2.11.0, bad: {headBox.image: "rayproject/ray:2.11.0"}, fix: {headBox.image: "rayproject/ray:2.10.0"}}
image-for-other-processor:
  - {of: cluster intel, error: node intel, bad: {workerBox.image: &arm "rayproject/ray:2.52.0-py311-aarch64"}}
  - {of: cluster intel graviton, warning: node intel, bad: {workerBox.image: *arm}, fix: {workerPod.nodeSelector: {kubernetes.io/arch: arm64}}}
runtime-env-changes-ray:
  - {of: job, error: ray==2.9.0, bad: {spec.runtimeEnvYAML.pip: [torch, "ray[data]==2.9.0"]}, fix: {spec.runtimeEnvYAML.pip: [raydp==1.6.5, ray-cpp==1, "ray[data]==2.52.*", ray]}}
  - {of: cron, error: ray>=2.53, bad: {spec.jobTemplate.runtimeEnvYAML.uv.packages: ["Ray >= 2.53  # for Train"]}, fix: {spec.jobTemplate.runtimeEnvYAML.uv.packages: ["ray>=2.53; os_name == 'nt'", "ray ="]}}
  - {of: service, warning: Ray 2.52.0, bad: {headBox.image: "ours/serve:1", model.ray_actor_options.runtime_env.pip: [ray<2.50]}, fix: {ray.rayVersion: 2.49.0}}
mesh-refuses-ports:
  - {of: cluster meshed strict, warning: random ports, bad: {}, fix: {headParams.node-manager-port: "6380", params.node-manager-port: "6380"}}
  - {of: job meshed strict, warning: worker group 'cpu', bad: {headParams.node-manager-port: "6380"}, fix: {worker.template.metadata.labels: {sidecar.istio.io/inject: "false"}}}
  - {of: cluster meshed strict, warning: STRICT, bad: {strict.metadata.namespace: istio-system}, fix: {strict.metadata.namespace: web}}
  - {of: cluster meshed strict, warning: STRICT, bad: {}, fix: {meshed.metadata.labels.istio-injection: disabled}}
  - {of: cluster meshed strict, warning: STRICT, bad: {}, fix: {strict.spec.selector.matchLabels.app: web}}
version-unlike-image:
  - {of: cluster, error: health endpoint, bad: {ray.rayVersion: 2.53.0}}
  - {of: cluster, warning: rayVersion is 2.9.0, bad: {ray.rayVersion: 2.9.0}}
gpus-on-cpu-image:
  - {of: cluster, warning: no CUDA, bad: {workerBox.resources.limits: *gpu}, fix: {workerBox.image: "rayproject/ray:2.52.0-py311-cu128"}}
ray-container-not-first:
  - {of: cluster, warning: fluent, bad: {headPod.containers: [&logs {name: fluent, image: fluent-bit}, &ray {name: ray-head}]}, fix: {headPod.containers: [*ray, *logs]}}
command-blocks-start:
  - {of: cluster, error: never returns, bad: {workerBox.command: [sleep, infinity]}, fix: {workerBox.command: [sleep, "5"]}}
  - {of: cluster, error: line break, bad: {workerBox.args: ["pip install x\n"]}, fix: {workerBox.args: [pip install x]}}
  - {of: cluster, warning: first word, bad: {workerBox: {command: [/bin/bash, -c], args: [pip install x]}}, fix: {workerBox.command: null}}
  - {of: cluster, error: no script, bad: {workerBox.command: [/bin/bash, -lc, --]}}
command-replaces-start:
  - {of: cluster, error: without --block, bad: {headBox.args: [ray start --head]}, fix: {headBox.args: [ray start --head --block]}}
  - {of: cluster, warning: are ignored, bad: {headBox.args: [ray start --head --block], headParams.num-cpus: "0"}, fix: {headBox.args: [$KUBERAY_GEN_RAY_START_CMD]}}
  - {of: cluster, warning: no command, bad: {meta.annotations: {ray.io/overwrite-container-cmd: "true"}}}
invalid-operator-settings:
  - {of: operator, error: Did you mean 'RayCronJob', bad: {flags: [--feature-gates=RayCronJobs=true]}, fix: {flags: [--feature-gates, RayCronJob=true]}}
  - {of: kuberay, error: both by name, bad: {kuberay.values.batchScheduler: {name: volcano, enabled: true}}, fix: {kuberay.values.batchScheduler.enabled: false}}
  - {of: kuberay, error: Volcano, bad: {kuberay.values.batchScheduler.name: Volcano}}
namespace-not-watched:
  - {of: cluster operator, error: watches only web, bad: {flags: [--watch-namespace=web]}, fix: {flags: ["--watch-namespace=web,ml"]}}
  - {of: job kuberay, error: ray-system, bad: {kuberay.values.singleNamespaceInstall: true}, fix: {kuberay.values.watchNamespace: [ml]}}
feature-gate-off:
  - {of: cron kuberay, error: RayCronJob, bad: {}, fix: {kuberay.values.featureGates: [{name: RayCronJob, enabled: true}]}}
  - {of: cluster operator, error: RayJobDeletionPolicy, bad: {worker.suspend: true, flags: [--feature-gates=RayJobDeletionPolicy=false]}, fix: {flags: []}}
  - {of: cluster, unchecked: RayClusterMTLS, bad: {ray.tlsOptions.enabled: true}}
misplaced-metadata:
  - {of: cluster, warning: metadata.labels, bad: {meta.annotations: &queue {volcano.sh/queue-name: science}}, fix: {meta.labels: *queue}}
  - {of: job, warning: never reaches, bad: {worker.template.metadata.annotations: {scheduling.volcano.sh/queue-name: science}}}
  - {of: cluster, warning: as an annotation, bad: {meta.labels: *ft}}
batch-scheduler-off:
  - {of: cluster operator, error: not set, bad: {meta.labels: *queue}, fix: {flags: &volcano [--batch-scheduler=volcano]}}
  - {of: job kuberay, error: yunikorn, bad: {meta.labels: *queue, kuberay.values.batchScheduler.name: yunikorn}}
selector-job-under-volcano:
  - {of: selecting operator, error: never starts, bad: {flags: *volcano}}
cron-job-queue-ignored:
  - {of: cron, error: does not pass, bad: {meta.labels: *queue}}
invalid-topology-label:
  - {of: cluster, error: "'rack'", bad: {meta.labels: {volcano.sh/network-topology-mode: hard, volcano.sh/network-topology-highest-tier-allowed: rack}}, fix: {meta.labels: {volcano.sh/network-topology-highest-tier-allowed: "1"}}}
job-needs-shutdown:
  - {of: job, refused: ttlSecondsAfterFinished, bad: {spec: {shutdownAfterJobFinishes: null, ttlSecondsAfterFinished: 5}}, fix: {spec.ttlSecondsAfterFinished: 0}}
  - {of: job, refused: suspend, bad: {spec: {shutdownAfterJobFinishes: false, suspend: true}}, fix: {spec.shutdownAfterJobFinishes: true}}
invalid-job-number:
  - {of: job, refused: activeDeadlineSeconds is 0, bad: {spec.activeDeadlineSeconds: 0}}
  - {of: cron, error: backoffLimit is -1, bad: {spec.jobTemplate.backoffLimit: -1}}
job-cluster-choice:
  - {of: job, refused: neither, bad: {ray: null}}
  - {of: selecting, refused: only key, bad: {spec.clusterSelector: {ray.io/cluster: null, app: demo}}}
  - {of: selecting, refused: backoffLimit, bad: {spec.backoffLimit: 1}, fix: {spec.backoffLimit: 0}}
selected-cluster-missing:
  - {of: selecting cluster, warning: RayCluster/web/demo, bad: {cluster.metadata.namespace: web}}
  - {of: selecting cluster, warning: Did you mean 'demos', bad: {cluster.metadata.name: demos}}
  - {of: selecting cluster, unchecked: not in the input, bad: {cluster.metadata.name: other}}
submission-mode:
  - {of: job, error: Did you mean 'HTTPMode', bad: {spec.submissionMode: HttpMode}, fix: {spec.submissionMode: HTTPMode}}
  - {of: job, refused: backoffLimit, bad: {spec: {submissionMode: InteractiveMode, backoffLimit: 1}}, fix: {spec.backoffLimit: 0}}
  - {of: job, refused: submitterConfig, bad: {spec: {submissionMode: SidecarMode, submitterConfig: {backoffLimit: 1}}}, fix: {spec.submitterConfig: null}}
invalid-submitter:
  - {of: job, error: Always, bad: {spec.submitterPodTemplate.spec.containers: [{name: submit}]}, fix: {spec.submitterPodTemplate.spec.restartPolicy: Never}}
job-keeps-cluster:
  - {of: job, warning: runs on, bad: {spec.shutdownAfterJobFinishes: null}, fix: {spec.shutdownAfterJobFinishes: false}}
job-without-deadline:
  - {of: job, warning: no deadline, bad: {spec.activeDeadlineSeconds: null}}
invalid-schedule:
  - {of: cron, error: 6 fields, bad: {spec.schedule: 0 0 3 * * *}, fix: {spec.schedule: "@daily"}}
  - {of: cron, error: timeZone, bad: {spec.schedule: TZ=UTC 0 3 * * *}}
  - {of: cron, error: unknown, bad: {spec.timeZone: Mars/Olympus}, fix: {spec.timeZone: UTC}}
invalid-deletion-strategy:
  - {of: job, refused: exclude each other, bad: {spec.deletionStrategy.deletionRules: [&workers {policy: DeleteWorkers, condition: {jobStatus: FAILED, ttlSeconds: 60}}]}, fix: {spec.shutdownAfterJobFinishes: false}}
  - {of: job, refused: is below, bad: {spec.shutdownAfterJobFinishes: false, spec.deletionStrategy.deletionRules: [*workers, {policy: DeleteSelf, condition: {jobStatus: FAILED}}]}, fix: {spec.deletionStrategy.deletionRules.1.condition.ttlSeconds: 60}}
  - {of: job, refused: two rules, bad: {spec.shutdownAfterJobFinishes: false, spec.deletionStrategy.deletionRules: [*workers, *workers]}}
  - {of: job, refused: enableInTreeAutoscaling, bad: {ray: *autoscaled, spec.shutdownAfterJobFinishes: false, spec.deletionStrategy.deletionRules: [*workers]}}
  - {of: job, refused: both onSuccess, bad: {spec.deletionStrategy.onSuccess.policy: DeleteSelf}, fix: {spec.deletionStrategy.onFailure.policy: DeleteSelf}}
no-entrypoint:
  - {of: job, error: no entrypoint, bad: {spec.entrypoint: null}, fix: {spec.submissionMode: InteractiveMode}}
entrypoint-shell:
  - {of: job, error: "&&", bad: {spec.entrypoint: cd src && python a.py}, fix: {spec.submissionMode: HTTPMode}}
  - {of: job, error: ;, bad: {spec.entrypoint: python a.py; python b.py}, fix: {spec.entrypoint: python -c "import a; a.run()"}}
  - {of: job, error: line break, bad: {spec.entrypoint: "python a.py\n  --fast\n"}, fix: {spec.entrypoint: "python a.py \\\n  --fast\n"}}
  - {of: job, error: never closed, bad: {spec.entrypoint: echo it's}, fix: {spec.entrypoint: echo "it's"}}
  - {of: job, error: outer quotes, bad: {spec.entrypoint: '"python a.py"'}}
  - {of: job, warning: "> applies", bad: {spec.entrypoint: python a.py > log}, fix: {spec.entrypoint: python a.py '>' log}}
entrypoint-variable:
  - {of: job, warning: $EPOCHS, bad: {spec.entrypoint: 'python a.py "$EPOCHS"'}, fix: {spec.entrypoint: bash -c 'python a.py "$EPOCHS"'}}
invalid-entrypoint-resources:
  - {of: job, error: not valid JSON, bad: {spec.entrypointResources: "ssd: 1"}, fix: {spec.entrypointResources: '{"ssd": 0.5}'}}
  - {of: job, error: entrypointNumGpus, bad: {spec.entrypointResources: '{"GPU": 1}'}}
invalid-runtime-env:
  - {of: job, refused: cannot be read, bad: {spec.runtimeEnvYAML: "pip: [torch"}, fix: {spec.runtimeEnvYAML: "pip: [torch]"}}
  - {of: job, error: only strings, bad: {spec.runtimeEnvYAML.env_vars.EPOCHS: 3}, fix: {spec.runtimeEnvYAML.env_vars.EPOCHS: "3"}}
  - {of: job, error: both pip and conda, bad: {spec.runtimeEnvYAML: {pip: [a], conda: base}}}
  - {of: job, error: only archives, bad: {spec.runtimeEnvYAML.working_dir: "s3://code/src"}, fix: {spec.runtimeEnvYAML.working_dir: "https://example.com/src.zip?v=1"}}
  - {of: job, error: local path, bad: {spec: {submissionMode: HTTPMode, runtimeEnvYAML: {working_dir: /src}}}, fix: {spec.submissionMode: K8sJobMode}}
  - {of: job, warning: Did you mean 'working_dir', bad: {spec.runtimeEnvYAML.workingDir: .}}
runtime-env-expanded:
  - {of: job, warning: submitter's shell, bad: {spec.runtimeEnvYAML.pip: ["-r ${RAY_RUNTIME_ENV_CREATE_WORKING_DIR}/r.txt"]}, fix: {spec.submissionMode: HTTPMode}}
invalid-service:
  - {of: service, refused: cannot have a name, bad: {head.headService.metadata.name: head}}
  - {of: service, refused: unknown, bad: {spec.upgradeStrategy.type: Recreate}, fix: {spec.upgradeStrategy.type: None}}
  - {of: service, refused: initializing-timeout, bad: {meta.annotations: {ray.io/initializing-timeout: 1d}}, fix: {meta.annotations: {ray.io/initializing-timeout: "90"}}}
invalid-incremental-upgrade:
  - {of: service, error: autoscaler, bad: {spec.upgradeStrategy: &steps {type: NewClusterWithIncrementalUpgrade, clusterUpgradeOptions: {gatewayClassName: g, intervalSeconds: 9, stepSizePercent: 20}}}, fix: {ray: *autoscaled}}
  - {of: service, refused: maxSurgePercent is 10, bad: {ray: *autoscaled, spec.upgradeStrategy: *steps, spec.upgradeStrategy.clusterUpgradeOptions.maxSurgePercent: 10}}
invalid-serve-config:
  - {of: service, error: its line 2, bad: {serve: "a: 1\n b: 2"}}
  - {of: service, error: no applications, bad: {serve: "import_path: a:app"}}
  - {of: service, error: takes a list, bad: {app.deployments: Scorer}}
code-without-credentials:
  - {of: service, warning: no keys, bad: {it.metadata.labels: {app.kubernetes.io/managed-by: rayfleet}, app.runtime_env.working_dir: "s3://a/b.zip"}, fix: {headPod.serviceAccountName: reader}}
tls-needs-cert-manager:
  - {of: cluster, unchecked: cert-manager, bad: {it.spec.tlsOptions.enabled: true}}
unknown-serve-key:
  - {of: service, warning: under ray_actor_options, bad: {model.num_gpus: 1}, fix: {model: {num_gpus: null, user_config: {anything: 1}}}}
  - {of: service, warning: max_ongoing_requests, bad: {model.max_concurrent_queries: 9}}
invalid-serve-application:
  - {of: service, error: route_prefix '/' (the default), bad: {serve.applications.1: {name: b, import_path: b.app}}, fix: {serve.applications.1.route_prefix: /b}}
  - {of: service, error: refuses the route_prefix, bad: {app.route_prefix: /rank/}, fix: {app.route_prefix: /r}}
  - {of: service, error: import_path, bad: {app.import_path: "src/ranker.py:app"}, fix: {app.import_path: "my-src.ranker:app"}}
  - {of: service, error: http_options, bad: {app.port: 8000}}
invalid-serve-runtime-env:
  - {of: service, error: local path, bad: {app.runtime_env.working_dir: .}, fix: {app.runtime_env.working_dir: "file:///src.zip"}}
serve-proxy-unreachable:
  - {of: service, error: 127.0.0.1, bad: {serve.http_options.host: 127.0.0.1}, fix: {serve.http_options.host: 0.0.0.0}}
  - {of: service, error: without endpoints, bad: {serve.proxy_location: HeadOnly, spec.excludeHeadPodFromServeSvc: true}, fix: {serve.proxy_location: EveryNode}}
  - {of: service, warning: no worker becomes ready, bad: {serve.proxy_location: HeadOnly}}
invalid-serve-deployment:
  - {of: service, error: max_replicas_per_node, bad: {model: {max_replicas_per_node: 1, placement_group_bundles: [{CPU: 1}]}}, fix: {model.max_replicas_per_node: null}}
  - {of: service, error: max_queued_requests, bad: {model.max_queued_requests: 0}, fix: {model.max_queued_requests: -1}}
invalid-serve-replicas:
  - {of: service, error: both num_replicas, bad: {model: {num_replicas: 2, autoscaling_config: {max_replicas: 4}}}, fix: {model.num_replicas: auto}}
  - {of: service, error: max_replicas 1 (the default), bad: {model.autoscaling_config.min_replicas: 2}, fix: {model.num_replicas: auto}}
serve-scales-late:
  - {of: service, warning: is above, bad: {model: {max_ongoing_requests: 5, autoscaling_config: {target_ongoing_requests: 10}}}, fix: {model.max_ongoing_requests: 12}}
invalid-serve-resources:
  - {of: service, error: num_gpus, bad: {model.ray_actor_options.num_gpus: 1.5}, fix: {model.ray_actor_options.num_gpus: 0.5}}
  - {of: service, error: 2Gi, bad: {model.ray_actor_options.memory: 2Gi}}
  - {of: service, error: first, bad: {model: {ray_actor_options: {num_gpus: 1}, placement_group_bundles: [{CPU: 1}, {GPU: 1}]}}, fix: {model.placement_group_bundles.0.GPU: 1}}
head-port-missing:
  - {of: job, error: named dashboard, bad: {headBox.ports: [{name: ui, containerPort: 8265}]}, fix: {headBox.ports.0.name: dashboard}}
  - {of: service, error: named serve, bad: {headBox.ports: &dashboard [{name: dashboard, containerPort: 8265}]}, fix: {headBox.ports.1: {name: serve-grpc, containerPort: 9000}}}
gcs-port-unreachable:
  - {of: cluster, error: "6379", bad: {headBox.ports: *dashboard, head.serviceType: NodePort}, fix: {head.serviceType: ClusterIP}}
port-mismatch:
  - {of: job, error: listens on 8266, bad: {headParams.dashboard-port: "8266"}, fix: {headBox.ports: [{name: dashboard, containerPort: 8266}]}}
  - {of: cluster, warning: GCS is on 6379, bad: {params.address: "demo-head-svc:6380"}, fix: {headParams.port: "6380"}}
serve-port-mismatch:
  - {of: service, error: worker group, bad: {serve.http_options.port: 9000, headBox.ports: &serve [{name: serve, containerPort: 9000}]}, fix: {workerBox.ports: *serve}}
port-collision:
  - {of: cluster, error: worker ports, bad: {params.object-manager-port: "12345"}, fix: {params.min-worker-port: "12346"}}
  - {of: cluster, error: both 8080, bad: {headParams.dashboard-port: "8080"}, fix: {headParams.metrics-export-port: "8081"}}
head-service-port-repeated:
  - {of: cluster, error: duplicate, bad: {head.headService.spec.ports: [{name: dashboard, port: 8265}]}, fix: {head.headService.spec.ports: [{name: grpc, port: 9000}]}}
dashboard-unreachable:
  - {of: job, error: include-dashboard, bad: {headParams.include-dashboard: "false"}, fix: {headParams.include-dashboard: "true"}}
  - {of: cluster, warning: loopback, bad: {headParams.dashboard-host: 127.0.0.1}, fix: {headPod.containers.1: {name: proxy}}}
probe-misses-ray:
  - {of: cluster, error: only the head, bad: {workerBox.readinessProbe.httpGet.port: 8265}, fix: {workerBox.readinessProbe.httpGet.port: 52365}}
head-label-breaks-service:
  - {of: cluster, error: selects no pod, bad: {head.template.metadata.labels: {app.kubernetes.io/created-by: us}}, fix: {head.template.metadata.labels: {app.kubernetes.io/created-by: null, app.kubernetes.io/name: ours}}}
service-misses-cluster:
  - {of: service front, error: random suffix, bad: {}, fix: {front.spec.selector: {ray.io/cluster: null}}}
  - {of: cluster front, error: no pod has, bad: {front.spec.selector: {ray.io/node-type: headgroup}}}
  - {of: cluster front, warning: differs in app, bad: {front.spec.selector.app: ray}, fix: {head.template.metadata.labels.app: ray}}
  - {of: cluster front, warning: Only the head, bad: {front.spec.selector: {ray.io/node-type: null}}}
ingress-misses-service:
  - {of: service ingress, error: no port 80, bad: {ingress.spec.defaultBackend.service.port.number: 80}}
  - {of: service ingress, warning: Use demo-head-svc, bad: {ingress.spec.defaultBackend.service.name: demo-kuberay-head-svc}}
invalid-network-policy:
  - {of: cluster, error: egressRules, bad: {ray.networkPolicy: {mode: DenyAllIngress, head: {egressRules: [{}]}}}, fix: {ray.networkPolicy.mode: DenyAll}}
  - {of: cluster, error: no worker group, bad: {ray.networkPolicy.workerGroups: [{groupName: gpu}]}, fix: {worker.groupName: gpu}}
policy-blocks-dns:
  - {of: cluster, error: port 53, bad: {ray.networkPolicy: {}}, fix: {ray.networkPolicy.worker.egressRules: [{ports: [{port: 53, protocol: UDP}]}]}}
  - {of: cluster policy, warning: port 53, bad: {policy.spec.egress: [{to: &neighbours [{podSelector: {}}]}]}, fix: {policy.spec.egress.1: {to: [{namespaceSelector: {}}]}}}
policy-blocks-operator:
  - {of: job, error: operator cannot reach, bad: {ray.networkPolicy.mode: DenyAllIngress}, fix: {ray.networkPolicy.mode: DenyAllEgress}}
  - {of: service policy operator, warning: operator cannot reach, bad: {policy.spec.ingress: [{from: *neighbours}]}, fix: {operator.metadata.namespace: ml}}
  - {of: job policy, warning: submitter, bad: {policy.spec.ingress: [{from: [{podSelector: {matchLabels: {app: kuberay}}}]}]}, fix: {spec.submissionMode: HTTPMode}}
policy-splits-cluster:
  - {of: cluster policy, warning: GCS's port, bad: {policy.spec.ingress: []}, fix: {policy.spec.podSelector.matchLabels.app: web}}
  - {of: cluster policy, warning: random port, bad: {policy.spec.ingress: [{from: *neighbours, ports: [{port: 6379}]}]}, fix: {policy.spec.ingress.0.ports: null}}
policy-blocks-autoscaler:
  - {of: cluster policy, warning: API server, bad: {ray: *autoscaled, policy.spec.egress: [{to: *neighbours}]}, fix: {policy.spec.egress.1: {ports: [{port: 443}]}}}
policy-blocks-api-service:
  - {of: cluster policy eks, warning: ClusterIP, bad: &endpoints {ray: *autoscaled, policy.spec.egress: [{to: [{ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 443}, {port: 6443}]}]}, fix: {policy.spec.egress.0.to.1: {ipBlock: {cidr: 172.20.0.0/16}}}}
  - {of: cluster policy eks, warning: ClusterIP, bad: *endpoints, fix: {policy.spec.egress.0.to.1: {ipBlock: {cidr: 172.16.0.1/32}}}}
  - {of: cluster policy eks, warning: ClusterIP, bad: *endpoints, fix: {eks.metadata.labels: null}}
policy-blocks-bucket:
  - {of: cluster policy, warning: bucket of DATA, bad: &bucket {<<: *endpoints, workerBox.env: [{name: DATA, value: "s3://data"}]}, fix: {policy.spec.egress.1: {to: [{ipBlock: {cidr: 52.216.0.0/15}}]}}}
  - {of: cluster policy, warning: bucket of DATA, bad: *bucket, fix: {workerBox.env.1: {name: AWS_ENDPOINT_URL, value: "http://minio:9000"}}}
policy-blocks-download:
  - {of: job policy, warning: cannot download, bad: {policy.spec.egress: [{to: *neighbours}], spec.runtimeEnvYAML: "working_dir: s3://code/a.zip"}, fix: {policy.spec.egress.1: {ports: [{port: 443}]}}}
image-not-published:
  - {of: cluster, warning: CUDA 12.2, bad: {workerBox.image: "rayproject/ray:2.58.0-py312-cu122"}, fix: {workerBox.image: "rayproject/ray:2.58.0-py312-cu128-aarch64"}}
  - {of: job, warning: CUDA 13.3, bad: {workerBox.image: "rayproject/ray:2.58.0-cu133"}, fix: {workerBox.image: "rayproject/ray:2.62.0-cu133"}}
  - {of: cluster, warning: Python 3.14, bad: {headBox.image: "rayproject/ray:2.52.0-py314"}, fix: {headBox.image: "rayproject/ray:2.58.0-py314"}}
probe-needs-wget:
  - {of: cluster, warning: livenessProbe and readinessProbe, bad: {headBox.image: "python:3.12-slim"}, fix: {ray.rayVersion: 2.53.0}}
  - {of: service, warning: httpGet readinessProbe, bad: {ray.rayVersion: 2.58.0, workerBox.image: "nvidia/cuda:12.8.1-runtime-ubuntu24.04"}, fix: {workerBox.readinessProbe: {httpGet: {path: /-/healthz, port: 8000}}}}
host-network-without-dns:
  - {of: cluster, warning: cannot resolve, bad: {workerPod.hostNetwork: true}, fix: {workerPod.dnsPolicy: ClusterFirstWithHostNet}}
nowhere-to-write:
  - {of: cluster, error: /tmp/ray, bad: {workerBox.securityContext.readOnlyRootFilesystem: true}, fix: {workerBox.volumeMounts: [{name: tmp, mountPath: /tmp}]}}
container-name-taken:
  - {of: cluster, error: its own container, bad: {ray: *autoscaled, headPod.containers.1: {name: autoscaler}}, fix: {ray.enableInTreeAutoscaling: false}}
storage-on-some-groups:
  - {of: cluster claim, warning: /data, bad: {headPod.volumes: [{name: data, persistentVolumeClaim: {claimName: data}}], headBox.volumeMounts: &data [{name: data, mountPath: /data}]}, fix: {workerBox.volumeMounts: *data}}
  - {of: cluster account, warning: IAM role, bad: {headPod.serviceAccountName: reader}, fix: {workerPod.serviceAccountName: reader}}
mount-hides-ray:
  - {of: cluster, error: hides the Python, bad: {workerPod.volumes: [{name: home, emptyDir: {}}], workerBox.volumeMounts: [{name: home, mountPath: /home/ray/}]}, fix: {workerBox.volumeMounts.0.mountPath: /home/ray/data}}
  - {of: job, warning: /home, bad: {headPod.volumes: [{name: home, nfs: {}}], headBox.volumeMounts: [{name: home, mountPath: /home}]}, fix: {headBox.image: "ours/trainer:1"}}
entrypoint-not-mounted:
  - {of: job code, error: Did you mean 'train.py', bad: &mounted {spec.entrypoint: python -u /code/trian.py --fast, headPod.volumes: [{name: code, configMap: {name: code}}], headBox.volumeMounts: [{name: code, mountPath: /code}]}, fix: {spec.entrypoint: python /code/train.py}}
  - {of: job code, error: only train.py, bad: *mounted, fix: {headBox.volumeMounts.1: {name: other, mountPath: /code/trian.py}}}
  - {of: job, error: only main.py, bad: {<<: *mounted, headPod.volumes.0.configMap.items: [{key: a, path: main.py}]}, fix: {spec.entrypoint: python /code/$SCRIPT}}
worker-joins-other-head:
  - {of: cluster, warning: old-head-svc, bad: {params.address: "old-head-svc.ml.svc:6379"}, fix: {params.address: "demo-head-svc:6379"}}
  - {of: job, error: localhost, bad: {params.address: "localhost:6379"}, fix: {params.address: "$FQ_RAY_IP:6379"}}
redis-port-missing:
  - {of: cluster front, error: no port 6379, bad: {ray.gcsFaultToleranceOptions.redisAddress: "front:6379"}, fix: {front.spec.ports.0.port: 6379}}
  - {of: service front, error: it has 8265, bad: {ray.gcsFaultToleranceOptions.redisAddress: "redis://front.ml.svc.cluster.local:6379"}, fix: {front.spec.clusterIP: None}}
invalid-variable:
  - {of: cluster, warning: RAY_memory_monitor_refresh_ms, bad: {workerBox.env: [{name: RAY_MEMORY_MONITOR_REFRESH_MS, value: "0"}]}}
  - {of: cluster, warning: percentage, bad: {workerBox.env: [{name: RAY_memory_usage_threshold, value: "95"}]}, fix: {workerBox.env.0.value: "0.95"}}
node-resolver:
  - {of: cluster, warning: cannot resolve, bad: {workerPod.dnsPolicy: Default}, fix: {workerPod.dnsPolicy: ClusterFirst}}
head-waits-for-itself:
  - {of: cluster, error: only after it, bad: {headPod.initContainers: [{name: wait, args: ["until ray health-check --address demo-head-svc:6379; do sleep 1; done"]}]}, fix: {headPod.initContainers.0.args: ["ray health-check --address other:6379"]}}
mixed-tags:
  - {of: cluster, warning: says 2.51.0, bad: {headBox.image: "ours:5000/ray:2.52.0-a", workerBox.image: "ours:5000/ray:2.51.0-a"}, fix: {workerBox.image: "ours:5000/ray:2.52.0-gpu"}}
  - {of: job, warning: says 1.4.0, bad: {headBox.image: "ours/ray:2.52.0", workerBox.image: "ours/ray:1.4.0"}, fix: {headBox.image: "ours/ray:1.5.0"}}
no-cpu-anywhere:
  - {of: job, warning: every group, bad: {headParams.num-cpus: "0", params.num-cpus: "0"}, fix: {params.num-cpus: null}}

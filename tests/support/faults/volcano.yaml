invalid-scheduler-config:
  - {of: scheduler, error: Did you mean 'gangreclaim', bad: {conf.actions: "allocate, gangReclaim"}, fix: {conf.actions: "allocate, gangreclaim"}}
  - {of: scheduler, error: is a list, bad: {conf.actions: [allocate]}}
  - {of: scheduler, error: lacks allocate, bad: {conf.actions: "enqueue, backfill"}}
  - {of: volcano, error: cannot be read, bad: {custom.scheduler_config_override: "actions: [a"}}
unknown-plugin:
  - {of: scheduler, error: Did you mean 'binpack', bad: {plugins.2: {name: binpacking}}, fix: {plugins.2.name: binpack}}
  - {of: scheduler, warning: an action, bad: {plugins.2: {name: reclaim}}}
scheduler-conflict:
  - {of: scheduler, error: both on, bad: {plugins.2: {name: capacity}}, fix: {plugins.0: null}}
  - {of: scheduler, error: enableHierarchy, bad: {plugins.2: {name: drf, enableHierarchy: true}}, fix: {plugins.2.enableHierarchy: false}}
  - {of: scheduler, error: mixes, bad: {conf.actions: "allocate, preempt, gangreclaim"}}
  - {of: scheduler, error: exit, bad: {plugins.2: {name: deviceshare, arguments: {deviceshare.VGPUEnable: true, deviceshare.GPUSharingEnable: "true"}}}}
scheduler-setting-ignored:
  - {of: scheduler, warning: times of day, bad: {plugins.2: {name: tdm, arguments: {tdm.revocable-zone.a: 10-21}}}, fix: {plugins.2.arguments: {tdm.revocable-zone.a: "10:00-21:00"}}}
  - {of: scheduler, warning: a duration, bad: {plugins.2: {name: sla, arguments: {sla-waiting-time: 1d}}}, fix: {plugins.2.arguments: {sla-waiting-time: 24h}}}
  - {of: scheduler, warning: 1 or more, bad: {plugins.2: {name: overcommit, arguments: {overcommit-factor: 0.5}}}}
  - {of: scheduler, warning: binpack or spread, bad: {plugins.2: {name: deviceshare, arguments: {deviceshare.SchedulePolicy: pack}}}}
  - {of: scheduler, warning: Did you mean 'enablePreemptable', bad: {plugins.0.enabledPreemptable: false}}
  - {of: scheduler, warning: out of arguments, bad: {plugins.0: {name: capacity, arguments: {enableHierarchy: true}}}}
  - {of: scheduler, warning: is text, bad: {plugins.2: {name: binpack, arguments: {binpack.weight: "10"}}}, fix: {plugins.2.arguments: {binpack.weight: 10}}}
  - {of: scheduler, warning: Name the resource, bad: {plugins.2: {name: binpack, arguments: {binpack.resources.nvidia.com/gpu: 2}}}, fix: {plugins.2.arguments: &gpus {binpack.resources: nvidia.com/gpu}}}
  - {of: scheduler, warning: Did you mean 'mem', bad: {plugins.2: {name: usage, arguments: {thresholds: {memory: 70}}}}}
essential-plugin-missing:
  - {of: scheduler, warning: plugin gang, bad: {conf.tiers.0.plugins.1: null}}
  - {of: scheduler, warning: no queue shares, bad: {conf.actions: &reclaim "allocate, reclaim", plugins.0: null}}
queue-setting-ignored:
  - {of: queue scheduler, warning: ignores deserved, bad: {spec.deserved.cpu: 4}, fix: {spec.guarantee.resource.cpu: 4}}
  - {of: queue scheduler, warning: ignores weight, bad: {spec.weight: 2, plugins.0.name: capacity}, fix: {plugins.0.name: proportion}}
  - {of: child scheduler, warning: enableHierarchy, bad: {plugins.0.name: capacity}, fix: {plugins.0.enableHierarchy: true}}
  - {of: queue volcano, warning: ignores deserved, bad: {spec.deserved.cpu: 4}}
no-reclaim-action:
  - {of: queue child scheduler, warning: lacks reclaim, bad: {spec.deserved.cpu: 4, plugins.0.name: capacity}, fix: {conf.actions: *reclaim}}
no-preempt-action:
  - {of: vcjob group urgent scheduler, warning: lacks preempt, bad: {spec.priorityClassName: urgent}, fix: {urgent.preemptionPolicy: Never}}
eviction-finds-no-victim:
  - {of: vcjob scheduler, warning: vetoes, bad: {conf.actions: "allocate, preempt"}, fix: {conf.tiers.0.plugins.1.enablePreemptable: false}}
gpus-not-packed:
  - {of: scheduler node, warning: nvidia.com/gpu, bad: {plugins.2: {name: binpack, arguments: {binpack.weight: 10}}}, fix: {plugins.2.arguments: *gpus}}
invalid-queue-amount:
  - {of: queue, refused: whole number, bad: {spec.capability: {nvidia.com/gpu: 500m}}, fix: {spec.capability: {nvidia.com/gpu: 1, cpu: 500m}}}
  - {of: queue, refused: "-1", bad: {spec.capability.cpu: -1}}
unknown-queue-resource:
  - {of: queue, warning: Write memory, bad: {spec.capability.mem: 4Gi}}
  - {of: queue, warning: Write nvidia.com/gpu, bad: {spec.capability: {requests.nvidia.com/gpu: 1}}}
queue-amounts-out-of-order:
  - {of: queue, refused: deserved is not set, bad: {spec.guarantee.resource.cpu: 4}, fix: {spec.deserved.cpu: 4000m}}
  - {of: queue, refused: above the capability, bad: {spec: {deserved: {cpu: 5}, capability: {cpu: 4}}}, fix: {spec.capability: {cpu: null, memory: 1Gi}}}
invalid-queue-parent:
  - {of: queue, refused: own ancestor, bad: {spec.parent: science}, fix: {spec.parent: root}}
  - {of: queue child, warning: Did you mean 'science', bad: {child.spec.parent: sciense}}
capability-above-parent:
  - {of: queue child, refused: above the 4, bad: {spec.capability.cpu: 4, child.spec.capability.cpu: 5}, fix: {child.spec.capability: {cpu: 4, memory: 1Gi}}}
children-exceed-parent:
  - {of: queue child sibling, refused: vision 3 + speech 2, bad: {spec.deserved.cpu: 4, child.spec.deserved.cpu: 3, sibling.spec.deserved.cpu: 2}, fix: {spec.deserved.cpu: 5}}
  - {of: queue child, refused: parent's 0, bad: {spec.deserved.cpu: 4, child.spec: {deserved: {cpu: 1}, guarantee: {resource: {cpu: 1}}}}, fix: {spec.guarantee.resource.cpu: 1}}
built-in-queue:
  - {of: queue, error: root, bad: {meta.name: root, spec.capability.cpu: 4}, fix: {meta.name: default}}
invalid-hierarchy-annotation:
  - {of: queue, refused: Write 2 numbers, bad: {meta.annotations: {volcano.sh/hierarchy: root/sci, volcano.sh/hierarchy-weights: 1/2/3}}, fix: {meta.annotations: {volcano.sh/hierarchy-weights: 1/2}}}
invalid-task:
  - {of: vcjob, refused: Two tasks, bad: {helper.name: master}, fix: {helper.name: null}}
  - {of: vcjob, refused: DNS label, bad: {helper.name: my_worker}}
  - {of: vcjob, refused: 64 characters, bad: {meta.name: a23456789-123456789-123456789-123456789-123456789-12345}, fix: {meta.name: a23456789-123456789-123456789-123456789-123456789-1234}}
  - {of: vcjob, refused: no task, bad: {spec.tasks: []}}
min-available-above-replicas:
  - {of: vcjob, refused: the 5 replicas, bad: {spec.minAvailable: 6}, fix: {spec.minAvailable: 5}}
  - {of: vcjob, refused: its 4 replicas, bad: {helper.minAvailable: 5}, fix: {helper.minAvailable: 4}}
  - {of: vccron, warning: minSuccess, bad: {spec.jobTemplate.spec.minSuccess: 6}}
task-without-replicas:
  - {of: vcjob, warning: no pod, bad: {helper.replicas: null}, fix: {helper.replicas: 0}}
task-minimum-ignored:
  - {of: vcjob, warning: sum of 3, bad: {spec.minAvailable: 2, helper.minAvailable: 2}, fix: {spec.minAvailable: 3}}
invalid-job-volume:
  - {of: vcjob, refused: exactly one, bad: {spec.volumes: [{mountPath: /data}]}, fix: {spec.volumes: [&data {mountPath: /data, volumeClaimName: data}]}}
  - {of: vcjob, refused: twice, bad: {spec.volumes: [*data, *data]}}
topology-policy-cpu:
  - {of: vcjob, refused: 500m, bad: {main.topologyPolicy: restricted, main.template.spec.containers.0.resources.requests.cpu: 500m}, fix: {main.template.spec.containers.0.resources.requests.cpu: 2000m}}
invalid-partition-policy:
  - {of: vcjob, refused: 4 replicas, bad: {helper.partitionPolicy: {totalPartitions: 3, partitionSize: 2}}, fix: {helper.partitionPolicy.totalPartitions: 2}}
  - {of: vcjob, refused: minPartitions, bad: {helper: {minAvailable: 3, partitionPolicy: {totalPartitions: 2, partitionSize: 2, minPartitions: 1}}}, fix: {helper.minAvailable: null}}
invalid-cron-job:
  - {of: vccron, refused: hour, bad: {spec.schedule: 0 24 * * *}}
job-outside-webhook:
  - {of: vcjob, warning: skip, bad: {meta.namespace: volcano-system}}
invalid-depends-on:
  - {of: vcjob, refused: Did you mean 'worker', bad: {main.dependsOn.name: [workers]}, fix: {main.dependsOn.name: [worker]}}
  - {of: vcjob, refused: cycle, bad: {main.dependsOn.name: [worker], helper.dependsOn.name: [master]}}
depends-on-inside-gang:
  - {of: vcjob, error: 5 (the default), bad: {main.dependsOn.name: [worker]}, fix: {spec.minAvailable: 4}}
  - {of: vcjob, error: its minAvailable, bad: {main.dependsOn.name: [worker], helper.minAvailable: 2}, fix: {main.minAvailable: 0}}
invalid-policy:
  - {of: vcjob, refused: either, bad: {spec.policies: [{event: PodFailed, exitCode: 3, action: RestartJob}]}, fix: {spec.policies.0.event: null}}
  - {of: vcjob, refused: exitCode 0, bad: {spec.policies: [{exitCode: 0, action: CompleteJob}]}}
  - {of: vcjob, refused: duplicate, bad: {spec.policies: [&failed {event: PodFailed, action: RestartJob}, {events: [PodFailed], action: AbortJob}]}, fix: {spec.policies.1.events: [PodEvicted]}}
  - {of: vcjob, refused: beside, bad: {spec.policies: [*failed, {event: "*", action: AbortJob}]}, fix: {spec.policies.0: null}}
  - {of: vcjob, refused: OutOfSync, bad: {spec.policies: [{event: OutOfSync, action: RestartJob}]}}
policy-never-fires:
  - {of: vcjob, warning: in place, bad: {helper.policies: [*failed], helper.template.spec.restartPolicy: OnFailure}, fix: {helper.template.spec.restartPolicy: Never}}
  - {of: vcjob, warning: timeout, bad: {spec.policies: [{event: PodPending, action: AbortJob}]}, fix: {spec.policies.0.timeout: 5m}}
job-never-completes:
  - {of: vcjob, warning: is Always, bad: {main.template.spec.restartPolicy: null}, fix: {main.template.spec.restartPolicy: OnFailure}}
  - {of: vcjob, warning: no policy ends, bad: {spec.plugins.mpi: [], main.policies: null}, fix: {spec.minSuccess: 1}}
job-completes-early:
  - {of: vcjob, warning: depend on it, bad: {helper.dependsOn.name: [master]}, fix: {main.policies: null}}
unknown-job-plugin:
  - {of: vcjob, refused: Did you mean 'pytorch', bad: {spec.plugins.torch: []}, fix: {spec.plugins: {torch: null, pytorch: []}}}
job-plugin-argument:
  - {of: vcjob, warning: --name=value, bad: {spec.plugins.pytorch: [--port 23456]}, fix: {spec.plugins.pytorch: [--port, "23456"]}}
  - {of: vcjob, warning: no flag, bad: {spec.plugins.pytorch: [master=master]}}
plugin-task-missing:
  - {of: vcjob, refused: no master task, bad: {spec.plugins.mpi: [], main.name: launcher}, fix: {spec.plugins.mpi: [--master=launcher]}}
  - {of: vcjob, warning: no role, bad: {spec.plugins.pytorch: [], helper.name: rank}, fix: {spec.plugins.pytorch: [--worker=rank]}}
  - {of: vcjob, warning: container 'head', bad: {spec.plugins.ray: [--head=master]}, fix: {spec.plugins.ray: [--head=master, --headContainer=main, --workerContainer=main]}}
job-plugin-missing:
  - {of: vcjob, warning: needs svc, bad: {spec.plugins.ssh: []}, fix: {spec.plugins.mpi: []}}
  - {of: vcjob, warning: plugin svc, bad: {main.template.spec.containers.0.args: [cat /etc/volcano/worker.host]}, fix: {spec.plugins.svc: []}}
  - {of: vcjob, warning: provides no, bad: {spec.plugins.svc: [], main.template.spec.containers.0.args: [$VC_RANK_HOSTS]}, fix: {helper.name: rank}}
job-name-unfit-for-service:
  - {of: vcjob, error: DNS-1035, bad: {meta.name: llama3.1, spec.plugins.svc: []}, fix: {spec.plugins: null}}
partial-gang:
  - {of: vcjob, warning: 1 of 5, bad: {spec.minAvailable: 1, spec.plugins.pytorch: []}, fix: {spec.minAvailable: 5}}
unknown-queue:
  - {of: vcjob queue, warning: Did you mean 'science', bad: {spec.queue: sciense}, fix: {spec.queue: science}}
  - {of: job queue, warning: Did you mean 'science', bad: {meta.labels: {volcano.sh/queue-name: sciences}}}
  - {of: group, unchecked: not in the input, bad: {spec.queue: research}, fix: {spec.queue: default}}
queue-takes-no-jobs:
  - {of: queue child vcjob, refused: leaf, bad: {vcjob.spec.queue: science}}
  - {of: vcjob, refused: leaf, bad: {spec.queue: root}}
  - {of: group queue, error: Closed, bad: {spec.queue: science, queue.status.state: Closed}, fix: {queue.status.state: Open}}
unknown-priority-class:
  - {of: vcjob urgent, warning: Did you mean 'urgent', bad: {spec.priorityClassName: urgnet}, fix: {spec.priorityClassName: urgent}}
not-scheduled-by-volcano:
  - {of: deployment, warning: default scheduler, bad: {pod.metadata.annotations: &queue {scheduling.volcano.sh/queue-name: science}, pod.spec.schedulerName: null}, fix: {pod.spec.schedulerName: volcano}}
  - {of: vcjob, warning: default-scheduler, bad: {helper.template.spec.schedulerName: default-scheduler}}
misplaced-annotation:
  - {of: deployment, warning: annotation, bad: {pod.metadata.labels: *queue}, fix: {pod.metadata.annotations: *queue}}
  - {of: deployment, warning: gang is 1, bad: {pod.metadata.annotations: &three {scheduling.volcano.sh/group-min-member: "3"}}, fix: {meta.annotations: *three}}
  - {of: vcjob, warning: spec.queue, bad: {meta.annotations: *queue}, fix: {spec.queue: science}}
unknown-pod-group:
  - {of: deployment group, warning: PodGroup/web/indexers, bad: {pod.metadata.annotations: {scheduling.k8s.io/group-name: indexers}, group.metadata.namespace: web}, fix: {group.metadata.namespace: ml}}
feature-needs-plugin:
  - {of: vcjob scheduler, warning: network-topology-aware, bad: {spec.networkTopology.mode: hard}, fix: {plugins.2: {name: network-topology-aware}}}
  - {of: deployment scheduler, warning: numa-aware, bad: {pod.metadata.annotations: {volcano.sh/numa-topology-policy: restricted}}, fix: {plugins.2: {name: numa-aware}}}
invalid-annotation:
  - {of: vcjob, warning: no duration, bad: {it.metadata.annotations: {sla-waiting-time: "300"}}, fix: {it.metadata.annotations: {sla-waiting-time: 5m}}}
  - {of: vcjob, warning: no task 'ps', bad: {it.metadata.annotations: {volcano.sh/task-topology-affinity: "ps,worker"}}, fix: {it.metadata.annotations: {volcano.sh/task-topology-affinity: worker}}}
  - {of: deployment, warning: Guaranteed, bad: {pod.metadata.annotations: {volcano.sh/numa-topology-policy: restricted}}, fix: {box.resources: {limits: {cpu: 1, memory: 1Gi}}}}
  - {of: deployment, error: both, bad: {pod.metadata.annotations: {volcano.sh/jdb-min-available: "1", volcano.sh/jdb-max-unavailable: "1"}}}
queue-has-no-nodes:
  - {of: vcjob scheduler, error: has no affinity, bad: {spec.queue: default, plugins.2: {name: nodegroup}}, fix: {plugins.2.arguments: {strict: false}}}
shared-gpu-not-served:
  - {of: deployment scheduler, error: VGPUEnable, bad: {box.resources.limits: &vgpu {volcano.sh/vgpu-number: 1}}, fix: {plugins.2: {name: deviceshare, arguments: {deviceshare.VGPUEnable: true}}}}
  - {of: deployment, error: without volcano.sh/vgpu-number, bad: {box.resources.limits: {volcano.sh/vgpu-memory: 3000}}, fix: {box.resources.limits: *vgpu}}
  - {of: deployment, error: schedulerName, bad: {box.resources.limits: *vgpu, pod.spec.schedulerName: null}}
  - {of: deployment, error: percentage, bad: {box.resources.limits: {volcano.sh/vgpu-number: 2, volcano.sh/vgpu-cores: 200}}}
  - {of: deployment, error: Write 4096, bad: {box.resources.limits: {volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 4Gi}}}
  - {of: deployment, warning: is ignored, bad: {box.resources.limits: {volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 1, volcano.sh/vgpu-memory-percentage: 5}}}
  - {of: deployment, warning: another device plugin, bad: {box.resources.limits: {volcano.sh/vgpu-number: 1, nvidia.com/gpu: 1}}}
  - {of: deployment, error: hami-core, bad: {box.resources.limits: *vgpu, pod.metadata.annotations: {volcano.sh/vgpu-mode: hami}}, fix: {pod.metadata.annotations: {volcano.sh/vgpu-mode: mig}}}
batch-cpu-unit:
  - {of: deployment, error: Write "500", bad: {box.resources.limits: {kubernetes.io/batch-cpu: 500m}}, fix: {box.resources.limits: &batch {kubernetes.io/batch-cpu: "500"}}}
  - {of: deployment, warning: Write "2000", bad: {box.resources.limits: {kubernetes.io/batch-cpu: 2}}}
batch-pod-unconfined:
  - {of: deployment, warning: never evicted, bad: {box.resources.limits: *batch}, fix: {pod.metadata.annotations: &be {volcano.sh/qos-level: BE}}}
  - {of: deployment, warning: no limit, bad: {box.resources.requests: *batch, pod.metadata.annotations: *be}, fix: {box.resources.limits: *batch}}
qos-annotation-ignored:
  - {of: deployment, warning: does not read, bad: {pod.metadata.labels: *be}, fix: {pod.metadata.annotations: *be}}
  - {of: deployment, warning: Did you mean 'BE', bad: {pod.metadata.annotations: {volcano.sh/qos-level: be}}}
  - {of: deployment, warning: cpu limit, bad: {pod.metadata.annotations: {volcano.sh/enable-quota-burst: "true"}}, fix: {box.resources.limits.cpu: 1}}
invalid-agent-config:
  - {of: agent, error: not valid JSON, bad: {agent.data.colocation-config: "globalConfig: {}"}}
  - {of: agent, error: is 30 and, bad: {colocation.evictingConfig.evictingCPUHighWatermark: 20}, fix: {colocation.evictingConfig.evictingCPULowWatermark: 20}}
agent-setting-ignored:
  - {of: agent volcano, warning: supported features, bad: {colocation.cpuBurstConfig.enable: true}, fix: {custom.agent_supported_features: "*"}}
  - {of: agent node, warning: openEuler, bad: {colocation.cpuQosConfig.enable: true}, fix: {node.status.nodeInfo.osImage: openEuler 22.03}}
  - {of: agent, warning: Did you mean 'cpuBurstConfig', bad: {colocation.cpuBurst.enable: true}}
agent-misses-nodes:
  - {of: volcano node, warning: gpu-1, bad: {node.spec.taints: [{key: gpu, effect: NoSchedule}]}, fix: {custom.agent_tolerations: [{operator: Exists}]}}
  - {of: volcano, warning: own taint, bad: {custom.agent_tolerations: [{key: gpu, operator: Exists}]}}
agent-cgroup-driver:
  - {of: volcano node, warning: CGROUP_DRIVER, bad: {node.status.nodeInfo.osImage: Amazon Linux 2023.6}}
chart-override-type:
  - {of: volcano, error: as text, bad: {custom.scheduler_config_override: {actions: allocate}}}
  - {of: volcano, error: as a map, bad: {custom.controller_config_override: "a: 1"}}
replicas-without-leader:
  - {of: volcano, error: leader_elect_enable, bad: {custom.scheduler_replicas: 2}, fix: {custom.leader_elect_enable: true}}
chart-value-surprises:
  - {of: volcano, warning: under custom, bad: {volcano.values.colocation_enable: true}}
  - {of: volcano, warning: private Prometheus, bad: {custom.metrics_enable: true}}
  - {of: volcano, warning: Did you mean 'CPUBurst', bad: {custom.agent_supported_features: CpuBurst}, fix: {custom.agent_supported_features: "*,-CPUBurst"}}
  - {of: volcano, warning: /pods/mutate, bad: {custom.scheduler_feature_gates: SchedulingGatesQueueAdmission=true}}
invalid-network-topology:
  - {of: vcjob, refused: exclude each other, bad: {spec.networkTopology: {highestTierAllowed: 1, highestTierName: rack}}, fix: {spec.networkTopology.highestTierName: null}}
topology-without-hypernodes:
  - {of: vcjob rack, warning: has tier 2, bad: {spec.networkTopology.highestTierAllowed: 1}, fix: {spec.networkTopology.mode: soft}}
  - {of: vcjob rack, warning: Did you mean 'rack', bad: {spec.networkTopology.highestTierName: racks}}
  - {of: vcjob controller, unchecked: none is in the input, bad: {spec.networkTopology.mode: hard, discovery.enabled: false}, fix: {discovery.enabled: true}}
invalid-hypernode:
  - {of: rack, refused: no member, bad: {spec.members: []}}
  - {of: spine rack, error: not below, bad: {spec.tier: 2}}
invalid-topology-discovery:
  - {of: controller, error: discarded, bad: {discovery.config.networkTopologyTypes.eks.1: null}}
  - {of: controller, error: repeats, bad: {discovery.config.networkTopologyTypes.eks.1.nodeLabel: rack}}
  - {of: controller, warning: off unless, bad: {discovery.enabled: null}}
invalid-descheduler-policy:
  - {of: descheduler, error: For cpu, bad: {load.thresholds.cpu: 81}, fix: {load.thresholds.cpu: 80}}
  - {of: descheduler, error: same resources, bad: {load.thresholds.memory: null}}
descheduler-needs-two-nodes:
  - {of: descheduler node intel, warning: can have 1, bad: {intel.kind: ConfigMap}}
descheduler-idle:
  - {of: descheduler, warning: sees no load, bad: {load.metrics.address: null}}
  - {of: descheduler, warning: not enabled, bad: {profile.plugins.balance.enabled: []}}
descheduler-evicts-gangs:
  - {of: vcjob descheduler, warning: gangs in web, bad: {meta.namespace: web}}
node-metrics-unusable:
  - {of: monitor descheduler, warning: every 30s, bad: {spec.endpoints.0.interval: null}}
  - {of: monitor descheduler, warning: instance, bad: {spec.endpoints.0.relabelings: null}}
borrower-not-reclaimable:
  - {of: queue child scheduler, warning: cannot reclaim, bad: {conf.actions: *reclaim, plugins.0.name: capacity, child.spec: {parent: root, deserved: {cpu: 4}}, spec: {reclaimable: false, deserved: {cpu: 4}}}, fix: {spec.capability.cpu: 4}}
service-behind-job-policy:
  - {of: vcjob front, warning: NetworkPolicy, bad: {spec.plugins.svc: [], front.spec.selector: {volcano.sh/job-name: train}}, fix: {spec.plugins.svc: [--disable-network-policy=true]}}
no-batch-resources:
  - {of: deployment node, error: oversubscription=true, bad: {box.resources.limits: &spare {kubernetes.io/batch-cpu: 1000}}, fix: {node.metadata.labels: {volcano.sh/oversubscription: "true"}}}
  - {of: deployment node, error: gpu-1, bad: {box.resources.limits: *spare}, fix: {node.status.allocatable: {kubernetes.io/batch-cpu: 8k}}}
offline-service-unlimited:
  - {of: service, warning: until they are Ready, bad: {workerBox.resources.limits: {kubernetes.io/batch-cpu: "1000"}}, fix: {workerBox.readinessProbe: {tcpSocket: {port: 52365}}}}
offline-gang-fragile:
  - {of: vcjob, warning: all 5 of its pods, bad: {spec.tasks.1.template.metadata.annotations: *be}, fix: {spec.minAvailable: 2}}
  - {of: vcjob, warning: triggers RestartJob, bad: {spec.tasks.1.template.metadata.annotations: *be, spec.minAvailable: 2, spec.policies: [{event: PodEvicted, action: RestartJob}]}, fix: {spec.policies.0.event: PodFailed}}
  - {of: cluster, warning: loss of the head, bad: {it.spec.headGroupSpec.template.metadata.annotations: *be}}
topology-limit-ignored:
  - {of: vcjob, warning: Add highestTierAllowed, bad: {spec.networkTopology.mode: hard}, fix: {spec.networkTopology.highestTierAllowed: 1}}
  - {of: vcjob rack, warning: above the highest, bad: {spec.networkTopology.highestTierAllowed: 3}, fix: {spec.networkTopology.highestTierAllowed: 2}}
  - {of: cluster, warning: highest-tier-allowed, bad: {meta.labels: {volcano.sh/network-topology-mode: hard}}, fix: {meta.labels: {volcano.sh/network-topology-mode: soft}}}
gang-exceeds-hypernode:
  - {of: vcjob controller node, warning: no node can take, bad: {spec.networkTopology.highestTierAllowed: 1}, fix: {node.metadata.labels.rack: a}}
hard-topology-may-wait:
  - {of: vcjob controller node, warning: layers of m7i.large, bad: {spec.networkTopology.highestTierAllowed: 1, discovery.config.networkTopologyTypes.eks.0.nodeLabel: topology.k8s.aws/network-node-layer-3, node.metadata.labels: {node.kubernetes.io/instance-type: m7i.large}}, fix: {node.metadata.labels: {node.kubernetes.io/instance-type: p5.48xlarge}}}
misspelt-scheduler:
  - {of: vcjob, warning: volcano-scheduler, bad: {spec.schedulerName: volcano-scheduler}, fix: {spec.schedulerName: volcano-batch}}
  - {of: deployment, warning: Volcano', bad: {pod.spec.schedulerName: Volcano}}
  - {of: cluster deployment, warning: volcano2, bad: {workerPod.schedulerName: volcano2}, fix: {box.args: [--scheduler-name=volcano2]}}
no-backfill-action:
  - {of: deployment scheduler, error: request nothing, bad: {conf.actions: "enqueue, allocate"}, fix: {box.resources.limits.cpu: "1"}}
  - {of: vcjob scheduler, error: backfill, bad: {conf.actions: allocate, helper.template.spec.containers.0.resources: null}, fix: {conf.actions: "allocate, backfill"}}
several-masters:
  - {of: vcjob, error: RANK 0, bad: {spec.plugins.pytorch: [], main.replicas: 2}, fix: {main.replicas: 1}}
  - {of: vcjob, error: task 'worker', bad: {spec.plugins.pytorch: [--master=worker]}, fix: {spec.plugins.pytorch: null}}
shared-memory-too-small:
  - {of: vcjob, warning: 8 GPUs, bad: {main.template.spec.containers.0.resources.limits: {nvidia.com/gpu: 8}}, fix: {main.template.spec.containers.0.volumeMounts: [{name: shm, mountPath: /dev/shm}]}}
sidecar-never-ends:
  - {of: vcjob, warning: never complete, bad: {main.template.spec.containers.1: {name: logs, args: [tail -f /dev/null]}}, fix: {main.template.spec.containers.0.command: [sleep, infinity]}}
launcher-disagrees:
  - {of: vcjob, warning: --nnodes=5, bad: {main.template.spec.containers.0.args: &four [torchrun, --nnodes, "4", a.py], helper.template.spec.containers.0.args: *four}, fix: {helper.replicas: 3}}
  - {of: vcjob, error: 8 processes, bad: {main.template.spec.containers.0: {args: [torchrun --nnodes=1:4 --nproc_per_node=8 a.py], resources: {limits: {nvidia.com/gpu: 4}}}}, fix: {main.template.spec.containers.0.resources.limits: {nvidia.com/gpu: 8}}}

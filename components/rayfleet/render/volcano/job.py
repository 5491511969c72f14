"""Volcano Jobs."""

from functools import partial

from rayfleet.fieldpath import FieldPath
from rayfleet.render.adopted.workloads import owned_workload
from rayfleet.render.bundle import Data, WorkloadObjects
from rayfleet.render.containers import literal
from rayfleet.render.objects import kubernetes_object, present, run_anew_on_edit
from rayfleet.render.platform import Platform
from rayfleet.render.pod_defaults.editions import finished_workload
from rayfleet.render.pods import WorkloadPods
from rayfleet.render.written import as_written
from rayfleet.spec.volcano.job import PolicySpec, TaskSpec, VolcanoJobSpec


def render_volcano_job(
    name: str, spec: VolcanoJobSpec, platform: Platform, origin: FieldPath = ()
) -> WorkloadObjects:
    if spec.adopted or spec.hand_back:
        return owned_workload(partial(render_volcano_job, name, origin=origin), spec, platform)
    pods = WorkloadPods("VolcanoJob", name, spec, platform, origin)
    kueue = platform.kueue if spec.kueue else None
    in_kueue = kueue is not None and kueue.takes_volcano_job(spec.queue)
    body = kubernetes_object(
        "batch.volcano.sh/v1alpha1",
        "Job",
        name,
        spec.namespace,
        labels=spec.labels,
        annotations=dict(sorted(spec.annotations.items())),
        spec=present(
            schedulerName="volcano",
            queue=spec.queue or "default",
            priorityClassName=spec.priority_class,
            minAvailable=sum(task.gang_size for task in spec.tasks.values()),
            maxRetry=spec.max_retry,
            networkTopology=spec.topology
            and present(mode=spec.topology.mode, highestTierAllowed=spec.topology.highest_tier),
            policies=[_policy(policy) for policy in spec.effective_policies(in_kueue=in_kueue)],
            plugins=dict(sorted(spec.plugins.items())),
            tasks=[_task(*item, spec, pods) for item in sorted(spec.tasks.items())],
        ),
    )
    # The webhook refuses nearly every edit, and a job that has ended would ignore the rest.
    job = run_anew_on_edit(finished_workload(body, pods), origin)
    return WorkloadObjects(pods.prerequisites(), as_written(job, pods))


def _task(name: str, task: TaskSpec, job: VolcanoJobSpec, pods: WorkloadPods) -> Data:
    shared_memory = task.shared_memory or (task.memory if task.gpu else None)
    if "/dev/shm" in job.mounts | task.mounts and not task.shared_memory:
        shared_memory = None
    container = present(
        name=name,
        image=task.image or job.image,
        command=[literal(word) for word in task.command],
        workingDir=task.working_dir,
        volumeMounts=shared_memory and [{"name": "shared-memory", "mountPath": "/dev/shm"}],
    )
    template = pods.template(task, container)
    template["spec"]["restartPolicy"] = task.restart_policy
    if shared_memory:
        volume = {"medium": "Memory", "sizeLimit": shared_memory}
        volumes = template["spec"].setdefault("volumes", [])
        volumes.append({"name": "shared-memory", "emptyDir": volume})
    return present(
        name=name,
        replicas=task.replicas,
        minAvailable=task.gang_size,
        maxRetry=job.max_retry,
        policies=[_policy(policy) for policy in task.policies],
        template=template,
    )


def _policy(policy: PolicySpec) -> Data:
    return present(
        events=list(policy.events),
        exitCode=policy.exit_code,
        action=policy.action,
        timeout=policy.timeout_seconds and f"{policy.timeout_seconds}s",
    )

"""Finds the pod templates of any workload, so that rules need not care about its kind."""

from dataclasses import dataclass
from functools import cached_property

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.scope import Subject, per_subject

_TEMPLATE_AT_SPEC = (
    "apps/Deployment",
    "apps/StatefulSet",
    "apps/ReplicaSet",
    kinds.DAEMON_SET,
    "batch/Job",
)
_KUBEFLOW = {"PyTorch": "pytorch", "MPI": "mpi", "TF": "tf", "XGBoost": "xgb", "JAX": "jax"}
_KUBEFLOW |= {"Paddle": "paddle", "MX": "mx"}
OTHER_TEMPLATES = {
    **{
        f"kubeflow.org/{name}Job": (f"spec.{key}ReplicaSpecs.*.template",)
        for name, key in _KUBEFLOW.items()
    },
    "argoproj.io/Rollout": ("spec.template",),
    "apps.kruise.io/CloneSet": ("spec.template",),
    "apps.kruise.io/StatefulSet": ("spec.template",),
    "orchestration.aibrix.ai/StormService": ("spec.template.spec.roles.*.template",),
    "workload.serving.volcano.sh/ModelServing": (
        "spec.template.roles.*.entryTemplate",
        "spec.template.roles.*.workerTemplate",
    ),
    "jobset.x-k8s.io/JobSet": ("spec.replicatedJobs.*.template.spec.template",),
    "leaderworkerset.x-k8s.io/LeaderWorkerSet": (
        "spec.leaderWorkerTemplate.leaderTemplate",
        "spec.leaderWorkerTemplate.workerTemplate",
    ),
    "keda.sh/ScaledJob": ("spec.jobTargetRef.template",),
    "sagemaker.amazonaws.com/HyperPodPyTorchJob": ("spec.replicaSpecs.*.template",),
    "flow.volcano.sh/JobTemplate": ("spec.tasks.*.template",),
}
"""Where other operators' kinds keep whole pod templates. The rules on pods hold for those too."""
WORKLOAD_KINDS = (
    *OTHER_TEMPLATES,
    *kinds.RAY_KINDS,
    *kinds.VOLCANO_JOB_KINDS,
    *_TEMPLATE_AT_SPEC,
    "batch/CronJob",
    "Pod",
)


@dataclass(frozen=True)
class PodTemplate:
    role: str
    """`head`, `worker`, `submitter`, `task` or `pod`."""
    name: str
    """The group's or task's name, else the role."""
    owner: Field
    """The group, task or spec that holds the template and its count."""
    template: Field

    @cached_property
    def spec(self) -> Field:
        return self.template["spec"]

    def containers(self) -> list[Field]:
        return [*self._containers]

    @cached_property
    def _containers(self) -> tuple[Field, ...]:
        return (*self.spec["containers"], *self.spec["initContainers"])


@per_subject
def ray_job_spec(subject: Subject) -> Field:
    spec = subject.body["spec"]
    return spec["jobTemplate"] if subject.kind == kinds.RAY_CRON_JOB else spec


@per_subject
def ray_cluster_spec(subject: Subject) -> Field:
    if subject.kind == kinds.RAY_CLUSTER:
        return subject.body["spec"]
    if subject.kind == kinds.RAY_SERVICE:
        return subject.body["spec"]["rayClusterConfig"]
    job = ray_job_spec(subject)
    cluster = job["rayClusterSpec"]
    has_image = cluster["headGroupSpec"]["template"]["spec"]["containers"][0]["image"]
    # Beside a selector, a spec without an image is only there to satisfy KubeRay under Volcano.
    return (
        Field(None, job, "rayClusterSpec")
        if job["clusterSelector"].raw and not has_image
        else cluster
    )


def volcano_job_spec(subject: Subject) -> Field:
    spec = subject.body["spec"]
    return spec["jobTemplate"]["spec"] if subject.kind == kinds.VOLCANO_CRON_JOB else spec


def ray_groups(subject: Subject) -> list[PodTemplate]:
    return [*_ray_groups(subject)]


def pod_templates(subject: Subject) -> list[PodTemplate]:
    return [*_pod_templates(subject)]


@per_subject
def _ray_groups(subject: Subject) -> list[PodTemplate]:
    cluster = ray_cluster_spec(subject)
    head = cluster["headGroupSpec"]
    return [
        *([PodTemplate("head", "head", head, head["template"])] if head else []),
        *(
            PodTemplate("worker", group["groupName"].text() or "worker", group, group["template"])
            for group in cluster["workerGroupSpecs"]
        ),
    ]


@per_subject
def _pod_templates(subject: Subject) -> list[PodTemplate]:
    spec = subject.body["spec"]
    if subject.kind in kinds.RAY_KINDS:
        job = ray_job_spec(subject)
        submitter = PodTemplate("submitter", "submitter", job, job["submitterPodTemplate"])
        return [*ray_groups(subject), *([submitter] if submitter.template else [])]
    if subject.kind in kinds.VOLCANO_JOB_KINDS:
        return [
            PodTemplate("task", task["name"].text() or "task", task, task["template"])
            for task in volcano_job_spec(subject)["tasks"]
        ]
    if subject.kind in OTHER_TEMPLATES:
        paths = (path.split(".") for path in OTHER_TEMPLATES[subject.kind])
        return [pod for path in paths for pod in _templates_at(subject.body, path)]
    if subject.kind == "Pod":
        return [PodTemplate("pod", "pod", spec, subject.body)]
    if subject.kind == "batch/CronJob":
        spec = spec["jobTemplate"]["spec"]
    elif subject.kind not in _TEMPLATE_AT_SPEC:
        return []
    return [PodTemplate("pod", "pod", spec, spec["template"])]


def _templates_at(at: Field, path: list[str]) -> list[PodTemplate]:
    step, *rest = path
    if not rest:
        return [PodTemplate("pod", "pod", at, at[step])] if at[step] else []
    inner = [at[step]] if step != "*" else [*at, *(value for _, value in at.entries())]
    return [pod for one in inner for pod in _templates_at(one, rest)]

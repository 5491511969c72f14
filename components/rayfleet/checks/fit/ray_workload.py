"""The pods that KubeRay creates for a Ray object, with the containers that it adds to them."""

from typing import Any

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.fit.ray_nodes import group_size
from rayfleet.checks.fit.requests import container_requests
from rayfleet.checks.fit.workload import PodSet, Workload, as_admitted
from rayfleet.checks.model.amounts import Amounts, plus, total
from rayfleet.checks.model.ray.operator import operator_for
from rayfleet.checks.model.teams import limits_on, namespace_queue
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import PodTemplate, ray_cluster_spec, ray_groups, ray_job_spec
from rayfleet.conventions.labels import (
    QUEUE_LABEL,
    RAY_CLUSTER_LABEL,
    RAY_GROUP_LABEL,
    RAY_NODE_LABEL,
    RAY_NODE_TYPE_LABEL,
)

SUBMITTER = "submitter"


def _container(
    name: str, requests: tuple[str, str], limits: tuple[str, str] | None = None
) -> dict[str, Any]:
    sizes = {"requests": requests, "limits": limits or requests}
    resources = {key: {"cpu": cpu, "memory": memory} for key, (cpu, memory) in sizes.items()}
    return {"name": name, "resources": resources}


_AUTOSCALER = _container("autoscaler", ("500m", "512Mi"))
_WAIT_FOR_HEAD = _container("wait-gcs-ready", ("200m", "256Mi"))
_SUBMITTER = _container("ray-job-submitter", ("500m", "200Mi"), ("1", "1Gi"))


def ray_workload(subject: Subject, scope: Scope) -> Workload:
    cluster = ray_cluster_spec(subject)
    autoscales = bool(cluster["enableInTreeAutoscaling"].flag())
    is_job = subject.kind in (kinds.RAY_JOB, kinds.RAY_CRON_JOB)
    mode = (ray_job_spec(subject)["submissionMode"].text() or "K8sJobMode") if is_job else None
    groups = ray_groups(subject)
    sets = [_group(group, subject, scope, autoscales, mode) for group in groups]
    if mode == "K8sJobMode":
        sets.append(_submitter(subject, scope))
    queue = _queue(subject, scope)
    # A job's cluster must be whole before the job is submitted, whoever schedules it.
    workload = Workload(subject, sets, cluster, all_or_nothing=is_job or bool(queue), queue=queue)
    if autoscales:
        workload.sized_by = "minReplicas"
    elif queue:
        workload.reserved = _unclamped(groups, sets)
    return workload


def _queue(subject: Subject, scope: Scope) -> str | None:
    named = subject.body["metadata"]["labels"][QUEUE_LABEL].text()
    operator = operator_for(subject, scope)
    is_teams = (limits := limits_on(subject, scope)) and limits.has_volcano
    if not (operator.batch_scheduler == "volcano" if operator else named or is_teams):
        return None
    # KubeRay passes no labels from a RayCronJob to its jobs.
    return (
        named if named and subject.kind != kinds.RAY_CRON_JOB else namespace_queue(subject, scope)
    )


def _group(
    group: PodTemplate, subject: Subject, scope: Scope, autoscales: bool, mode: str | None
) -> PodSet:
    is_head = group.role == "head"
    sidecars = _head_sidecars(subject, autoscales, mode) if is_head else {}
    added: dict[str, list[Any]] = {} if is_head else {"initContainers": [_WAIT_FOR_HEAD]}
    if sidecars:
        added["containers"] = list(sidecars.values())
    spec, requests = as_admitted(group.template, subject, scope, **added)
    size = group_size(group, autoscales)
    hosts = group.owner["numOfHosts"].integer() or 1
    name = f"worker group {group.name}" + f" (numOfHosts {hosts})" * (hosts > 1)
    return PodSet(
        "the head" if is_head else name,
        group.template,
        spec,
        requests,
        size.gang,
        size.start,
        size.most,
        group.owner["maxReplicas" if autoscales else "replicas"],
        {
            **group.owner["labels"].texts(),
            RAY_CLUSTER_LABEL: subject.name if subject.kind == kinds.RAY_CLUSTER else "",
            RAY_GROUP_LABEL: "headgroup" if is_head else group.name,
            RAY_NODE_TYPE_LABEL: group.role,
            RAY_NODE_LABEL: "yes",
        },
        " and ".join(f"KubeRay's {name} sidecar" for name in sidecars),
    )


def _head_sidecars(subject: Subject, autoscales: bool, mode: str | None) -> dict[str, Any]:
    sidecars: dict[str, Any] = {}
    if autoscales:
        own = ray_cluster_spec(subject)["autoscalerOptions"]["resources"]
        sidecars["autoscaler"] = _AUTOSCALER | ({"resources": own.raw} if own else {})
    if mode == "SidecarMode":
        sidecars[SUBMITTER] = _SUBMITTER
    return sidecars


def _submitter(subject: Subject, scope: Scope) -> PodSet:
    job = ray_job_spec(subject)
    template = job["submitterPodTemplate"]
    if not template:
        template = Field({"spec": {"containers": [_SUBMITTER]}}, job, "submitterPodTemplate")
    spec, requests = as_admitted(template, subject, scope)
    return PodSet(f"the {SUBMITTER}", template, spec, requests, 1, 1, 1, template)


def _unclamped(groups: list[PodTemplate], sets: list[PodSet]) -> Amounts:
    """KubeRay's minResources, if some `replicas` is above its maxReplicas."""
    counts = [group_size(group, autoscales=False).reserved for group in groups]
    if all(count <= pods.start for count, pods in zip(counts, sets, strict=False)):
        return {}
    reserved = total(
        (container_requests(container), count)
        for group, count in zip(groups, counts, strict=True)
        for container in group.spec["containers"]
    )
    return plus(reserved, sets[-1].requests) if len(sets) > len(groups) else reserved

"""Offline pods: the oversubscribed resources that they need, and the cost of their eviction."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.node_matching import obstacles
from rayfleet.checks.model.nodes import Pool, known_pools
from rayfleet.checks.model.volcano.job import Job, Task, job_of
from rayfleet.checks.model.volcano.pods import containers_asking, pods_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS, PodTemplate
from rayfleet.conventions.labels import OVERSUBSCRIPTION_LABEL, QOS_LEVEL
from rayfleet.render.volcano.colocation import BATCH_RESOURCES

_WHOLE_JOB_ACTIONS = ("RestartJob", "AbortJob", "TerminateJob")


def _batch_requests(subject: Subject, scope: Scope) -> Iterator[tuple[Field, str, list[Pool]]]:
    """Each container's first batch resource, and the pools that its pod may land on."""
    for pod, container, names in containers_asking(subject):
        name = next((name for name in names if name in BATCH_RESOURCES.values()), None)
        pools = known_pools(scope) if name else ()
        reached = [p for p in pools if not any(o.certain for o in obstacles(pod.spec, p))]
        if name and reached:
            yield container["resources"], name, reached


def _offers(pool: Pool, resource: str) -> bool:
    return pool.labels.get(OVERSUBSCRIPTION_LABEL) == "true" or bool(pool.allocatable.get(resource))


@rule("volcano/no-batch-resources", *WORKLOAD_KINDS, needs_others=True)
def no_batch_resources(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod that asks for batch-cpu or batch-memory can land on a node that is oversubscribed.

    The agent offers them only on nodes labelled `volcano.sh/oversubscription=true`. The label
    `volcano.sh/colocation` alone is not enough.
    """
    for at, name, pools in _batch_requests(subject, scope):
        if not any(_offers(pool, name) for pool in pools):
            certain = all(pool.all_labels_known for pool in pools)
            yield (error if certain else warning)(
                at,
                f"The pod asks for {name}, which only nodes labelled {OVERSUBSCRIPTION_LABEL}=true "
                f"offer. It can be scheduled only on {', '.join(map(str, pools[:3]))}.",
                "Turn on oversubscription there, or ask for ordinary cpu and memory.",
            )


@rule("volcano/offline-pool-may-be-empty", *WORKLOAD_KINDS, needs_others=True)
def offline_pool_may_be_empty(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Some oversubscribed pool that an offline pod can land on never shrinks to nothing.

    Batch resources appear only once a node runs, so an autoscaler adds no node for them.
    """
    for at, name, pools in _batch_requests(subject, scope):
        offering = [pool for pool in pools if _offers(pool, name)]
        if offering and not any(pool.min_count for pool in offering):
            yield warning(
                at,
                f"The pod waits while {offering[0]} has 0 nodes: none is added for {name}.",
                "Raise the pool's min, or accept that it runs only beside other work.",
            )


@rule("volcano/offline-gang-fragile", *kinds.RAY_KINDS, *kinds.VOLCANO_JOB_KINDS)
def offline_gang_fragile(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A workload with offline (`BE`) pods can lose one of them and carry on.

    Under pressure the agent evicts them one by one, with no grace period and no regard for gangs.
    """
    for index, pod in enumerate(pods_of(subject)):
        at = pod.template["metadata"]["annotations"][QOS_LEVEL]
        if at.raw != "BE":
            continue
        if subject.kind in kinds.RAY_KINDS:
            harm = _ray_harm(pod)
        else:
            harm = _job_harm(job_of(subject), job_of(subject).tasks[index])
        if harm:
            yield warning(at, f"Offline pods are evicted without notice, and {harm[0]}.", harm[1])


@rule("volcano/offline-service-unlimited", kinds.RAY_SERVICE)
def offline_service_unlimited(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A service's workers do not rely on batch resources for their limits.

    The agent applies batch limits only to a pod that is Ready, and a service's worker is Ready only
    while a Serve proxy answers on it. Until then nothing limits it beside the online pods.
    """
    for pod, container, names in containers_asking(subject):
        batch = sorted(set(names) & set(BATCH_RESOURCES.values()))
        probe = pod.spec["containers"][0]["readinessProbe"]
        if pod.role == "worker" and batch and (not probe or "-/healthz" in str(probe.raw)):
            yield warning(
                container["resources"],
                f"Workers of group '{pod.name}' are not held to their {batch[0]} until they are "
                "Ready, and one with no Serve replica never is.",
                "Run the service online, or give them a readinessProbe that does not ask Serve.",
            )
            return


def _ray_harm(group: PodTemplate) -> tuple[str, str] | None:
    if group.role != "worker":
        return f"the loss of the {group.role} ends the work", "Make only workers offline."
    least, most = group.owner["minReplicas"].integer(), group.owner["maxReplicas"].integer()
    if least and least > 1 and least == most:
        return (
            f"group '{group.name}' is a gang of exactly {least} workers",
            "Give it a range, with code that retries lost tasks, or run it online.",
        )
    return None


def _job_harm(job: Job, task: Task) -> tuple[str, str] | None:
    for policy in (*task.spec["policies"], *job.spec["policies"]):
        events = [policy["event"].raw, *(event.raw for event in policy["events"])]
        if "PodEvicted" in events or "*" in events:
            if (action := policy["action"].raw) in _WHOLE_JOB_ACTIONS:
                harm = f"each eviction from {task} triggers {action}"
                return harm, "Remove PodEvicted from the policies, or run it online."
            break
    if job.min_available > 1 and job.min_available >= job.replicas:
        return (
            f"the gang needs all {job.min_available} of its pods",
            "Lower minAvailable if they can work apart, or run it online.",
        )
    return None

"""Why work waits or dies inside a Ray cluster whose pods run."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from rayfleet.checks.faults.fit.demands import demand_faults, shortage_of
from rayfleet.checks.field import Field
from rayfleet.checks.fit.demands import Demand, Request, ray_needs
from rayfleet.checks.fit.ray_groups import ray_pods
from rayfleet.checks.rule import Fault
from rayfleet.checks.scope import Scope, Subject
from rayfleet.finding import Severity
from rayfleet.live.diagnosis.cause import Cause
from rayfleet.live.diagnosis.exits import RECENT_SECONDS
from rayfleet.live.diagnosis.obstacle import Obstacle, because
from rayfleet.live.diagnosis.ray_endings import MORE_MEMORY
from rayfleet.live.diagnosis.step import scope_of
from rayfleet.live.observation import Observation, RayState, at, holds
from rayfleet.render.bundle import Data
from rayfleet.wording import counted

_BY_FAULT = {"size": Cause.DEMAND_TOO_LARGE, "together": Cause.DEMAND_EXCEEDS_CLUSTER}
_MEMORY_USED = re.compile(r"was ([\d.]+GB)(?: used)? / ([\d.]+GB)")
_MOST_DEMANDS = 3


def unmet_demands(seen: Observation) -> Iterator[Obstacle]:
    """What Ray says is waiting; or else what the spec asks for, in a workload that stalls."""
    if seen.cluster and seen.ray:
        scope = scope_of([seen.cluster])
        faults = list(_waiting(seen.ray, scope.subjects[0], scope))
    elif seen.cluster and _may_wait_in_ray(seen.subject):
        scope = scope_of([seen.subject, seen.cluster])
        found = demand_faults.found(scope.subjects[0], scope) or ()
        faults = [(tag, fault) for tag, fault in found if fault.severity is Severity.ERROR]
    else:
        return
    for tag, fault in faults[:_MOST_DEMANDS]:
        yield because(_BY_FAULT[tag], fault.message, fault.fix)


def memory_kills(seen: Observation) -> Iterator[Obstacle]:
    # Ray does not say whose workers they were, so on a shared cluster they prove nothing.
    killed = seen.ray.killed_workers if seen.ray and seen.ray.job is None else []
    if at(seen.subject, "status", "jobStatus") != "FAILED":
        since = (seen.now.timestamp() - RECENT_SECONDS) * 1000
        killed = [worker for worker in killed if (worker.get("end_time_ms") or since) >= since]
    if killed:
        last = max(killed, key=lambda worker: worker.get("end_time_ms") or 0)
        text = f"Ray's memory monitor has killed {counted(len(killed), 'worker')} on this cluster"
        if used := _MEMORY_USED.search(last.get("exit_detail") or ""):
            text += f"; the last one's pod was using {used[1]} of {used[2]}"
        yield because(Cause.RAY_OOM, text, MORE_MEMORY)


def _may_wait_in_ray(subject: Data) -> bool:
    if subject["kind"] == "RayService":
        return not holds(subject, "Ready") or holds(subject, "UpgradeInProgress")
    return bool(subject["kind"] == "RayJob" and at(subject, "status", "jobStatus") != "RUNNING")


def _waiting(ray: RayState, cluster: Subject, scope: Scope) -> Iterator[tuple[str, Fault]]:
    groups = ray_pods(cluster, scope)
    # What runs inside a placement group is counted with the group.
    actors = [actor for actor in ray.actors if not actor.get("placement_group_id")]
    tasks = [
        task for task in ray.tasks if not task.get("placement_group_id") and _is_own(ray, task)
    ]
    holding = [*map(_actor, actors), *map(_placement_group, ray.placement_groups)]
    rows = zip(holding, (*actors, *ray.placement_groups), strict=True)
    waiting = [d for d, row in rows if row["state"].startswith("PENDING") and _is_own(ray, row)]
    found = [shortage_of([(d, 1)], groups) for d, _ in _counted([*waiting, *map(_task, tasks)])]
    if waiting and not any(found):
        found = [shortage_of(_counted(holding), groups)]
    yield from filter(None, found)


def _is_own(ray: RayState, row: Data) -> bool:
    if ray.job is None:
        return True
    supervisor = f"_ray_internal_job_actor_{ray.job.get('submission_id')}"
    made_by = row.get("job_id") or row.get("creator_job_id")
    return bool(row.get("name") == supervisor or made_by == ray.job.get("job_id"))


def _counted(demands: list[Demand]) -> list[tuple[Demand, int]]:
    keys = [repr((demand.name, demand.requests)) for demand in demands]
    counts, alike = Counter(keys), dict(zip(keys, demands, strict=True))
    return [(one, counts[key]) for key, one in alike.items() if one.requests[0].needs]


def _task(task: Data) -> Demand:
    return Demand(f"task {task['name']}", "task", Field(None), (_request(task),))


def _actor(actor: Data) -> Demand:
    kind, *names = actor["class_name"].split(":")
    demand = Demand(f"actor {actor['class_name']}", "actor", Field(None), (_request(actor),))
    if kind == "ServeReplica" and names:
        return replace(demand, name=f"Serve deployment {names[-1]}", unit="replica")
    return (
        replace(demand, name="the entrypoint", unit="driver") if kind == "JobSupervisor" else demand
    )


def _placement_group(group: Data) -> Demand:
    bundles = (Request(ray_needs(bundle["unit_resources"])) for bundle in group["bundles"])
    name = f"placement group {group.get('name') or group['placement_group_id'][:8]}"
    return Demand(name, "placement group", Field(None), tuple(bundles), strategy="PACK")


def _request(row: Data) -> Request:
    needs = ray_needs(row.get("required_resources") or {})
    return Request(needs, selector=row.get("label_selector") or {})

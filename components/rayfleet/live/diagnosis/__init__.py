"""The reasons why an object is not ready, as a pure function of an `Observation`."""

from rayfleet.live.diagnosis import builtin, demands, exits, kueue, quota, ray, volcano
from rayfleet.live.diagnosis.cause import Cause
from rayfleet.live.diagnosis.obstacle import Obstacle, because
from rayfleet.live.diagnosis.placement import placement_causes
from rayfleet.live.observation import Observation, at, is_suspended
from rayfleet.render.bundle import Data

_BY_KIND = {
    "ray.io/RayCluster": ray.cluster,
    "ray.io/RayService": ray.service,
    "ray.io/RayJob": ray.job,
    "batch.volcano.sh/Job": volcano.job,
    "scheduling.volcano.sh/Queue": volcano.queue,
    "apps/Deployment": builtin.deployment,
    "apps/StatefulSet": builtin.stateful_set,
    "apps/DaemonSet": builtin.daemon_set,
    "batch/Job": builtin.job,
    "/PersistentVolumeClaim": builtin.claim,
    "/Service": builtin.load_balancer,
    "networking.k8s.io/Ingress": builtin.load_balancer,
}


def obstacles(seen: Observation) -> list[Obstacle]:
    """Empty when the object is ready in the form that its spec now has. A job is ready when it
    has succeeded."""
    group = seen.subject["apiVersion"].rpartition("/")[0]
    diagnose = _BY_KIND.get(f"{group}/{seen.subject['kind']}", builtin.false_conditions)
    found = list(diagnose(seen))
    if not found:
        return []
    said = [one.cause for one in found if one.cause in exits.DEATHS]
    return [*(one for one in underlying_causes(seen) if one.cause not in said), *found]


def underlying_causes(seen: Observation) -> list[Obstacle]:
    """What no status says outright. A workload that is ready can have them too, as when its
    autoscaler's next pod has no place."""
    status = seen.subject.get("status")
    if at(status, "jobStatus") == "SUCCEEDED" or at(status, "state", "phase") == "Completed":
        return []
    found = [*demands.memory_kills(seen), *exits.past_deaths(seen)]
    if has_ended(seen.subject):
        # A submitter exits as its job does, which says nothing more.
        return [one for one in (*found, *exits.evictions(seen)) if one.cause is not Cause.CRASH]
    if is_suspended(seen.subject) and not kueue.holds_back(seen.subject):
        text = "its spec has suspend: true, so it has no pods"
        return [because(Cause.SUSPENDED, text, "Set suspend to false.")]
    return [
        *kueue.admission_causes(seen),
        *quota.refused_pods(seen),
        *placement_causes(seen),
        *demands.unmet_demands(seen),
        *found,
        *exits.evictions(seen),
    ]


def has_ended(job: Data) -> bool:
    """Whether a RayJob or a Volcano Job is over, for better or worse."""
    status = job.get("status")
    volcano_phases = ("Completed", *volcano.FAILED_PHASES)
    return (
        at(status, "jobDeploymentStatus") in ray.ENDED_STATUSES
        or at(status, "state", "phase") in volcano_phases
    )

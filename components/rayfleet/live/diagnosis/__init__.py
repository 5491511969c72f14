"""The reasons why an object is not ready, as a pure function of an `Observation`."""

from rayfleet.live.diagnosis import builtin, ray, volcano
from rayfleet.live.diagnosis.obstacle import Obstacle
from rayfleet.live.observation import Observation, at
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
    return list(diagnose(seen))


def has_ended(job: Data) -> bool:
    """Whether a RayJob or a Volcano Job is over, for better or worse."""
    status = job.get("status")
    volcano_phases = ("Completed", *volcano.FAILED_PHASES)
    return (
        at(status, "jobDeploymentStatus") in ray.ENDED_STATUSES
        or at(status, "state", "phase") in volcano_phases
    )

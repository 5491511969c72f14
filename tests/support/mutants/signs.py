"""Reads from a trial's namespace whether its workloads have started, and if not, why."""

import re

from tests.support.side_by_side import collection, holds

_RAY_CLUSTER, _RAY_JOB = ("ray.io/v1", "RayCluster"), ("ray.io/v1", "RayJob")
_JOB = ("batch/v1", "Job")
_MADE_BY = {
    "RayJob": (_RAY_CLUSTER,),
    "RayService": (_RAY_CLUSTER,),
    "RayCronJob": (_RAY_JOB, _RAY_CLUSTER),
}
_GOOD_CONDITIONS = ("PodScheduled", "QuotaReserved", "Active", "ValidationSucceeded")
REFUSED_BY_OPERATOR = re.compile(r"^(Invalid|ValidationFailed|ValidationSucceeded)")
POD_REFUSED = re.compile(r"^Failed\w*Creat.*(is invalid|is forbidden|denied the request)", re.S)


def in_namespace(api, tag, api_version, kind):
    body = {"apiVersion": api_version, "kind": kind, "metadata": {"namespace": tag}}
    return api.items(collection(body) + "?resourceVersion=0")


def have_started(api, tag, objects, pods):
    """Whether every pod that the objects ask for runs, or has succeeded."""
    phases = {pod["status"]["phase"] for pod in pods}
    if not pods or phases - {"Running", "Succeeded"}:
        return False
    kinds = [(body["apiVersion"], body["kind"]) for body in objects if body["kind"] in _IS_UP]
    kinds += [made for body in objects for made in _MADE_BY.get(body["kind"], ())]
    for api_version, kind in kinds:
        found = in_namespace(api, tag, api_version, kind)
        if not any(_IS_UP[kind](one.get("spec", {}), one.get("status", {})) for one in found):
            return False
    submitters = in_namespace(api, tag, *_JOB) if _RAY_JOB in kinds else ()
    return all(job["status"].get("ready") or job["status"].get("succeeded") for job in submitters)


def _job_is_up(spec, status):
    if "tasks" in spec:
        return status.get("running") == sum(task.get("replicas", 0) for task in spec["tasks"])
    return holds({"status": status}, "Complete")


def _replicas_are_up(spec, status):
    return status.get("readyReplicas") == spec["replicas"]


_IS_UP = {
    "Job": _job_is_up,
    "Deployment": _replicas_are_up,
    "StatefulSet": _replicas_are_up,
    "RayCluster": lambda _, status: status.get("state") == "ready",
    "RayJob": lambda _, status: status.get("jobDeploymentStatus") == "Running",
}


def asks_for_no_pod(objects):
    """Such a mutant neither runs nor fails."""
    for body in objects:
        spec = body.get("spec", {})
        if spec.get("schedule", "* * * * *") != "* * * * *":
            return True
        if 0 in (spec.get(key) for key in ("replicas", "parallelism", "completions")):
            return True
    return False


def signs(api, tag, paths, pods):
    """What the controllers and schedulers have said against the objects at `paths`, or the pods."""
    events = in_namespace(api, tag, "v1", "Event")
    found = [f"{e['reason']}: {e.get('message')}" for e in events if e["type"] == "Warning"]
    workloads = in_namespace(api, tag, "kueue.x-k8s.io/v1beta2", "Workload")
    jobs = in_namespace(api, tag, *_RAY_JOB)
    for one in (*pods, *workloads, *jobs, *filter(None, map(api.get, paths))):
        status = one.get("status", {})
        if status.get("jobDeploymentStatus") == "ValidationFailed":
            found.append(f"ValidationFailed: {status.get('message')}")
        for condition in status.get("conditions", ()):
            if condition.get("type") in _GOOD_CONDITIONS and condition["status"] == "False":
                found.append(f"{condition['type']}: {condition.get('message')}")
    return list(dict.fromkeys(sign[:400] for sign in found))

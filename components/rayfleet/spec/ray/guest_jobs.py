"""Jobs that run on a standing Ray cluster: what they take from it, and what they cannot set."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pydantic.alias_generators import to_camel

from rayfleet.fieldpath import FieldPath
from rayfleet.spec.problems import Problem, choices, shown
from rayfleet.spec.teams.defaults import Raw, raw_map, with_workloads_edited

if TYPE_CHECKING:
    from rayfleet.spec.ray.job import RayJobSpec
    from rayfleet.spec.ray.section import RaySpec

_INHERITED = ("version", "python", "namespace", "cluster", "queue")
GUEST_FIELDS = frozenset((
    *_INHERITED, "ray_cluster", "entrypoint", "runtime_env", "driver", "demands", "submit_from",
    "deadline_seconds", "schedule", "time_zone", "labels", "annotations", "patch", "wait",
    "timeout_seconds", "adopted", "hand_back", "job_id", "omit", "list_order",
))  # fmt: skip
"""The fields that mean something for a job that has no pods of its own."""
GUEST_DEFAULTS = frozenset(map(to_camel, GUEST_FIELDS - {*_INHERITED, "submit_from"}))
"""The keys that such a job takes from a stack's `defaults`."""
_FOLLOW_THE_VERSION = {"auth", "cuda"}
_FIXES = {
    "env": "Use runtimeEnv.envVars, or set it on the cluster.",
    "retries": "Remove it: KubeRay retries a job only on a new cluster.",
}


def with_host_defaults(sections: Raw, problems: list[Problem]) -> Raw:
    """Gives each job with a `rayCluster` that cluster's version, namespace and queue."""
    hosts = raw_map(raw_map(sections.get("ray")).get("clusters"))

    def edit(origin: FieldPath, job: Raw) -> Raw:
        if origin[:2] != ("ray", "jobs"):
            return job
        name, meant = job.get("rayCluster"), job.get("cluster")
        if not name and meant in list(hosts) and meant not in raw_map(sections.get("clusters")):
            message = f"cluster names a Kubernetes cluster, and {shown(meant)} is a Ray cluster."
            problems.append(Problem((*origin, "cluster"), message, f"Write rayCluster: {meant}."))
            name, job = meant, {key: value for key, value in job.items() if key != "cluster"}
        if not isinstance(name, str):
            return job
        if name not in hosts and "version" not in job:
            fix = "For one outside this stack, give its version and namespace."
            fix = f"{choices(name, list(hosts))} {fix}" if hosts else fix
            message = f"There is no Ray cluster {shown(name)}."
            problems.append(Problem((*origin, "rayCluster"), message, fix))
            return job | {"version": "9.9.9"}  # So that one mistake gives one error.
        host = raw_map(hosts.get(name))
        has_own_queue = "schedule" in job or job.get("adopted")
        keys = (key for key in _INHERITED if not (key == "queue" and has_own_queue))
        return {key: host[key] for key in keys if key in host} | job

    return with_workloads_edited(sections, edit)


def guest_problems(job: "RayJobSpec") -> Iterator[Problem]:
    implied = _FOLLOW_THE_VERSION | {*job.when_adopted} if job.adopted else _FOLLOW_THE_VERSION
    for name in sorted(job.model_fields_set - GUEST_FIELDS - implied):
        message = f"The job runs on the pods of {job.ray_cluster}, and has none of its own."
        yield Problem((to_camel(name),), message, _FIXES.get(name, "Set it on the cluster."))
    if job.submit_from not in (None, "operator"):
        message = "The operator submits a job to a standing cluster, with the cluster's token."
        yield Problem(("submitFrom",), message, "Remove it.")


def host_problems(ray: "RaySpec") -> Iterator[Problem]:
    for name, job in ray.jobs.items():
        if (host := ray.clusters.get(job.ray_cluster or "")) is None:
            continue
        at = ("jobs", name, "rayCluster")
        if host.placement:
            message = f"Karmada places {job.ray_cluster}, so the job could land on another member."
            yield Problem(at, message, "Give the cluster a `cluster`, or the job workers.")
        elif host.upgrade == "sideBySide":
            message = f"With upgrade: sideBySide, the name of {job.ray_cluster} keeps changing."
            yield Problem(at, message, "Remove that, or use `rayfleet submit`.")
        elif host.auth == "kubernetes":
            message = f"The operator has no token for {job.ray_cluster}, with auth: kubernetes."
            yield Problem(at, message, "Use auth: token.")
        for key in ("version", "namespace", "cluster"):
            ours, theirs = getattr(job, key), getattr(host, key)
            if ours and theirs and ours != theirs:
                message = f"The job has {key} {ours}, and {job.ray_cluster} has {theirs}."
                yield Problem(("jobs", name, key), message, "Remove it: the job takes its host's.")

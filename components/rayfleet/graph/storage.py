"""The use of stores on one cluster: claims by namespace, and AWS roles by ServiceAccount."""

from collections.abc import Iterator

from rayfleet.graph.cluster_view import ClusterView
from rayfleet.render.aws.handles import ClusterHandle
from rayfleet.render.aws.iam import Identity
from rayfleet.render.bundle import Data
from rayfleet.render.pods import WorkloadPods
from rayfleet.render.ray.workloads import ray_kind
from rayfleet.render.storage.access import bucket_statements, code_statements
from rayfleet.render.storage.code import code_objects
from rayfleet.render.teams.stores import team_stores
from rayfleet.spec.problems import Problem
from rayfleet.spec.teams.team import STORES_ACCOUNT


def workload_pods(view: ClusterView) -> list[WorkloadPods]:
    platform = view.platform
    found = [
        WorkloadPods(ray_kind(spec), name, spec, platform, ("ray", key, name))
        for key, name, spec in (view.ray.workloads() if view.ray else ())
    ]
    for name, job in view.volcano.jobs.items() if view.volcano else ():
        found.append(WorkloadPods("VolcanoJob", name, job, platform, ("volcano", "jobs", name)))
    return found


def claiming_namespaces(view: ClusterView) -> dict[str, list[str]]:
    """For each file system in use, the namespaces that use it."""
    namespaces: dict[str, set[str]] = {}
    for pods in workload_pods(view):
        for one in pods.attached:
            if one.store.is_file_system:
                namespaces.setdefault(one.name, set()).add(pods.spec.namespace)
    for team, spec in view.teams.items():
        for one in team_stores(team, spec, view.platform):
            if one.store.is_file_system:
                namespaces.setdefault(one.name, set()).add(spec.namespace_of(team))
    return {name: sorted(used) for name, used in sorted(namespaces.items())}


def reading_namespaces(view: ClusterView, store: str) -> list[str]:
    """The namespaces of teams that may only read `store`.

    Their pods decide how a claim is mounted, so the volume itself must be read-only.
    """
    return [
        spec.namespace_of(team)
        for team, spec in view.teams.items()
        if any(
            one.name == store and one.read_only for one in team_stores(team, spec, view.platform)
        )
    ]


def reach_problems(view: ClusterView) -> Iterator[Problem]:
    yield from _code_problems(view)
    for pods in workload_pods(view):
        for one in pods.attached:
            at = (*pods.origin, "stores" if one.name in pods.spec.stores else "readOnlyStores")
            if one.store.s3 and not view.spec.aws and not pods.spec.service_account:
                yield Problem(
                    at,
                    f"Cluster {view.name} is not known to be on EKS, so nothing gives the pods "
                    f"credentials for {one.name}.",
                    "Describe it under existing.eks, name a serviceAccount that has a role, or "
                    "use s3Compatible with keys.",
                )
            if (
                one.store.is_file_system
                and one.store.is_created
                and one.name not in view.new_stores
            ):
                yield Problem(
                    at,
                    f"{one.name} is in the VPC of cluster {one.store.cluster}, out of reach of "
                    f"{view.name}.",
                    "Give this cluster a store of its own, or share data through S3.",
                )


def _code_problems(view: ClusterView) -> Iterator[Problem]:
    """A new role would restart the cluster, which adding a job must not do."""
    for job, host in _guests(view):
        has_access = host.has_role or host.has_own_keys or host.spec.service_account
        if view.spec.aws and not has_access and (code := code_objects(job.spec)):
            yield Problem(
                (*job.origin, "runtimeEnv"),
                f"The pods of {host.name} fetch this code, and have no AWS role to do it with.",
                f"Add a store for the bucket {code[0].partition('/')[0]} to the readOnlyStores of "
                f"{host.name}, which restarts it once.",
            )


def _guests(view: ClusterView) -> list[tuple[WorkloadPods, WorkloadPods]]:
    """Each job on one of the stack's standing clusters, with that cluster."""
    found = workload_pods(view)
    clusters = {pods.name: pods for pods in found if pods.kind == "RayCluster"}
    return [(job, clusters[job.host]) for job in found if job.host and job.host in clusters]


def workload_identities(view: ClusterView, cluster: ClusterHandle) -> list[Identity]:
    """A ServiceAccount has one role, so workloads that share one share their grants."""
    sharing: dict[tuple[str, str], list[WorkloadPods]] = {}
    for pods in workload_pods(view):
        if pods.service_account and pods.has_role:
            sharing.setdefault((pods.spec.namespace, pods.service_account), []).append(pods)
    guests, partition = _guests(view), cluster.partition

    def statements(users: list[WorkloadPods]) -> list[Data]:
        origins = {pods.origin for pods in users}
        fetching = [*users, *(job for job, host in guests if host.origin in origins)]
        code = (one for pods in fetching for one in code_objects(pods.spec))
        return [
            *bucket_statements((one for pods in users for one in pods.buckets), partition),
            *code_statements(code, view.platform.stores, partition),
        ]

    grants = {account: (statements(users), users[0].origin) for account, users in sharing.items()}
    for team, spec in view.teams.items():
        if buckets := [one for one in team_stores(team, spec, view.platform) if one.store.s3]:
            granted = bucket_statements(buckets, partition)
            grants[spec.namespace_of(team), STORES_ACCOUNT] = (granted, ("teams", team, "stores"))
    return [Identity(*account, *grant) for account, grant in sorted(grants.items())]

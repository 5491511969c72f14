"""Validates a stack's teams against its clusters, queues, stores and workloads."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rayfleet.spec.problems import Problem
from rayfleet.spec.teams.team import TeamSpec
from rayfleet.spec.workload import WorkloadSpec

if TYPE_CHECKING:
    from rayfleet.spec.stack import StackSpec


def clusters_of(stack: "StackSpec", team: TeamSpec) -> list[str]:
    usual = stack.karmada.members if stack.karmada else stack.clusters
    return sorted(set(team.clusters or usual))


def teams_on(stack: "StackSpec", cluster: str) -> dict[str, TeamSpec]:
    teams = sorted(stack.teams.items())
    return {name: team for name, team in teams if cluster in clusters_of(stack, team)}


def team_problems(stack: "StackSpec") -> Iterator[Problem]:
    owners = dict.fromkeys(_operator_namespaces(stack), "an operator")
    workloads = defaultdict(list)
    for origin, workload in stack.workloads():
        workloads[workload.namespace].append((origin, workload))
    for name, team in sorted(stack.teams.items()):
        found = [
            *team.namespace_problems(name),
            *_queue_problems(stack, team),
            *_cluster_problems(stack, team),
            *_role_problems(stack, team),
            *_store_problems(stack, team),
        ]
        namespace = team.namespace_of(name)
        if (owner := owners.setdefault(namespace, f"team {name}")) != f"team {name}":
            message = f"The namespace {namespace} already belongs to {owner}."
            found.append(Problem(("namespace",), message, "Set namespace to another name."))
        yield from (problem.under("teams", name) for problem in found)
        for origin, workload in workloads[namespace]:
            yield from (p.under(*origin) for p in _workload_problems(stack, name, workload))


def _workload_problems(stack: "StackSpec", name: str, workload: WorkloadSpec) -> Iterator[Problem]:
    """Members can use anything in their namespace, so no workload there may have more access."""
    team = stack.teams[name]
    clusters = clusters_of(stack, team)
    if not workload.placement and (cluster := stack.cluster_of(workload)) not in clusters:
        message = f"Team {name} has no namespace on cluster {cluster}."
        yield Problem(("cluster",), message, f"Allowed: {', '.join(clusters)}.")
    elif workload.placement and stack.karmada and set(clusters) != set(stack.karmada.members):
        named = workload.placement.members or workload.placement.weights
        if not named or set(named) - set(clusters):
            message = f"Team {name} has its namespace only on {', '.join(clusters)}."
            yield Problem(("placement", "members"), message, "Name members from among these.")
    fix = f"Use the team's own, or add it under rayfleet:teams.{name}"
    for index, store in enumerate(workload.stores):
        if store in team.read_only_stores and not stack.storage[store].read_only:
            message = f"Team {name} may only read {store}."
            yield Problem(("stores", index), message, "Move it to readOnlyStores.")
        elif store not in team.all_stores and not stack.storage[store].scratch:
            yield Problem(("stores", index), f"Team {name} has no store {store}.", f"{fix}.stores.")
    for index, store in enumerate(workload.read_only_stores):
        if store not in team.all_stores:
            message = f"Team {name} has no store {store}."
            yield Problem(("readOnlyStores", index), message, f"{fix}.readOnlyStores.")


def _operator_namespaces(stack: "StackSpec") -> Iterator[str]:
    for _, section in stack if stack.teams else ():
        overrides = getattr(section, "operator_overrides", {}).values()
        for operator in (getattr(section, "operator", None), *overrides):
            if namespace := getattr(operator, "namespace", None):
                yield namespace


def _queue_problems(stack: "StackSpec", team: TeamSpec) -> Iterator[Problem]:
    queues = stack.queues
    for index, name in enumerate(team.queues):
        if children := sorted(child for child, queue in queues.items() if queue.parent == name):
            yield Problem(
                ("queues", index),
                f"The queue {name} has children, and only a leaf queue takes workloads.",
                f"List those that the team may use: {', '.join(children)}.",
            )


def _cluster_problems(stack: "StackSpec", team: TeamSpec) -> Iterator[Problem]:
    for index, name in enumerate(team.clusters or ()):
        if stack.karmada and name not in stack.karmada.members:
            yield Problem(
                ("clusters", index),
                f"Cluster {name} is not a member of the fleet.",
                f"Allowed: {', '.join(sorted(stack.karmada.members))}.",
            )


def _role_problems(stack: "StackSpec", team: TeamSpec) -> Iterator[Problem]:
    clusters = {name: stack.clusters[name] for name in clusters_of(stack, team)}
    if team.members.roles and not any(cluster.aws for cluster in clusters.values()):
        yield Problem(
            ("members", "roles"),
            "None of the team's clusters is known to be on EKS, so nothing would admit these.",
            "Describe the cluster under existing.eks, or name groups or users.",
        )
    for index, arn in enumerate(team.members.roles):
        for name, cluster in clusters.items():
            if cluster.eks and arn in (*cluster.eks.admin_roles, *cluster.eks.viewer_roles):
                yield Problem(
                    ("members", "roles", index),
                    f"{arn} is an admin or a viewer of cluster {name}, and EKS gives a role one "
                    "access entry.",
                    "Give the team a role of its own.",
                )


def _store_problems(stack: "StackSpec", team: TeamSpec) -> Iterator[Problem]:
    for index, name in enumerate(team.read_only_stores):
        if not (stack.storage[name].s3 or stack.storage[name].is_file_system):
            message = f"rayfleet cannot stop writes to a store like {name}."
            yield Problem(("readOnlyStores", index), message, "Move it to stores.")
        elif stack.storage[name].is_file_system and name == log_store_name(stack):
            message = f"Ray's logs are written to {name}, and a volume is read-only as a whole."
            yield Problem(("readOnlyStores", index), message, "Give the logs a store of their own.")
    for name in team.all_stores:
        store, at = stack.storage[name], ("stores" if name in team.stores else "readOnlyStores",)
        for cluster in clusters_of(stack, team):
            if store.s3 and not stack.clusters[cluster].aws:
                yield Problem(
                    at,
                    f"Cluster {cluster} is not known to be on EKS, so nothing gives the team's "
                    f"pods credentials for {name}.",
                    "Describe it under existing.eks, or use s3Compatible with keys.",
                )
            if store.is_file_system and store.is_created and stack.cluster_of(store) != cluster:
                yield Problem(
                    at,
                    f"{name} is in the VPC of cluster {store.cluster}, out of reach of {cluster}.",
                    "Narrow the team's clusters, or share data through S3.",
                )


def log_store_name(stack: "StackSpec") -> str | None:
    return stack.monitoring.logs.store if stack.monitoring and stack.monitoring.logs else None

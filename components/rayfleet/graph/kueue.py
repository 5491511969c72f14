"""Which namespaces get LocalQueues, and what keeps a stack's Kueue from working."""

from collections.abc import Iterator, Sequence

from rayfleet.fieldpath import FieldPath
from rayfleet.graph.cluster_view import ClusterView
from rayfleet.graph.namespaces import namespace_users
from rayfleet.render.kueue.queues import leaf_queues
from rayfleet.render.kueue.quotas import quota_problems
from rayfleet.spec.problems import Problem


def local_queues(view: ClusterView) -> dict[str, list[str]]:
    """By namespace. A team's has the team's queues, and any other has all."""
    if view.kueue is None:
        return {}
    queues = leaf_queues(view.kueue)
    users = namespace_users(view).items()
    namespaces = {"default", *(name for name, parts in users if not _is_the_platforms(parts))}
    found = dict.fromkeys(sorted(namespaces - set(view.kueue.ignored_namespaces)), queues)
    for name, team in view.teams.items():
        found[team.namespace_of(name)] = [queue for queue in queues if queue in team.queues]
    return {namespace: names for namespace, names in found.items() if names}


def _is_the_platforms(users: Sequence[FieldPath]) -> bool:
    """A namespace that only placed workloads need has no users."""
    return bool(users) and all(
        user[0] == "monitoring" or user[1:] == ("operator",) or user[2:] == ("ingress",)
        for user in users
    )


def kueue_problems(views: Sequence[ClusterView]) -> Iterator[Problem]:
    """Every cluster has the same queues, so a quota is refused only if none can serve it."""
    unserved = [
        list(quota_problems(view.kueue, list(view.platform.pools.values()), _quotas_in(view)))
        for view in views
        if view.kueue
    ]
    for problem in unserved[0] if unserved else ():
        if all(any(other.path == problem.path for other in found) for found in unserved):
            yield problem
    for view in views:
        for workload in view.workloads():
            if (
                view.kueue
                and workload.kueue
                and workload.namespace in view.kueue.ignored_namespaces
            ):
                message = f"Kueue ignores the namespace {workload.namespace}, which has a workload."
                yield Problem(("kueue",), message, "Move that workload, or give it kueue: false.")


def _quotas_in(view: ClusterView) -> tuple[str]:
    return ("volcano" if view.volcano else "kueue",)

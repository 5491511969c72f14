"""What a ClusterQueue's preemption policies leave to the workloads that wait in it."""

from collections import defaultdict
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import known, labels_of, pods_of
from rayfleet.checks.model.kueue.entries import PRIORITY_LABEL, cluster_queue, entries_of
from rayfleet.checks.model.kueue.quotas import FlavorResource, Member, quota_tree
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.wording import listed


def _priorities(scope: Scope) -> dict[Member, set[str]]:
    """The priority classes of each ClusterQueue's workloads. That of one without is empty."""
    found = defaultdict(set)
    for subject in scope.of_kind(*WORKLOAD_KINDS):
        for entry in entries_of(subject, scope)[:1]:
            if queue := cluster_queue(entry.name, subject, scope):
                of_pods = (known(pod.spec["priorityClassName"]) for pod in pods_of(subject))
                found[queue].add(labels_of(subject).get(PRIORITY_LABEL) or next(of_pods, ""))
    return dict(found)


def _borrowers(scope: Scope) -> dict[tuple[Member, FlavorResource], list[Member]]:
    """By the root of their cohort, the queues that have workloads and may borrow."""
    found = defaultdict(list)
    for queue in scope.derived(_priorities):
        for root in scope.derived(quota_tree).ancestry(queue)[-1:]:
            for key in (key for key, quota in queue.quotas.items() if quota.borrowing != 0):
                found[root, key].append(queue)
    return dict(found)


@rule("kueue/never-preempts", kinds.CLUSTER_QUEUE, needs_others=True)
def never_preempts(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A ClusterQueue with workloads of several priorities, or with borrowers, says how it preempts.

    Both policies are `Never` by default: urgent work waits for what runs, and quota that was lent
    comes back only when the borrower ends. A policy that is written out is taken as meant.
    """
    policies, tree = subject.body["spec"]["preemption"], scope.derived(quota_tree)
    queue = tree.queues.get(subject.name)
    if queue is None or (policies["withinClusterQueue"] and policies["reclaimWithinCohort"]):
        return
    busy = scope.derived(_priorities)
    if len(classes := busy.get(queue, set())) > 1 and not policies["withinClusterQueue"]:
        yield warning(
            policies["withinClusterQueue"],
            f"Its workloads have the priorities {listed(sorted(c or 'none' for c in classes))}, "
            "and by default none preempts another.",
            "Set preemption.withinClusterQueue: LowerPriority.",
        )
    line = tree.ancestry(queue)
    if queue not in busy or not line or policies["reclaimWithinCohort"]:
        return
    lent = [key for key, quota in queue.quotas.items() if quota.nominal and quota.lending != 0]
    borrowers = scope.derived(_borrowers)
    others = (one for key in lent for one in borrowers.get((line[-1], key), ()) if one is not queue)
    if other := next(others, None):
        yield warning(
            policies["reclaimWithinCohort"],
            f"{other.name} can borrow its quota, and by default it never takes that back.",
            "Set preemption.reclaimWithinCohort: Any, or a lendingLimit of 0.",
        )

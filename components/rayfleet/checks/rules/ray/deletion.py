"""A RayJob's deletionStrategy."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from rayfleet.checks.field import Field
from rayfleet.checks.model.ray.cluster import JOB_KINDS, RayClusterView, cluster_of
from rayfleet.checks.rule import Fault, error, rule
from rayfleet.checks.scope import Scope, Subject

_ORDER = ("DeleteWorkers", "DeleteCluster", "DeleteSelf")


@rule("ray/invalid-deletion-strategy", *JOB_KINDS)
def invalid_deletion_strategy(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A deletionStrategy is complete, in order, and possible for the job.

    It has deletionRules, or both onSuccess and onFailure. Rules exclude shutdownAfterJobFinishes,
    and for one condition delete workers, then the cluster, then the job. A selected cluster cannot
    be deleted, nor can autoscaled workers. KubeRay otherwise marks the job ValidationFailed.
    """
    cluster = cluster_of(subject)
    strategy = cluster.job["deletionStrategy"]
    if not strategy:
        return
    rules = list(strategy["deletionRules"])
    older = [strategy["onSuccess"], strategy["onFailure"]]
    shutdown = cluster.job["shutdownAfterJobFinishes"]
    if rules and any(older):
        yield error(strategy, "deletionRules exclude onSuccess and onFailure.", "Keep the rules.")
    elif rules and shutdown.flag():
        yield error(
            shutdown,
            "shutdownAfterJobFinishes and deletionRules exclude each other.",
            "Remove shutdownAfterJobFinishes, and any TTL beside it.",
        )
    elif not rules and not all(outcome["policy"] for outcome in older):
        yield error(
            strategy,
            "deletionStrategy has neither deletionRules nor a policy for both onSuccess and "
            "onFailure.",
            "Write deletionRules.",
        )
    for holder in rules or older:
        if obstacle := _obstacle(holder["policy"].text(), cluster):
            yield error(
                holder["policy"],
                f"The policy {holder['policy'].raw} is not supported with {obstacle}.",
                "Choose another policy.",
            )
    yield from _rule_faults(rules)


def _obstacle(policy: str | None, cluster: RayClusterView) -> str | None:
    if policy in ("DeleteCluster", "DeleteWorkers") and cluster.job["clusterSelector"].raw:
        return "a clusterSelector"
    if policy == "DeleteWorkers" and cluster.autoscaling:
        return "enableInTreeAutoscaling"
    if policy == "DeleteNone" and cluster.job["shutdownAfterJobFinishes"].flag():
        return "shutdownAfterJobFinishes"
    return None


def _rule_faults(rules: list[Field]) -> Iterator[Fault]:
    ttls: dict[str, dict[str | None, Field]] = defaultdict(dict)
    for item in rules:
        condition, policy = item["condition"], item["policy"].text()
        stated = [key for key in ("jobStatus", "jobDeploymentStatus") if condition[key]]
        if len(stated) != 1:
            message = "A condition needs exactly one of jobStatus and jobDeploymentStatus."
            yield error(condition, message, "Write one rule for each.")
            continue
        when = f"{stated[0]} {condition[stated[0]].text()}"
        if (condition["ttlSeconds"].integer() or 0) < 0:
            yield error(condition["ttlSeconds"], "ttlSeconds is negative.", "Use 0 or more.")
        if policy in ttls[when]:
            yield error(item, f"There are two rules for {policy} on {when}.", "Keep one.")
        ttls[when][policy] = condition["ttlSeconds"]
    for when, by_policy in ttls.items():
        steps = [(p, by_policy[p].integer() or 0) for p in _ORDER if p in by_policy]
        for (earlier, first), (later, second) in pairwise(steps):
            if second < first:
                yield error(
                    by_policy[later],
                    f"On {when}, ttlSeconds of {later} ({second}) is below that of {earlier} "
                    f"({first}).",
                    f"Order the TTLs as {' <= '.join(_ORDER)}.",
                )

"""RayJobs that would run again unasked."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.faults.reruns import is_deployed_by_rayfleet, runs_again
from rayfleet.checks.model.accessors import containers_of, items, known
from rayfleet.checks.model.ray.cluster import by_name
from rayfleet.checks.model.ray.operator import Operator, operator_for
from rayfleet.checks.rule import Fault, rule
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject

_DELETES_JOBS = "DELETE_RAYJOB_CR_AFTER_JOB_FINISHES"


@rule("ray/finished-job-runs-again", kinds.RAY_JOB, needs_others=True)
def finished_job_runs_again(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A RayJob that rayfleet deploys is not deleted when it ends.

    The finished object is the only record that the job has run. The policy DeleteSelf deletes it,
    and so does an operator with DELETE_RAYJOB_CR_AFTER_JOB_FINISHES. The next `pulumi up` that
    refreshes then creates it anew. Waive this for a job that may run at any `up`.
    """
    if not is_deployed_by_rayfleet(subject):
        return
    spec = subject.body["spec"]
    strategy, teardown = spec["deletionStrategy"], spec["shutdownAfterJobFinishes"]
    holders = [*items(strategy["deletionRules"]), strategy["onSuccess"], strategy["onFailure"]]
    policies = [one["policy"] for one in holders if known(one["policy"]) == "DeleteSelf"]
    operator = operator_for(subject, scope)
    if policies:
        cause = "With the policy DeleteSelf, KubeRay deletes the job after it ends."
        yield runs_again(policies[0], cause, "Use DeleteCluster, which frees the same resources.")
    elif teardown.raw is True and not strategy.raw and operator and _deletes_jobs(operator):
        cause = f"{operator.subject} has {_DELETES_JOBS}, so it deletes the job after it ends."
        yield runs_again(teardown, cause, "Remove that variable from the operator.")


def _deletes_jobs(operator: Operator) -> bool:
    subject = operator.subject
    holders = [subject.body["values"]] if subject.kind == HELM_RELEASE else containers_of(subject)
    variables = (by_name(holder["env"]).get(_DELETES_JOBS) for holder in holders)
    return any(str(one["value"].raw).lower() == "true" for one in variables if one is not None)

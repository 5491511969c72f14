"""Volcano Jobs that would run again unasked."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.faults.reruns import is_deployed_by_rayfleet, runs_again
from rayfleet.checks.rule import Fault, rule
from rayfleet.checks.scope import Scope, Subject


@rule("volcano/finished-job-runs-again", kinds.VOLCANO_JOB)
def finished_job_runs_again(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Volcano Job that rayfleet deploys has no ttlSecondsAfterFinished.

    The finished object is the only record that the job has run. Once Volcano has deleted it, the
    next `pulumi up` that refreshes creates it anew. Waive this for a job that may run at any `up`.
    """
    ttl = subject.body["spec"]["ttlSecondsAfterFinished"]
    if ttl.raw is not None and is_deployed_by_rayfleet(subject):
        yield runs_again(
            ttl,
            "With ttlSecondsAfterFinished, Volcano deletes the job after it ends.",
            "Remove ttlSecondsAfterFinished: finished pods hold no CPU, memory or GPU.",
        )

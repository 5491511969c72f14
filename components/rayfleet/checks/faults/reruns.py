"""The fault of a job that rayfleet deploys, and that is deleted when it ends."""

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import mapping
from rayfleet.checks.rule import Fault, warning
from rayfleet.checks.scope import Subject
from rayfleet.render.objects import REVISION_ANNOTATION


def is_deployed_by_rayfleet(job: Subject) -> bool:
    return REVISION_ANNOTATION in mapping(job.body["metadata"]["annotations"])


def runs_again(at: Field, cause: str, fix: str) -> Fault:
    """A warning, since the first release deployed such jobs."""
    return warning(
        at,
        f"{cause} Pulumi or Karmada would find the job missing and create it, so it would run "
        "again with no edit.",
        f"{fix} To delete the job, remove it from the stack.",
    )

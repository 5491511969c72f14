"""The labels and annotations that Kueue's webhooks read."""

import re
from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import known
from rayfleet.checks.model.kueue.entries import entries_of, own_entry
from rayfleet.checks.rule import Fault, error, rule
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.conventions.labels import KUEUE_GROUP_LABEL, KUEUE_GROUP_SIZE_ANNOTATION

_PREFIX = "kueue.x-k8s.io/"


def _count(at: Field) -> int:
    """0 for anything but a positive whole number."""
    return int(at.raw) if re.fullmatch(r"\+?[0-9]{1,9}", at.text() or "") else 0


@rule("kueue/invalid-annotation", *WORKLOAD_KINDS, needs_others=True)
def invalid_annotation(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A workload's time limit, partial admission and pod group are as Kueue's webhook requires.

    The limit is in seconds. A job's least parallelism is below its parallelism. A pod group has
    both its name and its total count.
    """
    metadata, spec = subject.body["metadata"], subject.body["spec"]
    for entry in entries_of(subject, scope):
        own = entry.template["metadata"] if entry.template else Field(None)
        name, size = own["labels"], own["annotations"][KUEUE_GROUP_SIZE_ANNOTATION]
        is_named = name[KUEUE_GROUP_LABEL] or own["annotations"][KUEUE_GROUP_LABEL]
        # The size of a Ray or Volcano group has a rule of its own.
        if subject.kind == "Pod" and (bool(is_named) != bool(size) or (size and not _count(size))):
            yield error(
                size or name,
                "Kueue refuses a pod group without both a name and a positive total count.",
                f"Set the label {KUEUE_GROUP_LABEL} and the annotation "
                f"{KUEUE_GROUP_SIZE_ANNOTATION}.",
            )
    if not own_entry(subject, scope):
        return
    if (at := metadata["labels"][f"{_PREFIX}max-exec-time-seconds"]).text() and not _count(at):
        yield error(at, "Kueue takes only a positive number of seconds.", 'Write it like "3600".')
    if subject.kind != "batch/Job":
        return
    parallelism, completions = (spec[key].integer() for key in ("parallelism", "completions"))
    pods = min(parallelism or 1, completions or parallelism or 1)
    at = metadata["annotations"][f"{_PREFIX}job-min-parallelism"]
    if at.text() and not 0 < _count(at) < pods:
        message = f"Kueue takes only a number above 0 and below the job's {pods} pods."
        yield error(at, message, "Lower it, or remove it.")
    at = metadata["annotations"][f"{_PREFIX}job-completions-equal-parallelism"]
    is_alike = known(spec["completionMode"]) == "Indexed" and parallelism == completions
    if at.raw == "true" and not is_alike:
        message = "Kueue takes this only on an Indexed job whose completions are its parallelism."
        yield error(at, message, "Set completionMode and completions, or remove it.")

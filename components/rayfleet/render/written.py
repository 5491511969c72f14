"""Tells an edit of a job from a change in its surroundings. `kubernetes/revision.py` uses that."""

from dataclasses import replace

from rayfleet.render.bundle import Manifest
from rayfleet.render.objects import revision_of
from rayfleet.render.pods import WorkloadPods
from rayfleet.render.storage.attachments import claim_name

WAIT_FIELDS = {"wait", "timeout_seconds"}
_NOT_IN_PODS = {"network", "demands", "placement", *WAIT_FIELDS}


def as_written(job: Manifest, pods: WorkloadPods) -> Manifest:
    own = pods.spec.model_dump(exclude=_NOT_IN_PODS, exclude_defaults=True, warnings=False)
    # A claim cannot be deleted under a finished pod either, so a job must follow its store.
    claims = [claim_name(one.name, one.store) for one in pods.attached if one.store.is_file_system]
    return replace(job, written=revision_of([own, claims]))

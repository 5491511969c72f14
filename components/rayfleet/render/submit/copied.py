"""A new job from a RayJob or RayCronJob that is on the cluster."""

from copy import deepcopy
from dataclasses import replace

from rayfleet.conventions.labels import (
    DEMANDS_ANNOTATION,
    KUEUE_QUEUE_LABEL,
    QUEUE_LABEL,
    WAIVERS_ANNOTATION,
)
from rayfleet.errors import InputError
from rayfleet.render.bundle import Data
from rayfleet.render.kueue.admission import Admission, send_through_kueue
from rayfleet.render.objects import kubernetes_object
from rayfleet.render.pod_specs import map_at, pod_templates
from rayfleet.render.publication import Publication
from rayfleet.render.submit.job import SUBMITTED_LABEL, without_kueue
from rayfleet.render.teams.names import SCHEDULED_BY_LABEL

_NOT_COPIED = ("suspend", "jobId", "managedBy", "deletionStrategy", "ttlSecondsAfterFinished")
_KEPT_ANNOTATIONS = (DEMANDS_ANNOTATION, WAIVERS_ANNOTATION)


def copied_job(name: str, original: Data, publication: Publication) -> Data:
    """Its pods keep their labels, so the original's network policy covers them. They also use its
    ServiceAccount, Secrets and ConfigMaps."""
    metadata = original["metadata"]
    spec = deepcopy(map_at(original, "spec", "jobTemplate") or original["spec"])
    if "rayClusterSpec" not in spec or spec.get("clusterSelector"):
        raise InputError(f"{metadata['name']} has no cluster of its own to copy. Use --on CLUSTER.")
    if SUBMITTED_LABEL in map_at(metadata, "labels"):
        raise InputError(
            f"{metadata['name']} was submitted, and its folder and variables go with it. Run its "
            "`rayfleet submit` again, or name a job of the stack."
        )
    notes = map_at(metadata, "annotations")
    job = kubernetes_object(
        "ray.io/v1",
        "RayJob",
        name,
        metadata["namespace"],
        labels={k: v for k, v in map_at(metadata, "labels").items() if k != SCHEDULED_BY_LABEL},
        annotations={k: v for k, v in notes.items() if k in _KEPT_ANNOTATIONS},
        spec={key: value for key, value in spec.items() if key not in _NOT_COPIED}
        | {"shutdownAfterJobFinishes": True},
    )
    _queue(job, publication)
    return job


def _queue(job: Data, publication: Publication) -> None:
    """A schedule names no queue, and Kueue's marks on the original's pods are of that one gang."""
    labels, kueue = job["metadata"]["labels"], publication.platform.kueue
    if publication.team and not publication.platform.has_kueue_alone:
        labels.setdefault(QUEUE_LABEL, publication.queues[0])
    templates = list(pod_templates(job))
    marked = (map_at(one, "metadata", "labels") for one in (job, *templates))
    local = next(filter(None, (one.get(KUEUE_QUEUE_LABEL) for one in marked)), None)
    if local:
        for template in templates:
            template["metadata"] = without_kueue(map_at(template, "metadata"))
        labels.pop(KUEUE_QUEUE_LABEL, None)
        admission = replace(kueue or Admission({}), local_queues={local: local})
        send_through_kueue(job, admission, local)

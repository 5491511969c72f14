"""The editions of the pod defaults, and what tells whether an edit restarts a workload.

A changed pod template restarts a Ray cluster and reruns a job, and an upgrade of rayfleet must do
neither. So a new default goes into a new edition, and every old edition stays as it was released.
A running workload keeps its edition until an edit restarts it: see `kubernetes/pod_defaults.py`.

To add a default, raise `LATEST_POD_DEFAULTS` if the latest edition has been released. Then list a
function in `_DEFAULTS`, or test `pods.defaults` in a renderer. Only pod templates may differ
between editions.
"""

from collections.abc import Callable

from rayfleet.conventions.labels import (
    QUEUE_LABEL,
    RAY_PRIORITY_LABEL,
    TOPOLOGY_MODE_LABEL,
    TOPOLOGY_TIER_LABEL,
)
from rayfleet.render.bundle import Data
from rayfleet.render.kueue.admission import send_through_kueue
from rayfleet.render.mirror.images import mirror_containers
from rayfleet.render.objects import REVISION_ANNOTATION, revision_of
from rayfleet.render.patch import merged, patched_object
from rayfleet.render.pod_defaults.probes import probe_without_wget
from rayfleet.render.pod_defaults.security import hide_unrequested_gpus, meet_restricted_level
from rayfleet.render.pod_specs import map_at, pod_templates, ray_cluster_in
from rayfleet.render.pods import WorkloadPods

EDITION_ANNOTATION = "rayfleet.io/pod-defaults"
GANG_LABELS = (QUEUE_LABEL, RAY_PRIORITY_LABEL, TOPOLOGY_MODE_LABEL, TOPOLOGY_TIER_LABEL)

# Each with its first edition. It edits the object in place, and fills in only what is not set.
_DEFAULTS: list[tuple[int, Callable[[Data, WorkloadPods], None]]] = [
    (1, hide_unrequested_gpus),
    (1, meet_restricted_level),
    (1, probe_without_wget),
]


def finished_workload(body: Data, pods: WorkloadPods) -> Data:
    """A workload's object with the user's patch, pod defaults, image mirror and Kueue's marks.

    The patch is first, since it can add containers and give them GPUs.
    """
    body = patched_object(body, pods.spec.patch, pods.origin)
    if pods.host:
        return body
    for edition, add_default in _DEFAULTS:
        if edition <= pods.defaults:
            add_default(body, pods)
    if pods.defaults:
        mark = {"annotations": {EDITION_ANNOTATION: str(_edition_in_effect(pods))}}
        for template in pod_templates(body):
            template["metadata"] = merged(template.get("metadata"), mark)
    mirror_containers(body, pods.platform.image_mirror)
    if (kueue := pods.platform.kueue) and pods.spec.kueue:
        # A team's scheduled job names no queue, and takes that of its namespace.
        queue = pods.spec.queue or kueue.namespace_queues.get(pods.spec.namespace)
        send_through_kueue(body, kueue, queue, pods.spec.placement)
    return body


def _edition_in_effect(pods: WorkloadPods) -> int:
    """Pods that edition 2 leaves alone keep the mark of the first, and so their rendering."""
    is_resized_live = pods.kind == "RayService" and not pods.spec.placement
    return pods.defaults if pods.has_account_for_code or is_resized_live else min(pods.defaults, 1)


def restart_key(body: Data) -> str:
    """A hash that changes with the edits that restart a workload's pods, and with no others.

    It is the same for a rendered object and for that object as the API server returns it, except
    for a RayCronJob. There it follows the template of the next runs.
    """
    metadata, labels = map_at(body, "metadata"), map_at(body, "metadata", "labels")
    head = map_at(ray_cluster_in(body), "headGroupSpec", "template", "metadata")
    revisions = [
        map_at(owner, "annotations").get(REVISION_ANNOTATION) for owner in (metadata, head)
    ]
    # A job's own revision decides, since a placed job's pods differ by member.
    revision = revisions[0] or revisions[1] or map_at(body, "spec", "jobTemplate")
    gang = [labels.get(label) for label in GANG_LABELS] if head else []
    return revision_of([metadata.get("namespace"), revision, gang])

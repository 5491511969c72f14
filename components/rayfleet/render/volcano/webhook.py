"""Objects whose dry run shows that the webhook of Volcano, or of volcano-global, answers."""

from dataclasses import dataclass

from rayfleet.render.bundle import Data
from rayfleet.render.objects import kubernetes_object
from rayfleet.spec.volcano.section import VolcanoSpec

_NAME = "rayfleet-webhook-probe"


@dataclass(frozen=True)
class WebhookProbe:
    webhook: str
    """Its name in messages."""
    body: Data
    queue: str | None = None
    """A queue that Volcano creates through the webhook, and without which it denies jobs."""


def volcano_probe(spec: VolcanoSpec) -> WebhookProbe | None:
    """None if the stack writes nothing that the webhook judges."""
    if not (spec.queues or spec.jobs or (spec.topology and spec.topology.hyper_nodes)):
        return None
    body = kubernetes_object("scheduling.volcano.sh/v1beta1", "Queue", _NAME, spec={"weight": 1})
    uses_default = any(job.queue in (None, "default") for job in spec.jobs.values())
    return WebhookProbe("Volcano's webhook", body, "default" if uses_default else None)


def volcano_global_probe() -> WebhookProbe:
    body = kubernetes_object("batch.volcano.sh/v1alpha1", "Job", _NAME, "default", spec={})
    return WebhookProbe("volcano-global's webhook", body)

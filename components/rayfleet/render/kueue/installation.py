"""All that the `Kueue` component puts on a cluster."""

from dataclasses import dataclass, replace

from rayfleet.render.bundle import Manifest, Rendered
from rayfleet.render.kueue.config import render_operator
from rayfleet.render.kueue.objects import API_VERSION
from rayfleet.render.kueue.queues import QueueObjects
from rayfleet.render.kueue.quotas import restriction_problems
from rayfleet.render.objects import kubernetes_object
from rayfleet.render.platform import Platform
from rayfleet.render.volcano.queues import render_priority_class
from rayfleet.render.volcano.webhook import WebhookProbe
from rayfleet.spec.kueue import KueueSpec
from rayfleet.spec.problems import SpecError

PROBE = WebhookProbe(
    "Kueue's webhook", kubernetes_object(API_VERSION, "ResourceFlavor", "rayfleet-webhook-probe")
)


@dataclass(frozen=True)
class Installation:
    operator: Rendered
    queues: QueueObjects
    priority_classes: list[Manifest]

    def whole(self) -> Rendered:
        manifests = (*self.operator.manifests, *self.queues, *self.priority_classes)
        return replace(self.operator, manifests=manifests)


def render_installation(spec: KueueSpec, platform: Platform) -> Installation:
    pools = list(platform.pools.values())
    if problems := list(restriction_problems(spec, pools)):
        raise SpecError(problems)
    ignored = filter(None, (platform.kuberay.namespace, platform.prometheus.namespace))
    classes = [
        render_priority_class(name, one, "kueue")
        for name, one in sorted(spec.priority_classes.items())
    ]
    return Installation(render_operator(spec, ignored), QueueObjects(spec, pools), classes)

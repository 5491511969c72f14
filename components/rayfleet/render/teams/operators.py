"""Chart values that KubeRay and Volcano need on a cluster with teams."""

from typing import TypeVar

from rayfleet.conventions.operators import NAMESPACE_QUEUE_WEBHOOK
from rayfleet.render.bundle import Data
from rayfleet.render.patch import merged
from rayfleet.spec.ray.section import RaySpec
from rayfleet.spec.volcano.section import VolcanoSpec

_CHARTS_OWN_WEBHOOKS = (
    "/jobs/mutate",
    "/jobs/validate",
    "/podgroups/validate",
    "/queues/mutate",
    "/queues/validate",
    "/hypernodes/validate",
    "/cronjobs/validate",
)

Section = TypeVar("Section", RaySpec, VolcanoSpec)


def serving_teams(section: Section) -> Section:
    """Enables RayCronJobs, and the webhook that gives their runs the team's queue.

    So a team can schedule a job without a change to the platform's stack.
    """
    values: Data
    if isinstance(section, RaySpec):
        values = {"featureGates": [{"name": "RayCronJob", "enabled": True}]}
    else:
        webhooks = ",".join((*_CHARTS_OWN_WEBHOOKS, NAMESPACE_QUEUE_WEBHOOK))
        values = {"custom": {"enabled_admissions": webhooks}}
    operator = section.operator
    operator = operator.model_copy(update={"values": merged(values, operator.values)})
    return section.model_copy(update={"operator": operator})

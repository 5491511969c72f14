"""Queues and priority classes on the control plane, which Karmada copies to the members."""

from collections.abc import Collection

import yaml

from rayfleet.render.bundle import Manifest
from rayfleet.render.karmada.names import POLICY_API
from rayfleet.render.karmada.policies import TOLERATE_LOST_MEMBER, selector_of
from rayfleet.render.objects import kubernetes_object
from rayfleet.render.platform import Platform
from rayfleet.render.volcano.queues import render_priority_class, render_queue
from rayfleet.render.volcano.scheduler import scheduler_config
from rayfleet.spec.references import BUILT_IN_QUEUES
from rayfleet.spec.volcano.section import VolcanoSpec, parents_first


def shared_objects(spec: VolcanoSpec) -> list[Manifest]:
    """The objects to copy. Volcano's built-in queue is not one: it is patched on each member."""
    names = [name for name in parents_first(spec.queues) if name not in BUILT_IN_QUEUES]
    return [
        *(render_queue(name, spec.queues[name]) for name in names),
        *(render_priority_class(*item) for item in sorted(spec.priority_classes.items())),
    ]


def without_shared_objects(spec: VolcanoSpec, platform: Platform) -> VolcanoSpec:
    """`spec` for a member whose queues come from Karmada. Its scheduler config is unchanged."""
    config = yaml.safe_load(
        scheduler_config(spec, platform.pools.values(), behind_kueue=bool(platform.kueue))
    )
    own = {
        "queues": {name: queue for name, queue in spec.queues.items() if name in BUILT_IN_QUEUES},
        "priority_classes": {},
        "scheduler": spec.scheduler.model_copy(update={"patch": config}),
    }
    return spec.model_copy(update=own)


def sharing_policy(shared: Collection[Manifest], members: Collection[str]) -> Manifest:
    spec = {
        "resourceSelectors": [selector_of(manifest) for manifest in shared],
        "placement": {
            "clusterAffinity": {"clusterNames": sorted(members)},
            "clusterTolerations": [dict(TOLERATE_LOST_MEMBER)],
            "replicaScheduling": {"replicaSchedulingType": "Duplicated"},
        },
    }
    body = kubernetes_object(POLICY_API, "ClusterPropagationPolicy", "rayfleet-queues", spec=spec)
    return Manifest(body, ("volcano", "queues"))

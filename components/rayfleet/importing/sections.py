"""The kinds that a section of the stack file has keys for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from rayfleet.importing import kueue, volcano
from rayfleet.importing.ray import ray_keys
from rayfleet.render.bundle import Data, NodeShape
from rayfleet.render.kueue.objects import render_cluster_queue, render_flavor
from rayfleet.render.platform import Platform
from rayfleet.render.ray.workloads import render_ray_workload
from rayfleet.render.volcano.job import render_volcano_job
from rayfleet.render.volcano.queues import render_priority_class, render_queue
from rayfleet.spec.base import Spec
from rayfleet.spec.kueue_objects import ClusterQueueSpec, FlavorSpec
from rayfleet.spec.ray.cluster import RayClusterSpec
from rayfleet.spec.ray.job import RayJobSpec
from rayfleet.spec.ray.service import RayServiceSpec
from rayfleet.spec.volcano.job import VolcanoJobSpec
from rayfleet.spec.volcano.queue import PriorityClassSpec, QueueSpec

Pools = Mapping[str, NodeShape]


@dataclass(frozen=True)
class Section:
    path: tuple[str, str]
    model: type[Spec]
    guess: Callable[[Data, Pools], Data]
    render: Callable[[str, Any, Platform], Data]


def _ray(key: str, model: type[Spec]) -> Section:
    return Section(("ray", key), model, ray_keys, lambda *a: render_ray_workload(*a).workload.body)


SECTIONS = {
    "ray.io/RayCluster": _ray("clusters", RayClusterSpec),
    "ray.io/RayJob": _ray("jobs", RayJobSpec),
    "ray.io/RayCronJob": _ray("jobs", RayJobSpec),
    "ray.io/RayService": _ray("services", RayServiceSpec),
    "batch.volcano.sh/Job": Section(
        ("volcano", "jobs"),
        VolcanoJobSpec,
        volcano.job_keys,
        lambda *args: render_volcano_job(*args).workload.body,
    ),
    "scheduling.volcano.sh/Queue": Section(
        ("volcano", "queues"),
        QueueSpec,
        lambda body, _: volcano.queue_keys(body),
        lambda name, spec, _: render_queue(name, spec).body,
    ),
    "scheduling.k8s.io/PriorityClass": Section(
        ("volcano", "priorityClasses"),
        PriorityClassSpec,
        lambda body, _: volcano.priority_class_keys(body),
        lambda name, spec, _: render_priority_class(name, spec).body,
    ),
    "kueue.x-k8s.io/ResourceFlavor": Section(
        ("kueue", "flavors"),
        FlavorSpec,
        lambda body, _: kueue.flavor_keys(body),
        lambda name, spec, _: render_flavor(name, spec).body,
    ),
    "kueue.x-k8s.io/ClusterQueue": Section(
        ("kueue", "clusterQueues"),
        ClusterQueueSpec,
        lambda body, _: kueue.cluster_queue_keys(body),
        lambda name, spec, _: render_cluster_queue(name, spec).body,
    ),
}

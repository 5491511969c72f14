"""The pods that a Ray cluster can have, as the nodes that Ray schedules on."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from rayfleet.checks import kinds
from rayfleet.checks.fit.demands import ACCELERATOR_TYPE, UNIT
from rayfleet.checks.fit.packing import MANY
from rayfleet.checks.fit.platform import optimistic_platform
from rayfleet.checks.fit.queues import queues
from rayfleet.checks.fit.ray_nodes import ray_resources
from rayfleet.checks.fit.workload import PodSet, Workload
from rayfleet.checks.fit.workloads import workload_of
from rayfleet.checks.model.gpu.cards import gpu_in, selected_gpu
from rayfleet.checks.model.nodes import Pool
from rayfleet.checks.scope import Scope, Subject, per_subject
from rayfleet.checks.templates import PodTemplate, ray_groups

_DETECTED_DEVICES = ("GPU", "TPU", "HPU", "NPU", "RBLN", "FURIOSA", "neuron_cores")
_SELECTOR = re.compile(r"(!?)(?:in\((.*)\)|(.*))", re.DOTALL)
_SET_BY_USER = re.compile(r"ray start|RAY_OVERRIDE_RESOURCES")


@dataclass(frozen=True)
class RayGroup:
    name: str
    offered: Mapping[str, Fraction | None]
    labels: Mapping[str, str]
    most: int
    limited_by: str = ""
    """What holds it below its own maximum."""
    gpu_models: frozenset[str] | None = None
    has_other_devices: bool = False

    def offers(self, resource: str) -> int:
        """A pod's amount of a Ray resource, or MANY where that is not known."""
        if resource in self.offered:
            amount = self.offered[resource]
            return MANY if amount is None else max(int(amount * UNIT), 0)
        if resource.startswith(ACCELERATOR_TYPE):
            return MANY if self._may_have_model(resource.removeprefix(ACCELERATOR_TYPE)) else 0
        detected = self.has_other_devices and resource.startswith(_DETECTED_DEVICES)
        return MANY if detected or resource.startswith("node:") or "*" in self.offered else 0

    def _may_have_model(self, model: str) -> bool:
        if self.has_other_devices or "*" in self.offered:
            return True
        return bool(self.offers("GPU")) and model.partition("-")[0] in (
            self.gpu_models or model.split("-")
        )

    def matches(self, selector: Mapping[str, str]) -> bool:
        for key, expression in selector.items():
            if key not in self.labels and (key.startswith("ray.io/") or "*" in self.labels):
                continue
            match = _SELECTOR.fullmatch(expression)
            assert match
            negated, several, one = match.groups()
            values = [value.strip() for value in (one if several is None else several).split(",")]
            if (self.labels.get(key) in values) == bool(negated):
                return False
        return True


@per_subject
def ray_pods(subject: Subject, scope: Scope) -> list[RayGroup]:
    workload = workload_of(subject, scope)
    platform = scope.derived(optimistic_platform)
    layout = platform.nodes.layout(workload)
    groups = []
    for index, (template, pods) in enumerate(zip(ray_groups(subject), workload.sets, strict=False)):
        pools = [layout.rooms[b].pool for b in layout.packing.items[index].bins]
        group = replace(_group(template, pods), gpu_models=_gpu_models(pools, template))
        # Other rules report a group that cannot have its minimum, or any pod. Without a gang they
        # only warn, though a service whose replicas need those pods never becomes ready.
        floor = 0 if subject.kind == kinds.RAY_SERVICE else pods.least
        if pods.most > floor:
            on_nodes = platform.most_beside(workload, index, pods.most) if pools else 0
            for most, why in (
                (on_nodes, "the nodes"),
                (_in_queue(workload, pods, scope), "its queue"),
            ):
                if max(floor, 1) <= most < group.most:
                    group = replace(group, most=most, limited_by=why)
        groups.append(group)
    return groups


def _group(template: PodTemplate, pods: PodSet) -> RayGroup:
    offered, labels = ray_resources(template), template.owner["labels"].texts()
    container = template.spec["containers"][0]
    if _SET_BY_USER.search(repr([container[key].raw for key in ("command", "args", "env")])):
        offered, labels = {"*": None}, {"*": ""}
    if template.owner["rayStartParams"]["labels-file"]:
        labels["*"] = ""
    devices = [name for name in pods.requests if "/" in name and not name.endswith(("gpu", "efa"))]
    others = any("gpu" in name for name in devices) or (devices and "GPU" not in offered)
    other_devices = bool(others or template.spec["resourceClaims"])
    return RayGroup(pods.name, offered, labels, pods.most, has_other_devices=other_devices)


def _gpu_models(pools: Sequence[Pool], template: PodTemplate) -> frozenset[str] | None:
    """Ray takes the second word of the device's name, which is the model only for these."""
    gpus = [gpu_in(pool) for pool in pools] or [selected_gpu(template.spec)]
    # A selector that allows several models gives only the largest.
    is_one = bool(pools) or not template.spec["affinity"]["nodeAffinity"]
    models = {gpu.model if gpu and is_one else " " for gpu in gpus}
    plain = models and all(re.fullmatch(r"[A-Z]\d+[A-Z]?", model) for model in models)
    return frozenset(models) if plain else None


def _in_queue(workload: Workload, pods: PodSet, scope: Scope) -> int:
    others = workload.needs([0 if other is pods else other.least for other in workload.sets])
    return min(
        (
            (limit.amount - others[resource]) // need
            for resource, need in pods.requests.items()
            if need and workload.queue
            for limit in scope.derived(queues).limits(workload.queue, resource)
            if limit.certain
        ),
        default=pods.most,
    )

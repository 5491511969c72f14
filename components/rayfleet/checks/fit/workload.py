"""A workload of any kind, as sets of identical pods and the number that must start together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rayfleet.checks.field import Field
from rayfleet.checks.fit.limit_ranges import limit_ranges
from rayfleet.checks.fit.requests import pod_requests
from rayfleet.checks.fit.search import first_true
from rayfleet.checks.model.amounts import Amounts, total
from rayfleet.checks.model.kueue.flavors import OWN_TOLERATIONS, offered_tolerations
from rayfleet.checks.scope import Scope, Subject

UNBOUNDED = 2**31 - 1

_PLACEMENT_KEYS = (
    "nodeSelector",
    "affinity",
    "tolerations",
    "nodeName",
    "topologySpreadConstraints",
)


@dataclass(eq=False, slots=True)
class PodSet:
    name: str
    """For messages, such as `worker group gpu`."""
    template: Field
    spec: Field
    """With what operators and admission add."""
    requests: Amounts
    least: int
    """Without these the workload has not started."""
    start: int
    """Created at first."""
    most: int
    count_at: Field
    """The field that sets `most`."""
    added_labels: Mapping[str, str] = field(default_factory=dict)
    added_containers: str = ""
    """For messages, such as `KubeRay's autoscaler sidecar`."""
    placement: str = field(init=False)
    """Equal for pods that may land on the same nodes."""
    has_ports: bool = field(init=False)
    has_pod_constraints: bool = field(init=False)
    """It has pod affinity, anti-affinity or spread constraints."""

    def __post_init__(self) -> None:
        spec = self.spec.raw if type(self.spec.raw) is dict else {}
        devices = [name for name, amount in self.requests.items() if amount and "/" in name]
        self.placement = repr(([spec.get(key) for key in _PLACEMENT_KEYS], devices))
        affinity = self.spec["affinity"]
        self.has_pod_constraints = bool(spec.get("topologySpreadConstraints")) or (
            bool(affinity) and bool(affinity["podAffinity"] or affinity["podAntiAffinity"])
        )
        self.has_ports = bool(spec.get("hostNetwork")) or any(
            "hostPort" in repr(container["ports"].raw) for container in self.spec["containers"]
        )

    @property
    def wanted(self) -> int:
        """Its maximum count, or its starting count if it has no maximum."""
        return self.most if self.most < UNBOUNDED else self.start

    @property
    def labels(self) -> dict[str, str]:
        return {**self.template["metadata"]["labels"].texts(), **self.added_labels}


@dataclass(eq=False, slots=True)
class Workload:
    subject: Subject
    sets: Sequence[PodSet]
    at: Field
    """The field that sets the size of the whole."""
    minimum: int = 0
    """Pods of any of the sets, where that is more than the sum of their `least`."""
    all_or_nothing: bool = False
    queue: str | None = None
    """None where Volcano is not known to schedule it."""
    reserved: Amounts = field(default_factory=dict)
    """Its PodGroup's minResources, where that can be more than its pods need."""
    sized_by: str = "replicas"
    """The key to lower for a smaller gang."""
    by_index: bool = False
    """Volcano takes the first pod of every set, then the second, and so on."""

    def needs(self, counts: Sequence[int]) -> Amounts:
        return total(zip((pods.requests for pods in self.sets), counts, strict=True))

    def with_count(self, index: int, count: int) -> list[int]:
        """The counts with one set at `count`, and the others at their least."""
        return [count if i == index else pods.least for i, pods in enumerate(self.sets)]

    def least_counts(self, resource: str) -> list[int]:
        """The counts with which it starts on the least of one resource."""
        counts = [pods.least for pods in self.sets]
        missing = self.minimum - sum(counts)
        if missing > 0:
            for index, pods in sorted(
                enumerate(self.sets), key=lambda pair: pair[1].requests.get(resource, 0)
            ):
                extra = min(missing, pods.start - pods.least)
                counts[index] += extra
                missing -= extra
        return counts

    def least_needs(self) -> Amounts:
        counts = [pods.least for pods in self.sets]
        needs = self.needs(counts)
        if self.minimum <= sum(counts):
            return needs
        return {name: self.needs(self.least_counts(name))[name] for name in needs}

    def early_counts(self) -> list[int]:
        """How many of each set Volcano may place before the gang is complete."""
        starts = [pods.start for pods in self.sets]
        low = max((pods.least for pods in self.sets), default=0)
        if not self.by_index:
            alone = len(starts) == 1
            return [max(low, min(self.minimum, starts[0]))] if alone else starts
        rounds = first_true(
            low,
            max(starts, default=0),
            lambda rounds: sum(min(start, rounds) for start in starts) >= self.minimum,
        )
        return [min(start, rounds) for start in starts]


def as_admitted(
    template: Field, subject: Subject, scope: Scope, **more: list[Any]
) -> tuple[Field, Amounts]:
    """A pod's spec, with `more` appended to its lists and what its RuntimeClass and Kueue add,
    and its requests."""
    spec = template["spec"]
    changes: dict[str, Any] = {}
    name = spec["runtimeClassName"].text()
    if name and (runtime := scope.find("node.k8s.io/RuntimeClass", name)):
        scheduling = runtime.body["scheduling"]
        more["tolerations"] = [toleration.raw for toleration in scheduling["tolerations"]]
        changes["nodeSelector"] = spec["nodeSelector"].texts() | scheduling["nodeSelector"].texts()
        changes["overhead"] = runtime.body["overhead"]["podFixed"].raw
    for key, added in more.items():
        changes[key] = [*(item.raw for item in spec[key]), *added]
    if offered := offered_tolerations(template, subject, scope):
        own = changes.get("tolerations") or [item.raw for item in spec["tolerations"]]
        changes |= {OWN_TOLERATIONS: own, "tolerations": own + offered}
    if changes and type(spec.raw) is dict:
        spec = Field(spec.raw | changes, template, "spec")
    return spec, pod_requests(spec, limit_ranges(scope, subject.namespace).default_requests)


def count_or(field: Field, default: int) -> int:
    count = field.integer()
    return default if count is None else max(count, 0)

"""Load-aware scheduling and descheduling, by the nodes' measured usage."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationInfo

from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.problems import Problem, invalid
from rayfleet.spec.values import Image, Labels, Name, ObjectName, Positive, matching
from rayfleet.spec.volcano.colocation import Percent


def _no_credentials(address: str) -> str:
    if "@" in address:
        raise invalid(
            "The address holds credentials, which would reach state and a ConfigMap.",
            "Use Prometheus's address inside the cluster.",
        )
    return address


Address = Annotated[
    str,
    AfterValidator(_no_credentials),
    matching(r"https?://[^\s/]+\S*", "address", "Write it like http://prometheus.monitoring:9090."),
]


def _given_or_own(address: str | None, info: ValidationInfo) -> str | None:
    if address is None and not (info.context and info.context.at("monitoring") is not None):
        raise invalid(
            "Load-aware scheduling needs Prometheus, and no address is set.",
            "Give its address, or add rayfleet:monitoring.",
        )
    return address


class LoadSpec(Spec):
    cpu: Percent
    """Percent of a node's CPU in use."""
    memory: Percent
    """Percent of a node's memory in use."""


class NodeExporterSpec(Spec):
    scrape: bool = True
    """False where Prometheus has the series already, with the node's name as `instance`."""
    namespace: Name = "monitoring"
    """Where node-exporter's Service is."""
    service_labels: Labels = Field(default={"jobLabel": "node-exporter"}, min_length=1)
    """That Service's labels."""
    port: Name = "http-metrics"
    """The name of its port."""
    monitor_labels: Labels = Field(default_factory=dict)
    """Labels by which your Prometheus selects ServiceMonitors, such as `release`."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the rendered ServiceMonitor."""


class DeschedulerSpec(Spec):
    image: Image
    """Upstream's manifest names only `docker.io/volcanosh/vc-descheduler:latest`, so give a digest
    of that, or your own build."""
    image_pull_secret: ObjectName | None = None
    """A Secret in Volcano's namespace with the registry's credentials."""
    idle: LoadSpec = Field(default_factory=lambda: LoadSpec(cpu=30, memory=30))
    """Pods are moved only while some node is below both. Left out, 30 and 30."""
    interval_seconds: Positive = 600
    """The time between passes."""
    max_evictions_per_node: Positive = 5
    """In one pass."""
    exclude_namespaces: list[Name] = Field(default_factory=list)
    """Namespaces to leave alone, besides `kube-system` and Volcano's."""
    policy_patch: Freeform = Field(default_factory=dict)
    """Merged over the rendered DeschedulerPolicy."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the rendered Deployment."""


class LoadAwareSpec(Spec):
    prometheus: Annotated[Address | None, AfterValidator(_given_or_own)] = Field(
        default=None, validate_default=True
    )
    """Prometheus's address, as pods in Volcano's namespace reach it. Left out, that of
    `rayfleet:monitoring`."""
    busy: LoadSpec = Field(default_factory=lambda: LoadSpec(cpu=80, memory=85))
    """A node above either takes no new pods, and the descheduler relieves it. Left out, 80 and
    85."""
    node_exporter: NodeExporterSpec = Field(default_factory=NodeExporterSpec)
    """Where the nodes' load is scraped from. The defaults suit kube-prometheus-stack."""
    descheduler: DeschedulerSpec | None = None
    """Moves pods off busy nodes, but never a gang's. Left out, it is not installed."""

    def problems(self) -> Iterator[Problem]:
        for resource in ("cpu", "memory") if self.descheduler else ():
            idle = getattr(self.descheduler and self.descheduler.idle, resource)
            if idle > (busy := getattr(self.busy, resource)):
                yield Problem(
                    ("descheduler", "idle", resource),
                    f"A node would be idle below {idle}% and busy above {busy}%.",
                    "Keep idle at or below busy.",
                )

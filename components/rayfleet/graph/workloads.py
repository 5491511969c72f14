"""The kinds of workload, and the node of one that runs on a single cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.graph.node import Dependency, Node, Renderer
from rayfleet.graph.primitives import SECRETS, access_output
from rayfleet.render.components import cluster as render
from rayfleet.render.platform import Platform
from rayfleet.spec.ray.job import RayJobSpec
from rayfleet.spec.ray.section import RaySpec
from rayfleet.spec.volcano.section import VolcanoSpec
from rayfleet.spec.workload import WorkloadSpec

StackOutput = tuple[tuple[str, ...], Any]
"""A path among the stack's outputs, and its value."""


@dataclass(frozen=True)
class WorkloadKind:
    component: str
    section: str
    key: str
    render: Renderer
    has_access: bool = True
    """Whether the stack's outputs say how to reach it."""


KINDS = (
    WorkloadKind("VolcanoJob", "volcano", "jobs", render.volcano_job, has_access=False),
    WorkloadKind("RayCluster", "ray", "clusters", render.ray_workload),
    WorkloadKind("RayJob", "ray", "jobs", render.ray_workload),
    WorkloadKind("RayService", "ray", "services", render.ray_workload),
)


@dataclass(frozen=True)
class Workload:
    kind: WorkloadKind
    name: str
    spec: WorkloadSpec

    @property
    def path(self) -> tuple[str, str, str]:
        """Where it stands in the stack file, and among the stack's outputs."""
        return (self.kind.section, self.kind.key, self.name)

    @property
    def origin(self) -> FieldPath:
        return self.path

    def node(self, platform: Platform, provider: Node, depends_on: Sequence[Dependency]) -> Node:
        args = {
            "spec": self.spec,
            "object_name": self.name,
            "platform": platform,
            "secrets": SECRETS,
        }
        name = f"{provider.name}.{self.name}"
        return Node(
            self.kind.component, name, args, self.kind.render, provider, depends_on, self.origin
        )

    def hosts_in(self, nodes: Sequence[Node], provider: Node) -> list[Node]:
        """The standing cluster that it runs on, which a job follows and is deleted before."""
        host = self.spec.ray_cluster if isinstance(self.spec, RayJobSpec) else None
        wanted = ("RayCluster", f"{provider.name}.{host}")
        return [node for node in nodes if (node.type, node.name) == wanted] if host else []

    def outputs(self, node: Node) -> Iterator[StackOutput]:
        if self.kind.has_access:
            yield self.path, access_output(node.output("access"))


def workloads_in(ray: RaySpec | None, volcano: VolcanoSpec | None) -> list[Workload]:
    sections = {"ray": ray, "volcano": volcano}
    return [
        Workload(kind, name, spec)
        for kind in KINDS
        if (section := sections[kind.section])
        for name, spec in sorted(getattr(section, kind.key).items())
    ]

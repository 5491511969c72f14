"""The rayfleet:ray section as a whole."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from rayfleet.conventions.labels import APP_NAME_LABEL
from rayfleet.spec.base import Spec
from rayfleet.spec.operator import OperatorSpec
from rayfleet.spec.problems import Problem
from rayfleet.spec.ray.cluster import RayClusterSpec, RayWorkloadSpec
from rayfleet.spec.ray.guest_jobs import host_problems
from rayfleet.spec.ray.job import RayJobSpec
from rayfleet.spec.ray.network import PeerSpec
from rayfleet.spec.ray.service import RayServiceSpec
from rayfleet.spec.ray.submit import SubmitSpec
from rayfleet.spec.references import ClusterName
from rayfleet.spec.shared_config import Defaults
from rayfleet.spec.values import Labels, Name, name_of_at_most

RayClusterName = Annotated[str, name_of_at_most(53)]
RayOwnerName = Annotated[str, name_of_at_most(47)]
MAX_SCHEDULED_NAME_LENGTH = 36


class KubeRayOperatorSpec(OperatorSpec):
    namespace: Name = "kuberay-system"
    """Where the operator runs. Network policies admit it from there, also with `install: false`."""
    pod_labels: Labels = Field(default={APP_NAME_LABEL: "kuberay-operator"})
    """The labels by which network policies know the operator's pods."""


class RaySpec(Spec):
    operator: KubeRayOperatorSpec = Field(default_factory=KubeRayOperatorSpec)
    """The KubeRay operator, on every cluster."""
    operator_overrides: dict[ClusterName, KubeRayOperatorSpec] = Field(default_factory=dict)
    """Keys of `operator` that differ on one cluster."""
    prometheus: PeerSpec | None = None
    """The pods that network policies let scrape metrics. Left out, those of namespace
    `monitoring` labelled `app.kubernetes.io/name: prometheus`."""
    defaults: Defaults = Field(default_factory=dict)
    """Keys for each of its workloads, over those of `rayfleet:defaults`."""
    clusters: dict[RayClusterName, RayClusterSpec] = Field(default_factory=dict)
    """Ray clusters by name."""
    jobs: dict[RayOwnerName, RayJobSpec] = Field(default_factory=dict)
    """Ray jobs by name."""
    services: dict[RayOwnerName, RayServiceSpec] = Field(default_factory=dict)
    """Ray Serve services by name."""
    submit: SubmitSpec = Field(default_factory=SubmitSpec)
    """Defaults for the jobs that `rayfleet submit` makes."""

    @property
    def has_scheduled_jobs(self) -> bool:
        return any(job.schedule for job in self.jobs.values())

    @property
    def has_tls(self) -> bool:
        return any(workload.tls for _, _, workload in self.workloads())

    def workloads(self) -> Iterator[tuple[str, str, RayWorkloadSpec]]:
        """Each with the key that it is under and its name."""
        for key in ("clusters", "jobs", "services"):
            for name, workload in sorted(getattr(self, key).items()):
                yield key, name, workload

    def problems(self) -> Iterator[Problem]:
        yield from host_problems(self)
        for name, job in self.jobs.items():
            if job.schedule and len(name) > MAX_SCHEDULED_NAME_LENGTH:
                yield Problem(
                    ("jobs", name),
                    f"The name has {len(name)} characters, and KubeRay allows a scheduled job "
                    f"{MAX_SCHEDULED_NAME_LENGTH}.",
                    "Shorten it.",
                )

"""The sizes of a pod's containers, and its sidecars and init containers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from rayfleet.render.bundle import Data
from rayfleet.render.containers import command_fields, container_fields
from rayfleet.render.objects import present
from rayfleet.render.storage.pod_mounts import PodVolumes
from rayfleet.render.volcano.qos import PodQos
from rayfleet.spec.containers import ContainerSpec, ExtraContainerSpec
from rayfleet.spec.problems import Problem, SpecError
from rayfleet.spec.quantity import parse_quantity
from rayfleet.spec.ray.cluster import RayWorkloadSpec
from rayfleet.spec.workload import PodSpec

if TYPE_CHECKING:
    from rayfleet.render.pods import WorkloadPods

_Amounts = dict[str, str]
_SIZES = ("cpu", "memory")
_SIDECAR_SIZE = ("100m", "128Mi")


@dataclass(frozen=True)
class PodContainers:
    pods: "WorkloadPods"
    pod: PodSpec
    volumes: PodVolumes
    qos: PodQos | None

    def resources(
        self, spec: ContainerSpec, cpu: str, memory: str, devices: _Amounts
    ) -> tuple[_Amounts, _Amounts]:
        """One container's requests and limits."""
        amounts = {"cpu": cpu, "memory": memory}
        amounts = (self.qos.amounts(amounts) if self.qos else amounts) | devices
        for name in _SIZES:
            if name not in amounts and name in (*spec.requests, *spec.unlimited):
                message = f"An offline pod gets {name} as a batch resource, which has one size."
                fix = "Remove it from requests and unlimited."
                raise SpecError([Problem(self.pods.origin, message, fix)])
        limits = {name: amount for name, amount in amounts.items() if name not in spec.unlimited}
        requests = amounts | spec.requests
        # Beside a limit, a request of 0 must be written: Kubernetes would take the limit for it.
        return {n: a for n, a in requests.items() if n in limits or parse_quantity(a)}, limits

    def extra(self, image: str | None) -> tuple[list[Data], list[Data]]:
        """The pod's further init containers, and its further containers."""
        pod = self.pod
        first = [
            self._container(name, self._sized_as_the_pod(one), image, pod.cpu, pod.memory)
            for name, one in pod.init_containers.items()
        ]
        sidecars = [self._container(*one, image, *_SIDECAR_SIZE) for one in pod.sidecars.items()]
        if isinstance(self.pods.spec, RayWorkloadSpec):
            # KubeRay counts only ordinary containers toward a gang, and ends the pod with Ray.
            return first, sidecars
        # An ordinary container that runs on would keep a job's pod from ever completing.
        return [*first, *(one | {"restartPolicy": "Always"} for one in sidecars)], []

    def _sized_as_the_pod(self, one: ExtraContainerSpec) -> ExtraContainerSpec:
        """So that an init container of no stated size adds nothing to what the pod reserves."""
        unstated = {name for name in _SIZES if getattr(one, name) is None}
        requests = {name: n for name, n in self.pod.requests.items() if name in unstated}
        unlimited = [name for name in self.pod.unlimited if name in unstated]
        return one.model_copy(
            update={"requests": requests | one.requests, "unlimited": unlimited + one.unlimited}
        )

    def _container(
        self, name: str, one: ExtraContainerSpec, image: str | None, cpu: str, memory: str
    ) -> Data:
        requests, limits = self.resources(one, one.cpu or cpu, one.memory or memory, {})
        return present(
            name=name,
            image=self.pods.with_version(one.image) if one.image else image,
            **command_fields(one.command, one.args),
            **container_fields(one),
            env=self.pods.environment(one.env),
            volumeMounts=self.volumes.mounts(one.mounts, name),
            resources=present(requests=requests, limits=limits),
        )

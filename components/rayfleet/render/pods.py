"""Pod templates: from a size and a pool to resources, placement and environment."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from rayfleet.conventions.labels import SAFE_TO_EVICT, WORKLOAD_LABEL
from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Data, Manifest, NodeShape
from rayfleet.render.containers import container_fields, literal
from rayfleet.render.gpu.efa import efa_requests
from rayfleet.render.late import config_secret
from rayfleet.render.monitoring.logs import log_store
from rayfleet.render.objects import kubernetes_object, present
from rayfleet.render.placement import in_order_of_preference, karpenter_protection, placement
from rayfleet.render.platform import Platform
from rayfleet.render.pod_containers import PodContainers
from rayfleet.render.pod_settings import (
    pod_security_context,
    with_own_placement,
    with_workload_settings,
)
from rayfleet.render.storage.attachments import Attachment, attachments
from rayfleet.render.storage.code import code_objects
from rayfleet.render.storage.environment import store_environment, variable_clashes
from rayfleet.render.storage.mounts import PodStores
from rayfleet.render.storage.pod_mounts import PodVolumes, WorkloadFiles
from rayfleet.render.volcano.qos import PodQos, memory_qos
from rayfleet.spec.problems import Problem, SpecError, choices
from rayfleet.spec.quantity import GPU
from rayfleet.spec.ray.cluster import RayWorkloadSpec
from rayfleet.spec.ray.groups import HeadSpec
from rayfleet.spec.ray.job import RayJobSpec
from rayfleet.spec.ray.version import VERSION_PLACEHOLDER
from rayfleet.spec.secret import EnvValue, SecretRef, ValueRef
from rayfleet.spec.workload import PodSpec, WorkloadSpec

KIND_LABEL = "rayfleet.io/kind"

# Losing one pod of a gang wastes the rest, so scale-down must wait for them.
_NOT_SAFE_TO_EVICT = {SAFE_TO_EVICT: "false"}
_CODE_ROLE_EDITION = 2


@dataclass
class WorkloadPods:
    """Makes one workload's pod templates, and the objects that they refer to."""

    kind: str
    name: str
    spec: WorkloadSpec
    platform: Platform
    origin: FieldPath = ()
    _config_secrets: set[str] = field(default_factory=set, init=False)

    @property
    def selector(self) -> dict[str, str]:
        return {KIND_LABEL: self.kind, WORKLOAD_LABEL: self.name}

    @property
    def qualified_name(self) -> str:
        return f"{self.name}-{self.kind.lower()}"

    @property
    def defaults(self) -> int:
        """The edition of the pod defaults: see `pod_defaults/editions.py`."""
        chosen = self.spec.pod_defaults
        return self.platform.pod_defaults if chosen is None else chosen

    @property
    def host(self) -> str | None:
        """The standing Ray cluster of a job that has no pods of its own."""
        return self.spec.ray_cluster if isinstance(self.spec, RayJobSpec) else None

    @cached_property
    def attached(self) -> list[Attachment]:
        """The workload's stores, and the log store, which only the log shipper mounts."""
        return [*self._own_stores, *filter(None, [self.log_store])]

    @cached_property
    def _own_stores(self) -> list[Attachment]:
        found = attachments(self.spec, self.platform.stores, self.origin)
        if clashes := list(variable_clashes(found, self.platform.region)):
            raise SpecError(clash.under(*self.origin) for clash in clashes)
        return found

    @cached_property
    def log_store(self) -> Attachment | None:
        logs = self.platform.logs if isinstance(self.spec, RayWorkloadSpec) else None
        if logs is None or self.host or self.spec.adopted:
            return None
        return log_store(logs, self.platform.stores, self.spec.namespace, self.name)

    @cached_property
    def _files(self) -> WorkloadFiles:
        return WorkloadFiles(self.qualified_name)

    @cached_property
    def buckets(self) -> list[Attachment]:
        """What its AWS role is for."""
        return [one for one in self.attached if one.store.s3]

    @property
    def has_own_keys(self) -> bool:
        """Its S3 clients use keys or another service, and no role."""
        stated = self.spec.env.keys() & {"AWS_ACCESS_KEY_ID", "AWS_ENDPOINT_URL"}
        elsewhere = any(one.store.s3_compatible for one in self._own_stores)
        return bool(stated) or (elsewhere and not any(one.store.s3 for one in self._own_stores))

    @cached_property
    def has_account_for_code(self) -> bool:
        """It needs an AWS role only to read its code. A team's stack cannot create one."""
        spec, platform = self.spec, self.platform
        if not platform.region or self.defaults < _CODE_ROLE_EDITION or not code_objects(spec):
            return False
        has_other = spec.service_account or self.buckets or self.has_own_keys or self.host
        return not has_other and spec.namespace not in platform.team_namespaces

    @property
    def has_role(self) -> bool:
        return bool(self.buckets) or self.has_account_for_code

    @property
    def service_account(self) -> str | None:
        """A workload with an S3 bucket gets its own ServiceAccount, to carry its AWS role."""
        return self.spec.service_account or (self.qualified_name if self.has_role else None)

    def template(
        self,
        pod: PodSpec,
        container: Data,
        *,
        needs_api_token: bool = False,
        with_stores: bool = True,
        is_coordinator: bool = False,
    ) -> Data:
        spec, is_head = self.spec, isinstance(pod, HeadSpec)
        pod = with_workload_settings(pod, spec, is_helper=not with_stores)
        annotations = _NOT_SAFE_TO_EVICT | self.protection(pod)
        place = self.placement(pod)
        if qos := self.qos_of(pod, is_coordinator):
            place = qos.placement(place)
            annotations |= qos.annotations()
        attached = self._own_stores if with_stores else []
        stores = PodStores(attached, self.qualified_name, on_head=is_head)
        volumes = PodVolumes(self._files, self.origin, stores.volumes())
        own_mounts = [*container.get("volumeMounts", ()), *stores.mounts()]
        containers = PodContainers(self, pod, volumes, qos)
        requests, limits = containers.resources(pod, pod.cpu, pod.memory, self._devices(pod))
        main = container_fields(pod) | container
        main |= present(
            name=pod.container_name,
            env=self.environment(store_environment(attached, self.platform.region) | pod.env),
            volumeMounts=volumes.main_mounts(own_mounts, pod.mounts),
            resources=present(requests=stores.requests() | requests, limits=limits),
        )
        before, beside = containers.extra(main.get("image"))
        own_account = pod.service_account or spec.service_account
        return {
            "metadata": {
                "labels": dict(sorted(spec.labels.items())) | self.selector,
                "annotations": annotations
                | pod.annotations
                | stores.annotations()
                | volumes.annotations(),
            },
            "spec": present(
                initContainers=[*stores.init_containers(main.get("image")), *before],
                containers=[main, *beside],
                volumes=volumes.volumes,
                **with_own_placement(place, pod, self.origin),
                priorityClassName=spec.priority_class,
                serviceAccountName=self._account(pod) if with_stores else own_account,
                automountServiceAccountToken=None if needs_api_token or own_account else False,
                imagePullSecrets=spec.image_pull_secret and [{"name": spec.image_pull_secret}],
                securityContext=pod_security_context(pod),
                terminationGracePeriodSeconds=pod.termination_grace_period_seconds,
            ),
        }

    def _devices(self, pod: PodSpec) -> dict[str, str]:
        amounts = {self.gpu_resource(pod): str(pod.gpu)} if pod.gpu else {}
        if pod.efa:
            amounts |= efa_requests(pod, self.pool_of(pod), self.origin)
        return amounts | dict(sorted(pod.extended_resources.items()))

    def with_version(self, image: str) -> str:
        if isinstance(self.spec, RayWorkloadSpec):
            return image.replace(VERSION_PLACEHOLDER, self.spec.version)
        return image

    def _account(self, pod: PodSpec) -> str | None:
        if pod.service_account and self.platform.region and self.has_role:
            message = "The right to use the buckets goes to the workload's ServiceAccount alone."
            fix = "Set serviceAccount on the workload, and not on a group."
            raise SpecError([Problem(self.origin, message, fix)])
        return pod.service_account or self.service_account

    def pool_of(self, pod: PodSpec) -> NodeShape | None:
        """The pool that it names, or prefers."""
        return next(iter(self.pools_of(pod)), None)

    def pools_of(self, pod: PodSpec) -> list[NodeShape]:
        pools = self.platform.pools
        for name in pod.pool_names:
            if name not in pools:
                fix = choices(name, list(pools)) if pools else "Pass it in `platform`."
                raise SpecError([Problem(self.origin, f"There is no node pool '{name}'.", fix)])
        return [pools[name] for name in pod.pool_names]

    def placement(self, pod: PodSpec) -> Data:
        if len(named := self.pools_of(pod)) > 1:
            return in_order_of_preference(pod, named, self.origin)
        return placement(pod, self.pool_of(pod), self.platform.pools.values())

    def protection(self, pod: PodSpec) -> dict[str, str]:
        return karpenter_protection(pod, self.pools_of(pod), self.platform.pools.values())

    def gpu_resource(self, pod: PodSpec) -> str:
        pool = self.pool_of(pod)
        return pool.gpu_resource if pool else GPU

    def value_from(self, reference: SecretRef | ValueRef) -> Data:
        if isinstance(reference, ValueRef):
            if reference.field:
                return {"valueFrom": {"fieldRef": {"fieldPath": reference.field}}}
            entry = {"name": reference.config_map, "key": reference.key}
            return {"valueFrom": {"configMapKeyRef": entry}}
        name, key = reference.secret, reference.key
        if reference.from_config:
            self._config_secrets.add(reference.from_config)
            name, key = self.qualified_name, reference.from_config
        return {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}

    def prerequisites(self) -> list[Manifest]:
        """The objects that the templates refer to. Call it after the last `template`."""
        name, namespace = self.qualified_name, self.spec.namespace
        bodies = PodStores(self.attached, name).config_maps(namespace)
        bodies += self._files.config_maps(namespace)
        if self.service_account and not self.spec.service_account:
            bodies.append(kubernetes_object("v1", "ServiceAccount", name, namespace))
        if self._config_secrets:
            entries = {key: config_secret(key) for key in sorted(self._config_secrets)}
            bodies.append(kubernetes_object("v1", "Secret", name, namespace, stringData=entries))
        if self.spec.qos and (memory := self.spec.qos.memory):
            bodies.append(memory_qos(name, namespace, self.selector, memory))
        return [Manifest(body, self.origin) for body in bodies]

    def qos_of(self, pod: PodSpec, is_coordinator: bool) -> PodQos | None:
        if self.spec.qos is None:
            return None
        qos = PodQos(self.spec.qos, self.pool_of(pod), self.platform.pools.values(), is_coordinator)
        if problems := [problem.under(*self.origin, "qos") for problem in qos.problems()]:
            raise SpecError(problems)
        return qos

    def environment(self, env: Mapping[str, EnvValue]) -> list[Data]:
        return [
            {"name": name}
            | ({"value": literal(value)} if isinstance(value, str) else self.value_from(value))
            for name, value in sorted(env.items())
        ]

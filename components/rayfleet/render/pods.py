"""Pod templates: from a size and a pool to resources, placement and environment."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from rayfleet.conventions.labels import SAFE_TO_EVICT, WORKLOAD_LABEL
from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Data, Manifest, NodeShape
from rayfleet.render.gpu.efa import efa_requests
from rayfleet.render.late import config_secret
from rayfleet.render.monitoring.logs import log_store
from rayfleet.render.objects import kubernetes_object, present
from rayfleet.render.placement import in_order_of_preference, karpenter_protection, placement
from rayfleet.render.platform import Platform
from rayfleet.render.storage.attachments import Attachment, attachments
from rayfleet.render.storage.environment import store_environment, variable_clashes
from rayfleet.render.storage.mounts import PodStores
from rayfleet.render.volcano.qos import PodQos, memory_qos
from rayfleet.spec.problems import Problem, SpecError, choices
from rayfleet.spec.quantity import GPU
from rayfleet.spec.ray.cluster import RayWorkloadSpec
from rayfleet.spec.ray.groups import HeadSpec
from rayfleet.spec.secret import SecretRef
from rayfleet.spec.workload import PodSpec, WorkloadSpec

KIND_LABEL = "rayfleet.io/kind"

# Losing one pod of a gang wastes the rest, so scale-down must wait for them.
_NOT_SAFE_TO_EVICT = {SAFE_TO_EVICT: "false"}


def literal(text: str) -> str:
    """Keeps the kubelet from reading `$(NAME)` and `$$` in a command or a variable."""
    return re.sub(r"\$(?=[$(])", "$$", text)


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
        if logs is None:
            return None
        return log_store(logs, self.platform.stores, self.spec.namespace, self.name)

    @property
    def service_account(self) -> str | None:
        """A workload with an S3 bucket gets its own ServiceAccount, to carry its AWS role."""
        has_bucket = any(one.store.s3 for one in self.attached)
        return self.spec.service_account or (self.qualified_name if has_bucket else None)

    def template(
        self,
        pod: PodSpec,
        container: Data,
        *,
        needs_api_token: bool = False,
        with_stores: bool = True,
        is_coordinator: bool = False,
    ) -> Data:
        spec = self.spec
        amounts = {"cpu": pod.cpu, "memory": pod.memory}
        annotations = _NOT_SAFE_TO_EVICT | self.protection(pod)
        place = self.placement(pod)
        if qos := self.qos_of(pod, is_coordinator):
            amounts, place = qos.amounts(amounts), qos.placement(place)
            annotations |= qos.annotations()
        if pod.gpu:
            amounts[self.gpu_resource(pod)] = str(pod.gpu)
        if pod.efa:
            amounts |= efa_requests(pod, self.pool_of(pod), self.origin)
        amounts |= sorted(pod.extended_resources.items())
        attached = self._own_stores if with_stores else []
        stores = PodStores(attached, self.qualified_name, on_head=isinstance(pod, HeadSpec))
        from_stores = store_environment(attached, self.platform.region)
        account = self.service_account if with_stores else spec.service_account
        container = container | present(
            env=self.environment(from_stores | spec.env | pod.env),
            volumeMounts=[*container.get("volumeMounts", ()), *stores.mounts()],
            resources={"requests": stores.requests() | amounts, "limits": dict(amounts)},
            securityContext={"allowPrivilegeEscalation": False},
        )
        return {
            "metadata": {
                "labels": dict(sorted(spec.labels.items())) | self.selector,
                "annotations": annotations | stores.annotations(),
            },
            "spec": present(
                initContainers=stores.init_containers(container.get("image")),
                containers=[container],
                volumes=stores.volumes(),
                **place,
                priorityClassName=spec.priority_class,
                serviceAccountName=account,
                automountServiceAccountToken=(
                    None if needs_api_token or spec.service_account else False
                ),
                imagePullSecrets=spec.image_pull_secret and [{"name": spec.image_pull_secret}],
                securityContext={"seccompProfile": {"type": "RuntimeDefault"}},
            ),
        }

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
        named = self.pools_of(pod)
        if len(named) < 2:
            return placement(pod, self.pool_of(pod), self.platform.pools.values())
        for other in named if pod.gpu else ():
            if other.gpu_resource != named[0].gpu_resource:
                message = (
                    f"Pool {named[0].pool} offers {named[0].gpu_resource} and pool {other.pool} "
                    f"offers {other.gpu_resource}, but a pod asks for one of them."
                )
                raise SpecError([Problem(self.origin, message, "Give each a group of its own.")])
        return in_order_of_preference(named)

    def protection(self, pod: PodSpec) -> dict[str, str]:
        return karpenter_protection(pod, self.pools_of(pod), self.platform.pools.values())

    def gpu_resource(self, pod: PodSpec) -> str:
        pool = self.pool_of(pod)
        return pool.gpu_resource if pool else GPU

    def value_from(self, reference: SecretRef) -> Data:
        name, key = reference.secret, reference.key
        if reference.from_config:
            self._config_secrets.add(reference.from_config)
            name, key = self.qualified_name, reference.from_config
        return {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}

    def prerequisites(self) -> list[Manifest]:
        """The objects that the templates refer to. Call it after the last `template`."""
        name, namespace = self.qualified_name, self.spec.namespace
        bodies = PodStores(self.attached, name).config_maps(namespace)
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

    def environment(self, env: Mapping[str, str | SecretRef]) -> list[Data]:
        return [
            {"name": name}
            | ({"value": literal(value)} if isinstance(value, str) else self.value_from(value))
            for name, value in sorted(env.items())
        ]

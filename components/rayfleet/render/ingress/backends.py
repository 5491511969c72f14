"""The Service that each dashboard's proxy forwards to."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from rayfleet.conventions.labels import RAY_NODE_TYPE_LABEL, WORKLOAD_LABEL
from rayfleet.fieldpath import FieldPath
from rayfleet.render.monitoring.names import GRAFANA_PORT, GRAFANA_SERVICE
from rayfleet.render.pods import KIND_LABEL
from rayfleet.render.ray.ports import HEAD_PORTS
from rayfleet.render.ray.side_by_side import head_service_name
from rayfleet.render.ray.workloads import ray_kind
from rayfleet.spec.ingress import IngressSpec
from rayfleet.spec.problems import Problem, SpecError, choices
from rayfleet.spec.ray.job import RayJobSpec
from rayfleet.spec.ray.section import RaySpec


@dataclass(frozen=True)
class DashboardTargets:
    """The workloads and Grafana that an ingress's dashboards can refer to."""

    ray: RaySpec | None = None
    grafana_namespace: str | None = None
    """The namespace of rayfleet's Grafana, if it is installed."""
    closed_namespaces: Collection[str] = ()
    """Namespaces that deny ingress by default, as a team's does."""

    def namespaces(self) -> set[str]:
        workloads = self.ray.workloads() if self.ray else ()
        return {*self.closed_namespaces, *(workload.namespace for _, _, workload in workloads)}


@dataclass(frozen=True)
class Backend:
    service: str
    namespace: str
    port: int
    isolated_pods: Mapping[str, str] = field(default_factory=dict)
    """The labels of its pods, if a network policy would block the proxy."""

    @property
    def url(self) -> str:
        return f"http://{self.service}.{self.namespace}.svc:{self.port}/"


def backends_of(
    spec: IngressSpec, targets: DashboardTargets, origin: FieldPath
) -> dict[str, Backend]:
    """Each dashboard's backend. Raises SpecError if one has none."""
    found: dict[str, Backend | tuple[str, str]] = {}
    for name, dashboard in sorted(spec.dashboards.items()):
        if service := dashboard.service:
            found[name] = Backend(service.name, service.namespace, service.port)
        elif spec.is_grafana(name):
            found[name] = _grafana(targets.grafana_namespace)
        else:
            found[name] = _ray_head(dashboard.ray or name, targets)
    problems = [
        Problem((*origin, "dashboards", name), *refusal)
        for name, refusal in found.items()
        if isinstance(refusal, tuple)
    ]
    if spec.namespace in targets.namespaces():
        message = f"Whoever runs pods in {spec.namespace} can read the login's secrets."
        fix = "Give the ingress a namespace of its own."
        problems.append(Problem((*origin, "namespace"), message, fix))
    if problems:
        raise SpecError(problems)
    return {name: backend for name, backend in found.items() if isinstance(backend, Backend)}


def _grafana(namespace: str | None) -> Backend | tuple[str, str]:
    if namespace is None:
        fix = "Add rayfleet:monitoring, or give your own Grafana under service."
        return "rayfleet installs no Grafana on this cluster.", fix
    return Backend(GRAFANA_SERVICE, namespace, GRAFANA_PORT)


def _ray_head(reference: str, targets: DashboardTargets) -> Backend | tuple[str, str]:
    workloads = list(targets.ray.workloads()) if targets.ray else []
    matches = [w for w in workloads if reference in (w[1], f"{w[0]}.{w[1]}")]
    if not matches:
        names = sorted({name for _, name, _ in workloads})
        fix = f"{choices(reference, names)} Or name" if names else "Name"
        return f"No Ray workload '{reference}' runs on this cluster.", f"{fix} a service."
    if len(matches) > 1:
        options = " or ".join(f"{key}.{name}" for key, name, _ in matches)
        return f"Several Ray workloads are called '{reference}'.", f"Set ray to {options}."
    ((_, name, workload),) = matches
    kind = ray_kind(workload)
    if kind == "RayCronJob":
        return "Each run of a scheduled job has an address of its own.", "Use a port-forward."
    if isinstance(workload, RayJobSpec) and (host := workload.ray_cluster):
        return f"The job runs on {host}, and has no dashboard of its own.", f"Set ray to {host}."
    head = {KIND_LABEL: kind, WORKLOAD_LABEL: name, RAY_NODE_TYPE_LABEL: "head"}
    return Backend(
        head_service_name(name, workload),
        workload.namespace,
        HEAD_PORTS["dashboard"],
        head if workload.network.policy or workload.namespace in targets.closed_namespaces else {},
    )

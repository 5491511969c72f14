"""The namespaces that a cluster's workloads, teams and operators need."""

from rayfleet.fieldpath import FieldPath
from rayfleet.graph.cluster_view import ClusterView
from rayfleet.graph.operators import operators_on
from rayfleet.render.bundle import Manifest
from rayfleet.render.objects import MANAGED_BY, kubernetes_object
from rayfleet.render.patch import merged, patched_object
from rayfleet.render.teams.team import team_namespace
from rayfleet.spec.cluster import NamespaceSpec
from rayfleet.spec.freeform import DELETE


def namespace_manifests(view: ClusterView) -> list[Manifest]:
    operators = [operator.settings for operator in operators_on(view)]
    teams = {team.namespace_of(name): name for name, team in view.teams.items()}
    used = {workload.namespace for workload in view.workloads()} | set(teams)
    used |= {operator.namespace for operator in operators if operator.install}
    if ingress := view.spec.ingress:
        used.add(ingress.namespace)
    external = {operator.namespace for operator in operators if not operator.install}
    if monitoring := view.monitoring:
        (used if monitoring.namespace_is_own else external).add(monitoring.operator.namespace)
    manifests = []
    for name in sorted(used - external | set(view.spec.namespaces)):
        spec = view.spec.namespaces.get(name) or NamespaceSpec()
        origin = ("clusters", view.name, "namespaces", name)
        if name in teams:
            manifests.append(_team_namespace(teams[name], view, spec, origin))
        elif spec.create and name != "default" and not name.startswith("kube-"):
            body = kubernetes_object("v1", "Namespace", name, labels=dict(spec.labels))
            manifests.append(Manifest(patched_object(body, spec.patch, origin), origin))
    return manifests


def _team_namespace(
    team: str, view: ClusterView, spec: NamespaceSpec, origin: FieldPath
) -> Manifest:
    """A team's namespace. An existing one is patched with its Pod Security level and queue."""
    labels = spec.labels if spec.create else dict.fromkeys(MANAGED_BY, DELETE)
    body = merged(team_namespace(team, view.teams[team]), {"metadata": {"labels": labels}})
    body = patched_object(body, spec.patch, origin)
    return Manifest(body, ("teams", team), patch_only=not spec.create)

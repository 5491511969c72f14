"""The namespaces that a cluster's workloads, teams and operators need."""

from collections.abc import Iterator

from rayfleet.fieldpath import FieldPath
from rayfleet.graph.cluster_view import ClusterView
from rayfleet.graph.operators import operators_on
from rayfleet.graph.workloads import workloads_in
from rayfleet.render.bundle import Manifest
from rayfleet.render.manifests.objects import kind_of, namespaces_of, written_objects
from rayfleet.render.objects import MANAGED_BY, kubernetes_object
from rayfleet.render.patch import merged, patched_object
from rayfleet.render.teams.team import team_namespace
from rayfleet.spec.cluster import NamespaceSpec
from rayfleet.spec.freeform import DELETE
from rayfleet.spec.problems import Problem, SpecError


def namespace_users(view: ClusterView) -> dict[str, list[FieldPath]]:
    """Each namespace that the stack needs on the cluster, with the parts that need it."""
    uses: list[tuple[str, FieldPath]] = [
        *(
            (one.settings.namespace, (one.section, "operator"))
            for one in operators_on(view)
            if one.settings.install
        ),
        *((name, (*view.origin, "namespaces", name)) for name in view.spec.namespaces),
        *(
            (team.namespace_of(name), ("teams", name, "clusters", view.name))
            for name, team in view.teams.items()
        ),
    ]
    users: dict[str, list[FieldPath]] = {workload.namespace: [] for workload in view.workloads()}
    # What is placed comes and goes with its placement, and so may its namespace on a member.
    for key, entry in view.manifests.items():
        users |= {name: [] for name in namespaces_of(entry)}
        uses += ((name, ("manifests", key)) for name in namespaces_of(entry) if not entry.placement)
    if ingress := view.spec.ingress:
        uses.append((ingress.namespace, (*view.origin, "ingress")))
    if view.monitoring and view.monitoring.namespace_is_own:
        uses.append((view.monitoring.operator.namespace, ("monitoring",)))
    workloads = (one for one in workloads_in(view.ray, view.volcano) if not one.spec.placement)
    for name, user in (*uses, *((one.spec.namespace, one.origin) for one in workloads)):
        users.setdefault(name, []).append(user)
    return users


def external_namespaces(view: ClusterView) -> list[Manifest]:
    """Those with `create: false`."""
    return [
        Manifest(kubernetes_object("v1", "Namespace", name), external=True)
        for name, spec in sorted(view.spec.namespaces.items())
        if not spec.create and not _is_built_in(name) and name not in view.fleet_namespaces
    ]


def namespace_manifests(view: ClusterView) -> list[Manifest]:
    teams = {team.namespace_of(name): name for name, team in view.teams.items()}
    external = {one.settings.namespace for one in operators_on(view) if not one.settings.install}
    if view.monitoring and not view.monitoring.namespace_is_own:
        external.add(view.monitoring.operator.namespace)
    manifests, written = [], _written_namespaces(view)
    for name in sorted(namespace_users(view).keys() - external | set(view.spec.namespaces)):
        spec = view.spec.namespaces.get(name) or NamespaceSpec()
        origin = ("clusters", view.name, "namespaces", name)
        if name in teams:
            manifests.append(_team_namespace(teams[name], view, spec, origin))
        elif spec.create and not _is_built_in(name):
            body = kubernetes_object("v1", "Namespace", name, labels=dict(spec.labels))
            body = merged(written.pop(name).body, body) if name in written else body
            manifests.append(Manifest(patched_object(body, spec.patch, origin), origin))
    if written:
        message = "The stack does not create this namespace, or creates it for a team."
        fix = "Remove the object. The cluster's `namespaces` can give a team's its labels."
        raise SpecError(Problem(one.origin, message, fix) for one in written.values())
    return manifests


def hand_back_problems(view: ClusterView) -> Iterator[Problem]:
    """Once the entry is removed, a namespace that the stack created would go with it."""
    workloads = workloads_in(view.ray, view.volcano)
    handed_back = [(one.origin, one.spec.namespace) for one in workloads if one.spec.hand_back]
    for key, entry in view.manifests.items():
        handed_back += ((("manifests", key), n) for n in namespaces_of(entry) if entry.hand_back)
    created = {m.name for m in namespace_manifests(view) if not m.patch_only} if handed_back else ()
    for origin, name in handed_back:
        if name in created:
            yield Problem(
                (*origin, "handBack"),
                f"The stack owns namespace {name}, and deletes it with all that is in it once it "
                "no longer needs it.",
                f"Hand that back too: set namespaces.{name}.create to false on the cluster.",
            )


def _written_namespaces(view: ClusterView) -> dict[str, Manifest]:
    """The Namespace objects of `rayfleet:manifests`."""
    return {
        one.name: one
        for key, entry in view.manifests.items()
        if any(body["kind"] == "Namespace" for body in entry.objects)
        for one in written_objects(entry, ("manifests", key))
        if kind_of(one.body) == "Namespace"
    }


def _team_namespace(
    team: str, view: ClusterView, spec: NamespaceSpec, origin: FieldPath
) -> Manifest:
    """A team's namespace. An existing one is patched with its Pod Security level and queue."""
    labels = spec.labels if spec.create else dict.fromkeys(MANAGED_BY, DELETE)
    body = merged(team_namespace(team, view.teams[team]), {"metadata": {"labels": labels}})
    body = patched_object(body, spec.patch, origin)
    return Manifest(body, ("teams", team), patch_only=not spec.create)


def _is_built_in(name: str) -> bool:
    return name == "default" or name.startswith("kube-")

"""What a cluster publishes, in each namespace that the stack owns and that takes workloads."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from rayfleet import versions
from rayfleet.graph.cluster_view import ClusterView
from rayfleet.graph.namespaces import namespace_users
from rayfleet.render.bundle import Manifest
from rayfleet.render.publication import Publication, publication_manifest, shareable
from rayfleet.render.teams.stores import team_stores
from rayfleet.spec.ray.cluster import RayWorkloadSpec
from rayfleet.spec.ray.releases import TOKEN_AUTH
from rayfleet.spec.ray.submit import SubmitSpec

_FOR_WORKLOADS = ("ray", "teams", "clusters")


def publications(view: ClusterView, owned: Collection[str]) -> Iterator[tuple[str, Manifest]]:
    """Not in a namespace that other stacks may share, such as `default`: they would collide.

    The one in KubeRay's namespace serves those, for whoever can read it.
    """
    if not (view.ray or view.volcano):
        return
    teams = {team.namespace_of(name): name for name, team in view.teams.items()}
    own_workloads: dict[str, list[RayWorkloadSpec]] = {}
    for _, _, workload in view.ray.workloads() if view.ray else ():
        own_workloads.setdefault(workload.namespace, []).append(workload)
    queues: dict[str, dict[str, None]] = {}
    for one in view.workloads():
        queues.setdefault(one.namespace, {}).update({one.queue: None} if one.queue else {})
    all_workloads = [workload for own in own_workloads.values() for workload in own]
    for namespace, users in sorted(namespace_users(view).items()):
        if namespace in owned and any(map(_takes_workloads, users)):
            own = own_workloads.get(namespace, [])
            publication = Publication(
                shareable(view.platform, ()),
                queues=tuple(queues.get(namespace, ())),
                defaults=_defaults(view, teams.get(namespace), own or all_workloads),
                versions=dict(_versions(view)),
            )
            if namespace in teams:
                publication = _for_team(publication, teams[namespace], view)
            yield namespace, publication_manifest(namespace, publication, view.origin)


def _takes_workloads(user: Sequence[object]) -> bool:
    is_volcano_job = tuple(user[:2]) == ("volcano", "jobs")
    return is_volcano_job or (user[0] in _FOR_WORKLOADS and user[-1] != "ingress")


def _for_team(publication: Publication, name: str, view: ClusterView) -> Publication:
    team, platform = view.teams[name], view.platform
    stores = {one.name for one in team_stores(name, team, platform)}
    stores |= {key for key, store in platform.stores.items() if store.scratch}
    return replace(
        publication,
        platform=shareable(platform, stores),
        team=name,
        queues=tuple(team.queues),
        priority_classes=tuple(team.priority_classes),
        stores=tuple(team.stores),
        read_only_stores=tuple(team.read_only_stores),
    )


def _defaults(view: ClusterView, team: str | None, like: Sequence[RayWorkloadSpec]) -> SubmitSpec:
    shared = view.ray.submit if view.ray else SubmitSpec()
    own = view.teams[team].submit if team else SubmitSpec()
    chosen = {key: value for key, value in own if value} | {"env": shared.env | own.env}
    defaults = shared.model_copy(update=chosen)
    if defaults.version:
        return defaults
    with_tokens = (workload for workload in like if workload.release >= TOKEN_AUTH)
    newest = max(with_tokens, key=lambda workload: workload.release, default=None)
    version = newest.version if newest else versions.RAY
    python = defaults.python or (newest.python if newest and not defaults.image else None)
    return defaults.model_copy(update={"version": version, "python": python})


def _versions(view: ClusterView) -> Iterator[tuple[str, str]]:
    for section, chart in (
        (view.ray, versions.KUBERAY_CHART),
        (view.volcano, versions.VOLCANO_CHART),
    ):
        if section and section.operator.install:
            yield chart.name, section.operator.chart.version or chart.version

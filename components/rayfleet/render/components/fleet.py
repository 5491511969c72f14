"""The renderers of a fleet's components."""

from collections.abc import Collection, Mapping

from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import NodeShape, Rendered, RenderedComponent
from rayfleet.render.karmada.backup import EtcdBackup
from rayfleet.render.karmada.control_plane import render_control_plane
from rayfleet.render.karmada.kinds import fleet_kinds, render_definition, render_interpreter
from rayfleet.render.karmada.members import render_joining
from rayfleet.render.karmada.peering import PeerSide, render_peering
from rayfleet.render.karmada.queues import shared_objects, sharing_policy
from rayfleet.render.karmada.volcano_global import render_volcano_global
from rayfleet.render.karmada.workloads import Destination, render_placed
from rayfleet.render.teams.fleet import render_fleet_team
from rayfleet.spec.karmada.backup import BackupSpec
from rayfleet.spec.karmada.section import ControlPlaneSpec, MemberSpec, VolcanoGlobalSpec
from rayfleet.spec.storage import StoreSpec
from rayfleet.spec.teams.team import TeamSpec
from rayfleet.spec.volcano.section import VolcanoSpec
from rayfleet.spec.workload import WorkloadSpec


def peering(
    name: str, *, host: PeerSide, member: PeerSide, open_api: bool, origin: FieldPath
) -> RenderedComponent:
    resources = render_peering(name, host, member, open_api=open_api, origin=origin)
    return RenderedComponent(aws=resources)


def control_plane(
    name: str,
    spec: ControlPlaneSpec,
    *,
    on_aws: bool,
    private_from: Collection[str],
    create_namespace: bool,
    **_: object,
) -> RenderedComponent:
    return RenderedComponent(
        render_control_plane(
            spec, on_aws=on_aws, private_from=private_from, create_namespace=create_namespace
        )
    )


def backup(
    name: str,
    spec: BackupSpec,
    *,
    store: StoreSpec,
    plane: ControlPlaneSpec,
    region: str | None,
    **_: object,
) -> RenderedComponent:
    return RenderedComponent.of(EtcdBackup(spec, store, plane, region).manifests())


def kinds(name: str, *, ray: bool, volcano: bool, crds: bool, **_: object) -> RenderedComponent:
    known = fleet_kinds(ray=ray, volcano=volcano)
    definitions = map(render_definition, known if crds else ())
    return RenderedComponent.of([*definitions, *map(render_interpreter, known)])


def team(name: str, spec: TeamSpec, *, team_name: str, **_: object) -> RenderedComponent:
    """Without its namespace, which a stack registers apart."""
    return RenderedComponent.of(render_fleet_team(team_name, spec))


def member(
    name: str,
    spec: MemberSpec,
    *,
    member: str,
    member_name: str,
    region: str | None,
    pools: Collection[NodeShape],
    create_namespace: bool,
    origin: FieldPath,
    **_: object,
) -> RenderedComponent:
    joining = render_joining(
        member_name, spec, pools, region, origin, create_namespace=create_namespace
    )
    on_member = Rendered(tuple(joining.on_member))
    return RenderedComponent(Rendered(tuple(joining.on_control_plane)), {member: on_member})


def queues(
    name: str, spec: VolcanoSpec, *, members: Collection[str], **_: object
) -> RenderedComponent:
    shared = tuple(shared_objects(spec))
    own = (sharing_policy(shared, members), *shared) if shared else ()
    return RenderedComponent(Rendered(own), dict.fromkeys(members, Rendered(propagated=shared)))


def volcano_global(
    name: str, spec: VolcanoGlobalSpec, *, host: str, create_namespace: bool, **_: object
) -> RenderedComponent:
    objects = render_volcano_global(spec, create_namespace=create_namespace)
    on_host = Rendered(tuple(objects.on_host))
    return RenderedComponent(Rendered(tuple(objects.on_control_plane)), {host: on_host})


def placed_workload(
    name: str,
    spec: WorkloadSpec,
    *,
    members: Mapping[str, Destination],
    object_name: str,
    origin: FieldPath,
    **_: object,
) -> RenderedComponent:
    platforms = {member: there.platform for member, there in members.items()}
    placed = render_placed(object_name, spec, platforms, origin)
    on_members = {
        there.provider: Rendered(
            tuple(placed.companions[member]), propagated=(placed.copies[member],)
        )
        for member, there in members.items()
    }
    return RenderedComponent(Rendered((*placed.policies, placed.template)), on_members)

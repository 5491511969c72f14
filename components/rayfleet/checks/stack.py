"""Checks a stack. The program and `rayfleet check` share this."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from rayfleet.checks import kinds
from rayfleet.checks.bundles import aws_scope, cluster_scope, nowhere
from rayfleet.checks.model.aws.isolation import NETWORK_KINDS
from rayfleet.checks.model.teams import submitter
from rayfleet.checks.plain_manifests import with_context
from rayfleet.checks.review import Review, waivers_from
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.checks.waivers import Waiver
from rayfleet.errors import InputError
from rayfleet.finding import Finding
from rayfleet.graph.loaded import render_loaded, render_with_platform
from rayfleet.load.environments import unread_environment
from rayfleet.load.loaded import LoadedStack
from rayfleet.load.origins import field_locator
from rayfleet.render.bundle import AwsBundle, StackBundle
from rayfleet.spec.karmada.section import CONTROL_PLANE
from rayfleet.spec.problems import choices
from rayfleet.spec.teams.section import clusters_of
from rayfleet.spec.teams.team import TeamSpec

_JUDGED_ON_MEMBERS = (*kinds.RAY_KINDS, kinds.VOLCANO_JOB, kinds.QUEUE)


def check_stack(
    stack: LoadedStack,
    review: Review,
    waivers: Sequence[Waiver] = (),
    bundle: StackBundle | None = None,
) -> list[Finding]:
    """`bundle` is the stack's, from a caller that has rendered it. Raises FindingsError on the
    spec errors that only rendering shows."""
    bundle, locator = bundle or render_loaded(stack), partial(field_locator, stack)
    own = stack_waivers(stack)
    scopes = {f"cluster {name}": cluster_scope(c, locator) for name, c in bundle.clusters.items()}
    platform = _platform_scopes(stack)
    places: dict[Finding, dict[str, None]] = defaultdict(dict)
    for place, scope in scopes.items():
        whole = with_context(scope.subjects, platform[place]) if platform else scope
        if (fleet := stack.spec.karmada) and place == f"cluster {fleet.host}":
            whole = Scope([*_network_of(fleet.host, bundle), *whole.subjects], whole.pools)
        for _, finding in review.judge(whole, [*own, *waivers], subjects=scope.subjects):
            places[finding][place] = None
    findings = [
        replace(finding, message=f"On {' and '.join(where)}: {finding.message}")
        if len(where) < len(scopes)
        else finding
        for finding, where in places.items()
    ]
    if bundle.control_plane:
        plane = cluster_scope(bundle.control_plane, locator)
        # The rest is judged on each member, which knows the nodes and what the pods refer to.
        judged = [subject for subject in plane.subjects if subject.kind not in _JUDGED_ON_MEMBERS]
        charts = [s for scope in scopes.values() for s in scope.of_kind(HELM_RELEASE)]
        plane = Scope([*plane.subjects, *(s for s in charts if s.name == CONTROL_PLANE)])
        findings += (f for _, f in review.judge(plane, [*own, *waivers], subjects=judged))
        scopes[CONTROL_PLANE] = plane
    for region in bundle.aws.values():
        findings += (f for _, f in review.judge(aws_scope(region, locator), [*own, *waivers]))
    subjects = (subject for scope in scopes.values() for subject in scope.subjects)
    of_file = [*stack.document.findings, *unread_environment(stack.document)]
    return review.with_audit([*of_file, *findings], own, subjects)


def stack_waivers(stack: LoadedStack) -> list[Waiver]:
    return waivers_from(stack.spec.waivers, lambda name: stack.locate(("waivers", name)))


def stack_cluster(stack: LoadedStack, name: str | None, team: str | None = None) -> Scope:
    """One cluster's objects, as context for manifests. `team` is the team that applies them."""
    clusters = render_with_platform(stack).clusters
    names = clusters_of(stack.spec, stack_team(stack, team)) if team else list(clusters)
    if stack.tenant and name is None:
        names = list(stack.tenant.tenancy.connections)
    if not names:
        raise InputError(f"{stack.document.file} has no cluster to check manifests against.")
    if name is None and len(names) > 1:
        raise InputError(
            f"{stack.document.file} has several clusters. Choose one with --cluster: "
            f"{', '.join(names)}."
        )
    if name is not None and name not in names:
        owner = f"Team {team}" if team else "The stack"
        raise InputError(f"{owner} has no cluster '{name}'. {choices(name, names)}")
    scope = cluster_scope(clusters[name or names[0]], partial(field_locator, stack))
    return _submitted_by(team, scope) if team else scope


def stack_team(stack: LoadedStack, name: str) -> TeamSpec:
    teams = stack.spec.teams
    if name not in teams:
        fix = choices(name, sorted(teams)) if teams else "It has no rayfleet:teams."
        raise InputError(f"{stack.document.file} has no team '{name}'. {fix}")
    return teams[name]


def _network_of(cluster: str | None, bundle: StackBundle) -> list[Subject]:
    """Its EKS cluster and VPC, as context for the rules on who can reach its Services."""
    own = tuple(
        resource
        for region in bundle.aws.values()
        for resource in region.resources
        if resource.type in NETWORK_KINDS and resource.origin[:2] == ("clusters", cluster)
    )
    return list(aws_scope(AwsBundle("", own), nowhere).subjects)


def _platform_scopes(stack: LoadedStack) -> dict[str, Scope]:
    """For a team's stack, the platform's objects on each of its clusters."""
    if stack.tenant is None:
        return {}
    clusters, locator = render_with_platform(stack).clusters, partial(field_locator, stack)
    return {
        f"cluster {name}": _submitted_by(stack.tenant.team, cluster_scope(clusters[name], locator))
        for name in stack.tenant.tenancy.connections
    }


def _submitted_by(team: str, scope: Scope) -> Scope:
    return Scope([*scope.subjects, submitter(team)], scope.pools)

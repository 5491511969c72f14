"""Pulumi resources as subjects, and a stack's resources as scopes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pulumi_policy import PolicyResource, ResourceValidationArgs

from rayfleet.checks.field import Field, UnknownValueError
from rayfleet.checks.manifests import subjects_in
from rayfleet.checks.model.karmada.policies import PROPAGATION, claimed_by, destinations
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.load.documents import Document
from rayfleet.policy.pools import Pools
from rayfleet.policy.props import known_identifiers, linked, plain
from rayfleet.render.aws.types import ADDON, CLUSTER, NODE_GROUP
from rayfleet.render.late import Late

_KUBERNETES_PROVIDER = "pulumi:providers:kubernetes"
_RELEASE = "kubernetes:helm.sh/v3:Release"
_CHART = "kubernetes:helm.sh/v4:Chart"
_KARMADA_GROUPS = ("cluster.karmada.io/", "policy.karmada.io/")
_OTHER_NODE_SOURCES = re.compile(r"aws:autoscaling/group:|aws:eks/fargateProfile:")
# What follows a chart's name in the name of its archive, or of the folder that it is staged in.
_CHART_SUFFIX = re.compile(r"-([0-9a-f]{16}|v?[0-9]+\.[0-9]+\.[0-9]+.*\.tgz)$")

Resource = PolicyResource | ResourceValidationArgs


def subjects_of(resource: Resource, body: dict[str, Any]) -> list[Subject]:
    token, protected = resource.resource_type, resource.opts.protect
    if token.startswith("aws:") or token == _KUBERNETES_PROVIDER:
        return [Subject(token, resource.name, None, Field(body), protected=protected)]
    if token in (_RELEASE, _CHART):
        return [_release(resource, body)]
    if not token.startswith("kubernetes:"):
        return []
    # No input sets a status. An unknown one only prevents a dry run: see `register_object`.
    body = {key: v for key, v in body.items() if key != "status" or not isinstance(v, Late)}
    return [
        replace(found, name=found.name or resource.name, locate=lambda _: None, protected=protected)
        for found in subjects_in([Document(body, resource.name)], token.endswith("Patch"))
    ]


def _release(resource: Resource, inputs: dict[str, Any]) -> Subject:
    chart, name, namespace = (inputs.get(key) for key in ("chart", "name", "namespace"))
    version = inputs.get("version")
    if isinstance(chart, str):
        if not version and chart.startswith((".", "/")):
            version = Late()  # A local chart has one, where a policy cannot read it.
        chart = _CHART_SUFFIX.sub("", chart.rstrip("/").rpartition("/")[2])
    body = {"chart": chart, "version": version, "values": inputs.get("values")}
    if resource.resource_type == _CHART:
        body["hooks"] = False  # It drops them.
    return Subject(
        HELM_RELEASE,
        name if isinstance(name, str) else resource.name,
        namespace if isinstance(namespace, str) else None,
        Field(body),
    )


@dataclass(frozen=True)
class ProviderScope:
    """The resources of one provider, with the context that rules need about them."""

    scope: Scope
    urns: Mapping[Subject, str]
    """The provider's own subjects."""
    is_judged_on_members: bool = False
    """Karmada's API server in a stack file's fleet, whose workloads the program has fitted on the
    pools of each member."""


def provider_scopes(
    resources: Sequence[PolicyResource], inputs: Mapping[str, dict[str, Any]], pools: Pools
) -> Iterator[ProviderScope]:
    """`inputs` are by URN. A stack policy is shown only outputs, which a preview mostly lacks."""
    by_urn = {resource.urn: resource for resource in resources}
    groups: dict[str, dict[Subject, str]] = defaultdict(dict)
    for resource in resources:
        provider = resource.provider.urn if resource.provider else ""
        for subject in _stack_subjects(resource, inputs.get(resource.urn)):
            groups[provider][subject] = resource.urn
    aws = {s: by_urn[urn] for g in groups.values() for s, urn in g.items() if _is_aws(s)}
    names = [urn.split("::", 2)[-1] for urn in by_urn]
    nodes_known = not any(map(_OTHER_NODE_SOURCES.search, names))
    if not any(pool.node_pool for described in pools.values() for pool in described):
        # A Karpenter that the stack file does not describe may have NodePools anywhere.
        nodes_known = nodes_known and not any("karpenter" in name for name in names)
    sent = _sent_by_karmada(groups.values())
    for provider, own in groups.items():
        is_cluster = provider in by_urn and by_urn[provider].resource_type == _KUBERNETES_PROVIDER
        # Karmada's API server stands on a cluster, whose nodes are not those of its workloads.
        has_nodes = is_cluster and not any(s.kind.startswith(_KARMADA_GROUPS) for s in own)
        context = _infrastructure_of(by_urn[provider], aws) if has_nodes and nodes_known else []
        context += sent.get(by_urn[provider].name, ()) if has_nodes else ()
        described = pools.get(by_urn[provider].name, ()) if has_nodes and nodes_known else ()
        if sum(subject.kind == NODE_GROUP for subject in context) > sum(
            not p.node_pool for p in described
        ):
            described = ()  # The program adds node groups of its own, so those count instead.
        is_fleet = is_cluster and not has_nodes and any(pools.values())
        scope = Scope([*context, *own], described, has_other_nodes=not nodes_known)
        yield ProviderScope(scope, own, is_fleet)


def _sent_by_karmada(groups: Iterable[Iterable[Subject]]) -> dict[str, list[Subject]]:
    """The objects that Karmada may send to each member, by the member's name.

    They are context for the provider that has that name.
    """
    sent: dict[str, list[Subject]] = defaultdict(list)
    for scope in (Scope(list(subjects)) for subjects in groups):
        for policy in scope.of_kind(*PROPAGATION):
            with suppress(UnknownValueError):
                copies = [
                    replace(found, implied=True, propagated=True)
                    for found, _ in claimed_by(policy, scope)
                ]
                for member in destinations(policy, scope) or ():
                    sent[member] += copies
    return sent


def _stack_subjects(resource: PolicyResource, inputs: dict[str, Any] | None) -> list[Subject]:
    if inputs is None:  # Read from elsewhere, or left out by --target.
        return [replace(s, implied=True) for s in subjects_of(resource, plain(resource.props))]
    if resource.resource_type.startswith("aws:"):
        sources = resource.property_dependencies
        inputs = known_identifiers(resource.props) | {
            key: linked(key, value, {s.name: s.resource_type for s in sources.get(key, ())})
            for key, value in inputs.items()
        }
    return subjects_of(resource, inputs)


def _is_aws(subject: Subject) -> bool:
    return subject.kind.startswith("aws:")


def _infrastructure_of(
    provider: PolicyResource, aws: Mapping[Subject, PolicyResource]
) -> list[Subject]:
    """The AWS resources less other clusters', if the provider is made from one EKS cluster."""
    clusters = _clusters_behind(provider)
    if len(clusters) != 1:
        return []
    return [
        replace(subject, implied=True)
        for subject, resource in aws.items()
        if subject.kind not in (CLUSTER, NODE_GROUP, ADDON)
        or _clusters_behind(resource) == clusters
    ]


def _clusters_behind(resource: PolicyResource) -> set[str]:
    """The nearest EKS clusters among a resource and what it depends on."""
    level, seen = [resource], {resource.urn}
    while level:
        if clusters := {r.urn for r in level if r.resource_type == CLUSTER}:
            return clusters
        unseen = {d.urn: d for r in level for d in r.dependencies if d.urn not in seen}
        seen.update(unseen)
        level = list(unseen.values())
    return set()

"""Turns a stack's rendered bundles into scopes for the rules."""

from collections.abc import Callable
from typing import Any

from rayfleet.checks.field import Field
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.checks.subjects import Locate, object_subject
from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import AwsBundle, ChartRelease, ClusterBundle

Locator = Callable[[FieldPath, Any], Locate]
"""From the origin and the body of something rendered, a way to locate its fields."""


def nowhere(origin: FieldPath, body: Any) -> Locate:
    """A locator without positions, for a scope that is only read as context."""
    return lambda _: None


def cluster_scope(bundle: ClusterBundle, locator: Locator) -> Scope:
    subjects = [
        *(
            object_subject(m.body, locator(m.origin, m.body), partial=m.patch_only)
            for m in bundle.manifests
        ),
        *(object_subject(m.body, locator(m.origin, m.body)) for m in bundle.propagated),
        *(object_subject(m.body, locator(m.origin, m.body), implied=True) for m in bundle.implied),
        *(_release_subject(release, bundle, locator) for release in bundle.charts),
    ]
    return Scope(subjects, bundle.nodes)


def _release_subject(release: ChartRelease, bundle: ClusterBundle, locator: Locator) -> Subject:
    version = release.source.version or release.chart.version
    body = {"chart": release.chart.name, "version": version, "values": release.values}
    if bundle.kubernetes_version:
        body["kubernetesVersion"] = bundle.kubernetes_version
    locate = locator(release.origin, body)
    return Subject(HELM_RELEASE, release.name, release.namespace, Field(body), locate)


def aws_scope(bundle: AwsBundle, locator: Locator) -> Scope:
    return Scope(
        [
            Subject(
                resource.type,
                resource.name,
                None,
                Field(resource.inputs),
                locator(resource.origin, resource.inputs),
                protected=resource.protect,
            )
            for resource in bundle.resources
        ]
    )

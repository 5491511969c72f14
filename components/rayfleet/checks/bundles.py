"""Turns a stack's rendered bundles into scopes for the rules."""

from collections.abc import Callable
from typing import Any

from rayfleet.checks.field import Field
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.checks.subjects import Locate, object_subject
from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws.types import ADDON
from rayfleet.render.bundle import Addon, AwsBundle, ChartRelease, ClusterBundle
from rayfleet.render.late import Json

Locator = Callable[[FieldPath, Any], Locate]
"""From the origin and the body of something rendered, a way to locate its fields."""


def nowhere(origin: FieldPath, body: Any) -> Locate:
    """A locator without positions, for a scope that is only read as context."""
    return lambda _: None


def cluster_scope(bundle: ClusterBundle, locator: Locator) -> Scope:
    subjects = [
        *(
            object_subject(
                m.body, locator(m.origin, m.body), partial=m.patch_only, adopted=m.adopted
            )
            for m in bundle.manifests
        ),
        *(
            object_subject(m.body, locator(m.origin, m.body), propagated=True)
            for m in bundle.propagated
        ),
        *(object_subject(m.body, locator(m.origin, m.body), implied=True) for m in bundle.implied),
        *(_release_subject(release, bundle, locator) for release in bundle.charts),
        *(_addon_subject(addon, locator) for addon in bundle.addons),
    ]
    return Scope(subjects, bundle.nodes)


def _release_subject(release: ChartRelease, bundle: ClusterBundle, locator: Locator) -> Subject:
    version = release.source.version or release.chart.version
    body = {"chart": release.chart.name, "version": version, "values": release.values}
    if bundle.kubernetes_version:
        body["kubernetesVersion"] = bundle.kubernetes_version
    locate = locator(release.origin, body)
    return Subject(HELM_RELEASE, release.name, release.namespace, Field(body), locate)


def _addon_subject(addon: Addon, locator: Locator) -> Subject:
    body = {"addonName": addon.name, "configurationValues": Json(addon.configuration)}
    return Subject(ADDON, addon.name, None, Field(body), locator(addon.origin, body), implied=True)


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

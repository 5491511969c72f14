"""Kubernetes versions and node images that EKS supports."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import is_chart
from rayfleet.checks.model.aws import support
from rayfleet.checks.model.aws.support import STANDARD_SUPPORT_ENDS
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.conventions.version_numbers import minor_of
from rayfleet.render.aws import types
from rayfleet.versions import AUTOSCALER_CHART


@rule("aws/unsupported-version", types.CLUSTER)
def unsupported_version(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A cluster's Kubernetes version must be pinned, and supported by EKS today.

    After standard support the control plane costs more, and a year later EKS creates no more
    clusters of that version and upgrades the rest itself.
    """
    field = subject.body["version"]
    minor = minor_of(field.text())
    if not field:
        yield warning(field, "No version is set, so EKS picks its default of the day.", "Pin one.")
    if minor is None or minor > max(STANDARD_SUPPORT_ENDS):
        return
    end = support.STANDARD_SUPPORT_ENDS.get(minor)
    fix = "Use a newer version; upgrade by one at a time."
    if end is None or support.today() > end.replace(year=end.year + 1):
        yield error(field, f"Kubernetes 1.{minor} is past EKS's extended support.", fix)
    elif support.today() > end:
        message = f"Standard support for Kubernetes 1.{minor} ended on {end}; extended costs more."
        yield warning(field, message, fix)


@rule("aws/retired-image", types.NODE_GROUP, kinds.EC2_NODE_CLASS)
def retired_image(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A node group or EC2NodeClass must not use Amazon Linux 2.

    EKS stopped publishing those images on 2025-11-26, and has none after Kubernetes 1.32.
    """
    for alias in (term["alias"] for term in subject.body["spec"]["amiSelectorTerms"]):
        if (alias.text() or "").startswith("al2@"):
            message = f"{alias.text()} is Amazon Linux 2, which gets no more updates."
            yield error(alias, message, "Use al2023 or bottlerocket.")
    field = subject.body["amiType"]
    if (field.text() or "").startswith("AL2_"):
        yield error(
            field,
            f"{field.text()} is Amazon Linux 2, which gets no more updates.",
            "Use an AL2023 type, such as AL2023_x86_64_NVIDIA.",
        )


@rule("aws/autoscaler-version", HELM_RELEASE, needs_others=True)
def autoscaler_version(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Cluster Autoscaler's minor version should be the cluster's.

    It simulates that version's scheduler, and is tested with no other.
    """
    if not is_chart(subject, AUTOSCALER_CHART.name):
        return
    clusters = list(scope.of_kind(types.CLUSTER))
    if len(clusters) == 1:
        field = subject.body["values"]["image"]["tag"]
        own, wanted = minor_of(field.text()), minor_of(clusters[0].body["version"].text())
        if own and wanted and own != wanted:
            message = f"The autoscaler is 1.{own} and the cluster is 1.{wanted}."
            yield warning(field, message, f"Set image.tag to a v1.{wanted} release.")

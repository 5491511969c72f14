"""Charts and add-ons, checked against the cluster's version of Kubernetes."""

from collections.abc import Iterator

from rayfleet.checks.compatibility import MAX_SKEW, support_gap
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.conventions.version_numbers import minor_of
from rayfleet.render.aws import types


@rule("versions/chart-unsupported", HELM_RELEASE)
def chart_unsupported(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Volcano and Karmada run on a Kubernetes version that they support.

    It is an error where upstream's table of versions says no, and a warning where the table ends
    before that Kubernetes. Only a stack file gives the cluster's version.
    """
    chart, at = subject.body["chart"].raw, subject.body["version"]
    kubernetes = subject.body["kubernetesVersion"].text()
    if not kubernetes or not (gap := support_gap(str(chart), at.text(), kubernetes)):
        return
    message = (
        f"{chart} {at.raw} supports Kubernetes {gap.supported}, and the cluster is {kubernetes}."
    )
    if gap.better:
        yield error(at, message, f"Set chart.version to a {gap.better} release.")
    else:
        fix = "Use a Kubernetes version that it supports, or a chart that lists this one."
        yield (error if gap.is_certain else warning)(at, message, fix)


@rule("versions/kube-proxy-skew", types.ADDON, needs_others=True)
def kube_proxy_skew(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """kube-proxy is no newer than the control plane, and at most three minor versions older.

    EKS leaves an add-on as it is when the cluster is upgraded.
    """
    clusters = list(scope.of_kind(types.CLUSTER))
    if subject.body["addonName"].raw != "kube-proxy" or not clusters:
        return
    if len(clusters) > 1:
        # A cluster's name is not known before it exists, but its resources share a prefix.
        owner = subject.name.removesuffix(".addon.kube-proxy")
        clusters = [cluster for cluster in clusters if cluster.name.rpartition(".")[0] == owner]
    at = subject.body["addonVersion"]
    for cluster in clusters:
        own, plane = minor_of(at.text()), minor_of(cluster.body["version"].text())
        if own and plane and not 0 <= plane - own <= MAX_SKEW:
            message = f"Kubernetes does not support kube-proxy 1.{own} on a cluster of 1.{plane}."
            yield error(at, message, f"Set the add-on's version to a v1.{plane} release.")

"""Installs a chart as a real Helm release, so that its hooks run."""

from pathlib import Path
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from rayfleet.kubernetes.connection import connection_of
from rayfleet.kubernetes.readiness.commentary import explain_wait
from rayfleet.live.observation import HELM_RELEASE, Target
from rayfleet.load.project import project_root
from rayfleet.render.bundle import ChartRelease, Data
from rayfleet.resolve import Sources, resolve
from rayfleet.sources.charts import ChartFiles, read_chart
from rayfleet.sources.crds import split_crds, with_compact_crds
from rayfleet.sources.staging import stage_chart

_KEPT_REVISIONS = 5


def register_chart(
    instance: str,
    release: ChartRelease,
    opts: pulumi.ResourceOptions,
    sources: Sources | None = None,
    *,
    with_crds: bool = True,
) -> pulumi.CustomResource:
    """Registers the release. CRDs in the chart's `crds/` folder get a release of their own before
    it, because Helm installs that folder once and never upgrades it."""
    files = read_chart(release.chart, release.source, project_root(Path.cwd()))
    crds, rest = split_crds(with_compact_crds(files, keep=release.keep_crds))
    if crds and with_crds:
        first = _release(instance, f"{release.name}-crds", release, crds, {}, opts)
        opts = pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(depends_on=[first]))
    values = resolve(release.values, sources or {})
    return _release(instance, release.name, release, rest, values, opts)


def revision_of_release(release: pulumi.CustomResource) -> pulumi.Output[str]:
    """Changes with each Helm upgrade, and with a new install."""
    status: pulumi.Output[Any] = vars(release)["status"]
    known = pulumi.Output.all(release.id, status)
    return known.apply(lambda both: f"{both[0]}/{(both[1] or {}).get('revision')}")


def _release(
    instance: str,
    name: str,
    release: ChartRelease,
    files: ChartFiles,
    values: Data,
    opts: pulumi.ResourceOptions,
) -> pulumi.CustomResource:
    resource = k8s.helm.v3.Release(
        f"{instance}.{name}",
        name=name,
        namespace=release.namespace,
        chart=stage_chart(name, files, Path.cwd()),
        values=values,
        max_history=_KEPT_REVISIONS,
        timeout=release.source.timeout_seconds,
        opts=pulumi.ResourceOptions.merge(pulumi.ResourceOptions(delete_before_replace=True), opts),
    )
    subject = Target("helm.sh/v3", HELM_RELEASE, release.namespace, name)
    explain_wait(resource, subject, connection_of(resource), opts)
    return resource

"""The chart releases that Flux, Argo CD and k3s make, so that the rules on values hold for them."""

from collections.abc import Iterator

from rayfleet import versions
from rayfleet.checks.field import Field, UnknownValueError
from rayfleet.checks.model.accessors import items, known
from rayfleet.checks.model.embedded import embedded_yaml
from rayfleet.checks.model.gpu.agents import EXPORTER_CHART, OPERATOR_CHART, PLUGIN_CHART
from rayfleet.checks.scope import HELM_RELEASE, Subject
from rayfleet.errors import Location
from rayfleet.fieldpath import FieldPath

FLUX, ARGO, K3S = (
    "helm.toolkit.fluxcd.io/HelmRelease",
    "argoproj.io/Application",
    "helm.cattle.io/HelmChart",
)
_CHARTS = (
    OPERATOR_CHART,
    PLUGIN_CHART,
    EXPORTER_CHART,
    versions.VOLCANO_CHART.name,
    versions.KUBERAY_CHART.name,
    versions.KUEUE_CHART.name,
    versions.KARPENTER_CHART.name,
    versions.PROMETHEUS_STACK_CHART.name,
)
_MORE_VALUES = (
    "valuesFrom", "valuesFiles", "valueFiles", "valuesSecrets", "parameters", "set",
    "postRenderers",
)  # fmt: skip


def releases_made_by(subject: Subject) -> Iterator[Subject]:
    """Only of charts that have rules, and only where the object holds all the values."""
    spec = subject.body["spec"]
    if subject.kind == FLUX:
        chart, target = spec["chart"]["spec"], known(spec["targetNamespace"])
        name = known(spec["releaseName"]) or "-".join(filter(None, (target, subject.name)))
        yield from _release(subject, name, target, chart, chart["version"], spec, spec["values"])
    elif subject.kind == K3S:
        target, values = known(spec["targetNamespace"]), spec["valuesContent"]
        yield from _release(subject, subject.name, target, spec, spec["version"], spec, values)
    elif subject.kind == ARGO:
        for source in (spec["source"], *items(spec["sources"])):
            helm, target = source["helm"], known(spec["destination"]["namespace"])
            name, values = known(helm["releaseName"]), helm["valuesObject"] or helm["values"]
            yield from _release(
                subject,
                name or subject.name,
                target,
                source,
                source["targetRevision"],
                helm,
                values,
            )


def _release(
    owner: Subject,
    name: str,
    namespace: str,
    source: Field,
    version: Field,
    options: Field,
    values: Field,
) -> Iterator[Subject]:
    chart = known(source["chart"]).rpartition("/")[2]
    if chart not in _CHARTS or any(one[key] for one in (source, options) for key in _MORE_VALUES):
        return
    try:
        data = embedded_yaml(values).root.raw if type(values.raw) is str else values.raw
    except UnknownValueError:
        return
    if values and type(data) is not dict:
        return

    def locate(path: FieldPath) -> Location | None:
        return owner.locate((*values.path, *path[1:]) if path[:1] == ("values",) else source.path)

    body = Field({"chart": chart, "version": version.raw, "values": data or {}})
    yield Subject(HELM_RELEASE, name, namespace or owner.namespace, body, locate)

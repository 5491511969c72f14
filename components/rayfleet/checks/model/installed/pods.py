"""The pods of a scope's platform: those of its charts and add-ons, and rayfleet's own servers."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rayfleet import versions
from rayfleet.checks import kinds
from rayfleet.checks.field import Field, UnknownValueError
from rayfleet.checks.model.accessors import is_chart, known, labels_of
from rayfleet.checks.model.embedded import embedded_json
from rayfleet.checks.model.installed import devices, monitoring, operators
from rayfleet.checks.model.installed.addons import ADDONS
from rayfleet.checks.model.installed.values import Controller
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.render.aws.types import ADDON
from rayfleet.render.late import Json, Late
from rayfleet.render.objects import MANAGED_BY

CHARTS = {
    versions.KUBERAY_CHART.name: operators.kuberay,
    versions.VOLCANO_CHART.name: operators.volcano,
    versions.KUEUE_CHART.name: operators.kueue,
    versions.KARMADA_CHART.name: operators.karmada,
    versions.AUTOSCALER_CHART.name: operators.cluster_autoscaler,
    versions.LOAD_BALANCER_CONTROLLER_CHART.name: operators.load_balancer_controller,
    versions.ENVOY_GATEWAY_CHART.name: operators.envoy_gateway,
    versions.KARPENTER_CHART.name: operators.karpenter,
    versions.NVIDIA_DEVICE_PLUGIN_CHART.name: devices.nvidia_device_plugin,
    versions.EFA_DEVICE_PLUGIN_CHART.name: devices.efa_device_plugin,
    versions.DCGM_EXPORTER_CHART.name: devices.dcgm_exporter,
    versions.PROMETHEUS_STACK_CHART.name: monitoring.prometheus_stack,
}
OWNER_KINDS = (HELM_RELEASE, ADDON, kinds.DEPLOYMENT, kinds.STATEFUL_SET)


class Installed(NamedTuple):
    """One Deployment, StatefulSet or DaemonSet of the platform."""

    subject: Subject
    owner: Subject
    """The release or add-on that creates it, or else the object itself."""
    at: Field
    """The owner's field that configures it."""
    replicas_at: Field


class Installation(NamedTuple):
    members: list[Installed]
    unknown: dict[Subject, Field]
    """The owners whose pods are left out, each with the value that is not known yet."""


def installation(scope: Scope) -> Installation:
    """An object in the input replaces the model of the same name."""
    found = Installation([], {})
    # An add-on is context for its own cluster. A region's scope may hold those of several.
    addons = (addon for addon in scope.of_kind(ADDON) if addon.implied)
    for owner in (*scope.of_kind(HELM_RELEASE), *addons):
        try:
            made = [_installed(one, owner) for one in _controllers(owner)]
        except UnknownValueError as unknown:
            found.unknown[owner] = unknown.field
            continue
        found.members.extend(one for one in made if not _is_given(one.subject, scope))
    for subject in scope.of_kind(kinds.DEPLOYMENT, kinds.STATEFUL_SET):
        if is_platform_server(subject):
            spec = subject.body["spec"]
            found.members.append(Installed(subject, subject, spec, spec["replicas"]))
    return found


def is_platform_server(subject: Subject) -> bool:
    """Whether rayfleet runs it on this cluster for good, as a login proxy or a GCS server."""
    is_server = subject.kind in (kinds.DEPLOYMENT, kinds.STATEFUL_SET) and not subject.propagated
    return is_server and MANAGED_BY.items() <= labels_of(subject).items()


def daemon_sets(scope: Scope) -> list[Subject]:
    """Those of charts and add-ons, and those in the input."""
    installed = (one.subject for one in scope.derived(installation).members)
    modelled = [subject for subject in installed if subject.kind == kinds.DAEMON_SET]
    return [*modelled, *(one for one in scope.of_kind(kinds.DAEMON_SET) if not one.partial)]


def _is_given(model: Subject, scope: Scope) -> bool:
    """Whether the input has the whole object. A patch of it says nothing of its pods' size."""
    given = scope.find(model.kind, model.name, model.namespace)
    return given is not None and not given.partial


def _controllers(owner: Subject) -> Iterable[Controller]:
    if owner.kind == ADDON:
        model = ADDONS.get(known(owner.body["addonName"]))
        return model(_configuration(owner.body["configurationValues"])) if model else ()
    models = (model for chart, model in CHARTS.items() if is_chart(owner, chart))
    return (one for model in models for one in model(owner.name, owner.body["values"]))


def _configuration(at: Field) -> Field:
    return at.with_raw(at.raw.data if isinstance(at.raw, Json) else embedded_json(at).root.raw)


def _installed(one: Controller, owner: Subject) -> Installed:
    namespace = "kube-system" if owner.kind == ADDON else owner.namespace
    template = {"metadata": {"labels": one.labels}, "spec": one.pod}
    body = Field({"spec": {"replicas": one.replicas, "template": template}})
    if any(isinstance(leaf, Late) for leaf in _leaves(one.pod)):
        raise UnknownValueError(one.at)
    subject = Subject(one.kind, one.name, namespace, body, implied=True)
    return Installed(subject, owner, one.at, one.replicas_at)


def _leaves(data: object) -> Iterator[object]:
    """Without a container's environment and arguments, which may hold secrets and size nothing."""
    if isinstance(data, dict):
        for key, value in data.items():
            if key not in ("env", "args", "command"):
                yield from _leaves(value)
    elif isinstance(data, list):
        for item in data:
            yield from _leaves(item)
    else:
        yield data

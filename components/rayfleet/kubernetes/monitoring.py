"""One cluster's Prometheus, Alertmanager and Grafana, and what they watch and show."""

from collections.abc import Collection, Sequence
from typing import Any

import pulumi

from rayfleet.kubernetes.charts import register_chart
from rayfleet.kubernetes.karmada.spanning import with_output
from rayfleet.kubernetes.objects import KubernetesComponent, Secrets, register_object
from rayfleet.kubernetes.password import Password
from rayfleet.render.bundle import Manifest, Rendered
from rayfleet.render.late import CONFIG_SECRETS
from rayfleet.render.monitoring import names
from rayfleet.render.monitoring.addresses import grafana_url, prometheus_address
from rayfleet.render.monitoring.chart import GRAFANA, makes_password
from rayfleet.render.monitoring.installation import render_installation
from rayfleet.render.monitoring.remote_write import CENTRAL
from rayfleet.render.monitoring.settings import for_cluster, monitored
from rayfleet.render.monitoring.watched import Watched
from rayfleet.render.platform import Platform
from rayfleet.spec.monitoring.section import MonitoringSpec
from rayfleet.spec.problems import Problem, SpecError


class Monitoring(KubernetesComponent):
    """`watched` says what runs on the cluster. The namespace must exist.

    With `spec.central`, the central cluster's instance comes first, with the ranges that may call
    it in `private_from`; the others get its `central_address`. Ray workloads show its metrics
    when their platform has been through `platform()`.
    """

    central_address: pulumi.Output[str] | None
    """The address of its load balancer, on the central cluster."""
    access: dict[str, pulumi.Input[str]]
    """How to reach it."""

    def __init__(
        self,
        name: str,
        spec: MonitoringSpec,
        *,
        watched: Watched,
        secrets: Secrets | None = None,
        central_address: pulumi.Input[str] | None = None,
        private_from: Collection[str] = (),
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        self._spec = spec = for_cluster(spec, watched.cluster)
        parts = render_installation(spec, watched, private_from)
        writes = spec.central and spec.central.cluster != watched.cluster and parts.stack.charts
        if writes and spec.central and not (spec.central.address or central_address):
            message = "Nothing says where the central Prometheus is."
            raise SpecError([Problem(("central",), message, "Pass central_address.")])
        super().__init__(name, opts)
        self._grafana: dict[str, Any] = {}
        self._sources = {
            CONFIG_SECRETS: secrets or {},
            CENTRAL: {"address": central_address},
            GRAFANA: self._grafana,
        }
        if makes_password(spec):
            self._grafana["password"] = Password(f"{name}.grafana", self).value
        stack = self._install(parts.stack)
        self._register_each(parts.monitors_and_rules, stack)
        self._install(parts.exporter)
        for_jobs = self._register_each([m for m in parts.dashboards if m.kind != "Job"])
        self._register_each([m for m in parts.dashboards if m.kind == "Job"], for_jobs)
        self.central_address = None
        if parts.load_balancer:
            # After the chart, since the provider waits for a Service to have endpoints.
            (service,) = self._register_each([with_output(parts.load_balancer, "status")], stack)
            self.central_address = vars(service)["status"].apply(_load_load_balancer_address)
        self.access = self._access()
        self.register_outputs(self.access)

    def platform(self, platform: Platform | None = None) -> Platform:
        return monitored(platform or Platform(), self._spec)

    def _register_each(
        self, manifests: Sequence[Manifest], after: Sequence[pulumi.Resource] = ()
    ) -> list[pulumi.CustomResource]:
        options = self._child_options(after)
        return [register_object(self._instance, m, options, self._sources) for m in manifests]

    def _install(self, rendered: Rendered) -> list[pulumi.CustomResource]:
        first = self._register_each(rendered.manifests)
        for manifest, secret in zip(rendered.manifests, first, strict=True):
            if manifest.name == names.GRAFANA_SECRET:
                # Not a hash of the password, which would put a test for guesses in plain state.
                revision = vars(secret)["metadata"].apply(lambda m: m.get("resourceVersion", ""))
                self._grafana["revision"] = pulumi.Output.unsecret(revision)
        return [
            register_chart(
                self._instance,
                release,
                self._child_options(first),
                self._sources,
                with_crds=release.values.get("crds") != {"enabled": False},
            )
            for release in rendered.charts
        ]

    def _access(self) -> dict[str, pulumi.Input[str]]:
        spec, namespace = self._spec, self._spec.operator.namespace
        access: dict[str, pulumi.Input[str]] = {"prometheus": prometheus_address(spec)}
        if spec.installs_grafana:
            target = (
                f"service/{names.GRAFANA_SERVICE} {names.GRAFANA_POD_PORT}:{names.GRAFANA_PORT}"
            )
            access["grafana"] = grafana_url(spec)
            access["grafanaPortForward"] = f"kubectl --namespace {namespace} port-forward {target}"
        if "password" in self._grafana:
            access["grafanaPassword"] = pulumi.Output.secret(self._grafana["password"])
        if self.central_address:
            access["central"] = self.central_address
        return access


def _load_load_balancer_address(status: Any) -> str:
    ingress = ((status or {}).get("loadBalancer", {}).get("ingress") or [{}])[0]
    return f"http://{ingress.get('hostname') or ingress.get('ip')}:{names.PROMETHEUS_PORT}"

"""Karmada's control plane on a host, and volcano-global beside it."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import pulumi

from rayfleet.kubernetes.charts import register_chart
from rayfleet.kubernetes.connection import connection_of
from rayfleet.kubernetes.karmada.answering import Answering
from rayfleet.kubernetes.karmada.certificates import Certificates
from rayfleet.kubernetes.karmada.spanning import SpanningComponent, with_output
from rayfleet.kubernetes.objects import KubernetesComponent, register_object
from rayfleet.kubernetes.webhook import WebhookReady
from rayfleet.load.project import project_root
from rayfleet.render.bundle import ChartRelease
from rayfleet.render.karmada.control_plane import (
    CERTIFICATES,
    PRIVATE_SERVICE,
    PUBLIC_SERVICE,
    admin_kubeconfig,
    render_control_plane,
)
from rayfleet.render.karmada.names import API_PORT
from rayfleet.render.karmada.volcano_global import render_volcano_global
from rayfleet.render.objects import revision_of
from rayfleet.render.volcano.webhook import volcano_global_probe
from rayfleet.resolve import resolve
from rayfleet.sources.charts import read_chart
from rayfleet.sources.karmada import with_fleet_settings
from rayfleet.sources.staging import stage_chart
from rayfleet.spec.karmada.section import ControlPlaneSpec, VolcanoGlobalSpec
from rayfleet.spec.operator import ChartSourceSpec


class KarmadaControlPlane(KubernetesComponent):
    """Karmada's chart, certificates and load balancers. Its provider is the host's.

    `on_aws` uses the AWS Load Balancer Controller, and `private_from` adds source ranges to the
    private load balancer. `protect` keeps Pulumi from deleting the keys, and the namespace that
    holds etcd's volumes.
    """

    kubeconfig: pulumi.Output[str]
    """An administrator's, as a secret. Known once Karmada answers."""
    address: pulumi.Output[str]
    """Where Pulumi reaches it: the public load balancer, if there is one."""
    private_address: pulumi.Output[str]

    def __init__(
        self,
        name: str,
        spec: ControlPlaneSpec,
        *,
        on_aws: bool = False,
        private_from: Collection[str] = (),
        protect: bool = False,
        create_namespace: bool = True,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        rendered = render_control_plane(
            spec, on_aws=on_aws, private_from=private_from, create_namespace=create_namespace
        )
        super().__init__(name, opts)
        certificates = Certificates(name, self, protect=protect)
        self.sources = {CERTIFICATES: certificates.sources()}
        namespace, *early = (m for m in rendered.manifests if m.kind != "Service")
        kept = self._child_options().merge(pulumi.ResourceOptions(protect=protect or None))
        inside = self._child_options([register_object(name, namespace, kept)])
        first = self._child_options([register_object(name, m, inside, self.sources) for m in early])
        (release,) = rendered.charts
        chart = register_chart(name, _edited(release), first, self.sources)
        # After the chart, since the provider waits for a Service to have endpoints.
        last = self._child_options([chart])
        addresses = {
            service.name: _address_of(register_object(name, with_output(service, "status"), last))
            for service in rendered.manifests
            if service.kind == "Service"
        }
        own = spec.endpoint.address
        self.private_address = pulumi.Output.from_input(own) if own else addresses[PRIVATE_SERVICE]
        address = addresses.get(PUBLIC_SERVICE, self.private_address)
        timeout = spec.chart.timeout_seconds
        self.address = Answering(name, address, certificates.parts, timeout, last).address
        self.kubeconfig = resolve(admin_kubeconfig(self.address), self.sources)
        self.register_outputs({"address": self.address, "kubeconfig": self.kubeconfig})


def _edited(release: ChartRelease) -> ChartRelease:
    here = Path.cwd()
    files = with_fleet_settings(read_chart(release.chart, release.source, project_root(here)))
    folder = str(here / stage_chart(release.name, files, here))
    return replace(release, source=ChartSourceSpec(path=folder, version=release.source.version))


def _address_of(service: pulumi.CustomResource) -> pulumi.Output[str]:
    def address(status: Any) -> str:
        ingress = ((status or {}).get("loadBalancer", {}).get("ingress") or [{}])[0]
        return f"https://{ingress.get('hostname') or ingress.get('ip')}:{API_PORT}"

    found: pulumi.Output[str] = vars(service)["status"].apply(address)
    return found


class VolcanoGlobal(SpanningComponent):
    """volcano-global, which dispatches workloads by queue. It must depend on `KarmadaKinds`.

    Its provider is the control plane's, and `host` is that of the cluster which runs `plane`.
    """

    def __init__(
        self,
        name: str,
        spec: VolcanoGlobalSpec,
        *,
        plane: KarmadaControlPlane,
        host: pulumi.ProviderResource,
        create_namespace: bool = True,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        objects = render_volcano_global(spec, create_namespace=create_namespace)
        super().__init__(name, opts)
        hooks = self._register_in_order(objects.on_control_plane)
        on_host = self._register_on(host, f"{name}.host", objects.on_host, plane.sources, hooks)
        # Its pods restart when they are edited, and when the certificates are renewed.
        edits = revision_of([manifest.body for manifest in objects.on_host])
        revision = pulumi.Output.concat(edits, "/", plane.sources[CERTIFICATES]["revision"])
        options = self._child_options(on_host)
        WebhookReady(name, volcano_global_probe(), revision, connection_of(self), options)
        self.register_outputs({})

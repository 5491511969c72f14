"""All the objects of an ingress."""

from dataclasses import dataclass

from rayfleet.conventions.labels import NAMESPACE_NAME_LABEL
from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.ingress.alb import alb_annotations
from rayfleet.render.ingress.backends import Backend, DashboardTargets, backends_of
from rayfleet.render.ingress.login_proxy import (
    CONFIG_SECRET,
    HEALTH_PATH,
    proxy_deployment,
    proxy_labels,
    proxy_name,
    proxy_service,
)
from rayfleet.render.late import config_secret
from rayfleet.render.objects import kubernetes_object, present
from rayfleet.render.patch import patched_object
from rayfleet.spec.ingress import IngressSpec

INGRESS_NAME = "dashboards"

_NETWORKING = "networking.k8s.io/v1"


@dataclass(frozen=True)
class RenderedIngress:
    """An ingress's objects, in order of creation."""

    secrets: list[Manifest]
    proxies: list[Manifest]
    ingress: Manifest

    def manifests(self) -> tuple[Manifest, ...]:
        return (*self.secrets, *self.proxies, self.ingress)


def render_ingress(
    spec: IngressSpec, targets: DashboardTargets, origin: FieldPath = ()
) -> RenderedIngress:
    proxies: list[Manifest] = []
    for name, backend in backends_of(spec, targets, origin).items():
        deployment = proxy_deployment(spec, name, backend)
        bodies = [
            patched_object(deployment, spec.proxy.patch, (*origin, "proxy")),
            proxy_service(spec, name),
            *([_proxy_policy(spec, name, backend)] if backend.isolated_pods else []),
        ]
        proxies += (Manifest(body, (*origin, "dashboards", name)) for body in bodies)
    return RenderedIngress(
        [Manifest(body, (*origin, "oidc")) for body in _secrets(spec)],
        proxies,
        Manifest(patched_object(_ingress(spec), spec.patch, origin), origin),
    )


def _secrets(spec: IngressSpec) -> list[Data]:
    names = {spec.oidc.client_secret.from_config, spec.oidc.cookie_secret.from_config}
    entries = {name: config_secret(name) for name in sorted(filter(None, names))}
    secret = kubernetes_object("v1", "Secret", CONFIG_SECRET, spec.namespace, stringData=entries)
    return [secret] if entries else []


def _proxy_policy(spec: IngressSpec, dashboard: str, backend: Backend) -> Data:
    """A NetworkPolicy that lets one proxy reach its backend's port. Policies are additive."""
    proxy = {
        "namespaceSelector": {"matchLabels": {NAMESPACE_NAME_LABEL: spec.namespace}},
        "podSelector": {"matchLabels": proxy_labels(dashboard)},
    }
    return kubernetes_object(
        _NETWORKING,
        "NetworkPolicy",
        f"{spec.namespace}.{dashboard}",
        backend.namespace,
        spec={
            "podSelector": {"matchLabels": dict(backend.isolated_pods)},
            "policyTypes": ["Ingress"],
            "ingress": [{"from": [proxy], "ports": [{"protocol": "TCP", "port": backend.port}]}],
        },
    )


def _ingress(spec: IngressSpec) -> Data:
    names = sorted(spec.dashboards)
    hosts = [spec.host(name) for name in names]
    of_alb = alb_annotations(spec.certificate_arn, spec.reachable_from, HEALTH_PATH)
    return kubernetes_object(
        _NETWORKING,
        "Ingress",
        INGRESS_NAME,
        spec.namespace,
        annotations=(of_alb if spec.certificate_arn else {}) | spec.annotations,
        spec=present(
            ingressClassName=spec.class_name or "alb",
            tls=spec.tls_secret and [{"hosts": hosts, "secretName": spec.tls_secret}],
            rules=[_rule(spec, name) for name in names],
        ),
    )


def _rule(spec: IngressSpec, dashboard: str) -> Data:
    backend = {"service": {"name": proxy_name(dashboard), "port": {"name": "http"}}}
    path = {"path": "/", "pathType": "Prefix", "backend": backend}
    return {"host": spec.host(dashboard), "http": {"paths": [path]}}

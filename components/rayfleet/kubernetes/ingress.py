"""Dashboards behind an ingress and a login."""

import re
import shlex
from typing import Any

import pulumi

from rayfleet.kubernetes.connection import connection_of
from rayfleet.kubernetes.objects import KubernetesComponent, Secrets, register_object
from rayfleet.render.ingress.backends import DashboardTargets
from rayfleet.render.ingress.login_proxy import redirect_url
from rayfleet.render.ingress.objects import INGRESS_NAME, render_ingress
from rayfleet.render.late import CONFIG_SECRETS
from rayfleet.spec.ingress import IngressSpec

_KEY_SIZES = (16, 24, 32)
_KEY_IN_BASE64 = re.compile(r"([\w-]{22}|[\w-]{32}|[\w-]{43})=*", re.ASCII)


class DashboardIngress(KubernetesComponent):
    """An Ingress, with a login proxy for each dashboard. It must depend on the ingress controller
    and on the namespaces.

    `targets` holds the Ray workloads that dashboards name. `secrets` gives the values that the
    spec's `fromConfig` entries name.
    """

    access: pulumi.Output[dict[str, Any]]
    """The dashboards' URLs, the redirect URLs to register, and how to find the load balancer."""

    def __init__(
        self,
        name: str,
        spec: IngressSpec,
        *,
        targets: DashboardTargets | None = None,
        secrets: Secrets | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        rendered = render_ingress(spec, targets or DashboardTargets())
        super().__init__(name, opts)
        values = dict(secrets or {})
        if (key := spec.oidc.cookie_secret.from_config) and key in values:
            values[key] = pulumi.Output.secret(values[key]).apply(lambda v: _cookie_key(key, v))
        first = self._register_in_order(rendered.secrets, {CONFIG_SECRETS: values})
        proxies = [register_object(name, m, self._child_options(first)) for m in rendered.proxies]
        register_object(name, rendered.ingress, self._child_options(proxies))
        context = pulumi.Output.from_input(connection_of(self).context)
        self.access = context.apply(lambda known: _access(spec, known))
        self.register_outputs({"access": self.access})


def _cookie_key(name: str, value: Any) -> str:
    """With a key of another size, the proxies would crash after the deploy had begun."""
    text = str(value)
    if len(text.encode()) not in _KEY_SIZES and not _KEY_IN_BASE64.fullmatch(text):
        raise pulumi.RunError(
            f"The secret '{name}' is no key for session cookies, which has 16, 24 or 32 bytes. "
            "Set it to the output of `openssl rand -hex 16`."
        )
    return text


def _access(spec: IngressSpec, context: str | None) -> dict[str, Any]:
    command = ["kubectl", *(["--context", context] if context else [])]
    command += ["--namespace", spec.namespace, "get", "ingress", INGRESS_NAME]
    names = sorted(spec.dashboards)
    return {
        "urls": {name: f"https://{spec.host(name)}" for name in names},
        "redirectUrls": [redirect_url(spec, name) for name in names],
        "addressCommand": shlex.join(command),
    }

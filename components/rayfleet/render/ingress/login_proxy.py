"""The oauth2-proxy in front of one dashboard."""

import csv
import io

from rayfleet.conventions.labels import APP_NAME_LABEL
from rayfleet.render.bundle import Data
from rayfleet.render.containers import literal
from rayfleet.render.ingress.backends import Backend
from rayfleet.render.objects import NO_WAIT, kubernetes_object
from rayfleet.spec.ingress import IngressSpec
from rayfleet.spec.secret import SecretRef
from rayfleet.versions import LOGIN_PROXY_IMAGE

PROXY_PORT = 4180
HEALTH_PATH = "/ping"
CONFIG_SECRET = "login"

_SECRETS_FOLDER = "/etc/login"
_NON_ROOT_USER = 65532


def proxy_name(dashboard: str) -> str:
    return f"{dashboard}-login"


def proxy_labels(dashboard: str) -> dict[str, str]:
    return {APP_NAME_LABEL: "oauth2-proxy", "rayfleet.io/dashboard": dashboard}


def redirect_url(spec: IngressSpec, dashboard: str) -> str:
    return f"https://{spec.host(dashboard)}/oauth2/callback"


def proxy_service(spec: IngressSpec, dashboard: str) -> Data:
    labels = proxy_labels(dashboard)
    ports = [{"name": "http", "port": PROXY_PORT, "targetPort": "http"}]
    return kubernetes_object(
        "v1",
        "Service",
        proxy_name(dashboard),
        spec.namespace,
        labels=labels,
        # The Deployment's wait says more.
        annotations=NO_WAIT,
        spec={"selector": labels, "ports": ports},
    )


def proxy_deployment(spec: IngressSpec, dashboard: str, backend: Backend) -> Data:
    labels = proxy_labels(dashboard)
    probe = {"httpGet": {"path": HEALTH_PATH, "port": "http"}}
    container = {
        "name": "oauth2-proxy",
        "image": spec.proxy.image or ":".join(LOGIN_PROXY_IMAGE),
        "args": [literal(f"--{flag}={value}") for flag, value in _flags(spec, dashboard, backend)],
        "ports": [{"name": "http", "containerPort": PROXY_PORT}],
        "readinessProbe": probe,
        "livenessProbe": probe | {"initialDelaySeconds": 30},
        "resources": {"requests": {"cpu": "10m", "memory": "64Mi"}, "limits": {"memory": "256Mi"}},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
        },
        "volumeMounts": [{"name": "secrets", "mountPath": _SECRETS_FOLDER, "readOnly": True}],
    }
    # As files, which the proxy reads at each use, so that a rotation needs no restart.
    files = [_file("client", spec.oidc.client_secret), _file("cookie", spec.oidc.cookie_secret)]
    pod = {
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "containers": [container],
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _NON_ROOT_USER,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "volumes": [{"name": "secrets", "projected": {"sources": files}}],
    }
    return kubernetes_object(
        "apps/v1",
        "Deployment",
        proxy_name(dashboard),
        spec.namespace,
        labels=labels,
        spec={
            "replicas": spec.proxy.replicas,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    )


def _file(path: str, reference: SecretRef) -> Data:
    item = {"key": reference.key or reference.from_config, "path": path}
    return {"secret": {"name": reference.secret or CONFIG_SECRET, "items": [item]}}


def _flags(spec: IngressSpec, dashboard: str, backend: Backend) -> list[tuple[str, str]]:
    oidc, allow = spec.oidc, spec.dashboards[dashboard].allow or spec.allow
    assert allow
    scopes = oidc.scopes or ["openid", "email", "profile", *(["groups"] if allow.groups else [])]
    return [
        ("http-address", f":{PROXY_PORT}"),
        ("upstream", backend.url),
        ("provider", "oidc"),
        ("oidc-issuer-url", oidc.issuer),
        ("client-id", oidc.client_id),
        ("client-secret-file", f"{_SECRETS_FOLDER}/client"),
        ("redirect-url", redirect_url(spec, dashboard)),
        ("scope", " ".join(scopes)),
        ("code-challenge-method", "S256"),
        ("insecure-oidc-skip-nonce", "false"),
        ("oidc-groups-claim", oidc.groups_claim),
        *(("allowed-group", _one_item(group)) for group in allow.groups),
        *(("email-domain", domain) for domain in allow.email_domains or ["*"]),
        # A head runs its users' code and sees their cookies. The name is signed with the value,
        # so a cookie of one dashboard opens no other.
        ("cookie-name", f"__Host-{dashboard}"),
        ("cookie-secret-file", f"{_SECRETS_FOLDER}/cookie"),
        ("cookie-expire", f"{oidc.session_hours}h"),
        ("cookie-samesite", "lax"),
        ("session-cookie-minimal", "true"),
        ("skip-provider-button", "true"),
        ("silence-ping-logging", "true"),
    ]


def _one_item(text: str) -> str:
    """Quotes `text` as CSV: the proxy splits list flags, and LDAP group names hold commas."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow([text])
    return line.getvalue()

"""The objects of volcano-global, which has no chart.

Its kubeconfig and certificate are written directly, so it needs neither Reflector nor a Job that
can read every Secret.
"""

from dataclasses import dataclass

from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.karmada.control_plane import (
    CERTIFICATES,
    RESTART_ON_RENEWAL,
    admin_kubeconfig,
)
from rayfleet.render.karmada.names import API_PORT, GLOBAL_NAMESPACE, KUBECONFIG_KEY, SERVER_NAME
from rayfleet.render.karmada.namespaces import own_namespace
from rayfleet.render.karmada.pods import SECRETS_FOLDER, deployment
from rayfleet.render.late import Ref
from rayfleet.render.objects import NO_WAIT, kubernetes_object
from rayfleet.spec.karmada.section import VolcanoGlobalSpec
from rayfleet.versions import VOLCANO_GLOBAL_CONTROLLER_IMAGE, VOLCANO_GLOBAL_WEBHOOK_IMAGE

NAMESPACE = GLOBAL_NAMESPACE
WEBHOOK_HOST = f"volcano-global-webhook.{NAMESPACE}.svc"

_ORIGIN = ("karmada", "volcanoGlobal")
_KUBECONFIG, _CERTIFICATE = "karmada-webhook-config", "volcano-global-webhook-cert"
_HEALTH_PORT, _WEBHOOK_PORT = 11251, 8443
_WEBHOOKS = {
    "/resourcebindings/mutate": ("work.karmada.io/v1alpha2", ["CREATE"]),
    "/jobs/mutate": ("batch.volcano.sh/v1alpha1", ["CREATE"]),
    "/jobs/validate": ("batch.volcano.sh/v1alpha1", ["CREATE", "UPDATE"]),
}


@dataclass(frozen=True)
class VolcanoGlobalObjects:
    on_control_plane: list[Manifest]
    """Created first: the webhook does not start until its configurations exist."""
    on_host: list[Manifest]


def render_volcano_global(
    spec: VolcanoGlobalSpec, *, create_namespace: bool = True
) -> VolcanoGlobalObjects:
    certificate = {
        "tls.crt": Ref(CERTIFICATES, "globalCrt"),
        "tls.key": Ref(CERTIFICATES, "globalKey", secret=True),
        "ca.crt": Ref(CERTIFICATES, "caCrt"),
    }
    kubeconfig = {KUBECONFIG_KEY: admin_kubeconfig(f"https://{SERVER_NAME}:{API_PORT}")}
    service = {
        "selector": {"app": "volcano-global-webhook-manager"},
        "ports": [{"protocol": "TCP", "port": 443, "targetPort": _WEBHOOK_PORT}],
    }
    on_host = [
        kubernetes_object("v1", "Secret", _KUBECONFIG, NAMESPACE, stringData=kubeconfig),
        kubernetes_object("v1", "Secret", _CERTIFICATE, NAMESPACE, stringData=certificate),
        _webhook_manager(spec),
        # Its Deployment has just been waited for.
        kubernetes_object(
            "v1", "Service", "volcano-global-webhook", NAMESPACE, annotations=NO_WAIT, spec=service
        ),
        _controller_manager(spec),
    ]
    return VolcanoGlobalObjects(
        [Manifest(_configuration(path), _ORIGIN) for path in _WEBHOOKS],
        [
            own_namespace(NAMESPACE, _ORIGIN, create=create_namespace),
            *(Manifest(body, _ORIGIN) for body in on_host),
        ],
    )


def _controller_manager(spec: VolcanoGlobalSpec) -> Data:
    flags = ["--leader-elect=false", "--dispatch-period=1s", "--controllers=dispatcher"]
    image = spec.controller_image or VOLCANO_GLOBAL_CONTROLLER_IMAGE
    return _deployment("controller-manager", image, flags, [], "HTTP")


def _webhook_manager(spec: VolcanoGlobalSpec) -> Data:
    folder = f"{SECRETS_FOLDER}/{_CERTIFICATE}"
    flags = [
        f"--enabled-admission={','.join(_WEBHOOKS)}",
        f"--tls-cert-file={folder}/tls.crt",
        f"--tls-private-key-file={folder}/tls.key",
        f"--ca-cert-file={folder}/ca.crt",
        "--webhook-service-name=volcano-global-webhook",
        f"--webhook-namespace={NAMESPACE}",
        f"--port={_WEBHOOK_PORT}",
    ]
    image = spec.webhook_image or VOLCANO_GLOBAL_WEBHOOK_IMAGE
    return _deployment("webhook-manager", image, flags, [_CERTIFICATE], "HTTPS")


def _deployment(role: str, image: str, flags: list[str], secrets: list[str], scheme: str) -> Data:
    name = f"volcano-global-{role}"
    probe = {"httpGet": {"path": "/healthz", "port": _HEALTH_PORT, "scheme": scheme}}
    container = {
        "image": image,
        "args": [
            f"--kubeconfig={SECRETS_FOLDER}/{_KUBECONFIG}/{KUBECONFIG_KEY}",
            "--enable-healthz=true",
            f"--healthz-address=:{_HEALTH_PORT}",
            *flags,
        ],
        "readinessProbe": probe,
        "livenessProbe": {**probe, "initialDelaySeconds": 60},
    }
    return deployment(
        name, NAMESPACE, container, [_KUBECONFIG, *secrets], restart_on=RESTART_ON_RENEWAL
    )


def _configuration(path: str) -> Data:
    """A webhook configuration. The webhook finds it by name, and writes its `caBundle`."""
    api_version, operations = _WEBHOOKS[path]
    group, version = api_version.split("/")
    _, resource, action = path.split("/")
    rule = {
        "apiGroups": [group],
        "apiVersions": [version],
        "resources": [resource],
        "operations": operations,
        "scope": "Namespaced",
    }
    webhook = {
        "name": f"{action}{'job' if resource == 'jobs' else resource}.volcano.sh",
        "admissionReviewVersions": ["v1"],
        "clientConfig": {"url": f"https://{WEBHOOK_HOST}:443{path}"},
        "failurePolicy": "Fail",
        "rules": [rule],
        "sideEffects": "NoneOnDryRun" if resource == "jobs" else "None",
    }
    return kubernetes_object(
        "admissionregistration.k8s.io/v1",
        f"{'Mutating' if action == 'mutate' else 'Validating'}WebhookConfiguration",
        f"volcano-admission-service-{resource}-{action}",
        webhooks=[webhook],
    )

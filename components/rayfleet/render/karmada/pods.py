"""A Deployment for the fleet's programs that have no chart."""

from collections.abc import Mapping

from rayfleet.render.bundle import Data
from rayfleet.render.objects import kubernetes_object, present

SECRETS_FOLDER = "/etc/secrets"


def deployment(
    name: str,
    namespace: str,
    container: Data,
    secrets: list[str],
    *,
    account: str | None = None,
    annotations: Mapping[str, str] | None = None,
    restart_on: Data | None = None,
) -> Data:
    """A single-pod Deployment, since these elect no leader. Secrets are in SECRETS_FOLDER."""
    labels = {"app": name}
    container = {
        "name": name,
        **container,
        "volumeMounts": [
            {"name": secret, "mountPath": f"{SECRETS_FOLDER}/{secret}", "readOnly": True}
            for secret in secrets
        ],
        "resources": {"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "2Gi"}},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    pod = present(
        serviceAccountName=account,
        automountServiceAccountToken=bool(account),
        containers=[container],
        volumes=[{"name": secret, "secret": {"secretName": secret}} for secret in secrets],
        securityContext={"seccompProfile": {"type": "RuntimeDefault"}},
    )
    spec = {
        "replicas": 1,
        "strategy": {"type": "Recreate"},
        "selector": {"matchLabels": labels},
        "template": {"metadata": present(labels=labels, annotations=restart_on), "spec": pod},
    }
    return kubernetes_object(
        "apps/v1", "Deployment", name, namespace, annotations=annotations, spec=spec
    )

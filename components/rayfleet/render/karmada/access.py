"""ServiceAccounts, RBAC and kubeconfigs that connect the control plane and its members."""

from collections.abc import Sequence
from typing import Any

from rayfleet.render.bundle import Data
from rayfleet.render.late import Json
from rayfleet.render.objects import kubernetes_object, present

_RBAC = "rbac.authorization.k8s.io"
EVERYTHING: list[Data] = [
    {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]},
    {"nonResourceURLs": ["*"], "verbs": ["get"]},
]


def grant(group: str, resources: str, verbs: str, *names: str) -> Data:
    return present(
        apiGroups=[group],
        resources=resources.split(),
        verbs=verbs.split(),
        resourceNames=list(names),
    )


def account(name: str, namespace: str, rules: Sequence[Data]) -> list[Data]:
    role = f"rayfleet:{name}"
    return [
        kubernetes_object("v1", "ServiceAccount", name, namespace),
        kubernetes_object(f"{_RBAC}/v1", "ClusterRole", role, rules=list(rules)),
        kubernetes_object(
            f"{_RBAC}/v1",
            "ClusterRoleBinding",
            role,
            roleRef={"apiGroup": _RBAC, "kind": "ClusterRole", "name": role},
            subjects=[{"kind": "ServiceAccount", "name": name, "namespace": namespace}],
        ),
    ]


def token_secret(name: str, namespace: str) -> Data:
    """Kubernetes fills in `token` and `ca.crt`, and the provider waits for that."""
    return kubernetes_object(
        "v1",
        "Secret",
        f"{name}-token",
        namespace,
        annotations={"kubernetes.io/service-account.name": name},
        type="kubernetes.io/service-account-token",
    )


def kubeconfig(server: Any, authority: Any, user: Data, server_name: Any = None) -> Json:
    """A kubeconfig. `authority` is the CA certificate in base64."""
    cluster = {"server": server, "certificate-authority-data": authority}
    if server_name is not None:
        cluster["tls-server-name"] = server_name
    return Json(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "karmada", "cluster": cluster}],
            "users": [{"name": "karmada", "user": user}],
            "contexts": [{"name": "karmada", "context": {"cluster": "karmada", "user": "karmada"}}],
            "current-context": "karmada",
        }
    )

"""A real enforcer of NetworkPolicy for a real node: kube-router's controller, with iptables."""

from rayfleet.sandbox.images.catalogue import ENFORCER_IMAGE
from tests.support.known_pods import OWN_LABEL
from tests.support.real_nodes import is_ready, patiently
from tests.support.sandbox import apply

_NAME, _NAMESPACE = "enforcer", "kube-system"
_RBAC = "rbac.authorization.k8s.io"


def enforce_policies(platform, node):
    """Guards the pods of one node. A second enforcer would delete this one's rules."""
    platform.sandbox.load_images([ENFORCER_IMAGE])
    container = {
        "name": _NAME,
        "image": ENFORCER_IMAGE,
        "env": [
            {"name": "NODE_NAME", "value": node},
            {"name": "XTABLES_LOCKFILE", "value": "/tmp/xtables.lock"},
        ],
        # These reach only the private network. It can neither load a module nor set a sysctl.
        "securityContext": {"capabilities": {"drop": ["ALL"], "add": ["NET_ADMIN", "NET_RAW"]}},
        # Its first complete set of rules ends with this one.
        "readinessProbe": {
            "exec": {"command": ["sh", "-c", "iptables-save | grep -q 'explicitly ACCEPT'"]},
            "periodSeconds": 2,
            "timeoutSeconds": 30,
        },
    }
    pod = {
        "nodeName": node,
        "hostNetwork": True,
        "serviceAccountName": _NAME,
        "containers": [container],
    }
    reads = {
        "apiGroups": ["", "networking.k8s.io"],
        "resources": ["namespaces", "networkpolicies", "nodes", "pods"],
        "verbs": ["get", "list", "watch"],
    }
    named, own = {"name": _NAME}, {"name": _NAME, "namespace": _NAMESPACE}
    apply(
        platform.sandbox,
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": own},
        {"apiVersion": f"{_RBAC}/v1", "kind": "ClusterRole", "metadata": named, "rules": [reads]},
        {
            "apiVersion": f"{_RBAC}/v1",
            "kind": "ClusterRoleBinding",
            "metadata": named,
            "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole"} | named,
            "subjects": [{"kind": "ServiceAccount"} | own],
        },
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": own | {"labels": {OWN_LABEL: "true"}},
            "spec": pod,
        },
    )
    patiently(lambda: is_ready(platform.get(f"pod/{_NAME}", "-n", _NAMESPACE)))

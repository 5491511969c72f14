"""What a managed cluster comes with: DNS, a default StorageClass, and access to the kubelets."""

from rayfleet.render.bundle import Data
from rayfleet.sandbox.cluster import Cluster
from rayfleet.sandbox.credentials import CLIENT_NAME
from rayfleet.sandbox.images.catalogue import DNS_IMAGE
from rayfleet.sandbox.ports import is_listening
from rayfleet.sandbox.real import network

VOLUME_FOLDERS = tuple(f"/var/volumes/{number}" for number in range(16))

_RBAC = "rbac.authorization.k8s.io"
_SYSTEM = "namespaces/kube-system"
_DNS_LABELS = {"k8s-app": "kube-dns"}
_COREFILE = """\
cluster.local in-addr.arpa {
    errors
    ready
    kubernetes {
        pods insecure
    }
}
. {
    template ANY ANY {
        rcode NXDOMAIN
    }
}
"""


def install(cluster: Cluster, node_names: list[str]) -> None:
    objects = [*_dns(), *_storage(node_names)]
    objects.append(_binding("system:kubelet-api-admin", {"kind": "User", "name": CLIENT_NAME}))
    for collection, body in objects:
        # A second Service would be refused for its address, before its name is looked at.
        if not cluster.api.get(f"{collection}/{body['metadata']['name']}"):
            cluster.api.create(collection, body)


def dns_is_ready() -> bool:
    """Whether DNS answers at its Service, which also shows that pods and Services work."""
    return is_listening(53, network.DNS_ADDRESS)


def _dns() -> list[tuple[str, Data]]:
    name = {"metadata": {"name": "coredns"}}
    watched = {
        "apiGroups": ["", "discovery.k8s.io"],
        "resources": ["endpoints", "endpointslices", "namespaces", "pods", "services"],
        "verbs": ["list", "watch"],
    }
    container = {
        "name": "coredns",
        "image": DNS_IMAGE,
        "args": ["-conf", "/etc/coredns/Corefile"],
        "volumeMounts": [{"name": "config", "mountPath": "/etc/coredns"}],
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8181}, "timeoutSeconds": 10},
    }
    # It requests nothing, so that all of a pool's size is the stack's.
    pod = {
        "serviceAccountName": "coredns",
        "priorityClassName": "system-cluster-critical",
        "dnsPolicy": "Default",
        "tolerations": [{"operator": "Exists"}],
        "containers": [container],
        "volumes": [{"name": "config", "configMap": {"name": "coredns"}}],
    }
    template = {"metadata": {"labels": _DNS_LABELS}, "spec": pod}
    deployment = {"selector": {"matchLabels": _DNS_LABELS}, "template": template}
    ports = [{"name": name.lower(), "port": 53, "protocol": name} for name in ("UDP", "TCP")]
    service = {"selector": _DNS_LABELS, "clusterIP": network.DNS_ADDRESS, "ports": ports}
    return [
        (f"/api/v1/{_SYSTEM}/serviceaccounts", name),
        (f"/apis/{_RBAC}/v1/clusterroles", name | {"rules": [watched]}),
        _binding(
            "coredns", {"kind": "ServiceAccount", "name": "coredns", "namespace": "kube-system"}
        ),
        (f"/api/v1/{_SYSTEM}/configmaps", name | {"data": {"Corefile": _COREFILE}}),
        (f"/apis/apps/v1/{_SYSTEM}/deployments", name | {"spec": deployment}),
        (f"/api/v1/{_SYSTEM}/services", {"metadata": {"name": "kube-dns"}, "spec": service}),
    ]


def _storage(node_names: list[str]) -> list[tuple[str, Data]]:
    default = {"storageclass.kubernetes.io/is-default-class": "true"}
    storage_class = {
        "metadata": {"name": "local", "annotations": default},
        "provisioner": "kubernetes.io/no-provisioner",
        "volumeBindingMode": "WaitForFirstConsumer",
    }
    volumes = (_volume(node, folder) for node in node_names for folder in VOLUME_FOLDERS)
    return [
        ("/apis/storage.k8s.io/v1/storageclasses", storage_class),
        *(("/api/v1/persistentvolumes", volume) for volume in volumes),
    ]


def _volume(node: str, folder: str) -> Data:
    on_node = {"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}
    spec = {
        "storageClassName": "local",
        "capacity": {"storage": "1Ti"},
        "accessModes": ["ReadWriteOnce"],
        "local": {"path": folder},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [on_node]}]}},
    }
    return {"metadata": {"name": f"{node}-{folder.rpartition('/')[2]}"}, "spec": spec}


def _binding(role: str, subject: Data) -> tuple[str, Data]:
    return f"/apis/{_RBAC}/v1/clusterrolebindings", {
        "metadata": {"name": f"rayfleet-sandbox:{role}"},
        "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": role},
        "subjects": [subject],
    }

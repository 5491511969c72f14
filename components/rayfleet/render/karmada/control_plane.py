"""Karmada's chart on the host cluster, with its namespace, Secret and load balancers."""

from collections.abc import Collection

from rayfleet.conventions.labels import AWS_LOAD_BALANCER_PREFIX, NAMESPACE_NAME_LABEL, ZONE_LABEL
from rayfleet.render.bundle import ChartRelease, Data, Manifest, Rendered
from rayfleet.render.karmada import access
from rayfleet.render.karmada.features import EVICTION_FLAG, GATES, TAINT_POLICY_FLAG
from rayfleet.render.karmada.names import API_PORT, ETCD_PODS, SERVER_NAME, SYSTEM_NAMESPACE
from rayfleet.render.karmada.namespaces import own_namespace
from rayfleet.render.late import Json, Ref
from rayfleet.render.objects import REVISION_ANNOTATION, kubernetes_object, present
from rayfleet.render.patch import merged
from rayfleet.spec.karmada.section import ApiEndpointSpec, ControlPlaneSpec
from rayfleet.versions import KARMADA_CFSSL_IMAGE, KARMADA_CHART, KARMADA_KUBECTL_IMAGE

CERTIFICATES = "certificates"
"""The `Ref` source name of the control plane's certificates."""
CHART_PARTS = ("caCrt", "caKey", "crt", "key", "frontProxyCaCrt", "frontProxyCrt", "frontProxyKey")
PUBLIC_SERVICE, PRIVATE_SERVICE = "karmada-public", "karmada-private"
RESTART_ON_RENEWAL = {REVISION_ANNOTATION: Ref(CERTIFICATES, "revision")}

_ORIGIN = ("karmada", "controlPlane")
_ENCRYPTION = "karmada-encryption"
_COMPONENTS = (
    "apiServer",
    "aggregatedApiServer",
    "controllerManager",
    "kubeControllerManager",
    "scheduler",
    "webhook",
)


def render_control_plane(
    spec: ControlPlaneSpec,
    *,
    on_aws: bool = False,
    private_from: Collection[str] = (),
    create_namespace: bool = True,
) -> Rendered:
    """The chart and its objects. `private_from` adds source ranges to the spec's."""
    bodies = [
        _encryption_secret(),
        _etcd_policy(),
        *([_etcd_budget()] if spec.replicas > 1 else []),
        *_load_balancers(spec.endpoint, on_aws, private_from),
    ]
    values = merged(_values(spec), spec.values)
    release = ChartRelease(
        "karmada", SYSTEM_NAMESPACE, KARMADA_CHART, spec.chart, values, False, _ORIGIN
    )
    namespace = own_namespace(SYSTEM_NAMESPACE, _ORIGIN, create=create_namespace)
    return Rendered((namespace, *(Manifest(body, _ORIGIN) for body in bodies)), (release,))


def admin_kubeconfig(server: object) -> Json:
    user = {
        "client-certificate-data": Ref(CERTIFICATES, "crtData"),
        "client-key-data": Ref(CERTIFICATES, "keyData", secret=True),
    }
    return access.kubeconfig(server, Ref(CERTIFICATES, "caCrtData"), user, SERVER_NAME)


def _values(spec: ControlPlaneSpec) -> Data:
    values: Data = {name: _component(spec, name) for name in _COMPONENTS}
    values["apiServer"]["encryptionAtRest"] = {
        "enabled": True,
        "existingSecret": {"name": _ENCRYPTION},
    }
    values["controllerManager"]["featureGates"] = dict.fromkeys(GATES, True)
    values["controllerManager"]["extraCommandArgs"] = {EVICTION_FLAG: "true"}
    values["webhook"]["extraCommandArgs"] = {TAINT_POLICY_FLAG: "true"}
    for name, image in (("kubectl", KARMADA_KUBECTL_IMAGE), ("cfssl", KARMADA_CFSSL_IMAGE)):
        values[name] = {"image": {"repository": image[0], "tag": image[1]}}
    custom = {part: Ref(CERTIFICATES, part, secret=True) for part in CHART_PARTS}
    etcd = {
        "replicaCount": spec.replicas,
        "storageType": "pvc",
        "pvc": {"storageClass": spec.etcd.storage_class, "size": spec.etcd.size},
        "resources": _resources("250m", "1Gi"),
    }
    # A volume stays in its zone, so the first placement decides what a zone's loss costs.
    term = {"labelSelector": ETCD_PODS, "topologyKey": ZONE_LABEL}
    apart = {
        "preferredDuringSchedulingIgnoredDuringExecution": [
            {"weight": 100, "podAffinityTerm": term}
        ]
    }
    return values | {
        "certs": {"mode": "custom", "custom": custom},
        "etcd": {"internal": etcd, "affinity": {"podAntiAffinity": apart}},
    }


def _component(spec: ControlPlaneSpec, name: str) -> Data:
    size = ("250m", "1Gi") if name == "apiServer" else ("100m", "256Mi")
    return present(
        replicaCount=min(spec.replicas, 2),
        podAnnotations=dict(RESTART_ON_RENEWAL),
        podDisruptionBudget={"maxUnavailable": 1} if spec.replicas > 1 else None,
        resources=_resources(*size),
    )


def _resources(cpu: str, memory: str) -> Data:
    return {"requests": {"cpu": cpu, "memory": memory}, "limits": {"memory": "4Gi"}}


def _encryption_secret() -> Data:
    """Encryption at rest: the Secrets in etcd hold an admin token for each push member."""
    key = {"name": "first", "secret": Ref(CERTIFICATES, "encryptionKey", secret=True)}
    config = {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "EncryptionConfiguration",
        "resources": [{"resources": ["secrets"], "providers": [{"secretbox": {"keys": [key]}}]}],
    }
    files = {"encryption-config.yaml": Json(config)}
    return kubernetes_object("v1", "Secret", _ENCRYPTION, SYSTEM_NAMESPACE, stringData=files)


def _etcd_policy() -> Data:
    """A NetworkPolicy for etcd, whose peer port is plain HTTP with no authentication."""
    inside = {"matchLabels": {NAMESPACE_NAME_LABEL: SYSTEM_NAMESPACE}}
    callers = {2380: {"podSelector": ETCD_PODS}, 2379: {"namespaceSelector": inside}}
    ingress = [
        {"from": [peer], "ports": [{"protocol": "TCP", "port": port}]}
        for port, peer in callers.items()
    ]
    spec = {"podSelector": ETCD_PODS, "policyTypes": ["Ingress"], "ingress": ingress}
    return kubernetes_object(
        "networking.k8s.io/v1", "NetworkPolicy", "etcd", SYSTEM_NAMESPACE, spec=spec
    )


def _etcd_budget() -> Data:
    spec = {"selector": ETCD_PODS, "maxUnavailable": 1}
    return kubernetes_object(
        "policy/v1", "PodDisruptionBudget", "etcd", SYSTEM_NAMESPACE, spec=spec
    )


def _load_balancers(
    spec: ApiEndpointSpec, on_aws: bool, private_from: Collection[str]
) -> list[Data]:
    if spec.address:
        return []
    wanted = [(PRIVATE_SERVICE, "internal", {*spec.private_from, *private_from})]
    if spec.public_from:
        wanted.append((PUBLIC_SERVICE, "internet-facing", set(spec.public_from)))
    return [
        kubernetes_object(
            "v1",
            "Service",
            name,
            SYSTEM_NAMESPACE,
            annotations=(_nlb(scheme) if on_aws else {}) | spec.annotations,
            spec=present(
                type="LoadBalancer",
                selector={"app": "karmada-apiserver"},
                ports=[{"name": "api", "protocol": "TCP", "port": API_PORT}],
                loadBalancerSourceRanges=sorted(ranges),
            ),
        )
        for name, scheme, ranges in wanted
    ]


def _nlb(scheme: str) -> dict[str, str]:
    return {
        f"{AWS_LOAD_BALANCER_PREFIX}type": "external",
        f"{AWS_LOAD_BALANCER_PREFIX}nlb-target-type": "ip",
        f"{AWS_LOAD_BALANCER_PREFIX}scheme": scheme,
        f"{AWS_LOAD_BALANCER_PREFIX}attributes": "load_balancing.cross_zone.enabled=true",
    }

"""The NetworkPolicy around one Ray workload.

KubeRay's own is alpha, and admits neither the operator nor Prometheus.
"""

from collections.abc import Iterable

from rayfleet.conventions.labels import NAMESPACE_NAME_LABEL, RAY_SERVE_LABEL
from rayfleet.conventions.operators import proxy_labels
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.objects import kubernetes_object, present
from rayfleet.render.patch import patched_object
from rayfleet.render.pods import WorkloadPods
from rayfleet.render.ray.ports import METRICS_PORTS, port_numbers
from rayfleet.render.serve.expose import outside_peers
from rayfleet.render.serve.gateway import proxy_port
from rayfleet.spec.ray.cluster import RayWorkloadSpec
from rayfleet.spec.ray.network import EgressSpec, PeerSpec
from rayfleet.spec.ray.service import RayServiceSpec

_POD_IDENTITY_AGENT = "169.254.170.23/32"
_DNS_PORTS = [{"protocol": "UDP", "port": 53}, {"protocol": "TCP", "port": 53}]


def network_policy(spec: RayWorkloadSpec, pods: WorkloadPods) -> list[Manifest]:
    network = spec.network
    if not network.policy or pods.host:
        return []
    own_pods = PeerSpec(pod_labels=pods.selector)
    body = kubernetes_object(
        "networking.k8s.io/v1",
        "NetworkPolicy",
        pods.qualified_name,
        spec.namespace,
        spec=present(
            podSelector={"matchLabels": pods.selector},
            policyTypes=["Ingress", "Egress"] if network.egress else ["Ingress"],
            ingress=[{"from": [network_peer(own_pods)]}, *_ingress(spec, pods)],
            egress=network.egress
            and [
                {"to": [network_peer(own_pods)]},
                *_egress(network.egress, pods),
                *_to_metrics(pods),
            ],
        ),
    )
    origin = (*pods.origin, "network")
    bodies = [patched_object(body, network.patch, origin)]
    if isinstance(spec, RayServiceSpec) and spec.steps:
        bodies.append(_gateway_policy(spec, pods))
    return [Manifest(one, origin) for one in bodies]


def _gateway_policy(spec: RayServiceSpec, pods: WorkloadPods) -> Data:
    """The gateway's proxies reach Serve, so they admit only those who may reach it too."""
    clients = (client for _, client in sorted(spec.network.clients.items()))
    callers = [
        PeerSpec(pod_labels=pods.selector),
        *(client for client in clients if "serve" in (client.ports or ["serve"])),
        *outside_peers(spec, pods.platform),
    ]
    rule = {"from": [*map(network_peer, callers)], "ports": tcp_ports([proxy_port(spec)])}
    return kubernetes_object(
        "networking.k8s.io/v1",
        "NetworkPolicy",
        f"{pods.qualified_name}-gateway",
        spec.namespace,
        spec={
            "podSelector": {"matchLabels": proxy_labels(pods.name)},
            "policyTypes": ["Ingress"],
            "ingress": [rule],
        },
    )


def _ingress(spec: RayWorkloadSpec, pods: WorkloadPods) -> list[Data]:
    serves = isinstance(spec, RayServiceSpec)
    ports = port_numbers(spec)
    kuberay = pods.platform.kuberay
    operator = PeerSpec(namespace=kuberay.namespace, pod_labels=kuberay.pod_labels)
    usual_ports = ("serve",) if serves else ("dashboard", "client")
    admitted: list[tuple[PeerSpec, Iterable[str]]] = [
        (operator, ("dashboard", "serve") if serves else ("dashboard",)),
        (pods.platform.prometheus, METRICS_PORTS),
    ]
    admitted += ((c, c.ports or usual_ports) for _, c in sorted(spec.network.clients.items()))
    if isinstance(spec, RayServiceSpec):
        gateway = [PeerSpec(pod_labels=proxy_labels(pods.name))] if spec.steps else []
        admitted += ((peer, ("serve",)) for peer in gateway or outside_peers(spec, pods.platform))
    return [
        {"from": [network_peer(peer)], "ports": tcp_ports(ports[name] for name in names)}
        for peer, names in admitted
    ]


def _to_metrics(pods: WorkloadPods) -> list[Data]:
    view = pods.platform.metrics_view
    peers = view.peers if view else []
    return [{"to": [network_peer(peer)], "ports": tcp_ports([port])} for peer, port in peers]


def _egress(egress: EgressSpec, pods: WorkloadPods) -> list[Data]:
    # DNS has no peer: a node-local cache answers on a link-local address, not from a pod.
    rules: list[Data] = [{"ports": _DNS_PORTS}]
    if egress.api_server:
        # Calico judges the endpoint that a Service leads to. EKS judges the address dialled.
        service = (f"{address}/32" for address in pods.platform.api_service_addresses)
        rules.append(_to_ranges([*egress.api_server, *service], [443, 6443]))
    if pods.platform.region and pods.service_account:
        rules.append(_to_ranges([_POD_IDENTITY_AGENT], [80]))
    if isinstance(pods.spec, RayServiceSpec):
        # EKS opens `<name>-serve-svc` only to a peer whose labels are all in its selector. Other
        # services' pods have this label too, and their own policies keep these pods out.
        serving = network_peer(PeerSpec(pod_labels={RAY_SERVE_LABEL: "true"}))
        rules.append({"to": [serving], "ports": tcp_ports([port_numbers(pods.spec)["serve"]])})
    for _, destination in sorted(egress.allow.items()):
        rules.append(present(to=[network_peer(destination)], ports=tcp_ports(destination.ports)))
    return rules


def _to_ranges(cidrs: Iterable[str], ports: Iterable[int]) -> Data:
    peers = [{"ipBlock": {"cidr": cidr}} for cidr in dict.fromkeys(cidrs)]
    return {"to": peers, "ports": tcp_ports(ports)}


def network_peer(peer: PeerSpec) -> Data:
    if peer.cidr:
        return {"ipBlock": {"cidr": peer.cidr}}
    namespace = {"matchLabels": {NAMESPACE_NAME_LABEL: peer.namespace}}
    return present(
        namespaceSelector=namespace if peer.namespace else None,
        podSelector=present(matchLabels=dict(sorted(peer.pod_labels.items()))),
    )


def tcp_ports(ports: Iterable[int]) -> list[Data]:
    return [{"protocol": "TCP", "port": port} for port in sorted(set(ports))]

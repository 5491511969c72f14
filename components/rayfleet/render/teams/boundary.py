"""The NetworkPolicy around a team's namespace."""

from rayfleet.conventions.labels import TEAM_LABEL
from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Data
from rayfleet.render.objects import kubernetes_object, present
from rayfleet.render.patch import patched_object
from rayfleet.render.platform import Platform
from rayfleet.render.ray.network_policy import network_peer, tcp_ports
from rayfleet.render.ray.ports import HEAD_PORTS, METRICS_PORTS
from rayfleet.render.teams.names import NAMESPACED_NAME
from rayfleet.spec.ray.network import PeerSpec
from rayfleet.spec.teams.team import TeamSpec


def network_boundary(team: str, spec: TeamSpec, platform: Platform, origin: FieldPath) -> Data:
    operator = PeerSpec(
        namespace=platform.kuberay.namespace, pod_labels=platform.kuberay.pod_labels
    )
    admitted = [
        (operator, [HEAD_PORTS["dashboard"], HEAD_PORTS["serve"]]),
        (platform.prometheus, [HEAD_PORTS[name] for name in METRICS_PORTS]),
        *((client, client.ports) for _, client in sorted(spec.network.clients.items())),
    ]
    ingress = [
        {"from": [{"podSelector": {}}]},
        *({"from": [network_peer(peer)], **present(ports=tcp_ports(at))} for peer, at in admitted),
    ]
    body = kubernetes_object(
        "networking.k8s.io/v1",
        "NetworkPolicy",
        NAMESPACED_NAME,
        spec.namespace_of(team),
        labels={TEAM_LABEL: team},
        spec={"podSelector": {}, "policyTypes": ["Ingress"], "ingress": ingress},
    )
    return patched_object(body, spec.network.patch, origin)

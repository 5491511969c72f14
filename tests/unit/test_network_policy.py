"""Each flow that Ray needs or must not allow, against a model of NetworkPolicy.

The model is a stand-in. tests/real/test_network_policies.py holds an enforcer to the same table.
"""

from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network

import pytest

from rayfleet.checks.field import Field
from rayfleet.checks.model.selectors import selects
from tests.support.network_flows import FLOWS, PORTS, Endpoint, endpoints, pod_labels, policies
from tests.support.stacks import POOLS, bundle_of, data, rendered


@dataclass
class Service:
    """What a pod dials. Calico judges the endpoint behind it, and the VPC CNI the Service."""

    address: str
    endpoint: Endpoint
    selector: dict = field(default_factory=dict)

    def as_judged_by(self, plugin):
        if plugin == "calico":
            return self.endpoint
        # Its controller adds a ClusterIP for a peer that matches the Service's selector.
        return Endpoint(self.endpoint.namespace, self.selector, self.address)


def matches(peer, other, namespace):
    if "ipBlock" in peer:
        return ip_address(other.address) in ip_network(peer["ipBlock"]["cidr"])
    name = "kubernetes.io/metadata.name"
    namespaces = peer.get("namespaceSelector", {"matchLabels": {name: namespace}})
    in_namespace = namespaces["matchLabels"] == {name: other.namespace}
    return in_namespace and selects(Field(peer.get("podSelector", {})), other.labels)


def allows(policy, direction, other, port, protocol="TCP"):
    peers, namespace = "from" if direction == "Ingress" else "to", policy["metadata"]["namespace"]
    return any(
        (not rule.get(peers) or any(matches(peer, other, namespace) for peer in rule[peers]))
        and (not rule.get("ports") or {"protocol": protocol, "port": port} in rule["ports"])
        for rule in policy["spec"].get(direction.lower(), [])
    )


def open_ports(every_policy, pod, direction, other):
    isolating = [
        policy
        for policy in every_policy
        if direction in policy["spec"]["policyTypes"]
        and matches(policy["spec"], pod, policy["metadata"]["namespace"])
    ]
    return {
        port
        for port in PORTS
        if not isolating or any(allows(policy, direction, other, port) for policy in isolating)
    }


def test_each_flow_is_let_through_or_dropped():
    named, every_policy = endpoints(), policies()

    assert {
        (source, target): open_ports(every_policy, named[source], "Egress", named[target])
        & open_ports(every_policy, named[target], "Ingress", named[source])
        for source, target in FLOWS
    } == FLOWS


def render(key, text="", **sections):
    base = {"jobs": {"entrypoint": "x"}, "services": data("applications: {a: {importPath: 'a:a'}}")}
    workload = {"version": "2.58.0", "namespace": "ml", "workers": {"w": {"max": 2, "min": 0}}}
    ray = {key: {"a": workload | base.get(key, {}) | data(f"{{{text}}}")}}
    manifests = bundle_of(ray=ray, **sections).manifests
    (ray_object,) = (m for m in manifests if m.kind.startswith("Ray"))
    (policy,) = (m for m in manifests if m.kind == "NetworkPolicy")
    return policy.body, [Endpoint("ml", labels) for _, labels in pod_labels(ray_object.body)]


def test_limited_egress_keeps_dns_over_udp():
    policy, _ = render("clusters", EGRESS)

    assert allows(policy, "Egress", Endpoint("kube-system"), 53, "UDP")
    assert not allows(policy, "Egress", Endpoint("kube-system"), 123, "UDP")


PLUGINS = pytest.mark.parametrize("plugin", ["calico", "vpc-cni"])
EGRESS = "network: {egress: {apiServer: [10.0.0.0/16]}}"
EKS = {"region": "us-east-1", "version": "1.35"}
NEW_EKS = EKS | {"adminRoles": ["arn:aws:iam::111122223333:role/admin"]}
OLD_EKS = {"context": "a", "eks": EKS | {"name": "a"}}


def on(cluster):
    return {"main": cluster | {"nodePools": POOLS}}


@PLUGINS
@pytest.mark.parametrize(
    ("cluster", "addresses"),
    [
        ({"eks": NEW_EKS}, ["172.20.0.1"]),
        ({"eks": NEW_EKS | {"serviceCidr": "192.168.4.0/22"}}, ["192.168.4.1"]),
        ({"existing": OLD_EKS}, ["172.20.0.1", "10.100.0.1"]),
        ({"existing": {"stack": "infra"}}, ["172.20.0.1", "10.100.0.1"]),
        ({"existing": {"context": "a", "serviceCidr": "10.96.0.0/12"}}, ["10.96.0.1"]),
    ],
)
def test_the_autoscaler_reaches_the_api_server_by_its_service(plugin, cluster, addresses):
    policy, _ = render("clusters", EGRESS, clusters=on(cluster))

    for address in addresses:
        service = Service(address, Endpoint(address="10.0.3.7"))
        assert allows(policy, "Egress", service.as_judged_by(plugin), 443)
    assert not allows(policy, "Egress", Endpoint(address="172.20.0.2"), 443)


@PLUGINS
def test_a_workloads_pods_reach_its_own_services(plugin):
    policy, own = render("services", EGRESS)
    serve = Service("172.20.0.9", own[1], {"ray.io/cluster": "a-x7k2p", "ray.io/serve": "true"})
    assert allows(policy, "Egress", serve.as_judged_by(plugin), 8000)

    workload = data(f"{{version: 2.58.0, namespace: ml, upgrade: sideBySide, {EGRESS}}}")
    ray = {"clusters": {"a": workload}}
    ((_, head),) = pod_labels(rendered("RayCluster", ray=ray))
    selector = rendered("Service", ray=ray)["spec"]["selector"]
    active = Service("172.20.0.9", Endpoint("ml", head), selector)
    policy = rendered("NetworkPolicy", ray=ray)
    assert allows(policy, "Egress", active.as_judged_by(plugin), 8265)
    assert {key for key, _ in selector.items() - head.items()} == {
        "ray.io/cluster",
        "ray.io/node-type",
    }


@pytest.mark.parametrize(
    ("text", "monitoring", "has_role"),
    [("stores: [data],", {}, True), ("", {"logs": {"store": "data"}}, True), ("", {}, False)],
)
def test_pods_with_a_role_reach_the_pod_identity_agent(text, monitoring, has_role):
    policy, _ = render(
        "clusters",
        text + EGRESS,
        clusters=on({"existing": OLD_EKS}),
        storage={"data": {"s3": {"bucket": "data"}}},
        monitoring=monitoring,
    )

    assert allows(policy, "Egress", Endpoint(address="169.254.170.23"), 80) == has_role

"""Each flow that Ray needs or must not allow, against a model of NetworkPolicy.

The model is a stand-in: the sandbox has no network plugin that enforces policies.
"""

from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network

import pytest

from tests.support.stacks import POOLS, bundle_of, data, rendered


@dataclass
class Endpoint:
    namespace: str | None = None
    labels: dict = field(default_factory=dict)
    address: str = "127.0.0.9"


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


def matches(peer, other):
    if "ipBlock" in peer:
        return ip_address(other.address) in ip_network(peer["ipBlock"]["cidr"])
    namespaces = peer.get(
        "namespaceSelector", {"matchLabels": {"kubernetes.io/metadata.name": "ml"}}
    )
    labels = peer.get("podSelector", {}).get("matchLabels", {})
    in_namespace = namespaces["matchLabels"] == {"kubernetes.io/metadata.name": other.namespace}
    return in_namespace and labels.items() <= other.labels.items()


def allows(policy, direction, other, port, protocol="TCP"):
    if direction not in policy["policyTypes"]:
        return True
    peers = "from" if direction == "Ingress" else "to"
    return any(
        (not rule.get(peers) or any(matches(peer, other) for peer in rule[peers]))
        and (not rule.get("ports") or {"protocol": protocol, "port": port} in rule["ports"])
        for rule in policy.get(direction.lower(), [])
    )


def render(key, text="", **sections):
    base = {"jobs": {"entrypoint": "x"}, "services": data("applications: {a: {importPath: 'a:a'}}")}
    workload = {"version": "2.58.0", "namespace": "ml", "workers": {"w": {"max": 2, "min": 0}}}
    ray = {key: {"a": workload | base.get(key, {}) | data(f"{{{text}}}")}}
    manifests = bundle_of(ray=ray, **sections).manifests
    (ray_object,) = (m for m in manifests if m.kind.startswith("Ray"))
    (policy,) = (m for m in manifests if m.kind == "NetworkPolicy")
    return policy.body["spec"], [Endpoint("ml", labels) for labels in pod_labels(ray_object.body)]


def pod_labels(value):
    if isinstance(value, dict) and "containers" in value.get("spec", {}):
        yield value["metadata"]["labels"]
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from pod_labels(item)


OPERATOR = Endpoint("kuberay-system", {"app.kubernetes.io/name": "kuberay-operator"})
PROMETHEUS = Endpoint("monitoring", {"app.kubernetes.io/name": "prometheus"})
PORTS = (6379, 8000, 8080, 8265, 10001, 10002, 44217, 44227, 52365)


def open_ports(policy, other):
    return {port for port in PORTS if allows(policy, "Ingress", other, port)}


@pytest.mark.parametrize(
    ("key", "text", "pods", "operator_ports"),
    [
        ("clusters", "", 2, {8265}),
        ("jobs", "", 3, {8265}),
        ("jobs", "schedule: '@daily'", 3, {8265}),
        ("services", "", 2, {8265, 8000}),
    ],
)
def test_who_may_connect_by_default(key, text, pods, operator_ports):
    policy, own = render(key, text)

    assert len(own) == pods
    for pod in own:
        assert matches({"podSelector": policy["podSelector"]}, pod)
        assert open_ports(policy, pod) == set(PORTS)
    assert open_ports(policy, OPERATOR) == operator_ports
    assert open_ports(policy, PROMETHEUS) == {8080, 44217, 44227}
    assert policy["policyTypes"] == ["Ingress"]


@pytest.mark.parametrize(
    "stranger",
    [
        Endpoint("ml"),
        Endpoint("ml", {"rayfleet.io/kind": "RayCluster", "rayfleet.io/workload": "b"}),
        Endpoint("other", {"rayfleet.io/kind": "RayCluster", "rayfleet.io/workload": "a"}),
        Endpoint("ml", OPERATOR.labels),
        Endpoint("monitoring"),
        Endpoint(address="192.0.2.1"),
    ],
)
def test_nobody_else_may(stranger):
    assert open_ports(render("clusters")[0], stranger) == set()


def test_named_clients_get_their_ports():
    clients = """network: {clients: {
        lab: {namespace: lab, podLabels: {app: jupyter}},
        office: {cidr: 192.0.2.0/24, ports: [dashboard]}}}"""
    cluster, service = render("clusters", clients)[0], render("services", clients)[0]

    assert open_ports(cluster, Endpoint("lab", {"app": "jupyter"})) == {8265, 10001}
    assert open_ports(service, Endpoint("lab", {"app": "jupyter"})) == {8000}
    assert open_ports(cluster, Endpoint("lab")) == set()
    assert open_ports(cluster, Endpoint(address="192.0.2.1")) == {8265}


def test_limited_egress_keeps_dns_own_pods_the_api_server_redis_and_storage():
    policy, own = render(
        "clusters",
        """faultTolerance: {redisAddress: 'r:6379'}, network: {egress: {
            apiServer: [198.51.100.0/28],
            allow: {redis: {namespace: redis, ports: [6379]}, s3: {cidr: 203.0.113.0/24}}}}""",
    )

    assert allows(policy, "Egress", Endpoint("kube-system"), 53, "UDP")
    assert allows(policy, "Egress", own[0], 6379)
    assert allows(policy, "Egress", Endpoint(address="198.51.100.2"), 443)
    assert allows(policy, "Egress", Endpoint("redis"), 6379)
    assert allows(policy, "Egress", Endpoint(address="203.0.113.5"), 443)
    assert not allows(policy, "Egress", Endpoint("redis"), 22)
    assert not allows(policy, "Egress", Endpoint(address="192.0.2.1"), 443)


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
    (head,) = pod_labels(rendered("RayCluster", ray=ray))
    selector = rendered("Service", ray=ray)["spec"]["selector"]
    active = Service("172.20.0.9", Endpoint("ml", head), selector)
    policy = rendered("NetworkPolicy", ray=ray)["spec"]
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

"""The connections that our NetworkPolicies must let through or drop.

A model of NetworkPolicy and a real enforcer are both held to this table.
"""

from dataclasses import dataclass, field
from functools import cache

from rayfleet.render.karmada.control_plane import render_control_plane
from rayfleet.spec.karmada.section import ControlPlaneSpec
from tests.support.ingress import INGRESS
from tests.support.stacks import bundle_of, data


@dataclass(frozen=True)
class Endpoint:
    """A pod, or with no namespace an address outside the cluster."""

    namespace: str | None = None
    labels: dict = field(default_factory=dict)
    address: str = "127.0.0.9"


SYSTEM_POOL = {"system": {"instanceType": "m7i.8xlarge", "min": 1, "max": 1}}
# No node of this pool ever comes, so on a real cluster these workloads cost nothing.
_EMPTY_POOL = {"empty": {"instanceType": "r7i.8xlarge", "min": 0, "max": 8}}
_WORKLOAD = data("""
    version: 2.61.0
    namespace: ml
    head: {pool: empty, cpu: 1, memory: 4Gi}
    workers: {w: {pool: empty, cpu: 1, memory: 2Gi, min: 1, max: 2}}
""")
_JOB = _WORKLOAD | {"entrypoint": "true"}
_CLUSTER = _WORKLOAD | {"wait": False}
_SERVICE = _CLUSTER | {"applications": {"a": {"importPath": "a:a"}}}
_CLIENTS = data("""
    network:
      clients:
        lab: {namespace: lab, podLabels: {app: jupyter}}
        office: {cidr: 192.0.2.0/24, ports: [dashboard]}
""")
_LOCKED = data("""
    faultTolerance: {server: {pool: system}}
    network:
      egress:
        apiServer: [198.51.100.0/28]
        allow: {db: {namespace: db, ports: [6379]}, s3: {cidr: 203.0.113.0/24}}
""")
_INGRESS = INGRESS | data("""
    dashboards: {plain: {}, teams: {}}
    proxy: {patch: {spec: {replicas: 0}}}
    annotations: {pulumi.com/skipAwait: "true"}
    oidc:
      issuer: https://login.example.com
      clientId: dashboards
      clientSecret: {secret: login, key: client}
      cookieSecret: {secret: login, key: cookie}
""")
CLUSTER = {"nodePools": SYSTEM_POOL | _EMPTY_POOL, "ingress": _INGRESS}
SECTIONS = {
    "volcano": {"queues": {"research": {}}},
    "teams": data("""
        research: {queues: [research], network: {clients: {web: {namespace: web, ports: [80]}}}}
    """),
    "ray": {
        "clusters": {
            "plain": _CLUSTER,
            "shared": _CLUSTER | _CLIENTS,
            "locked": _CLUSTER | _LOCKED,
            "teams": _CLUSTER | {"namespace": "research"},
        },
        "jobs": {"once": _JOB, "nightly": _JOB | {"schedule": "0 0 29 2 *"}},
        "services": {"app": _SERVICE, "public": _SERVICE | _CLIENTS},
    },
}

_RAY = {6379, 8000, 8080, 8265, 10001, 10002, 44217, 44227, 52365}
PORTS = {22, 53, 80, 443, 2379, 2380, 6443} | _RAY
_ALL, _NONE, _METRICS = PORTS, set(), {8080, 44217, 44227}
_STRANGERS = ("neighbour", "namesake", "false-operator", "beside-prometheus", "office")


def _own_pods(workload, *roles):
    pods = [f"{workload}-{role}" for role in roles]
    return {(source, target): _ALL for source in pods for target in pods if source != target}


FLOWS = {
    # Who may connect by default.
    **_own_pods("plain", "head", "worker"),
    **_own_pods("once", "head", "worker", "submitter"),
    **_own_pods("nightly", "head", "worker", "submitter"),
    **_own_pods("app", "head", "worker"),
    **{("operator", f"{name}-head"): {8265} for name in ("plain", "once", "nightly")},
    ("operator", "app-head"): {8000, 8265},
    **{("prometheus", f"{name}-head"): _METRICS for name in ("plain", "once", "nightly", "app")},
    ("prometheus", "plain-worker"): _METRICS,
    **{(name, f"plain-{role}"): _NONE for name in _STRANGERS for role in ("head", "worker")},
    ("shared-head", "plain-head"): _NONE,
    ("once-submitter", "nightly-head"): _NONE,
    # Named clients.
    ("jupyter", "shared-head"): {8265, 10001},
    ("jupyter", "public-head"): {8000},
    ("jupyter", "plain-head"): _NONE,
    ("beside-jupyter", "shared-head"): _NONE,
    ("office", "shared-head"): {8265},
    ("s3", "shared-head"): _NONE,
    # Egress. DNS is open everywhere.
    ("plain-head", "office"): _ALL,
    **_own_pods("locked", "head", "worker"),
    ("locked-head", "api-server"): {53, 443, 6443},
    ("locked-head", "db"): {53, 6379},
    ("locked-worker", "s3"): _ALL,
    ("locked-head", "office"): {53},
    ("locked-worker", "neighbour"): {53},
    ("locked-head", "plain-head"): _NONE,
    ("operator", "locked-head"): {8265},
    ("neighbour", "locked-head"): _NONE,
    # The GCS server.
    ("locked-head", "gcs"): {6379},
    ("locked-cleanup", "gcs"): {6379},
    **{(name, "gcs"): _NONE for name in ("locked-worker", "plain-head", "neighbour")},
    **{("gcs", name): _NONE for name in ("locked-head", "neighbour", "office")},
    # A team's boundary.
    ("colleague", "team-pod"): _ALL,
    ("colleague", "teams-head"): _ALL,
    ("operator", "team-pod"): {8000, 8265},
    ("prometheus", "team-pod"): _METRICS,
    ("web", "team-pod"): {80},
    ("team-pod", "neighbour"): _ALL,
    **{(name, "team-pod"): _NONE for name in (*_STRANGERS, "plain-head")},
    ("neighbour", "teams-head"): _NONE,
    # The login proxies.
    ("plain-proxy", "plain-head"): {8265},
    ("teams-proxy", "teams-head"): {8265},
    **{("plain-proxy", name): _NONE for name in ("plain-worker", "shared-head", "teams-head")},
    ("teams-proxy", "team-pod"): _NONE,
    # Karmada's etcd.
    ("etcd-peer", "etcd"): {2379, 2380},
    ("karmada-apiserver", "etcd"): {2379},
    ("false-etcd", "etcd"): _NONE,
    ("office", "etcd"): _NONE,
}
"""The TCP ports of `PORTS` that are open, by source and target."""


@cache
def _manifests():
    clusters = {"main": {"existing": {"context": "a"}} | CLUSTER}
    return bundle_of(clusters=clusters, **SECTIONS).manifests


def etcd_policy():
    """Karmada's, which `SECTIONS` leave out: they would install its whole control plane."""
    manifests = render_control_plane(ControlPlaneSpec()).manifests
    (policy,) = (m.body for m in manifests if m.kind == "NetworkPolicy")
    return policy


def policies():
    return [*(m.body for m in _manifests() if m.kind == "NetworkPolicy"), etcd_policy()]


def pod_labels(value, key=None):
    """The labels of each pod template in `value`, with the key of the spec that holds it."""
    if isinstance(value, dict) and "containers" in value.get("spec", {}):
        yield key, value["metadata"]["labels"]
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from pod_labels(item, key if name == "template" else name)
    elif isinstance(value, list):
        for item in value:
            yield from pod_labels(item, key)


_ROLES = {"headGroupSpec": "head", "workerGroupSpecs": "worker"}


@cache
def endpoints():
    """All that `FLOWS` name. Our own pods have the labels of their rendered templates."""
    own = {}
    for manifest in _manifests():
        namespace, name = manifest.body["metadata"].get("namespace"), manifest.name
        for key, labels in pod_labels(manifest.body):
            if not manifest.kind.startswith("Ray"):
                own[name] = Endpoint(namespace, labels)
            elif role := _ROLES.get(key):
                own[f"{name}-{role}"] = Endpoint(namespace, labels | {"ray.io/node-type": role})
            else:
                own[f"{name}-submitter"] = Endpoint(namespace, labels)
    operator = {"app.kubernetes.io/name": "kuberay-operator"}
    cleanup = own["locked-head"].labels | {"ray.io/node-type": "redis-cleanup"}
    known = own | {
        "gcs": own["locked-gcs"],
        "plain-proxy": own["plain-login"],
        "teams-proxy": own["teams-login"],
        "locked-cleanup": Endpoint("ml", cleanup),
        "operator": Endpoint("kuberay-system", operator),
        "false-operator": Endpoint("ml", operator),
        "prometheus": Endpoint("monitoring", {"app.kubernetes.io/name": "prometheus"}),
        "beside-prometheus": Endpoint("monitoring"),
        "neighbour": Endpoint("ml"),
        "namesake": Endpoint("lab", own["plain-head"].labels),
        "jupyter": Endpoint("lab", {"app": "jupyter"}),
        "beside-jupyter": Endpoint("lab"),
        "db": Endpoint("db"),
        "web": Endpoint("web"),
        "team-pod": Endpoint("research"),
        "colleague": Endpoint("research"),
        "etcd": Endpoint("karmada-system", {"app": "etcd"}),
        "etcd-peer": Endpoint("karmada-system", {"app": "etcd"}),
        "karmada-apiserver": Endpoint("karmada-system", {"app": "karmada-apiserver"}),
        "false-etcd": Endpoint("ml", {"app": "etcd"}),
        "office": Endpoint(address="192.0.2.1"),
        "api-server": Endpoint(address="198.51.100.2"),
        "s3": Endpoint(address="203.0.113.5"),
    }
    return {name: known[name] for pair in FLOWS for name in pair}

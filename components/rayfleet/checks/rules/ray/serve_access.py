"""The ways into a RayService: load balancers, Ingresses and an upgrade's gateway."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import known, known_texts, labels_of, namespace_of, releases
from rayfleet.checks.model.gpu.agents import is_on_eks
from rayfleet.checks.model.kubernetes.network_policies import Peer
from rayfleet.checks.model.ray.cluster import cluster_of
from rayfleet.checks.model.ray.network_policies import IsolatingPolicies
from rayfleet.checks.model.ray.ports import service_ports
from rayfleet.checks.model.security.exposure import Exposure, ingress_exposure, service_exposure
from rayfleet.checks.rule import Fault, error, rule, unchecked, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import AWS_LOAD_BALANCER_PREFIX
from rayfleet.conventions.operators import GATEWAY_API, INCREMENTAL
from rayfleet.render.objects import MANAGED_BY
from rayfleet.versions import LOAD_BALANCER_CONTROLLER_CHART

_CONTROLLER = LOAD_BALANCER_CONTROLLER_CHART.name


class _WayIn(NamedTuple):
    what: str
    at: Field
    """In the RayService."""
    exposure: Exposure | None
    needs_aws_controller: bool
    is_from_outside: bool
    """Its connections to Ray's pods come from no pod."""


def _ingresses(scope: Scope) -> dict[tuple[str, str], list[Subject]]:
    """By namespace and backend Service."""
    found = defaultdict(list)
    for ingress in scope.of_kind("networking.k8s.io/Ingress"):
        spec = ingress.body["spec"]
        paths = (path for item in spec["rules"] for path in item["http"]["paths"])
        backends = (spec["defaultBackend"], *(path["backend"] for path in paths))
        for name in {known(backend["service"]["name"]) for backend in backends}:
            found[namespace_of(ingress), name].append(ingress)
    return dict(found)


def _ways_in(subject: Subject, scope: Scope) -> Iterator[_WayIn]:
    service = subject.body["spec"]["serveService"]
    spec, annotations = service["spec"], known_texts(service["metadata"]["annotations"])
    if spec["type"].raw == "LoadBalancer":
        is_aws = spec["loadBalancerClass"].raw == "service.k8s.aws/nlb" or annotations.get(
            AWS_LOAD_BALANCER_PREFIX + "type"
        ) in ("external", "nlb-ip")
        exposure = service_exposure("LoadBalancer", spec, annotations)
        yield _WayIn("the load balancer of serveService", spec["type"], exposure, is_aws, True)
    direct = known(service["metadata"]["name"]) or f"{subject.name}-serve-svc"
    for name in (direct, f"{subject.name}-gateway-svc"):
        for ingress in scope.derived(_ingresses).get((namespace_of(subject), name), ()):
            class_name = known(ingress.body["spec"]["ingressClassName"])
            exposure = ingress_exposure(
                class_name, known_texts(ingress.body["metadata"]["annotations"])
            )
            is_alb, at = class_name == "alb", subject.body["metadata"]["name"]
            yield _WayIn(str(ingress), at, exposure, is_alb, is_alb and name == direct)


@rule("ray/policy-blocks-load-balancer", kinds.RAY_SERVICE, needs_others=True)
def policy_blocks_load_balancer(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A load balancer in front of a service can reach Serve's port.

    It is no pod, so only an address range admits it. Every target is unhealthy otherwise.
    """
    cluster = cluster_of(subject)
    for way in (way for way in _ways_in(subject, scope) if way.is_from_outside):
        port = service_ports(cluster.head).get("serve", 8000)
        fences = [IsolatingPolicies(subject, group, "ingress", scope) for group in cluster.groups]
        if fences and all(fence.blocks(Peer(is_pod=False), port) for fence in fences):
            # A stack holds all of its own pods' policies. Other input may lack one that opens it.
            is_whole = fences[0].is_own or MANAGED_BY.items() <= labels_of(subject).items()
            yield (error if is_whole else warning)(
                way.at,
                f"Under {', '.join(fences[0].sources[:3])}, {way.what} cannot reach port {port}.",
                "Admit the VPC's range on that port. In a stack file, `expose` does so.",
            )


@rule("ray/serve-controller-missing", kinds.RAY_SERVICE, needs_others=True)
def serve_controller_missing(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The controllers that a service's load balancer and incremental upgrade need are installed.

    Without AWS's controller no load balancer is made. Without the Gateway API the service never
    becomes ready, and without a controller for its class an upgrade never ends. This is judged in
    a stack: it is a warning on a cluster that rayfleet made, and unchecked on another.
    """
    if not scope.pools:
        return
    missing = []
    has_controller = releases(scope, _CONTROLLER) or scope.find(
        kinds.DEPLOYMENT, _CONTROLLER, "kube-system"
    )
    for way in () if has_controller else _ways_in(subject, scope):
        if way.needs_aws_controller:
            message = f"The stack has no AWS Load Balancer Controller, which {way.what} needs."
            missing.append((way.at, message, "Add loadBalancerController: {} to the cluster."))
    strategy = subject.body["spec"]["upgradeStrategy"]
    at = strategy["clusterUpgradeOptions"]["gatewayClassName"]
    name = at.text() if strategy["type"].raw == INCREMENTAL else None
    if name and not scope.find(f"{GATEWAY_API}/GatewayClass", name):
        message = f"The stack has no GatewayClass {name}, which the incremental upgrade needs."
        fix = "`upgrade: incremental` without a gatewayClass installs the Gateway API and a class."
        missing.append((at, message, fix))
    for at, message, fix in missing:
        severity = warning if is_on_eks(scope) else unchecked
        yield severity(at, message, f"{fix} If something else installs it, waive this.")


@rule("security/serve-open-to-internet", kinds.RAY_SERVICE, needs_others=True)
def serve_open_to_internet(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A service on the internet has a login, or admits only some addresses.

    Serve has no authentication, and Ray's token does not cover its port. Whoever finds the address
    can use the models, and make the service scale to its maximum.
    """
    for way in _ways_in(subject, scope):
        if way.exposure and way.exposure.public:
            yield warning(
                way.at,
                f"Anyone on the internet can call the service through {way.what}.",
                "Limit the source ranges. If the application checks its callers, waive this.",
            )

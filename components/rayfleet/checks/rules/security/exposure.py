"""Services, Ingresses and routes that expose the ports on which Ray runs submitted code."""

from collections.abc import Iterable, Iterator, Mapping

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.security.exposure import (
    Exposure,
    authenticates,
    gateway_exposure,
    ingress_exposure,
    service_exposure,
    with_service_settings,
)
from rayfleet.checks.model.security.heads import DASHBOARD, Head, head_behind, heads_selected
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject

_INGRESS = "networking.k8s.io/Ingress"
_GATEWAY_API = "gateway.networking.k8s.io"
_ROUTES = tuple(f"{_GATEWAY_API}/{kind}Route" for kind in ("HTTP", "GRPC", "TCP", "TLS"))


@rule("security/exposed-ray-head", *kinds.RAY_KINDS)
def exposed_ray_head(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Ray head does not publish its dashboard, client or GCS port outside the cluster.

    These ports run any code that they are sent, and have no authentication by default. An
    internet-facing `serviceType`, `headService` or `enableIngress` is an error, and a warning with
    token auth. NodePort, `hostNetwork`, `hostPort` and an Ingress of unknown reach are warnings
    without token auth. An internal, source-restricted or authenticated way in passes.
    """
    head = Head(subject)
    group, pod = head.group, head.group["template"]["spec"]
    if group["serviceType"] or group["headService"]:
        yield from _head_service(head)
    if group["enableIngress"].flag():
        # KubeRay copies the cluster's annotations to the Ingress.
        opening = ingress_exposure(None, subject.body["metadata"]["annotations"].texts())
        port = head.named_ports().get(DASHBOARD, 8265)
        yield from _exposure(group["enableIngress"], opening, head, [port])
    if pod["hostNetwork"].flag():
        opening = Exposure("hostNetwork, on the node's address,", False, "Remove hostNetwork")
        yield from _exposure(pod["hostNetwork"], opening, head, head.code_ports())
    else:
        for declared in head.container["ports"]:
            if declared["hostPort"].integer():
                opening = Exposure("hostPort, on the node's address,", False, "Remove hostPort")
                ports = [declared["containerPort"].integer()]
                yield from _exposure(declared["hostPort"], opening, head, ports)


def _head_service(head: Head) -> Iterator[Fault]:
    service = head.group["headService"]
    at = service["spec"]["type"] if service["spec"]["type"].text() else head.group["serviceType"]
    annotations = service["metadata"]["annotations"].texts()
    annotations |= head.cluster["headServiceAnnotations"].texts()
    if opening := service_exposure(at.text(), service["spec"], annotations):
        # KubeRay adds the head's ports to those that headService lists.
        ports = [*head.named_ports().values(), *map(head.target_of, service["spec"]["ports"])]
        yield from _exposure(at, opening, head, ports)


@rule("security/route-to-ray-head", "Service", _INGRESS, *_ROUTES, needs_others=True)
def route_to_ray_head(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """No Service, Ingress or Gateway route opens Ray's dashboard, client or GCS port to outsiders.

    These ports run any code that they are sent. An internet-facing route to a head without token
    auth is an error. It is a warning when the head has token auth or is not in the input, or when
    manifests do not show how far the route reaches. Routes to Serve's port are fine, and so are
    those through a login. On AWS's load balancer, a login counts only if it listens on HTTPS alone
    and refuses those who skip it.
    """
    spec, annotations = subject.body["spec"], subject.body["metadata"]["annotations"]
    if subject.kind == "Service":
        if opening := service_exposure(spec["type"].text(), spec, annotations.texts()):
            for head in heads_selected(scope, subject.namespace, spec["selector"].texts()):
                ports = map(head.target_of, spec["ports"])
                yield from _exposure(spec["type"], opening, head, ports)
    elif subject.kind == _INGRESS:
        for service, port, settings in _ingress_backends(subject, scope):
            if opening := ingress_exposure(spec["ingressClassName"].text(), settings):
                yield from _backend(scope, subject.namespace, service, port, opening)
    elif opening := _widest_gateway(subject, scope):
        for backend in (ref for item in spec["rules"] for ref in item["backendRefs"]):
            namespace = backend["namespace"].text() or subject.namespace
            yield from _backend(scope, namespace, backend, backend["port"].integer(), opening)


@rule("security/ray-head-without-login", _INGRESS, needs_others=True, pack="production")
def ray_head_without_login(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An internal Ingress to a Ray head has a login, or the head has token auth.

    Internal still means every laptop on the VPN and every pod of every peered network.
    """
    remedy = "Put a login in front (`ingress` in a stack file)"
    opening = Exposure("An internal Ingress without a login", False, remedy)
    class_name = subject.body["spec"]["ingressClassName"].text()
    for service, port, settings in _ingress_backends(subject, scope):
        if not authenticates(settings) and not ingress_exposure(class_name, settings):
            yield from _backend(scope, subject.namespace, service, port, opening)


def _ingress_backends(
    ingress: Subject, scope: Scope
) -> Iterator[tuple[Field, int | str | None, Mapping[str, str]]]:
    """Each with its port, and the annotations that hold for it."""
    spec, own = ingress.body["spec"], ingress.body["metadata"]["annotations"].texts()
    paths = (path for item in spec["rules"] for path in item["http"]["paths"])
    for backend in (spec["defaultBackend"], *(path["backend"] for path in paths)):
        at = backend["service"]
        service = scope.find("Service", at["name"].text() or "", ingress.namespace)
        theirs = service.body["metadata"]["annotations"].texts() if service else {}
        port = at["port"]["number"].integer() or at["port"]["name"].text()
        yield at, port, with_service_settings(own, theirs)


def _widest_gateway(route: Subject, scope: Scope) -> Exposure | None:
    openings = []
    for parent in route.body["spec"]["parentRefs"]:
        if parent["kind"].text() in (None, "Gateway") and (name := parent["name"].text()):
            namespace = parent["namespace"].text() or route.namespace
            gateway = scope.find(f"{_GATEWAY_API}/Gateway", name, namespace)
            openings.append(gateway_exposure(name, gateway.body if gateway else Field(None)))
    return max(filter(None, openings), key=lambda opening: opening.public, default=None)


def _backend(
    scope: Scope, namespace: str | None, at: Field, port: int | str | None, opening: Exposure
) -> Iterator[Fault]:
    name = at["name"].text() or ""
    if service := scope.find("Service", name, namespace):
        spec = service.body["spec"]
        for head in heads_selected(scope, namespace, spec["selector"].texts()):
            yield from _exposure(at, opening, head, _targets(head, spec["ports"], port))
    elif own := head_behind(scope, namespace, name):
        added = _targets(own, own.group["headService"]["spec"]["ports"], port)
        number = own.named_ports().get(port) if isinstance(port, str) else port
        yield from _exposure(at, opening, own, added or [number])


def _targets(head: Head, ports: Field, port: int | str | None) -> list[int | None]:
    return [head.target_of(p) for p in ports if port in (p["port"].integer(), p["name"].text())]


def _exposure(
    at: Field, opening: Exposure | None, head: Head, ports: Iterable[int | None]
) -> Iterator[Fault]:
    reached = set(ports)
    named = [f"{name} port {port}" for port, name in head.code_ports().items() if port in reached]
    if opening is None or not named:
        return
    exposes = f"{opening.what} exposes the {', '.join(named)} of {head.subject or 'a Ray head'}"
    if not head.has_token_auth():
        known = opening.public and head.subject is not None
        yield (error if known else warning)(
            at,
            f"{exposes}. Without token auth, anyone who connects can run code on the cluster.",
            f"{opening.remedy}, and set authOptions.mode: token.",
        )
    elif opening.public:
        yield warning(at, f"{exposes}. One shared token is its only guard.", f"{opening.remedy}.")

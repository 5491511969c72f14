"""The network exposure that a Service, an Ingress or a Gateway gives to its backends.

Each function gives None for one that is private, restricted by source or authenticated.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from rayfleet.checks.field import Field
from rayfleet.conventions.labels import AWS_LOAD_BALANCER_PREFIX

_ALB = "alb.ingress.kubernetes.io/"
_ANYWHERE = re.compile(r"/0\s*$")
_PRIVATE_NAME = re.compile(r"internal|private|intranet|rilb|tailscale", re.IGNORECASE)
_INGRESS_LOGINS = re.compile(r"/(auth-url|auth-secret|auth-tls-secret|router\.middlewares)$")
_INGRESS_FIREWALLS = re.compile(r"/(security-groups|security-group-prefix-lists)$")
_INGRESS_SOURCES = re.compile(r"/((white|allow)list-source-range|inbound-cidrs)$")
# Their controllers make a load balancer internal unless it is told otherwise.
_AWS_NLB_CLASSES = ("service.k8s.aws/nlb", "eks.amazonaws.com/nlb")


@dataclass(frozen=True)
class Exposure:
    what: str
    public: bool
    """False where that depends on something which manifests do not show."""
    remedy: str


def service_exposure(
    service_type: str | None, spec: Field, annotations: Mapping[str, str]
) -> Exposure | None:
    if service_type == "NodePort":
        return Exposure("A NodePort Service, on every node's address,", False, "Use ClusterIP")
    if any(spec["externalIPs"]):
        return Exposure("A Service with externalIPs", False, "Remove externalIPs")
    if service_type != "LoadBalancer" or _is_internal_load_balancer(spec, annotations):
        return None
    ranges = [item.text() or "" for item in spec["loadBalancerSourceRanges"]]
    annotated = annotations.get("service.beta.kubernetes.io/load-balancer-source-ranges", "")
    if (
        _restricts(ranges or annotated.split(","))
        or AWS_LOAD_BALANCER_PREFIX + "security-groups" in annotations
    ):
        return None
    remedy = (
        f"Use ClusterIP, or make the load balancer internal ({AWS_LOAD_BALANCER_PREFIX}scheme: "
        "internal)"
    )
    return Exposure("An internet-facing LoadBalancer Service", True, remedy)


def _is_internal_load_balancer(spec: Field, annotations: Mapping[str, str]) -> bool:
    if scheme := annotations.get(AWS_LOAD_BALANCER_PREFIX + "scheme"):
        return scheme == "internal"
    return (
        annotations.get(AWS_LOAD_BALANCER_PREFIX + "type") in ("external", "nlb-ip")
        or spec["loadBalancerClass"].text() in (*_AWS_NLB_CLASSES, "tailscale")
        or any(_says_internal(key, value.lower()) for key, value in annotations.items())
    )


def _says_internal(key: str, value: str) -> bool:
    """Each cloud has its own annotation, in one of two forms."""
    return "balancer" in key and (
        value in ("internal", "intranet", "private") or ("internal" in key and value != "false")
    )


def ingress_exposure(class_name: str | None, annotations: Mapping[str, str]) -> Exposure | None:
    class_name = class_name or annotations.get("kubernetes.io/ingress.class", "")
    restricted = any(
        _INGRESS_FIREWALLS.search(key)
        or (_INGRESS_SOURCES.search(key) and _restricts(v.split(",")))
        for key, v in annotations.items()
    )
    scheme = annotations.get(_ALB + "scheme")
    if restricted or authenticates(annotations):
        return None
    if scheme == "internet-facing":
        remedy = f"Set {_ALB}scheme to internal, or add {_ALB}auth-type"
        plain = Exposure("An internet-facing Ingress without authentication", True, remedy)
        return _gap_in_login(annotations) or plain
    if scheme == "internal" or class_name == "alb" or _PRIVATE_NAME.search(class_name):
        return None
    remedy = "Use an internal ingress class, or add authentication or allowed source ranges"
    return Exposure(
        "An Ingress without authentication, which may be internet-facing,", False, remedy
    )


def authenticates(annotations: Mapping[str, str]) -> bool:
    """Whether an Ingress refuses every caller who has not logged in."""
    if any(value and _INGRESS_LOGINS.search(key) for key, value in annotations.items()):
        return True
    return _asks_for_login(annotations) and not _gap_in_login(annotations)


def with_service_settings(
    ingress: Mapping[str, str], service: Mapping[str, str]
) -> Mapping[str, str]:
    """AWS's controller lets a backend's Service overrule the Ingress on authentication."""
    return {**ingress, **{k: v for k, v in service.items() if k.startswith(_ALB + "auth-")}}


def _asks_for_login(annotations: Mapping[str, str]) -> bool:
    return (
        annotations.get(_ALB + "auth-type", "none") != "none"
        or _ALB + "jwt-validation" in annotations
        or "verify" in annotations.get(_ALB + "mutual-authentication", "")
    )


def _gap_in_login(annotations: Mapping[str, str]) -> Exposure | None:
    """AWS's controller drops a login from a plain HTTP listener, and says nothing."""
    if not _asks_for_login(annotations):
        return None
    if annotations.get(_ALB + "auth-on-unauthenticated-request") == "allow":
        what = "An Ingress that lets callers through without a login"
        return Exposure(what, True, f"Remove {_ALB}auth-on-unauthenticated-request")
    ports = annotations.get(_ALB + "listen-ports")
    plain = '"HTTP"' in ports if ports else _ALB + "certificate-arn" not in annotations
    if not plain or _ALB + "ssl-redirect" in annotations:
        return None
    # Its IngressClassParams may bring a certificate, and its group a redirect.
    certain = bool(ports) and _ALB + "group.name" not in annotations
    verb = "listens" if certain else "may listen"
    what = f"An Ingress that {verb} on HTTP, where it has no login,"
    return Exposure(what, certain, f"Keep only HTTPS in {_ALB}listen-ports")


def gateway_exposure(name: str, gateway: Field) -> Exposure | None:
    """`gateway` is absent when it is not in the input."""
    class_name = gateway["spec"]["gatewayClassName"].text() or ""
    annotations = gateway["metadata"]["annotations"].texts()
    annotations |= gateway["spec"]["infrastructure"]["annotations"].texts()
    remedy = "Attach the route to an internal Gateway"
    if (
        annotations.get(AWS_LOAD_BALANCER_PREFIX + "scheme") == "internet-facing"
        or "external" in class_name
    ):
        return Exposure(f"The internet-facing Gateway {name}", True, remedy)
    if _PRIVATE_NAME.search(f"{name} {class_name}") or _is_internal_load_balancer(
        Field(None), annotations
    ):
        return None
    return Exposure(f"Gateway {name}, which may be internet-facing,", False, remedy)


def _restricts(ranges: Iterable[str]) -> bool:
    stated = [text for text in ranges if text.strip()]
    return bool(stated) and not any(map(_ANYWHERE.search, stated))

"""A service's `expose`: its Ingress or route, its disruption budget, and who must reach it."""

from rayfleet.conventions.labels import RAY_NODE_LABEL
from rayfleet.conventions.operators import GATEWAY_API
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.ingress.alb import alb_annotations
from rayfleet.render.objects import NO_WAIT, kubernetes_object, present
from rayfleet.render.patch import patched_object
from rayfleet.render.platform import Platform
from rayfleet.render.pods import WorkloadPods
from rayfleet.render.ray.ports import port_numbers
from rayfleet.render.serve.gateway import serve_service_name
from rayfleet.render.serve.llm import LONGEST_ANSWER_SECONDS
from rayfleet.spec.problems import Problem, SpecError
from rayfleet.spec.ray.expose import ALB_CLASS, ExposeSpec
from rayfleet.spec.ray.network import PeerSpec
from rayfleet.spec.ray.service import RayServiceSpec

_HEALTH_PATH = "/-/healthz"
_PRIVATE_RANGES = ("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16")


def outside_peers(spec: RayServiceSpec, platform: Platform) -> list[PeerSpec]:
    """A load balancer connects from addresses of its own in the VPC, not from the caller's."""
    if spec.expose is None:
        return []
    ranges = [platform.vpc_range] if platform.vpc_range else _PRIVATE_RANGES
    return [spec.expose.via] if spec.expose.via else [PeerSpec(cidr=cidr) for cidr in ranges]


def exposing_objects(spec: RayServiceSpec, pods: WorkloadPods) -> list[Manifest]:
    if (expose := spec.expose) is None:
        return []
    origin, region = (*pods.origin, "expose"), pods.platform.region
    if region and expose.certificate_arn and expose.certificate_arn.split(":")[3] != region:
        message = f"The certificate is not in {region}, where the load balancer is."
        raise SpecError([Problem((*origin, "certificateArn"), message, "Request one there.")])
    way_in = (_route if expose.gateway else _ingress)(expose, spec, pods)
    bodies = (_budget(expose, spec, pods), patched_object(way_in, expose.patch, origin))
    return [Manifest(body, origin) for body in bodies]


def _budget(expose: ExposeSpec, spec: RayServiceSpec, pods: WorkloadPods) -> Data:
    """A whole `minAvailable` is the only form that works for pods whose owner has no scale."""
    workers = sum(spec.size_of(group)[0] for group in spec.workers.values())
    return kubernetes_object(
        "policy/v1",
        "PodDisruptionBudget",
        pods.qualified_name,
        spec.namespace,
        spec={
            "selector": {"matchLabels": pods.selector | {RAY_NODE_LABEL: "yes"}},
            "minAvailable": workers if expose.min_available is None else expose.min_available,
            # A worker without a Serve replica is never ready, and must not hold its node.
            "unhealthyPodEvictionPolicy": "AlwaysAllow",
        },
    )


def _ingress(expose: ExposeSpec, spec: RayServiceSpec, pods: WorkloadPods) -> Data:
    port = {"number": port_numbers(spec)["serve"]}
    backend = {"service": {"name": serve_service_name(pods.name, spec), "port": port}}
    paths = [{"path": "/", "pathType": "Prefix", "backend": backend}]
    of_alb = alb_annotations(
        expose.certificate_arn,
        expose.from_,
        _HEALTH_PATH,
        is_public=expose.public,
        idle_seconds=LONGEST_ANSWER_SECONDS if spec.llm else None,
    )
    return kubernetes_object(
        "networking.k8s.io/v1",
        "Ingress",
        pods.qualified_name,
        spec.namespace,
        annotations=(of_alb if expose.is_on_alb else {})
        | ({} if spec.wait else NO_WAIT)
        | expose.annotations,
        spec={
            "ingressClassName": expose.class_name or ALB_CLASS,
            "tls": [present(hosts=[expose.host], secretName=expose.tls_secret)],
            "rules": [{"host": expose.host, "http": {"paths": paths}}],
        },
    )


def _route(expose: ExposeSpec, spec: RayServiceSpec, pods: WorkloadPods) -> Data:
    assert expose.gateway
    parent = expose.gateway
    backend = {"name": serve_service_name(pods.name, spec), "port": port_numbers(spec)["serve"]}
    timeouts = {"request": f"{LONGEST_ANSWER_SECONDS}s"} if spec.llm else None
    return kubernetes_object(
        f"{GATEWAY_API}/v1",
        "HTTPRoute",
        pods.qualified_name,
        spec.namespace,
        annotations=expose.annotations,
        spec={
            "parentRefs": [
                present(name=parent.name, namespace=parent.namespace, sectionName=parent.listener)
            ],
            "hostnames": [expose.host],
            "rules": [present(backendRefs=[backend], timeouts=timeouts)],
        },
    )

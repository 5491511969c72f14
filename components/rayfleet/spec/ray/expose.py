"""The ways into a service: from outside the cluster, and through an upgrade's gateway."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from rayfleet.spec.aws.values import Ipv4Cidr
from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.ingress import CertificateArn, Domain
from rayfleet.spec.problems import Problem
from rayfleet.spec.ray.network import PeerSpec
from rayfleet.spec.values import Count, LabelKey, Name, ObjectName, Port, Positive

ALB_CLASS = "alb"

_Percent = Annotated[int, Field(ge=1, le=100)]


class GatewayRefSpec(Spec):
    name: ObjectName
    """A Gateway that admits routes from the service's namespace."""
    namespace: Name | None = None
    """Its namespace. Left out, the service's."""
    listener: ObjectName
    """Its HTTPS listener, which holds the certificate."""


class ExposeSpec(Spec):
    host: Domain
    """The service is at `https://HOST`. Point that name at the load balancer."""
    from_: list[Ipv4Cidr] = Field(default_factory=list, alias="from")
    """The ranges that AWS's load balancer admits. Left out, all that route to the VPC."""
    public: bool = False
    """True puts AWS's load balancer on the internet. Serve has no login, so it needs `from`."""
    certificate_arn: CertificateArn | None = None
    """The ACM certificate of AWS's load balancer. Left out, one that covers `host`."""
    class_name: ObjectName | None = None
    """The IngressClass, which decides how far another controller reaches. Left out, `alb`."""
    tls_secret: ObjectName | None = None
    """For another controller: a TLS Secret for `host`, in the service's namespace."""
    gateway: GatewayRefSpec | None = None
    """Instead of an Ingress: a Gateway of yours, to which an HTTPRoute is attached."""
    via: PeerSpec | None = None
    """Where the controller's or gateway's connections come from, for the network policy. Left
    out for AWS's load balancer: the VPC, or all private ranges where that is not known."""
    min_available: Count | None = None
    """The Ray pods that a node drain must leave. Left out, one fewer than its head and `min`."""
    annotations: dict[LabelKey, str] = Field(default_factory=dict)
    """Further annotations of the Ingress or route."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the rendered Ingress or route."""

    @property
    def is_on_alb(self) -> bool:
        return not (self.tls_secret or self.gateway)

    def problems(self) -> Iterator[Problem]:
        if self.is_on_alb:
            yield from self._alb_problems()
            return
        of_alb = {"from": self.from_, "public": self.public, "certificateArn": self.certificate_arn}
        for key in (key for key, value in of_alb.items() if value):
            fix = "Remove it. Your Gateway, or the class and its annotations, decide that."
            yield Problem((key,), "rayfleet can set this only on AWS's load balancer.", fix)
        if self.gateway and (self.tls_secret or self.class_name):
            message = "A route has no className or tlsSecret: those belong to an Ingress."
            yield Problem(("gateway",), message, "Keep one way.")
        elif self.tls_secret and self.class_name in (None, ALB_CLASS):
            yield Problem(
                ("className",),
                "AWS's load balancer cannot read a certificate from a Secret.",
                "Name your controller's internal class, or remove tlsSecret.",
            )

    def _alb_problems(self) -> Iterator[Problem]:
        if self.class_name not in (None, ALB_CLASS) and not self.certificate_arn:
            yield Problem(
                ("tlsSecret",),
                f"Class {self.class_name} has no certificate for {self.host}.",
                "Give tlsSecret, or certificateArn if it is a class of AWS's load balancer.",
            )
        if self.public and not self.from_:
            yield Problem(
                ("from",),
                "Serve has no login, so this would admit the whole internet.",
                "List your callers' ranges. If the application checks them, give 0.0.0.0/0.",
            )


class IncrementalSpec(Spec):
    surge_percent: _Percent = 25
    """The share of the service's replicas that the new cluster adds before the old one shrinks."""
    step_percent: _Percent = 5
    """The share of the traffic that moves in each step."""
    interval_seconds: Positive = 15
    """The time between two steps."""
    gateway_class: ObjectName | None = None
    """Your own GatewayClass, whose proxies run in the service's namespace and are internal. Left
    out, rayfleet installs the Gateway API and Envoy Gateway."""
    gateway_port: Port = 80
    """The port on which the proxies of `gatewayClass` serve a listener on port 80."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the rendered Service in front of the proxies."""

    def problems(self) -> Iterator[Problem]:
        if self.step_percent > self.surge_percent:
            yield Problem(
                ("stepPercent",),
                f"A step of {self.step_percent}% of the traffic is more than the "
                f"{self.surge_percent}% of replicas that are added for it.",
                "Lower it, or raise surgePercent.",
            )
        if "gateway_port" in self.model_fields_set and not self.gateway_class:
            yield Problem(("gatewayPort",), "It applies only to a gatewayClass.", "Remove it.")

"""Dashboards behind an internal ingress and a login."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from rayfleet.conventions.names import DNS_LABEL_PATTERN
from rayfleet.spec.aws.values import Ipv4Cidr
from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.problems import Problem
from rayfleet.spec.secret import SecretRef
from rayfleet.spec.values import (
    Image,
    LabelKey,
    Name,
    ObjectName,
    Port,
    Positive,
    matching,
    name_of_at_most,
)

GRAFANA = "grafana"

# AWS's default quota of rules, and of target groups, on one load balancer.
_MAX_DASHBOARDS = 100

DashboardName = Annotated[str, name_of_at_most(53)]
Domain = Annotated[
    str,
    matching(
        rf"(?=.{{1,199}}$)({DNS_LABEL_PATTERN}\.)+(?=[a-z]){DNS_LABEL_PATTERN}",
        "domain",
        "Write it in lower case, like ml.example.com, with no scheme and no '*'.",
    ),
]
Issuer = Annotated[
    str,
    matching(
        r"https://[\w.-]+(:\d+)?(/[\w./~%-]*)?",
        "issuer",
        "Give the https address that your provider's discovery document names as `issuer`.",
    ),
]
CertificateArn = Annotated[
    str,
    matching(
        r"arn:aws[a-z-]*:acm:[a-z0-9-]+:\d{12}:certificate/[\w-]+",
        "certificate ARN",
        "Write it like arn:aws:acm:us-east-1:111122223333:certificate/ID.",
    ),
]
RayReference = Annotated[
    str,
    matching(
        r"((clusters|jobs|services)\.)?[a-z0-9-]+",
        "Ray workload",
        "Write its name, or clusters.NAME, jobs.NAME or services.NAME.",
    ),
]
Word = Annotated[str, matching(r"[!-~]+", "value", "Use visible ASCII characters, with no space.")]
Group = Annotated[str, matching(r"[^\x00-\x1f]+", "group", "Give its name or id, on one line.")]


class OidcSpec(Spec):
    issuer: Issuer
    """Your identity provider's issuer address."""
    client_id: Word
    """The id of the application that you registered there."""
    client_secret: SecretRef
    """Where that application's secret is."""
    cookie_secret: SecretRef
    """Where the key for session cookies is: the 32 characters of `openssl rand -hex 16`."""
    scopes: list[Word] | None = Field(default=None, min_length=1)
    """Left out: `openid`, `email` and `profile`, with `groups` where groups are allowed."""
    groups_claim: Word = "groups"
    """The claim that lists a user's groups."""
    session_hours: Annotated[int, Field(ge=1, le=168)] = 8
    """How long a login lasts, also for a user who has since left the group."""

    def problems(self) -> Iterator[Problem]:
        if self.scopes and "openid" not in self.scopes:
            yield Problem(("scopes",), "Without openid there is no ID token.", "Add it.")
        if self.client_secret == self.cookie_secret:
            message = "The identity provider knows the client secret, and could forge sessions."
            yield Problem(("cookieSecret",), message, "Point at a secret of its own.")


class AllowSpec(Spec):
    groups: list[Group] = Field(default_factory=list)
    """A user must be in one of these groups."""
    email_domains: list[Domain] = Field(default_factory=list)
    """A user's address must be in one of these domains."""

    def problems(self) -> Iterator[Problem]:
        if not self.groups and not self.email_domains:
            yield Problem(
                (),
                "This would admit everyone who has an account with the identity provider.",
                "Give groups, emailDomains or both.",
            )


class BackendServiceSpec(Spec):
    name: Name
    """The Service's name."""
    namespace: Name
    """Its namespace."""
    port: Port
    """Its port, which speaks plain HTTP."""


class DashboardSpec(Spec):
    ray: RayReference | None = None
    """The Ray workload. Left out, the one with the dashboard's name; `grafana` is the stack's."""
    service: BackendServiceSpec | None = None
    """Instead of `ray`: any Service, such as a Grafana that is not rayfleet's."""
    allow: AllowSpec | None = None
    """Who may log in to this one, instead of the ingress's `allow`."""

    def problems(self) -> Iterator[Problem]:
        if self.ray and self.service:
            yield Problem(("service",), "The dashboard has both ray and service.", "Keep one.")


class LoginProxySpec(Spec):
    image: Image | None = None
    """Another image of oauth2-proxy than the one that rayfleet pins."""
    replicas: Positive = 1
    """Pods for each dashboard. Sessions are in cookies, so any of them serves any user."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over each rendered Deployment."""


class IngressSpec(Spec):
    domain: Domain
    """Each dashboard is at `https://NAME.DOMAIN`."""
    certificate_arn: CertificateArn | None = None
    """An ACM certificate for `*.DOMAIN`. It asks for an internal Application Load Balancer."""
    tls_secret: ObjectName | None = None
    """For another controller: a TLS Secret for `*.DOMAIN`, in `namespace`."""
    class_name: ObjectName | None = None
    """The IngressClass, which must be an internal one. Left out, `alb`."""
    reachable_from: list[Ipv4Cidr] = Field(default_factory=list)
    """The ranges that the Application Load Balancer admits. Left out, all that route to the VPC."""
    oidc: OidcSpec
    """The login."""
    allow: AllowSpec | None = None
    """Who may log in to the dashboards that do not say."""
    dashboards: dict[DashboardName, DashboardSpec] = Field(min_length=1, max_length=_MAX_DASHBOARDS)
    """What is published, by the first label of its host name."""
    namespace: Name = "rayfleet-ingress"
    """Where the Ingress, the proxies and their secrets are. Keep workloads out of it."""
    annotations: dict[LabelKey, str] = Field(default_factory=dict)
    """Further annotations of the Ingress."""
    proxy: LoginProxySpec = Field(default_factory=LoginProxySpec)
    """The oauth2-proxy in front of each dashboard."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the rendered Ingress."""

    def host(self, dashboard: str) -> str:
        return f"{dashboard}.{self.domain}"

    def is_grafana(self, name: str) -> bool:
        dashboard = self.dashboards.get(name)
        return (
            name == GRAFANA and dashboard is not None and not (dashboard.ray or dashboard.service)
        )

    @property
    def grafana_url(self) -> str | None:
        return f"https://{self.host(GRAFANA)}" if self.is_grafana(GRAFANA) else None

    def problems(self) -> Iterator[Problem]:
        yield from self._tls_problems()
        for name, dashboard in sorted(self.dashboards.items()):
            if not (dashboard.allow or self.allow):
                yield Problem(
                    ("dashboards", name),
                    "No `allow` says who may log in.",
                    "Add `allow: {groups: [NAME]}` here or to the ingress.",
                )

    def region_problems(self, region: str) -> Iterator[Problem]:
        if self.certificate_arn and self.certificate_arn.split(":")[3] != region:
            message = f"The certificate is not in {region}, where the load balancer is."
            yield Problem(("ingress", "certificateArn"), message, "Request one in that region.")

    def _tls_problems(self) -> Iterator[Problem]:
        if self.certificate_arn and self.tls_secret:
            message = "The ingress has both certificateArn and tlsSecret."
            yield Problem(("tlsSecret",), message, "Keep one.")
        elif not self.certificate_arn and not self.tls_secret:
            yield Problem(
                ("certificateArn",),
                "A login needs TLS, and there is no certificate.",
                "Give certificateArn for AWS's load balancer, or className and tlsSecret.",
            )
        elif self.tls_secret and self.class_name in (None, "alb"):
            yield Problem(
                ("className",),
                "AWS's load balancer cannot read a certificate from a Secret.",
                "Name your controller's internal class, or give certificateArn instead.",
            )
        elif self.tls_secret and self.reachable_from:
            yield Problem(
                ("reachableFrom",),
                "rayfleet can set this only on AWS's load balancer.",
                "Use your controller's own key under annotations.",
            )

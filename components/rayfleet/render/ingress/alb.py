"""The annotations that ask AWS's controller for an Application Load Balancer with TLS."""

import json
from collections.abc import Iterable

from rayfleet.render.bundle import Data

ALB_PREFIX = "alb.ingress.kubernetes.io/"


def alb_annotations(
    certificate_arn: str | None,
    sources: Iterable[str],
    health_path: str,
    *,
    is_public: bool = False,
    idle_seconds: int | None = None,
) -> Data:
    """Without a certificate, the controller looks in ACM for one that covers the hosts."""
    idle = f",idle_timeout.timeout_seconds={idle_seconds}" if idle_seconds else ""
    settings = {
        "scheme": "internet-facing" if is_public else "internal",
        "target-type": "ip",
        "listen-ports": json.dumps([{"HTTPS": 443}]),
        "certificate-arn": certificate_arn,
        "ssl-policy": "ELBSecurityPolicy-TLS13-1-2-2021-06",
        "healthcheck-path": health_path,
        "inbound-cidrs": ",".join(sorted(set(sources))),
        "load-balancer-attributes": f"routing.http.drop_invalid_header_fields.enabled=true{idle}",
    }
    return {ALB_PREFIX + key: value for key, value in settings.items() if value}

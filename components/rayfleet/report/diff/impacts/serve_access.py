"""Impacts of publishing a service, and of a change in how its callers reach it."""

from collections.abc import Iterator

from rayfleet.checks.model.accessors import known_texts
from rayfleet.checks.model.security.exposure import service_exposure
from rayfleet.render.ingress.alb import ALB_PREFIX
from rayfleet.report.diff.access.rules import includes, network
from rayfleet.report.diff.changes import Change
from rayfleet.report.diff.impact import Effect, Impact, Level, impact
from rayfleet.report.diff.impacts.context import DiffContext, cause
from rayfleet.report.diff.items import DiffItem
from rayfleet.wording import listed

INGRESS = "networking.k8s.io/Ingress"
BUDGET = "policy/PodDisruptionBudget"


def assess_ingress(change: Change, context: DiffContext) -> Iterator[Impact]:
    old, new = change.old, change.new
    if new is None:
        return
    before = _public_ranges(old)
    added = [
        cidr
        for cidr in _public_ranges(new)
        if not any(includes(network(other), network(cidr)) for other in before)
    ]
    if added:
        hosts = listed(rule["host"].raw or "any host" for rule in new.body["spec"]["rules"])
        detail = f"{listed(added)} can now reach {hosts} over the internet."
        yield impact(Effect.GOES_PUBLIC, str(new), new.cluster, detail)
    if old and bool(before) != bool(_public_ranges(new)):
        anew = "AWS replaces the load balancer. Nothing answers until DNS names the new one."
        yield impact(Effect.INTERRUPTS, str(new), new.cluster, anew)


def _public_ranges(ingress: DiffItem | None) -> list[str]:
    settings = known_texts(ingress.body["metadata"]["annotations"]) if ingress else {}
    if settings.get(ALB_PREFIX + "scheme") != "internet-facing":
        return []
    return (settings.get(ALB_PREFIX + "inbound-cidrs") or "0.0.0.0/0").split(",")


def assess_budget(change: Change, context: DiffContext) -> Iterator[Impact]:
    """That of an exposed service, which by default follows its groups' `min`."""
    new = change.new
    if new and change.old and "expose" in new.origin:
        least = new.body["spec"]["minAvailable"].raw
        detail = f"A node drain now waits whenever it would leave fewer than {least} of its pods."
        why = cause(change.fields)
        yield impact(Effect.IN_PLACE, str(new), new.cluster, detail, why, level=Level.CAUTION)


def ways_in(change: Change) -> Iterator[Impact]:
    """For a RayService that is created or edited."""
    old, new = change.old, change.new
    assert new
    if _has_public_service(new) and not (old and _has_public_service(old)):
        detail = "Its serveService is an internet-facing load balancer."
        yield impact(Effect.GOES_PUBLIC, str(new), new.cluster, detail)
    if old and _has_gateway(old) != _has_gateway(new):
        roles = ("serve", "gateway") if _has_gateway(new) else ("gateway", "serve")
        was, now = (f"{new.subject.name}-{role}-svc" for role in roles)
        detail = f"Its address in the cluster moves from {was} to {now}. Callers must follow."
        yield impact(Effect.INTERRUPTS, str(new), new.cluster, detail)


def _has_gateway(service: DiffItem) -> bool:
    return bool(service.body["spec"]["upgradeStrategy"]["clusterUpgradeOptions"])


def _has_public_service(service: DiffItem) -> bool:
    own = service.body["spec"]["serveService"]
    annotations = known_texts(own["metadata"]["annotations"])
    exposure = service_exposure(own["spec"]["type"].text(), own["spec"], annotations)
    return bool(exposure and exposure.public)

"""Production requirements on a Ray head: authentication, and no spot nodes."""

from collections.abc import Iterator, Mapping

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.karpenter.spot import avoids_spot, buys_spot
from rayfleet.checks.model.node_matching import REQUIRED, can_schedule
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.model.security.heads import Head
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import CAPACITY_TYPE_LABEL
from rayfleet.wording import listed

_SPOT_LABELS = {
    CAPACITY_TYPE_LABEL: "SPOT",
    "karpenter.sh/capacity-type": "spot",
    "node.kubernetes.io/lifecycle": "spot",
    "cloud.google.com/gke-spot": "true",
    "cloud.google.com/gke-preemptible": "true",
    "cloud.google.com/gke-provisioning": "spot",
    "kubernetes.azure.com/scalesetpriority": "spot",
}
_LOSS = "When a spot node is taken back, the whole Ray cluster goes with its head."
_MOVE = "Give the head an on-demand pool, and keep spot for workers."


@rule("production/head-on-spot", *kinds.RAY_KINDS, pack="production", needs_others=True)
def head_on_spot(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Ray head does not run on spot capacity.

    Losing a worker costs its tasks; losing the head costs the cluster. It is an error when the
    head asks for spot nodes or can land on no others, and a warning when it can land on both.
    """
    spec = Head(subject).group["template"]["spec"]
    if not spec:
        return
    if _asks_for_spot(spec):
        yield error(
            spec["nodeSelector"] or spec["affinity"], f"The head asks for spot. {_LOSS}", _MOVE
        )
        return
    pools = [pool for pool in known_pools(scope) if pool.max_count and can_schedule(spec, pool)]
    prefers = not avoids_spot(spec)
    if spot := [pool for pool in pools if _is_spot(pool.labels) or (prefers and buys_spot(pool))]:
        only = len(spot) == len(pools)
        lands = f"The head {'can only' if only else 'may'} land on spot: {listed(spot)}."
        yield (error if only else warning)(spec["nodeSelector"], f"{lands} {_LOSS}", _MOVE)


def _is_spot(labels: Mapping[str, str]) -> bool:
    return not _SPOT_LABELS.items().isdisjoint(labels.items())


def _asks_for_spot(spec: Field) -> bool:
    terms = list(spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"])
    return _is_spot(spec["nodeSelector"].texts()) or (
        bool(terms) and all(any(map(_demands_spot, term["matchExpressions"])) for term in terms)
    )


def _demands_spot(requirement: Field) -> bool:
    spot = _SPOT_LABELS.get(requirement["key"].text() or "")
    values = [value.text() for value in requirement["values"]]
    return spot is not None and requirement["operator"].text() == "In" and values == [spot]


@rule("production/ray-without-auth", *kinds.RAY_KINDS, pack="production")
def ray_without_auth(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Ray cluster has token authentication.

    Without it, any pod or person that reaches the head's dashboard or client port can run code
    with the cluster's credentials, also behind an internal load balancer.
    """
    head = Head(subject)
    if head.group and not head.has_token_auth():
        yield error(
            head.cluster["authOptions"],
            "The cluster runs the code of anyone who reaches its head.",
            "Set authOptions.mode: token, which needs Ray 2.52.0 or later.",
        )

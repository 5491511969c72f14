"""Matches a pod's node selector, node affinity and tolerations against a node pool."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from rayfleet.checks.field import Field
from rayfleet.checks.model.nodes import Pool
from rayfleet.checks.model.selectors import meets
from rayfleet.conventions.labels import EVICTING_TAINT_KEY
from rayfleet.render.bundle import Taint

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"

# These describe a node's state of the moment, and go away without an edit to any manifest.
_TRANSIENT_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/",
    EVICTING_TAINT_KEY,
)


@dataclass(frozen=True)
class Obstacle:
    kind: Literal["selector", "taint", "port"]
    path: tuple[str, ...]
    """The field of the pod spec that is at fault."""
    text: str
    """The requirement that is not met, or the taint."""
    certain: bool = True
    """False for a label that is not known, and for a temporary taint, such as a cordon."""
    keys: tuple[str, ...] = ()


def can_schedule(spec: Field, pool: Pool) -> bool:
    """Whether the pod may run on the pool, whatever its size. False only if that is certain."""
    return not any(obstacle.certain for obstacle in obstacles(spec, pool))


def obstacles(spec: Field, pool: Pool) -> list[Obstacle]:
    return [*selector_obstacles(spec, pool), *_taint_obstacles(spec, pool)]


def selector_obstacles(spec: Field, pool: Pool) -> Iterator[Obstacle]:
    name = spec["nodeName"].text()
    if name and name not in pool.node_names:
        yield Obstacle("selector", ("nodeName",), f"nodeName {name}", bool(pool.node_names))
    for key, value in spec["nodeSelector"].texts().items():
        if value not in pool.label_choices.get(key, [pool.labels.get(key)]):
            text = f"nodeSelector {key}={value}"
            certain = _is_decided(key, pool)
            yield Obstacle("selector", ("nodeSelector",), text, certain, (key,))
    terms = spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]
    unmet = [_unmet(term, pool) for term in terms]
    if unmet and all(unmet):
        yield Obstacle(
            "selector",
            ("affinity", "nodeAffinity", REQUIRED),
            "nodeAffinity " + " or ".join(" and ".join(o.text for o in term) for term in unmet),
            all(any(obstacle.certain for obstacle in term) for term in unmet),
            tuple(key for term in unmet for obstacle in term for key in obstacle.keys),
        )


def _unmet(term: Field, pool: Pool) -> list[Obstacle]:
    expressions, fields = list(term["matchExpressions"]), list(term["matchFields"])
    if not expressions and not fields:
        return [Obstacle("selector", (), "with an empty term")]
    unmet = []
    for requirement in expressions:
        key = requirement["key"].text() or ""
        choices = pool.label_choices.get(key)
        options = ({key: value} for value in choices) if choices else [pool.labels]
        if not any(meets(requirement, labels) for labels in options):
            certain = _is_decided(key, pool)
            unmet.append(Obstacle("selector", (), _worded(requirement), certain, (key,)))
    name = {"metadata.name": pool.node_names[0]} if pool.node_names else {}
    return unmet + [
        Obstacle("selector", (), _worded(requirement), bool(name))
        for requirement in fields
        if not meets(requirement, name)
    ]


def _is_decided(key: str, pool: Pool) -> bool:
    return key in pool.label_choices or not pool.may_have_label(key)


def _worded(requirement: Field) -> str:
    values = ", ".join(value.text() or "" for value in requirement["values"])
    words = f"{requirement['key'].text()} {requirement['operator'].text()}"
    return f"{words} ({values})" if values else words


def _taint_obstacles(spec: Field, pool: Pool) -> Iterator[Obstacle]:
    # A pod with a nodeName passes no scheduler, and the kubelet minds only NoExecute.
    effects = ("NoExecute",) if spec["nodeName"].text() else ("NoExecute", "NoSchedule")
    for taint in pool.taints:
        if taint.effect in effects and not tolerates(spec["tolerations"], taint):
            text = f"{taint.key}={taint.value}".removesuffix("=") + f":{taint.effect}"
            certain = not taint.key.startswith(_TRANSIENT_TAINTS)
            yield Obstacle("taint", ("tolerations",), text, certain, (taint.key,))


def tolerates(tolerations: Iterable[Field], taint: Taint) -> bool:
    for toleration in tolerations:
        if (toleration["effect"].text() or taint.effect) != taint.effect:
            continue
        if (toleration["key"].text() or taint.key) != taint.key:
            continue
        # Gt and Lt are behind a feature gate, so they get the benefit of the doubt.
        if toleration["operator"].text() in ("Exists", "Gt", "Lt"):
            return True
        if (toleration["value"].text() or "") == taint.value:
            return True
    return False

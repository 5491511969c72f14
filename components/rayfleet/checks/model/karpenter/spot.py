"""Whether Karpenter would put a pod on spot."""

from rayfleet.checks.field import Field
from rayfleet.checks.model.node_matching import REQUIRED
from rayfleet.checks.model.selectors import meets
from rayfleet.conventions.labels import KARPENTER_CAPACITY_LABEL as _LABEL
from rayfleet.render.bundle import NodeShape


def buys_spot(pool: NodeShape) -> bool:
    """Karpenter prefers spot to on-demand wherever a NodePool allows both."""
    return "spot" in pool.label_choices.get(_LABEL, [pool.labels.get(_LABEL)])


def avoids_spot(spec: Field) -> bool:
    terms = list(spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"])
    return spec["nodeSelector"][_LABEL].text() not in (None, "spot") or (
        bool(terms) and all(any(map(_excludes_spot, term["matchExpressions"])) for term in terms)
    )


def _excludes_spot(requirement: Field) -> bool:
    return requirement["key"].text() == _LABEL and not meets(requirement, {_LABEL: "spot"})

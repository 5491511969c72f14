"""The pool that renders one of Karpenter's NodePools."""

from pydantic import ValidationError

from rayfleet.conventions.labels import (
    ARCHITECTURE_LABEL,
    INSTANCE_TYPE_LABEL,
    KARPENTER_CAPACITY_LABEL,
)
from rayfleet.importing.fitting import UnfitError
from rayfleet.importing.nodes import taint_keys
from rayfleet.importing.patches import patch_between
from rayfleet.importing.pods import whole
from rayfleet.importing.volcano import amounts
from rayfleet.render.bundle import Data
from rayfleet.render.karpenter.pool import render_karpenter_pool
from rayfleet.render.karpenter.shapes import UNLIMITED_NODES
from rayfleet.render.objects import present
from rayfleet.render.pod_specs import map_at, maps_in
from rayfleet.spec.aws.karpenter_pool import NODES
from rayfleet.spec.karpenter import EC2_GROUP, EC2_NODE_CLASS, REQUIREMENT_KEYS
from rayfleet.spec.karpenter_types import FAMILY_LABEL
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.problems import SpecError

_USUAL_CLASS = {"group": EC2_GROUP, "kind": EC2_NODE_CLASS}
_TYPE_LISTS = {INSTANCE_TYPE_LABEL: "instanceTypes", FAMILY_LABEL: "families"}


def node_pool_keys(name: str, body: Data) -> Data:
    """Raises UnfitError for a NodePool that a pool cannot describe, such as one not on AWS."""
    keys = _guess(body)
    try:
        *_, rendered = render_karpenter_pool(name, NodePoolSpec.model_validate(keys), None)
    except (ValidationError, SpecError) as error:
        raise UnfitError.caused_by(error) from None
    keys["karpenter"] |= present(patch=patch_between(rendered.body, body))
    return keys


def _guess(body: Data) -> Data:
    spec, node = map_at(body, "spec"), map_at(body, "spec", "template", "spec")
    limits, disruption = dict(map_at(spec, "limits")), map_at(spec, "disruption")
    pool: Data = {"max": whole(limits.pop(NODES, None)) or UNLIMITED_NODES}
    own: Data = {"adopted": True}
    for requirement in maps_in(node.get("requirements")):
        _add_requirement(requirement, pool, own)
    reference = map_at(node, "nodeClassRef").items()
    own |= present(
        limits=amounts(limits),
        consolidation=disruption.get("consolidationPolicy"),
        consolidateAfter=disruption.get("consolidateAfter"),
        expireAfter=node.get("expireAfter"),
        weight=spec.get("weight"),
        nodeClass={key: value for key, value in reference if _USUAL_CLASS.get(key) != value},
    )
    labels = present(labels=map_at(spec, "template", "metadata", "labels"))
    taints = [taint_keys(taint) for taint in maps_in(node.get("taints"))]
    return {**pool, **labels, "taints": taints, "karpenter": own}


def _add_requirement(requirement: Data, pool: Data, own: Data) -> None:
    key, values = str(requirement.get("key")), requirement.get("values")
    is_list = requirement == {"key": key, "operator": "In", "values": values}
    among = sorted(map(str, values)) if is_list and isinstance(values, list) else []
    if among and key in _TYPE_LISTS and not {*_TYPE_LISTS.values()} & own.keys():
        own[_TYPE_LISTS[key]] = values
    elif key == ARCHITECTURE_LABEL and len(among) == 1:
        pool["architecture"] = among[0]
    elif key == KARPENTER_CAPACITY_LABEL and among and {*among} <= {"spot", "on-demand"}:
        pool["spot"] = "spot" in among
        own |= {"onDemandFallback": False} if among == ["spot"] else {}
    else:
        is_typed = key in REQUIREMENT_KEYS and "minValues" not in requirement
        own.setdefault("requirements" if is_typed else "otherRequirements", []).append(requirement)

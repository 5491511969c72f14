"""ResourceFlavors: which pods may take one, and which nodes it stands for."""

from typing import Any

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import find_one, mapping
from rayfleet.checks.model.kueue.entries import cluster_queue, entries_of
from rayfleet.checks.model.node_matching import can_schedule, selector_obstacles
from rayfleet.checks.model.nodes import Pool
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.bundle import Taint

OWN_TOLERATIONS = "ownTolerations"


def flavor_spec(name: str, scope: Scope) -> Field:
    """Absent for one that is not in the input, which then restricts nothing."""
    flavor = find_one(scope, kinds.RESOURCE_FLAVOR, name)
    return flavor.body["spec"] if flavor else Field(None)


def offered_tolerations(template: Field, subject: Subject, scope: Scope) -> list[Any]:
    """Those of every flavor in the pods' queue. Kueue adds the ones of the flavor that it picks."""
    if not scope.derived(_some_flavor_tolerates):
        return []
    entries = entries_of(subject, scope)
    own = (e for e in entries if e.template is None or e.template.raw is template.raw)
    queue = cluster_queue(next((entry.name for entry in own), None), subject, scope)
    flavors = dict.fromkeys(flavor for flavor, _ in queue.quotas) if queue else ()
    return [one.raw for flavor in flavors for one in flavor_spec(flavor, scope)["tolerations"]]


def _some_flavor_tolerates(scope: Scope) -> bool:
    return any(one.body["spec"]["tolerations"] for one in scope.of_kind(kinds.RESOURCE_FLAVOR))


def may_take(pod: Field, flavor: Field) -> bool:
    """Kueue matches a pod's selectors only against the label keys that the flavor has."""
    taints = tuple(
        Taint(taint["key"].text() or "", taint["value"].text() or "", taint["effect"].text() or "")
        for taint in flavor["nodeTaints"]
    )
    nodes = Pool("", {}, flavor["nodeLabels"].texts(), taints, 0, 0)
    return can_schedule(_with_tolerations(pod, flavor), nodes)


def as_started(pod: Field, flavor: Field) -> Field:
    """A pod's spec with what Kueue adds when it admits it."""
    selector = flavor["nodeLabels"].texts() | pod["nodeSelector"].texts()
    return pod.with_raw(mapping(_with_tolerations(pod, flavor)) | {"nodeSelector": selector})


def stands_for(flavor: Field, pool: Pool) -> bool:
    """False only if that is certain."""
    selector = Field({"nodeSelector": flavor["nodeLabels"].texts()})
    return not any(obstacle.certain for obstacle in selector_obstacles(selector, pool))


def _with_tolerations(pod: Field, flavor: Field) -> Field:
    """A pod's spec may hold all the offered ones, which are not its own."""
    own = pod[OWN_TOLERATIONS] or pod["tolerations"]
    tolerations = [one.raw for one in (*own, *flavor["tolerations"])]
    return pod.with_raw(mapping(pod) | {"tolerations": tolerations})

"""Queues and priority classes."""

from rayfleet.render.adopted.ownership import as_adopted, with_ownership
from rayfleet.render.bundle import Manifest
from rayfleet.render.objects import FORCE_APPLY, kubernetes_object, present, with_revision
from rayfleet.render.patch import patched_object
from rayfleet.spec.references import BUILT_IN_QUEUES
from rayfleet.spec.volcano.queue import PriorityClassSpec, QueueSpec
from rayfleet.spec.volcano.section import VolcanoSpec

# The webhook refuses jobs until the controller has opened their queue.
_WAIT_UNTIL_OPEN = {
    "pulumi.com/waitFor": "jsonpath={.status.state}=Open",
    "pulumi.com/timeoutSeconds": "180",
}


def render_queue(name: str, spec: QueueSpec) -> Manifest:
    built_in = name in BUILT_IN_QUEUES
    body = kubernetes_object(
        "scheduling.volcano.sh/v1beta1",
        "Queue",
        name,
        annotations=FORCE_APPLY if built_in else _WAIT_UNTIL_OPEN,
        spec=present(
            # Always stated: the controller would fill it in and own it, and an edit would conflict.
            parent=spec.parent,
            weight=spec.weight,
            priority=spec.priority or None,
            reclaimable=spec.reclaimable,
            guarantee=present(resource=dict(sorted(spec.guarantee.items()))),
            # The webhook wants every guaranteed resource here too, whichever plugin shares.
            deserved=dict(sorted((spec.guarantee | spec.deserved).items())),
            capability=dict(sorted(spec.capability.items())),
        ),
    )
    origin = ("volcano", "queues", name)
    if spec.adopted:
        unstated = {"parent", "weight", "reclaimable", "deserved"} - spec.model_fields_set
        body["spec"] = {key: value for key, value in body["spec"].items() if key not in unstated}
        return as_adopted(Manifest(body, origin, patch_only=built_in), spec, spec.patch)
    body = patched_object(body, spec.patch, origin)
    body = with_revision(body) if spec.parent != "root" else body
    return with_ownership(Manifest(body, origin, patch_only=built_in), spec)


def described_queues(spec: VolcanoSpec) -> list[Manifest]:
    """Someone else's queues whose limits the stack states."""
    stated = spec.existing_queues.items() if isinstance(spec.existing_queues, dict) else ()
    return [
        Manifest(render_queue(name, queue).body, ("volcano", "existingQueues", name))
        for name, queue in stated
        if queue.model_fields_set
    ]


def render_priority_class(name: str, spec: PriorityClassSpec, section: str = "volcano") -> Manifest:
    body = kubernetes_object(
        "scheduling.k8s.io/v1",
        "PriorityClass",
        name,
        **present(
            value=spec.value,
            preemptionPolicy="PreemptLowerPriority" if spec.preempts else "Never",
            description=spec.description or None,
        ),
    )
    origin = (section, "priorityClasses", name)
    fixed = ("value", "preemptionPolicy")
    if spec.adopted:
        if "preempts" not in spec.model_fields_set:
            del body["preemptionPolicy"]
        return as_adopted(Manifest(body, origin, fixed), spec, spec.patch)
    body = with_revision(patched_object(body, spec.patch, origin))
    return with_ownership(Manifest(body, origin, fixed), spec)

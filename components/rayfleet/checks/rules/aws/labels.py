"""A node group's labels and taints."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.faults import karpenter
from rayfleet.checks.model.aws.links import known
from rayfleet.checks.model.aws.node_groups import node_group
from rayfleet.checks.model.karpenter.node_pool import node_pool
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.aws import types
from rayfleet.render.aws.node_group_terms import TAINT_EFFECTS
from rayfleet.spec.aws.values import MAX_LABEL_LENGTH, MAX_TAINTS, RESERVED_LABEL_DOMAINS
from rayfleet.spec.quantity import GPU

_KUBELET_MAY_SET = ("node.kubernetes.io/", "kubelet.kubernetes.io/")
_LIMIT = f"EKS allows {MAX_LABEL_LENGTH} characters, the prefix included"


@rule("aws/invalid-node-label", types.NODE_GROUP)
def invalid_node_label(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A group's labels must have 1 to 63 characters, outside the reserved domains.

    EKS refuses the others, or the kubelet does not start. That rules out node-role.kubernetes.io.
    """
    for key, field in subject.body["labels"].entries():
        value = known(field).text()
        domain = next((domain for domain in RESERVED_LABEL_DOMAINS if domain in key), None)
        if domain and not key.startswith(_KUBELET_MAY_SET):
            yield error(field, f"Labels under {domain} are reserved.", "Use a key of your own.")
        elif max(len(key), len(value or "")) > MAX_LABEL_LENGTH:
            yield error(field, f"The label is too long: {_LIMIT}.", "Shorten it.")
        elif value == "":
            yield error(field, "EKS refuses an empty label value.", 'Write "true".')


@rule("aws/invalid-node-taint", types.NODE_GROUP)
def invalid_node_taint(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A group's taints must be in EKS's spelling and within its limits.

    Effects are written NO_SCHEDULE, NO_EXECUTE and PREFER_NO_SCHEDULE. Cluster Autoscaler
    overlooks a taint with no value when the group is empty.
    """
    taints = [*subject.body["taints"]]
    if len(taints) > MAX_TAINTS:
        message = f"There are {len(taints)} taints, and EKS allows {MAX_TAINTS}."
        yield error(subject.body["taints"], message, "Remove some.")
    for taint in taints:
        effect = taint["effect"].text() or ""
        if effect not in TAINT_EFFECTS.values():
            right = TAINT_EFFECTS.get(effect) or " or ".join(TAINT_EFFECTS.values())
            yield error(taint["effect"], f"EKS has no effect '{effect}'.", f"Write {right}.")
        for part in ("key", "value"):
            if len(taint[part].text() or "") > MAX_LABEL_LENGTH:
                yield error(taint[part], f"The {part} is too long: {_LIMIT}.", "Shorten it.")
        if not taint["value"].text() and node_group(subject, scope).size("min") == 0:
            yield warning(
                taint,
                "The taint has no value, so the autoscaler wakes this group for pods that do not "
                "tolerate it.",
                'Give it a value, such as "true".',
            )


@rule("aws/untainted-gpu-pool", types.NODE_GROUP, kinds.NODE_POOL, needs_others=True)
def untainted_gpu_pool(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A group with GPUs should have a taint.

    Otherwise any pod can land there, and keep an idle GPU node from being removed.
    """
    if subject.kind == kinds.NODE_POOL:
        yield from karpenter.untainted_gpus(node_pool(subject, scope))
        return
    group = node_group(subject, scope)
    with_gpus = [machine for machine in group.machines if machine.accelerator_resource == GPU]
    if with_gpus and not [*subject.body["taints"]]:
        yield warning(
            subject.body["taints"],
            f"The {with_gpus[0].name} nodes have no taint.",
            f"Add {GPU}=true with effect NO_SCHEDULE.",
        )

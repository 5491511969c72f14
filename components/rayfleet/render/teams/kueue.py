"""The part of a team's admission policy that sends its GPU workloads through Kueue."""

import json
from collections.abc import Sequence

from rayfleet.conventions.labels import KUEUE_QUEUE_LABEL
from rayfleet.render.kueue.admission import Admission
from rayfleet.spec.teams.team import TeamSpec

# Kueue reads the label on these kinds. On any other, it must be on the pods.
_SUSPENDED = "['rayclusters', 'rayjobs', 'rayservices']"
# KubeRay and Ray's autoscaler must still serve what ran before the cluster had Kueue.
_BY_A_CONTROLLER = (
    "request.userInfo.username.startsWith('system:serviceaccount:')"
    " && (oldObject != null || has(object.metadata.ownerReferences))"
)
# Karmada divides a placed Volcano Job, which Kueue could then not admit whole.
_FROM_KARMADA = "$it.?metadata.?labels[?'karmada.io/managed'].hasValue()"


def required_local_queues(spec: TeamSpec, kueue: Admission | None) -> list[str]:
    """Empty where some workload of the team has no way through Kueue."""
    if not (kueue and spec.kueue) or (kueue.with_volcano and not kueue.is_configured):
        return []
    known = all(queue in kueue.local_queues for queue in spec.queues)
    return [kueue.local_queues[queue] for queue in spec.queues] if known else []


def through_kueue(team: str, local_queues: Sequence[str], has_volcano: bool) -> tuple[str, str]:
    """A CEL expression, and its message."""

    def is_own(owner: str) -> str:
        label = f"{owner}.?metadata.?labels[?'{KUEUE_QUEUE_LABEL}'].orValue('')"
        return f"{label} in {json.dumps(local_queues)}"

    ways = [
        "!$ray && !$volcano",
        f"$resource in {_SUSPENDED} && {is_own('$it')}",
        f"$gpuTemplates.all(t, {is_own('t')})",
        _BY_A_CONTROLLER,
        *([_FROM_KARMADA] if has_volcano else ()),
    ]
    return (
        " || ".join(f"({way})" for way in ways),
        f"Team {team} gets GPUs only through Kueue. Set the label {KUEUE_QUEUE_LABEL} to one of "
        f"{', '.join(local_queues)}: on a RayJob, or on each pod template that asks for a GPU.",
    )

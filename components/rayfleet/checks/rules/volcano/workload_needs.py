"""Workload features that need a scheduler plugin or action."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.volcano.gangs import GANG_KINDS, PLAIN_KINDS, gang_of
from rayfleet.checks.model.volcano.job import job_of
from rayfleet.checks.model.volcano.pods import containers_asking
from rayfleet.checks.model.volcano.scheduler import is_on, scheduler_in
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS, pod_templates

_VGPU_NUMBER = "volcano.sh/vgpu-number"
_DEVICE_MODES = {
    "volcano.sh/vgpu-": "deviceshare.VGPUEnable",
    "volcano.sh/gpu-memory": "deviceshare.GPUSharingEnable",
    "volcano.sh/gpu-number": "deviceshare.GPUNumberEnable",
}
_ANNOTATION_PLUGINS = {
    "sla-waiting-time": "sla",
    "volcano.sh/task-topology-affinity": "task-topology",
    "volcano.sh/task-topology-anti-affinity": "task-topology",
    "volcano.sh/revocable-zone": "tdm",
    "volcano.sh/cooldown-time": "cdp",
}


@rule("volcano/feature-needs-plugin", *GANG_KINDS, *PLAIN_KINDS, needs_others=True)
def feature_needs_plugin(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """What a workload asks of the scheduler has its plugin in the configuration.

    Network topology, NUMA policies, task topology, waiting times and cooldowns each have one, and
    none is on by default.
    """
    scheduler = scheduler_in(scope)
    for at, plugin in _features(subject) if scheduler else ():
        if scheduler and at and plugin not in scheduler.plugins:
            yield warning(
                at,
                f"{at.path[-1]} needs the plugin {plugin}, which {scheduler.subject} lacks.",
                "Add it to the scheduler's configuration.",
            )


def _features(subject: Subject) -> Iterator[tuple[Field, str]]:
    yield gang_of(subject).topology, "network-topology-aware"
    if annotations := subject.body["metadata"]["annotations"]:
        yield from ((annotations[key], plugin) for key, plugin in _ANNOTATION_PLUGINS.items())
    for task in job_of(subject).tasks if subject.kind in kinds.VOLCANO_JOB_KINDS else ():
        yield task.spec["partitionPolicy"]["networkTopology"], "network-topology-aware"
        if task.spec["topologyPolicy"].raw not in (None, "", "none"):
            yield task.spec["topologyPolicy"], "numa-aware"


@rule("volcano/shared-gpu-not-served", *WORKLOAD_KINDS, needs_others=True)
def shared_gpu_not_served(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod that asks for a part of a GPU is placed by Volcano's `deviceshare`, in that mode.

    Only that plugin picks the card for the device plugin. vGPU memory or cores count only beside
    `volcano.sh/vgpu-number`.
    """
    for pod, container, names in containers_asking(subject):
        asked = {
            mode: name
            for name in names
            for start, mode in _DEVICE_MODES.items()
            if name.startswith(start)
        }
        at, scheduler = container["resources"], scheduler_in(scope)
        for mode, name in asked.items():
            if "vgpu" in name and _VGPU_NUMBER not in names:
                yield error(
                    at, f"{name} gives no GPU without {_VGPU_NUMBER}.", "Add it to the limits."
                )
            if subject.kind in PLAIN_KINDS and pod.spec["schedulerName"].raw in (
                None,
                "default-scheduler",
            ):
                yield error(
                    pod.spec["schedulerName"],
                    f"{name} is served only by Volcano, and schedulerName is not volcano.",
                    "Set schedulerName: volcano.",
                )
            elif scheduler and not is_on(
                scheduler.plugins.get("deviceshare", Field(None))["arguments"][mode]
            ):
                yield error(
                    at,
                    f"{name} needs the plugin deviceshare with {mode}: true, which "
                    f"{scheduler.subject} lacks.",
                    "Add it to the scheduler's configuration.",
                )


@rule("volcano/no-backfill-action", *kinds.VOLCANO_JOB_KINDS, *PLAIN_KINDS, needs_others=True)
def no_backfill_action(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod that requests nothing has a scheduler with the action `backfill`.

    `allocate` passes over such pods, so they stay Pending, and their job with them.
    """
    scheduler = scheduler_in(scope)
    if scheduler is None or scheduler.does("backfill") or scope.of_kind("LimitRange"):
        return
    for pod in pod_templates(subject):
        by_volcano = pod.role == "task" or pod.spec["schedulerName"].raw == "volcano"
        sizes = [holder["resources"] for holder in (pod.spec, *pod.containers())]
        if by_volcano and not any(size["requests"].raw or size["limits"].raw for size in sizes):
            yield warning(
                pod.spec["containers"][0]["resources"],
                f"These pods request nothing, and {scheduler.subject} lacks the action backfill, "
                "the only one that places them.",
                "Request CPU and memory, or add backfill to actions.",
            )

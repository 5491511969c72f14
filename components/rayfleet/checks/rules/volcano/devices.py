"""Parts of GPUs, which the plugin `deviceshare` places on single cards."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import containers_of, known, labels_of
from rayfleet.checks.model.kubernetes.commands import argv_of, flags_of
from rayfleet.checks.model.node_matching import can_schedule
from rayfleet.checks.model.nodes import Pool, known_pools
from rayfleet.checks.model.volcano.gangs import SELF_SCHEDULED_KINDS
from rayfleet.checks.model.volcano.pods import containers_asking
from rayfleet.checks.model.volcano.scheduler import is_on, scheduler_in
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.spec.problems import choices, shown
from rayfleet.spec.quantity import GPU, MI
from rayfleet.wording import counted, listed

_VGPU_NUMBER, _VGPU_MEMORY = "volcano.sh/vgpu-number", "volcano.sh/vgpu-memory"
_GPU_NUMBER, _GPU_MEMORY = "volcano.sh/gpu-number", "volcano.sh/gpu-memory"
_PERCENTAGES = ("volcano.sh/vgpu-cores", "volcano.sh/vgpu-memory-percentage")
_DEVICE_MODES = {
    "volcano.sh/vgpu-": "deviceshare.VGPUEnable",
    _GPU_MEMORY: "deviceshare.GPUSharingEnable",
    _GPU_NUMBER: "deviceshare.GPUNumberEnable",
}
_OF_HAMI = {"nvidia.com/gpumem": _VGPU_MEMORY, "nvidia.com/gpucores": _PERCENTAGES[0]}
_REGISTER = "volcano.sh/node-vgpu-register"
_VGPU_MODES = ("hami-core", "mig", "mps")


@rule("volcano/shared-gpu-not-served", *WORKLOAD_KINDS, needs_others=True)
def shared_gpu_not_served(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod that asks for a part of a GPU is placed by Volcano's `deviceshare`, in one mode.

    Only that plugin picks the card for the device plugin. vGPU memory or cores count only beside
    `volcano.sh/vgpu-number`. Each vGPU of a container is on another card, and its memory, in MiB,
    and its cores, in percent, come from that one card.
    """
    for pod, container, names in containers_asking(subject):
        yield from _misspelt(container["resources"]["limits"], names)
        asked = {
            mode: name
            for name in names
            for start, mode in _DEVICE_MODES.items()
            if name.startswith(start)
        }
        at, scheduler = container["resources"], scheduler_in(scope)
        if len(asked) > 1:
            message = f"{listed(asked.values())} belong to sharing modes that exclude each other."
            yield error(at, message, "Keep the resources of one mode.")
            continue
        for mode, name in asked.items():
            if "vgpu" in name and _VGPU_NUMBER not in names:
                yield error(
                    at, f"{name} gives no GPU without {_VGPU_NUMBER}.", "Add it to the limits."
                )
            by_default = pod.spec["schedulerName"].raw in (None, "default-scheduler")
            if pod.spec["nodeName"].text():
                message = f"With nodeName the pod passes no scheduler, so {name} gets no card."
                yield error(pod.spec["nodeName"], message, "Use a nodeSelector.")
            elif by_default and subject.kind in kinds.RAY_KINDS and _is_by_default(subject, scope):
                message = f"{name} is served only by Volcano, and nothing gives it these pods."
                yield warning(pod.spec["schedulerName"], message, "Set schedulerName: volcano.")
            elif subject.kind in SELF_SCHEDULED_KINDS and by_default:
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
            wanted = pod.template["metadata"]["annotations"]["volcano.sh/vgpu-mode"]
            if known(wanted) not in ("", *_VGPU_MODES):
                message = f"No node shares its GPUs in the mode {shown(wanted.raw)}."
                yield error(wanted, message, choices(wanted.raw, _VGPU_MODES))
            yield from _amounts(at["limits"])
            yield from _against_plugin(name, at, known(wanted), scope)
            pools = [pool for pool in known_pools(scope) if pool.allocatable.get(name)]
            yield from _on_cards(
                at["limits"], [p for p in pools if can_schedule(pod.spec, p)], scope
            )


def _misspelt(limits: Field, names: list[str]) -> Iterator[Fault]:
    served = (_VGPU_NUMBER, _VGPU_MEMORY, _GPU_NUMBER, _GPU_MEMORY, *_PERCENTAGES)
    for name in (name for name in names if "gpu" in name and name not in served):
        yield warning(limits[name], f"No device plugin offers {name}.", choices(name, served))
    for name in _OF_HAMI if any("vgpu" in name for name in names) else ():
        if limits[name]:
            message = f"{name} is a resource of HAMi's own scheduler, and no node offers it."
            yield warning(limits[name], message, f"Use {_OF_HAMI[name]}.")
    if limits[_VGPU_NUMBER].quantity() == 0 and limits[_VGPU_MEMORY].quantity():
        yield warning(limits[_VGPU_NUMBER], f"With {_VGPU_NUMBER} 0 there is no GPU.", "Use 1.")


def _is_by_default(subject: Subject, scope: Scope) -> bool:
    """An operator that uses Volcano sets the schedulerName of a Ray cluster's pods itself."""
    is_labelled = any("volcano" in str(label) for label in labels_of(subject).items())
    operators = scope.of_kind(HELM_RELEASE, kinds.DEPLOYMENT)
    return not is_labelled and not any("kuberay" in str(one.body.raw) for one in operators)


def _device_plugins(scope: Scope) -> list[dict[str, str]]:
    """The flags of each of Volcano's older device plugins."""
    containers = (c for one in scope.of_kind(kinds.DAEMON_SET) for c in containers_of(one))
    own = (one for one in containers if "volcano-device-plugin" in known(one["image"]))
    return [flags_of(argv_of(container)) for container in own]


def _against_plugin(name: str, at: Field, mode: str, scope: Scope) -> Iterator[Fault]:
    strategies = {flags.get("gpu_strategy", "share") for flags in scope.derived(_device_plugins)}
    needed = {_GPU_MEMORY: "share", _GPU_NUMBER: "number"}.get(name)
    if needed and strategies and needed not in strategies:
        message = f"{name} needs a device plugin with --gpu-strategy={needed}."
        yield warning(at, message, "Change the plugin's flag, or the resource.")
    notes = (node.body["metadata"]["annotations"][_REGISTER] for node in scope.of_kind("Node"))
    modes = set(re.findall("|".join(_VGPU_MODES), " ".join(map(known, notes)))) if mode else None
    if modes and mode in _VGPU_MODES and mode not in modes:
        message = f"The pod has the vgpu-mode {mode}, and the nodes have {listed(sorted(modes))}."
        yield error(at, message, "Change one, or remove the annotation.")


def _amounts(limits: Field) -> Iterator[Fault]:
    for name in _PERCENTAGES:
        if (limits[name].quantity() or 0) > 100:
            message = f"{name} is a percentage of each card, so {limits[name].raw} fits on none."
            yield error(limits[name], message, "Use at most 100.")
    for name in (_VGPU_MEMORY, _GPU_MEMORY):
        if (amount := limits[name].quantity() or 0) >= MI:
            message = f"{name} counts MiB, and {limits[name].raw} is {amount} of them."
            yield error(limits[name], message, f"Write {amount // MI}.")
    if limits[_VGPU_MEMORY] and limits[_PERCENTAGES[1]]:
        message = f"{_VGPU_MEMORY} is ignored beside {_PERCENTAGES[1]}."
        yield warning(limits[_VGPU_MEMORY], message, "Keep one.")
    if limits[GPU].quantity():
        message = f"{GPU} is served by another device plugin than Volcano's shared GPUs."
        yield warning(limits[GPU], message, "Ask for one or the other.")


def _cards(pool: Pool, scope: Scope) -> int | None:
    node = scope.find("Node", pool.pool)
    notes = node.body["metadata"]["annotations"] if node else Field(None)
    registered = known(notes[_REGISTER]).count("GPU-")
    labelled = pool.labels.get("nvidia.com/gpu.count", "")
    stated = int(labelled) if labelled.isdecimal() and len(labelled) < 4 else 0
    return registered or stated or int(pool.allocatable.get(_GPU_NUMBER, 0)) or None


def _on_cards(limits: Field, pools: list[Pool], scope: Scope) -> Iterator[Fault]:
    cards = {pool: count for pool in pools if (count := _cards(pool, scope))}
    if not pools or len(cards) < len(pools):
        return
    if (wanted := limits[_VGPU_NUMBER].quantity() or 0) > (most := max(cards.values())):
        yield error(
            limits[_VGPU_NUMBER],
            f"Each of {wanted} vGPUs needs a card of its own, and no node has more than "
            f"{counted(most, 'card')}.",
            f"Lower {_VGPU_NUMBER}, and ask for more memory of each.",
        )
    for name in (_VGPU_MEMORY, _GPU_MEMORY):
        largest = max(pool.allocatable.get(name, 0) // count for pool, count in cards.items())
        if 0 < largest < (wanted := limits[name].quantity() or 0) < MI:
            message = f"{name} is {wanted}, and it must fit on one card, of {largest}."
            yield error(limits[name], message, "Lower it.")

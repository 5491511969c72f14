"""What stands between a GPU pod and its GPU: the runtime, the driver and the device plugin."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import Pod, known, labels_of, mapping, pods_of
from rayfleet.checks.model.gpu.agents import (
    EXPORTER,
    INSTALLERS,
    PLUGIN,
    agents,
    agents_of,
    operator_settings,
)
from rayfleet.checks.model.gpu.cards import TURING, gpu_of
from rayfleet.checks.model.kubernetes.commands import (
    environment,
    flags_of,
    is_privileged,
    processes_of,
)
from rayfleet.checks.model.node_matching import can_schedule
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS

_CUDA = re.compile(r"(?:[-+_:]cu(?:da)?-?|/cuda:)(1[1-3])[._]?\d")
_LEAST_DRIVER = {11: 450, 12: 525, 13: 580}
_DRIVER_LABELS = ("nvidia.com/cuda.driver-version.major", "nvidia.com/cuda.driver.major")
_PLUGIN_FOLDER = "/var/lib/kubelet/device-plugins"
_OF_DISCOVERY = ("nvidia.com/gpu.product", "nvidia.com/gpu.memory", "nvidia.com/gpu.family")


def _operator(scope: Scope) -> Field:
    """The settings of the input's only GPU operator."""
    found = [s for s in map(operator_settings, scope.of_kind(*INSTALLERS[1:])) if s is not None]
    return found[0] if len(found) == 1 else Field(None)


def _on_gpus(subject: Subject) -> Iterator[tuple[Pod, Field]]:
    for pod in pods_of(subject):
        for container in pod.containers:
            limits = mapping(container["resources"]["limits"])
            if any(str(name).startswith("nvidia.com/") and limits[name] != 0 for name in limits):
                yield pod, container


def _why_not_default(scope: Scope) -> str | None:
    """The sign that NVIDIA's runtime is not the nodes' default, where the input has one."""
    if settings := scope.derived(_operator):
        env = environment(settings["toolkit"])
        name = next((name for name in env if name.endswith("_SET_AS_DEFAULT")), "")
        is_off = env.get(name) == "false" and settings["cdi"]["enabled"].raw is not True
        return f"the toolkit has {name} false" if is_off else None
    plugins = [agent for agent in scope.derived(agents) if agent.role == PLUGIN]
    if any("cdi" in str(agent.owner.body.raw) for agent in plugins):
        return None
    kubelets = (node.body["status"]["nodeInfo"]["kubeletVersion"] for node in scope.of_kind("Node"))
    if "+k3s" in " ".join(map(known, kubelets)):
        return "k3s adds it only as a RuntimeClass"
    if any(agent.spec["runtimeClassName"] or agent.at["runtimeClassName"] for agent in plugins):
        return "the device plugin names a runtimeClassName"
    handlers = (one.body["handler"].raw for one in scope.of_kind("node.k8s.io/RuntimeClass"))
    return "the input has a RuntimeClass for it" if "nvidia" in handlers else None


@rule("gpu/runtime-class-missing", *WORKLOAD_KINDS, needs_others=True)
def runtime_class_missing(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Where NVIDIA's runtime is not the default, GPU pods and agents name its RuntimeClass.

    Under runc they get no driver library: the plugin finds no GPU, and CUDA no device.
    """
    if subject.implied or not (why := scope.derived(_why_not_default)):
        return
    is_agent = subject.kind == kinds.DAEMON_SET and any(
        agent.role in (PLUGIN, EXPORTER) for agent in agents_of(subject)
    )
    for pod in pods_of(subject) if is_agent else [pod for pod, _ in _on_gpus(subject)][:8]:
        if not pod.spec["runtimeClassName"]:
            message = f"NVIDIA's runtime seems not to be the default, as {why}. This pod gets runc."
            yield warning(pod.spec["runtimeClassName"], message, "Set runtimeClassName: nvidia.")


@rule("gpu/image-unfit-for-gpu", *WORKLOAD_KINDS, needs_others=True)
def image_unfit_for_gpu(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The CUDA in an image's tag suits the nodes' driver and GPU.

    CUDA 12 needs driver 525 and CUDA 13 driver 580, unless a compatibility package is loaded.
    CUDA 13 has nothing for GPUs before Turing.
    """
    for pod, container in _on_gpus(subject):
        at = container["image"]
        if not (found := _CUDA.search(known(at))):
            continue
        cuda, gpu = int(found[1]), gpu_of(pod.spec, container, scope)
        if 0 < (driver := _newest_driver(pod, scope)) < _LEAST_DRIVER[cuda]:
            message = f"The image has CUDA {cuda}, and the driver {driver} is too old for it."
            yield warning(
                at, message, f"Use a driver from {_LEAST_DRIVER[cuda]} on, or older CUDA."
            )
        elif cuda >= 13 and gpu and (gpu.capability or TURING) < TURING:
            yield warning(at, f"CUDA {cuda} does not run on a {gpu.model}.", "Use CUDA 12.")


def _newest_driver(pod: Pod, scope: Scope) -> int:
    """Its branch, or 0 if it is not known."""
    pools = [pool for pool in known_pools(scope) if can_schedule(pod.spec, pool)]
    stated = [pool.labels[key] for pool in pools for key in _DRIVER_LABELS if key in pool.labels]
    driver = scope.derived(_operator)["driver"]
    if not stated and driver["enabled"].raw is not False:
        stated = [str(driver["version"].raw)]
    return max((int(found[0]) for one in stated if (found := re.match(r"\d{3}\b", one))), default=0)


@rule("gpu/operator-offers-no-gpu", *WORKLOAD_KINDS, needs_others=True)
def operator_offers_no_gpu(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The parts of the GPU operator that a pod counts on are switched on.

    Its device plugin offers the GPUs, except on nodes that are set aside for virtual machines or
    labelled against it. Its feature discovery sets the labels that name a GPU.
    """
    settings = scope.derived(_operator)
    for pod, container in _on_gpus(subject) if settings else ():
        if why := scope.derived(_why_no_plugin):
            message = f"No device plugin offers GPUs to containers: {why}."
            yield warning(container["resources"], message, "Change it, or install a plugin.")
        selected = [key for key in _OF_DISCOVERY if pod.spec["nodeSelector"][key]]
        if selected and settings["gfd"]["enabled"].raw is False and not known_pools(scope):
            message = f"With gfd.enabled off, nothing sets {selected[0]}."
            yield warning(pod.spec["nodeSelector"][selected[0]], message, "Enable it.")


def _why_no_plugin(scope: Scope) -> str | None:
    settings, nodes = scope.derived(_operator), [labels_of(node) for node in scope.of_kind("Node")]
    others = [a for a in scope.derived(agents) if operator_settings(a.owner) is None]
    if any(agent.role == PLUGIN for agent in others):
        return None
    if settings["devicePlugin"]["enabled"].raw is False:
        return "the GPU operator has devicePlugin.enabled false"
    sandbox = settings["sandboxWorkloads"]
    uses = [
        one.get("nvidia.com/gpu.workload.config", known(sandbox["defaultWorkload"]))
        for one in nodes or [{}]
    ]
    if sandbox["enabled"].raw is True and all(use.startswith("vm-") for use in uses):
        return f"sandboxWorkloads gives the nodes to {uses[0]}"
    for key in ("nvidia.com/gpu.deploy.operands", "nvidia.com/gpu.deploy.device-plugin"):
        if nodes and all(one.get(key) == "false" for one in nodes):
            return f"the nodes have {key}=false"
    return None


@rule("gpu/plugin-pod-incomplete", kinds.DAEMON_SET, needs_others=True)
def plugin_pod_incomplete(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The pod of NVIDIA's device plugin has the kubelet's socket, its config and its rights."""
    processes = processes_of(subject, scope)[:1]
    for process in (one for one in processes if "nvidia/k8s-device-plugin" in one.image):
        mounts, flags = process.container["volumeMounts"], flags_of(process.argv)
        if process.mount_of(f"{_PLUGIN_FOLDER}/kubelet.sock") is None:
            message = f"Nothing is mounted at {_PLUGIN_FOLDER}, where the plugin meets the kubelet."
            yield warning(mounts, message, "Mount the node's folder there.")
        path = flags.get("config_file") or process.env.get("CONFIG_FILE", "")
        if path.startswith("/") and process.mount_of(path) is None and "$" not in path:
            yield error(mounts, f"Nothing mounts the plugin's config file {path}.", "Mount it.")
        strategy = flags.get("mig_strategy") or process.env.get("MIG_STRATEGY")
        if strategy in ("single", "mixed") and not is_privileged(process.container):
            message = f"With the MIG strategy {strategy} the plugin needs SYS_ADMIN to read slices."
            yield warning(process.container["securityContext"], message, "Add the capability.")

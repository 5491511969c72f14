"""The GPU operator's settings, in its ClusterPolicy or its chart's values."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import did_you_mean, items, known, mapping, name_of
from rayfleet.checks.model.go_flags import comma_list
from rayfleet.checks.model.gpu.agents import CLUSTER_POLICY, PLUGIN, agents_of, operator_settings
from rayfleet.checks.model.gpu.plugin_config import MIG_STRATEGIES, config_files
from rayfleet.checks.model.kubernetes.commands import (
    environment,
)
from rayfleet.checks.model.kubernetes.references import keys_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.spec.problems import choices, shown
from rayfleet.wording import listed

_SECTIONS = (
    "operator", "daemonsets", "driver", "toolkit", "devicePlugin", "dcgmExporter", "dcgm",
    "nodeStatusExporter", "gfd", "mig", "migManager", "psp", "psa", "validator", "gds", "gdrcopy",
    "sandboxWorkloads", "vfioManager", "sandboxDevicePlugin", "vgpuManager", "vgpuDeviceManager",
    "cdi", "kataManager", "ccManager", "hostPaths", "kataSandboxDevicePlugin",
)  # fmt: skip
_CHOICES = {
    ("mig", "strategy"): MIG_STRATEGIES,
    ("sandboxWorkloads", "defaultWorkload"): ("container", "vm-passthrough", "vm-vgpu"),
    ("driver", "kernelModuleType"): ("auto", "open", "proprietary"),
    ("daemonsets", "updateStrategy"): ("RollingUpdate", "OnDelete"),
    ("ccManager", "defaultMode"): ("on", "off", "devtools"),
}
_PLUGIN_CHOICES = {"MIG_STRATEGY": MIG_STRATEGIES, "DEVICE_ID_STRATEGY": ("uuid", "index")}
_MOUNTED_KEYS = {"dcgmExporter": "dcgm-metrics.csv", "migManager": "config.yaml"}
_OWN_CONTAINERD = re.compile(r"\+(k3s|rke2|k0s)|(microk8s)\.io/")
_ACCEPT = "ACCEPT_NVIDIA_VISIBLE_DEVICES"
_DEVICE_LISTS = ("envvar", "volume-mounts", "cdi-annotations", "cdi-cri")


@rule("gpu/invalid-operator-settings", CLUSTER_POLICY, HELM_RELEASE, needs_others=True)
def invalid_operator_settings(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The GPU operator can act on its settings.

    It reads a custom list of counters from the key `dcgm-metrics.csv`, and MIG layouts from
    `config.yaml`. Its toolkit must be told where the containerd of k3s or RKE2 is.
    """
    settings = operator_settings(subject)
    if settings is None:
        return
    if subject.kind == CLUSTER_POLICY:
        yield from _fields(settings)
    for (section, key), allowed in _CHOICES.items():
        if (value := settings[section][key].text()) and value not in allowed:
            message = f"{section}.{key} cannot be {shown(value)}."
            yield error(settings[section][key], message, choices(value, allowed))
    yield from _plugin_variables(settings["devicePlugin"])
    for section, key in _MOUNTED_KEYS.items():
        at = settings[section]["config"]["name"]
        held = [keys_of(one) for one in scope.of_kind("ConfigMap") if one.name == known(at)]
        if held and all(keys and key not in keys for keys in held):
            message = f"{section} reads the key {key}, and {at.raw} has {listed(held[0] or ())}."
            yield error(at, message, f"Rename the key to {key}.")
    yield from _runtime(settings, scope)
    yield from _device_list(settings)
    if (at := settings["migManager"]["config"]["default"]).text() not in (None, "", "all-disabled"):
        message = "The CRD takes only all-disabled as migManager.config.default."
        yield error(at, message, "Choose a layout with the node label nvidia.com/mig.config.")
    first = min(scope.of_kind(CLUSTER_POLICY), key=lambda one: one.name, default=subject)
    if subject.kind == CLUSTER_POLICY and first.name != subject.name:
        message = f"The operator acts on one ClusterPolicy, and there is also {first.name}."
        yield warning(subject.body["metadata"]["name"], message, "Merge them.")


def _device_list(settings: Field) -> Iterator[Fault]:
    """The plugin passes a pod its GPUs in a way that the toolkit must accept."""
    toolkit, at = environment(settings["toolkit"]), settings["devicePlugin"]["env"]
    if settings["cdi"]["enabled"].raw is True or settings["toolkit"]["enabled"].raw is False:
        return
    strategy = environment(settings["devicePlugin"]).get("DEVICE_LIST_STRATEGY", "envvar")
    if strategy == "envvar" and toolkit.get(f"{_ACCEPT}_ENVVAR_WHEN_UNPRIVILEGED") == "false":
        message = "The toolkit ignores the variable in which the plugin passes a pod its GPUs."
        yield warning(at, message, "Give the plugin DEVICE_LIST_STRATEGY volume-mounts.")
    elif strategy == "volume-mounts" and toolkit.get(f"{_ACCEPT}_AS_VOLUME_MOUNTS") != "true":
        message = "With DEVICE_LIST_STRATEGY volume-mounts the toolkit must accept those mounts."
        yield warning(at, message, f"Give it {_ACCEPT}_AS_VOLUME_MOUNTS.")


def _fields(spec: Field) -> Iterator[Fault]:
    dropped = "so the API server refuses the object or drops the field"
    for key, section in spec.entries():
        if key not in _SECTIONS:
            fix = f"{did_you_mean(str(key), _SECTIONS)}The chart's values have more keys."
            yield warning(section, f"A ClusterPolicy has no {shown(key)}, {dropped}.", fix)
        for variable in items(section["env"]):
            if type(variable["value"].raw) in (bool, int, float):
                message = f"The value of {name_of(variable)} is not a string."
                yield error(variable["value"], message, "Put it in quotes.")
        for placement in {"nodeSelector", "tolerations"} & mapping(section).keys():
            if key not in ("daemonsets", "operator") and section[placement].raw:
                fix = "Use daemonsets.tolerations, or the node labels nvidia.com/gpu.deploy.*."
                yield warning(section[placement], f"{key} has no {placement}, {dropped}.", fix)
    if at := spec["devicePlugin"]["config"]["data"]:
        message = f"Only the chart makes a ConfigMap from config.data, {dropped}."
        yield error(at, message, "Create the ConfigMap, and give its name.")


def _runtime(settings: Field, scope: Scope) -> Iterator[Fault]:
    toolkit, nri = settings["toolkit"], settings["cdi"]["nriPluginEnabled"]
    if nri.flag():
        for at in (settings["cdi"]["enabled"], toolkit["enabled"]):
            if at.flag() is False:
                message = f"The operator refuses cdi.nriPluginEnabled while {at.path[-2]} is off."
                yield error(at, message, "Turn it on, or turn the NRI plugin off.")
    elif toolkit["enabled"].flag() is not False and not any(
        name.endswith("_SOCKET") for name in environment(toolkit)
    ):
        nodes = [node.body for node in scope.of_kind("Node")]
        signs = [
            (n["status"]["nodeInfo"]["kubeletVersion"], n["metadata"]["labels"]) for n in nodes
        ]
        if own := _OWN_CONTAINERD.search(" ".join(str(at.raw) for two in signs for at in two)):
            yield warning(
                toolkit["env"],
                f"The toolkit sets up the host's containerd, and {own[1] or own[2]} runs its own.",
                "Set CONTAINERD_SOCKET to its socket, such as /run/k3s/containerd/containerd.sock, "
                "and CONTAINERD_CONFIG to its configuration.",
            )


def _plugin_variables(holder: Field) -> Iterator[Fault]:
    for variable in items(holder["env"]):
        allowed, value = _PLUGIN_CHOICES.get(name_of(variable)), known(variable["value"])
        if name_of(variable) == "DEVICE_LIST_STRATEGY":
            unknown = (one for one in comma_list(value) if one not in _DEVICE_LISTS)
            allowed, value = _DEVICE_LISTS, next(unknown, "")
        if allowed and value and value not in allowed and "$" not in value:
            message = f"The device plugin refuses {name_of(variable)} {shown(value)}."
            yield error(variable["value"], message, choices(value, allowed))


@rule("gpu/invalid-plugin-daemon-set", kinds.DAEMON_SET, needs_others=True)
def invalid_plugin_daemon_set(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A device plugin that is installed without its chart has the variables that it needs.

    MPS also needs a control daemon, which only the chart and the operator bring.
    """
    for agent in agents_of(subject):
        container = agent.spec["containers"][0]
        if agent.role != PLUGIN or subject.implied:
            continue
        yield from _plugin_variables(container)
        names = (name_of(volume["configMap"]) for volume in agent.spec["volumes"])
        held = filter(None, (scope.find("ConfigMap", name, subject.namespace) for name in names))
        texts = [known(at) for one in held for at in config_files(one).values()]
        is_mps = texts and all(re.search(r"^\s+mps:", text, re.MULTILINE) for text in texts)
        if is_mps and not re.search("(?i)mps[-_]?root", f"{container.raw} {texts}"):
            yield error(
                container["env"],
                "The plugin's config has mps, and without MPS_ROOT the plugin exits.",
                "Install it with its chart, which also runs the MPS control daemon.",
            )

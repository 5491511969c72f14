"""GPU sharing: each node's plugin configuration, and the pods that request its GPUs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rayfleet.checks import kinds
from rayfleet.checks.faults.references import misplaced
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import (
    Pod,
    did_you_mean,
    having,
    items,
    known,
    known_texts,
    mapping,
    name_of,
    namespace_of,
    pods_of,
)
from rayfleet.checks.model.embedded import parsed_yaml
from rayfleet.checks.model.gpu.agents import INSTALLERS, PLUGIN, agents, is_gpu_pool
from rayfleet.checks.model.gpu.plugin_config import config_files, plugin_settings
from rayfleet.checks.model.kubernetes.references import Reference
from rayfleet.checks.model.node_matching import can_schedule
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.wording import listed

CONFIG_LABEL = "nvidia.com/device-plugin.config"

_NO_CONFIG = Field({})
_SHARED = re.compile(r"\.shared$")


class Configs(NamedTuple):
    files: dict[str, Field]
    default: str


def _configs_of(installer: Subject, scope: Scope) -> Configs | None:
    """An installer's configuration files. None if it has none, or they are not in the input."""
    settings = plugin_settings(installer)
    if settings is None:
        return None
    texts = {key: at.raw for key, at in config_files(installer).items()}
    if not texts:
        named = (c for c in scope.of_kind("ConfigMap") if c.name == name_of(settings))
        beside = (c for c in named if installer.namespace in (None, namespace_of(c)))
        texts = next((known_texts(each.body["data"]) for each in beside), {})
    default = known(settings["default"])
    # The plugin's own chart falls back on these; the operator does not.
    if not default and "devicePlugin" not in settings.path:
        default = next(iter(texts)) if len(texts) == 1 else "default" if "default" in texts else ""
    return Configs({key: parsed_yaml(t) for key, t in texts.items()}, default) if texts else None


def _configs(scope: Scope) -> Configs | None:
    """The configuration of the input's only installer, or else its only configuration file."""
    installers = [agent.owner for agent in scope.derived(agents) if agent.role == PLUGIN]
    if any(plugin_settings(each) is not None for each in installers):
        return _configs_of(installers[0], scope) if len(installers) == 1 else None
    files = [item for each in scope.of_kind("ConfigMap") for item in config_files(each).items()]
    if not files:
        return None
    return Configs({k: parsed_yaml(at.raw) for k, at in files}, "" if files[1:] else files[0][0])


@rule("gpu/plugin-config-not-found", *INSTALLERS[1:], needs_others=True)
def plugin_config_not_found(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The configuration that the plugin is told to use exists, and something selects one.

    `config.name` is a ConfigMap in the plugin's namespace. `config.default` and the node label
    nvidia.com/device-plugin.config each name one of its keys.
    """
    settings = plugin_settings(subject)
    if settings is None:
        return
    if subject.namespace:
        yield from misplaced(subject, scope, [Reference("ConfigMap", settings["name"])])
    configs = _configs_of(subject, scope)
    if configs is None:
        if settings["default"].raw and not (settings["name"].raw or settings["map"].raw):
            message = "config.default names a key, but there is no ConfigMap to find it in."
            yield warning(settings["default"], message, "Set config.name to the ConfigMap's name.")
        return
    pools = [pool for pool in known_pools(scope) if is_gpu_pool(pool)]
    wanted = {f"The label {CONFIG_LABEL} of {p}": p.labels.get(CONFIG_LABEL) for p in pools}
    for who, key in {"config.default": configs.default, **wanted}.items():
        if key and key not in configs.files:
            yield error(
                settings["default"] or settings,
                f"{who} is '{key}', and the plugin's configs are "
                f"{listed(configs.files, empty='none')}.",
                f"{did_you_mean(key, map(str, configs.files))}Name one of them.",
            )
    if pools and not configs.default and not any(wanted.values()):
        message = f"There is no config.default and no node has {CONFIG_LABEL}, so none is used."
        yield warning(
            settings, message, f"Set default to one of {listed(configs.files, empty='none')}."
        )


@rule("gpu/plugin-config-unused", "ConfigMap", needs_others=True)
def plugin_config_unused(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A ConfigMap of sharing settings is given to the device plugin, which looks for none."""
    if not config_files(subject):
        return
    plugins = [agent for agent in scope.derived(agents) if agent.role == PLUGIN]
    used = set()
    for plugin in plugins:
        used.add(name_of(plugin_settings(plugin.owner) or _NO_CONFIG))
        used.update(map(name_of, having(items(plugin.spec["volumes"]), "configMap")))
    if plugins and subject.name not in used and not subject.implied:
        how = "Mount it, and set CONFIG_FILE to the file."
        yield warning(
            subject.body["data"],
            f"{plugins[0].owner} does not read this ConfigMap, so its GPU sharing has no effect.",
            how if plugins[0].owner.kind == kinds.DAEMON_SET else "Set it as config.name.",
        )


def _configs_for(pod: Pod, configs: Configs, scope: Scope) -> list[Field]:
    """The configuration of each kind of node that the pod may run on."""
    pools = [p for p in known_pools(scope) if is_gpu_pool(p) and can_schedule(pod.spec, p)]
    keys = [pool.labels.get(CONFIG_LABEL) for pool in pools]
    keys = keys or [pod.spec["nodeSelector"][CONFIG_LABEL].text()]
    return [configs.files.get(key or configs.default, _NO_CONFIG) for key in keys]


def _sharing_of(config: Field, resource: str) -> Field | None:
    plain = _SHARED.sub("", resource)
    sharing = config["sharing"]["mps"] or config["sharing"]["timeSlicing"]
    names = (name_of(each) for each in sharing["resources"])
    return sharing if any(plain in (name, f"nvidia.com/{name}") for name in names) else None


def _gpu_limits(subject: Subject, scope: Scope) -> Iterator[tuple[str, Field, list[Field | None]]]:
    """Each limit on a GPU, with the sharing that applies on each kind of node."""
    configs = scope.derived(_configs)
    for pod in pods_of(subject) if configs else ():
        for limits in having(having(pod.containers, "resources"), "limits"):
            for name in map(str, mapping(limits)):
                if configs and name.startswith("nvidia.com/") and limits[name].quantity():
                    found = _configs_for(pod, configs, scope)
                    yield name, limits[name], [_sharing_of(config, name) for config in found]


def _refuses_several(sharing: Field) -> bool:
    fails = sharing["failRequestsGreaterThanOne"].flag()
    return sharing.path[-1] == "mps" if fails is None else fails


@rule("gpu/several-shared-gpus", *WORKLOAD_KINDS, needs_others=True)
def several_shared_gpus(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A container asks for one share of a time-sliced or MPS GPU.

    More buys no more compute. With failRequestsGreaterThanOne, which MPS has by default, the pod
    is scheduled and then fails with UnexpectedAdmissionError.
    """
    for name, at, sharings in _gpu_limits(subject, scope):
        shared = [s for s in sharings if s and _renames(s) == name.endswith(".shared")]
        if (at.quantity() or 0) > 1 and len(shared) == len(sharings):
            refused = all(map(_refuses_several, shared))
            yield (error if refused and known_pools(scope) else warning)(
                at,
                f"{name} is {at.raw}, on GPUs shared by {shared[0].path[-1]}: "
                + (
                    "failRequestsGreaterThanOne fails the pod with UnexpectedAdmissionError."
                    if refused
                    else "the shares may all be of one GPU."
                ),
                "Ask for 1, or use nodes whose GPUs are not shared.",
            )


def _renames(sharing: Field | None) -> bool:
    return sharing is not None and sharing["renameByDefault"].flag() is True


@rule("gpu/shared-resource-name", *WORKLOAD_KINDS, needs_others=True)
def shared_resource_name(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod asks for `nvidia.com/gpu.shared` exactly where renameByDefault is on."""
    for name, at, sharings in _gpu_limits(subject, scope):
        asks_shared = name.endswith(".shared")
        offered = any(name in pool.allocatable for pool in known_pools(scope))
        if not offered and all(s and _renames(s) != asks_shared for s in sharings):
            other = _SHARED.sub("", name) if asks_shared else f"{name}.shared"
            yield warning(
                at,
                f"The device plugin has renameByDefault {'off' if asks_shared else 'on'}, so nodes "
                f"offer {other} and not {name}.",
                f"Ask for {other}, or change renameByDefault.",
            )

"""The device plugin's configuration file, wherever it is written."""

from collections.abc import Iterator, Mapping
from typing import Any

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import did_you_mean, mapping
from rayfleet.checks.model.embedded import parsed_yaml
from rayfleet.checks.model.gpu.plugin_config import MIG_STRATEGIES, config_files
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.fieldpath import format_path


def _leaves(names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split())


_SHARING = _leaves("renameByDefault failRequestsGreaterThanOne") | {
    "resources": _leaves("name replicas rename devices")
}
_KEYS = _leaves("version resources imex") | {
    "sharing": {"timeSlicing": _SHARING, "mps": _SHARING},
    "flags": _leaves(
        "migStrategy failOnInitError mpsRoot nvidiaDriverRoot nvidiaDevRoot gdrcopyEnabled "
        "gdsEnabled mofedEnabled useNodeFeatureAPI deviceDiscoveryStrategy plugin gfd"
    ),
}


def _fatal(config: Field) -> Iterator[tuple[str, str]]:
    if config["version"].raw not in (None, "", "v1"):
        yield f"it has the unknown version {config['version'].raw}", "Write version: v1."
    strategy = config["flags"]["migStrategy"].raw
    if strategy is not None and strategy not in MIG_STRATEGIES:
        yield f"migStrategy '{strategy}' is unknown", "Write none, single or mixed."
    if strategy == "mixed" and config["sharing"]["mps"]:
        yield "mps does not work with migStrategy mixed", "Use timeSlicing."
    for method in ("timeSlicing", "mps"):
        sharing = config["sharing"][method]
        if sharing and not any(sharing["resources"]):
            yield f"{method} has no list of resources", "List a name and replicas under resources."
        for resource in sharing["resources"]:
            replicas = resource["replicas"].text() or resource["replicas"].raw
            if not resource["name"].text():
                yield f"a resource of {method} has no name", "Add name: nvidia.com/gpu."
            if type(replicas) is not int or replicas < 2:
                fix = "Write a whole number without quotes, or remove the sharing."
                yield f"{method} has replicas {replicas!r}, and it must be >= 2", fix


def _unknown_keys(field: Field, keys: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    # Go matches a struct's fields in any case; the sharing blocks are read by exact key.
    exact = len(field.path) > 1
    names = {name if exact else name.lower(): name for name in keys}
    for each in list(field) or [field]:
        for key in map(str, mapping(each)):
            name = names.get(key if exact else key.lower())
            if name is None:
                home = "It belongs under sharing.timeSlicing. " if key in _SHARING else ""
                home = "It belongs under sharing. " if key in ("timeSlicing", "mps") else home
                fix = f"{home or did_you_mean(key, keys)}Move, correct or remove it."
                yield format_path(each[key].path), fix
            elif keys[name]:
                yield from _unknown_keys(each[key], keys[name])


@rule("gpu/invalid-plugin-config", "ConfigMap", HELM_RELEASE)
def invalid_plugin_config(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The device plugin can read its configuration: version v1, and 2 or more replicas.

    Otherwise it crashes in a loop, and its nodes offer no GPUs at all.
    """
    for key, at in config_files(subject).items():
        config = parsed_yaml(at.raw)
        if type(config.raw) is not dict:
            yield error(at, f"The device plugin's config '{key}' is not a YAML map.", "Correct it.")
        for problem, fix in _fatal(config):
            yield error(at, f"The device plugin refuses config '{key}': {problem}.", fix)


@rule("gpu/plugin-config-ignored", "ConfigMap", HELM_RELEASE)
def plugin_config_ignored(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Every key in the device plugin's configuration is one that it acts on.

    It skips unknown and misplaced keys, and has `rename` and `devices` turned off.
    """
    for key, at in config_files(subject).items():
        config = parsed_yaml(at.raw)
        ignored = list(_unknown_keys(config, _KEYS))
        for method in ("timeSlicing", "mps"):
            for resource in config["sharing"][method]["resources"]:
                ignored += _disabled(resource)
        if config["sharing"]["mps"] and config["sharing"]["timeSlicing"]:
            ignored.append(("sharing.timeSlicing beside mps", "Keep one of the two."))
        for what, fix in ignored:
            yield warning(at, f"The device plugin ignores {what} in config '{key}'.", fix)


def _disabled(resource: Field) -> Iterator[tuple[str, str]]:
    name = resource["name"].text() or ""
    if resource["rename"].raw not in (None, f"{name}.shared"):
        yield "rename", "Set renameByDefault: true, which adds .shared."
    if resource["devices"].raw not in (None, "all"):
        yield "devices", "Remove it: all of a node's GPUs are shared alike."
    plain = name.removeprefix("nvidia.com/")
    if name and plain != "gpu" and not plain.startswith("mig-"):
        yield f"the resource {name}", "Name nvidia.com/gpu, or a MIG profile's resource."

"""The colocation agent: its configuration, its features and the nodes that it runs on."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.embedded import (
    Embedded,
    Shape,
    embedded_json,
    noun,
    unknown_keys,
    wrong_types,
)
from rayfleet.checks.model.go_flags import comma_list
from rayfleet.checks.model.volcano.pods import agent_container
from rayfleet.checks.model.volcano.scheduler import chart_values
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject, per_subject
from rayfleet.render.volcano.agent import AGENT_CONFIG_KEY, AGENT_CONFIG_MAP, FEATURES
from rayfleet.render.volcano.colocation import colocated
from rayfleet.spec.problems import shown

DEFAULT_FEATURES = "OverSubscription,Eviction,Resources"

_OPEN_EULER_ONLY = ("cpuQosConfig", "memoryQosConfig", "networkQosConfig")
_WATERMARKS = {"CPU": (30, 80), "Memory": (30, 60)}
_SWITCH = {"enable": bool}
_BLOCKS: dict[str, Shape] = {
    **dict.fromkeys(FEATURES, _SWITCH),
    "nodeLabelConfig": {"nodeColocationEnable": bool, "nodeOverSubscriptionEnable": bool},
    "overSubscriptionConfig": {**_SWITCH, "overSubscriptionTypes": str},
    "evictingConfig": {
        f"evicting{name}{end}Watermark": int for name in _WATERMARKS for end in ("High", "Low")
    },
    "cpuThrottlingConfig": {
        **_SWITCH,
        "cpuThrottlingThreshold": int,
        "cpuJitterLimitPercent": int,
        "cpuRecoverLimitPercent": int,
    },
    "networkQosConfig": {
        **_SWITCH,
        "onlineBandwidthWatermarkPercent": int,
        "offlineLowBandwidthPercent": int,
        "offlineHighBandwidthPercent": int,
        "qosCheckInterval": int,
    },
}
_SHAPE = {"globalConfig": _BLOCKS, "nodesConfig": [{"selector": dict, **_BLOCKS}]}


@per_subject
def _config(subject: Subject) -> Embedded | None:
    at = subject.body["data"][AGENT_CONFIG_KEY]
    return embedded_json(at) if at else None


def _sections(config: Embedded) -> list[Field]:
    return [config.root["globalConfig"], *config.root["nodesConfig"]]


@rule("volcano/invalid-agent-config", "ConfigMap")
def invalid_agent_config(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The agent's configuration is JSON with a globalConfig and ordered watermarks.

    The agent does not start, or keeps its old settings, otherwise. A watermark that is left out
    has its default: 30 and 80 for CPU, 30 and 60 for memory.
    """
    config = _config(subject)
    if config is None:
        return
    if config.problem:
        yield error(config.root, f"{AGENT_CONFIG_KEY} is {config.problem}", "Write JSON, not YAML.")
        return
    if not config.root["globalConfig"]:
        yield error(config.root, f"{AGENT_CONFIG_KEY} has no globalConfig.", "Add it.")
    for at, expected in wrong_types(config.root, _SHAPE):
        yield error(
            at, f"The agent takes {expected} here, not {noun(at.raw)}.", f"Write {expected}."
        )
    for section in _sections(config):
        yield from _watermarks(
            section["evictingConfig"], config.root["globalConfig"]["evictingConfig"]
        )
        types = section["overSubscriptionConfig"]["overSubscriptionTypes"]
        if set(comma_list(types.text())) - {"cpu", "memory"}:
            yield error(
                types, f"overSubscriptionTypes is {shown(types.raw)}.", "Use cpu, memory or both."
            )


def _watermarks(own: Field, inherited: Field) -> Iterator[Fault]:
    for name, defaults in _WATERMARKS.items() if own else ():
        keys = [f"evicting{name}{end}Watermark" for end in ("Low", "High")]
        written = [(own[key] or inherited[key]).integer() for key in keys]
        low, high = (d if n is None else n for n, d in zip(written, defaults, strict=True))
        if not 0 < low <= high:
            yield error(
                own, f"{keys[0]} is {low} and {keys[1]} is {high}.", "Keep 0 < low <= high."
            )


@rule("volcano/agent-setting-ignored", "ConfigMap", needs_others=True)
def agent_setting_ignored(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """What the agent's configuration switches on can take effect.

    The ConfigMap's name is fixed. A feature must be among the agent's supported features too, and
    CPU, memory and network QoS need openEuler. Node labels win over nodeLabelConfig.
    """
    config = _config(subject)
    if config is None:
        return
    if subject.name != AGENT_CONFIG_MAP:
        yield warning(
            subject.body["metadata"]["name"],
            f"The agent reads only {AGENT_CONFIG_MAP}.",
            "Rename it.",
        )
    known = {key.lower() for block in (_SHAPE, _BLOCKS, *_BLOCKS.values()) for key in block}
    for at, key, fix in unknown_keys(config.root, _SHAPE):
        # Go matches JSON keys in any case, so only a correctly spelt one can be misplaced.
        if key.lower() not in known or fix.startswith("Move"):
            yield warning(at, f"The agent ignores {shown(key)} here.", fix)
    supported = scope.derived(_supported_features)
    for section in _sections(config):
        for key, feature in FEATURES.items():
            at = section[key]["enable"]
            if at.raw is not True:
                continue
            if supported is not None and not _among(feature, supported):
                yield warning(
                    at,
                    f"{key} is on, but {feature} is not among the agent's supported features.",
                    "Add it to custom.agent_supported_features (--supported-features).",
                )
            elif key in _OPEN_EULER_ONLY and not scope.derived(_has_open_euler):
                message = f"{feature} works only on openEuler, and no node in the input runs it."
                yield warning(at, message, "Turn it off on other systems.")


def _among(feature: str, supported: list[str]) -> bool:
    return feature in supported or ("*" in supported and f"-{feature}" not in supported)


def _supported_features(scope: Scope) -> list[str] | None:
    for subject in scope.of_kind(HELM_RELEASE, kinds.DAEMON_SET):
        if (values := chart_values(subject))["colocation_enable"].raw is True:
            return comma_list(values["agent_supported_features"].text() or DEFAULT_FEATURES)
        if container := agent_container(subject):
            line = f"{container['command'].raw} {container['args'].raw}"
            flag = re.search(r"--supported-features=([\w,*-]+)", line)
            return comma_list(flag[1] if flag else DEFAULT_FEATURES)
    return None


def _has_open_euler(scope: Scope) -> bool:
    systems = (node.body["status"]["nodeInfo"]["osImage"].raw for node in scope.of_kind("Node"))
    stated = (pool.colocation.os for pool in colocated(scope.pools))
    return any("openeuler" in str(system).lower() for system in (*systems, *stated))

"""The scheduler's configuration by itself. The scheduler survives nearly any mistake in it."""

import re
from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.embedded import noun, unknown_keys, wrong_types
from rayfleet.checks.model.go_flags import comma_list, is_positive_duration
from rayfleet.checks.model.volcano.scheduler import CONFIG_KINDS, Scheduler, is_on, scheduler_of
from rayfleet.checks.model.volcano.scheduler_schema import (
    ACTIONS,
    ARGUMENTS,
    CONFIG,
    PLUGINS,
    RESOURCE_LISTS,
)
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.problems import choices, nearest, shown

_DISCARDED = "so the scheduler discards the whole configuration and keeps its previous one"
_DEVICE_MODES = ("VGPUEnable", "GPUSharingEnable", "GPUNumberEnable")
_ESSENTIAL = {
    "gang": "minAvailable and minMember are ignored, and a job can start with part of its pods",
    "predicates": "node selectors, affinity and taints are ignored",
}
_DURATIONS = ("sla-waiting-time", "tdm.evict.period", "extender.httpTimeout")


def _written(subject: Subject) -> Scheduler | None:
    scheduler = scheduler_of(subject)
    return scheduler if scheduler and scheduler.at else None


@rule("volcano/invalid-scheduler-config", *CONFIG_KINDS)
def invalid_scheduler_config(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The scheduler's configuration loads, and has the action `allocate`.

    On bad YAML, a wrong type or an unknown action the scheduler only logs, and runs on with its
    previous or built-in configuration.
    """
    scheduler = _written(subject)
    if scheduler is None:
        return
    if scheduler.config.problem:
        message = f"The scheduler's configuration cannot be read: {scheduler.config.problem}"
        yield error(scheduler.at, message, "Correct the text.")
        return
    for at, expected in wrong_types(scheduler.config.root, CONFIG):
        yield error(at, f"{at.path[-1]} is {noun(at.raw)}, {_DISCARDED}.", f"Write {expected}.")
    at = scheduler.config.root["actions"]
    if at and type(at.raw) is not str:
        return
    actions = [action.strip() for action in (at.text() or "").split(",")]
    unknown = [action for action in actions if action not in ACTIONS]
    for action in unknown:
        yield error(
            at,
            f"actions has the unknown action {shown(action)}, {_DISCARDED}.",
            f"Separate them with commas. {choices(action, ACTIONS)}",
        )
    if not unknown and "allocate" not in actions:
        yield error(at, "actions lacks allocate, so no pod with requests is placed.", "Add it.")


@rule("volcano/unknown-plugin", *CONFIG_KINDS)
def unknown_plugin(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each scheduler plugin is one that Volcano has.

    The scheduler logs an unknown one and goes on without it. A name that is not close to any is
    only a warning, since it may be a plugin of your own.
    """
    scheduler = _written(subject)
    for name, plugin in scheduler.plugins.items() if scheduler else ():
        if name not in PLUGINS:
            guess = nearest(name, PLUGINS, cutoff=0.8)
            yield (error if guess else warning)(
                plugin["name"],
                f"Volcano has no plugin {shown(name)}, and skips it.",
                "It is an action: add it to actions."
                if name in ACTIONS
                else choices(name, PLUGINS),
            )


@rule("volcano/scheduler-conflict", *CONFIG_KINDS)
def scheduler_conflict(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The scheduler's plugins and actions can be used together.

    `proportion` excludes `capacity` and hierarchical `drf`. The gang eviction actions exclude
    `preempt` and `reclaim`. Two `deviceshare` modes at once make the scheduler exit.
    """
    scheduler = _written(subject)
    if scheduler is None:
        return
    plugins, actions = scheduler.plugins, set(scheduler.actions)
    if "proportion" in plugins and "capacity" in plugins:
        yield error(
            plugins["capacity"],
            "The plugins proportion and capacity are both on, and each gives queues other shares.",
            "Keep capacity for deserved amounts, or proportion for weights.",
        )
    for tier in scheduler.tiers:
        if "proportion" in tier and "drf" in tier and is_on(tier["drf"]["enableHierarchy"]):
            yield error(
                tier["drf"]["enableHierarchy"],
                f"proportion conflicts with drf's enableHierarchy, {_DISCARDED}.",
                "Remove proportion.",
            )
    if actions & {"preempt", "reclaim"} and actions & {"gangpreempt", "gangreclaim"}:
        yield error(
            scheduler.config.root["actions"],
            "actions mixes gangpreempt or gangreclaim with preempt or reclaim.",
            "Keep one pair.",
        )
    arguments = plugins.get("deviceshare", Field(None))["arguments"]
    modes = [mode for mode in _DEVICE_MODES if is_on(arguments[f"deviceshare.{mode}"])]
    if len(modes) > 1:
        yield error(
            arguments,
            f"deviceshare has {' and '.join(modes)} on together, which makes the scheduler exit.",
            "Keep one.",
        )


@rule("volcano/scheduler-setting-ignored", *CONFIG_KINDS)
def scheduler_setting_ignored(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each key, switch and plugin argument is spelt, typed and placed as the scheduler reads it.

    It ignores any other and uses the default. Switches such as enableHierarchy stand beside
    `name`, not under `arguments`; a weight is a number without quotes; a list of resources is one
    string with commas.
    """
    scheduler = _written(subject)
    if scheduler is None:
        return
    for at, key, fix in unknown_keys(scheduler.config.root, CONFIG):
        if "." in key and at.path[-3:-2] == ("plugins",):
            fix = "Move it under arguments."
        yield warning(at, f"The scheduler ignores {shown(key)} here.", fix)
    for name, plugin in scheduler.plugins.items():
        if name in ARGUMENTS:
            yield from _arguments(name, plugin["arguments"])
        for key, at in plugin["arguments"].entries():
            if expected := _expected(str(key), at.raw):
                yield warning(at, f"The plugin {name} cannot use this {key}.", f"Write {expected}.")


def _expected(key: str, value: object) -> str | None:
    """What an argument should be, where its value is of the right type and no use."""
    if key.startswith("tdm.revocable-zone."):
        is_window = re.fullmatch(r"\d?\d:\d\d-\d?\d:\d\d", str(value).strip())
        return None if is_window else "times of day, such as 10:00-21:00"
    if key in _DURATIONS and isinstance(value, str) and not is_positive_duration(value):
        return "a duration in h, m or s, such as 1h30m"
    if key == "overcommit-factor" and isinstance(value, int | float) and value < 1:
        return "1 or more"
    if key == "deviceshare.SchedulePolicy" and value not in ("", "binpack", "spread"):
        return "binpack or spread"
    return None


def _arguments(plugin: str, arguments: Field) -> Iterator[Fault]:
    shape = dict(ARGUMENTS[plugin])
    listing = RESOURCE_LISTS.get(plugin)
    if listing:
        shape.update((f"{listing}.{name}", int) for name in comma_list(arguments[listing].text()))
    for at, key, fix in unknown_keys(arguments, shape):
        if listing and key.startswith(f"{listing}."):
            fix = f"Name the resource in {listing} too, as text with commas."
        elif key.startswith("enable"):
            fix = "Move it out of arguments, beside the plugin's name."
        elif not shape:
            fix = "Remove it: the plugin takes no arguments."
        yield warning(at, f"The plugin {plugin} ignores the argument {shown(key)}.", fix)
    for at, expected in wrong_types(arguments, shape) if type(arguments.raw) is dict else ():
        yield warning(
            at,
            f"The plugin {plugin} ignores {at.path[-1]}, which is {noun(at.raw)}.",
            f"Write {expected}.",
        )


@rule("volcano/essential-plugin-missing", *CONFIG_KINDS)
def essential_plugin_missing(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The configuration has `gang` and `predicates`, and what its other parts rely on.

    An override replaces the whole default. `reclaim` needs a plugin that gives queues shares,
    `preempt` one that compares priorities, and `usage` a source of metrics.
    """
    scheduler = _written(subject)
    if scheduler is None or not scheduler.actions:
        return
    root, plugins = scheduler.config.root, scheduler.plugins
    for name, result in _ESSENTIAL.items():
        if name not in plugins:
            yield warning(root["tiers"], f"Without the plugin {name}, {result}.", "Add it.")
    if scheduler.does("reclaim") and not plugins.keys() & {"proportion", "capacity", "drf"}:
        message = "reclaim has no queue shares to restore without proportion or capacity."
        yield warning(root["actions"], message, "Add one of them.")
    if scheduler.does("preempt") and not plugins.keys() & {"priority", "tdm"}:
        message = "Without the plugin priority, preempt does not go by priority classes."
        yield warning(root["actions"], message, "Add it to the first tier.")
    if "usage" in plugins and not root["metrics"]["type"].raw:
        message = "The plugin usage has no source: there is no metrics.type."
        yield warning(plugins["usage"], message, "Add top-level metrics with type and address.")
    if "resourcequota" in plugins and "enqueue" not in scheduler.actions:
        message = "The plugin resourcequota does nothing without the action enqueue."
        yield warning(plugins["resourcequota"], message, "Add it to actions.")
    if "tdm" in plugins and "tdm.revocable-zone." not in str(plugins["tdm"]["arguments"].raw):
        message = "The plugin tdm has no tdm.revocable-zone, so no pod goes to a revocable node."
        yield warning(plugins["tdm"], message, "Give each zone its hours.")
    if "rescheduling" in plugins and "shuffle" not in scheduler.actions:
        message = "The plugin rescheduling does nothing without the action shuffle."
        yield warning(plugins["rescheduling"], message, "Add it to actions.")

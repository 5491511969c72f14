"""Workload features that need a scheduler plugin or action."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import known
from rayfleet.checks.model.go_flags import is_positive_duration
from rayfleet.checks.model.volcano.gangs import (
    QUEUED_KINDS,
    gang_of,
)
from rayfleet.checks.model.volcano.job import job_of
from rayfleet.checks.model.volcano.pods import (
    ANNOTATION_PLUGINS,
    NUMA_POLICY,
    plugin_annotations,
)
from rayfleet.checks.model.volcano.scheduler import scheduler_in
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import pod_templates
from rayfleet.spec.problems import choices, shown

_BUDGETS = ("volcano.sh/jdb-min-available", "volcano.sh/jdb-max-unavailable")


@rule("volcano/feature-needs-plugin", *QUEUED_KINDS, needs_others=True)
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
    yield from ((at, ANNOTATION_PLUGINS[key]) for key, at in plugin_annotations(subject))
    for task in job_of(subject).tasks if subject.kind in kinds.VOLCANO_JOB_KINDS else ():
        yield task.spec["partitionPolicy"]["networkTopology"], "network-topology-aware"
        if task.spec["topologyPolicy"].raw not in (None, "", "none"):
            yield task.spec["topologyPolicy"], "numa-aware"


@rule("volcano/invalid-annotation", *QUEUED_KINDS)
def invalid_annotation(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The annotations that Volcano's plugins read have values that they can use.

    A plugin only logs one that it cannot read. Times are Go durations, a task topology names tasks
    of the job, and a NUMA policy holds only for pods whose requests equal their limits.
    """
    for key, at in plugin_annotations(subject):
        if key.endswith("-time") and known(at) and not is_positive_duration(at.raw):
            yield warning(at, f"Volcano ignores {key}: it is no duration.", "Write it like 1h30m.")
        elif key.endswith("/revocable-zone") and known(at) not in ("", "*"):
            yield warning(at, f"On a pod, Volcano ignores {key} unless it is *.", 'Write "*".')
        elif "task-topology" in key and subject.kind in kinds.VOLCANO_JOB_KINDS:
            tasks = list(job_of(subject).by_name)
            for name in filter(None, re.split("[,;]", known(at))):
                if name not in tasks:
                    message = f"The job has no task {shown(name)}, so its topology is ignored."
                    yield warning(at, message, choices(name, tasks))
    for pod in pod_templates(subject):
        notes = pod.template["metadata"]["annotations"]
        if notes[_BUDGETS[0]] and notes[_BUDGETS[1]]:
            message = f"Volcano's webhook refuses a pod with both {' and '.join(_BUDGETS)}."
            yield error(notes[_BUDGETS[1]], message, "Keep one.")
        policy = pod.owner["topologyPolicy"] or notes[NUMA_POLICY]
        if known(policy) not in ("", "none") and not all(map(_is_guaranteed, pod.containers())):
            message = "numa-aware passes over a pod that is not of the QoS class Guaranteed."
            yield warning(policy, message, "Give CPU and memory limits, equal to the requests.")


def _is_guaranteed(container: Field) -> bool:
    limits, requests = container["resources"]["limits"], container["resources"]["requests"]
    return all(
        limits[name] and requests[name].quantity() in (None, limits[name].quantity())
        for name in ("cpu", "memory")
    )


@rule("volcano/no-backfill-action", *QUEUED_KINDS, needs_others=True)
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
            yield error(
                pod.spec["containers"][0]["resources"],
                f"These pods request nothing, and {scheduler.subject} lacks the action backfill, "
                "the only one that places them.",
                "Request CPU and memory, or add backfill to actions.",
            )

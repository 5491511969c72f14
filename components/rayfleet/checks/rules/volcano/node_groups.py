"""The scheduler's plugin `nodegroup`, which confines each queue to labelled nodes."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import known
from rayfleet.checks.model.node_matching import REQUIRED, can_schedule
from rayfleet.checks.model.nodes import Pool, known_pools
from rayfleet.checks.model.volcano.gangs import (
    QUEUED_KINDS,
    gang_of,
)
from rayfleet.checks.model.volcano.queue_tree import BUILT_IN, ancestors, queues_in
from rayfleet.checks.model.volcano.scheduler import is_on, scheduler_in
from rayfleet.checks.rule import Fault, error, rule
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import pod_templates
from rayfleet.wording import listed

_LABEL = "volcano.sh/nodegroup-name"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def _groups(affinity: Field) -> set[str] | None:
    """The node groups that it allows. None if it names none, either way."""
    near, apart, near_if, apart_if = (
        {known(group) for group in affinity[kind][strength]}
        for strength in (REQUIRED, _PREFERRED)
        for kind in ("nodeGroupAffinity", "nodeGroupAntiAffinity")
    )
    return (near | near_if) - apart | apart_if if near | apart | near_if | apart_if else None


def _takes(pool: Pool, groups: set[str] | None) -> bool:
    if groups is None:
        return _LABEL not in pool.labels
    return pool.labels.get(_LABEL) in groups or pool.may_have_label(_LABEL)


@rule("volcano/queue-has-no-nodes", *QUEUED_KINDS, needs_others=True)
def queue_has_no_nodes(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """With the plugin `nodegroup`, a workload's queue allows a node that its pods can use.

    A queue gets only nodes whose label `volcano.sh/nodegroup-name` its affinity names. One with no
    affinity gets none, or with the argument `strict: false` only those without the label.
    """
    scheduler = scheduler_in(scope)
    plugin = scheduler.plugins.get("nodegroup") if scheduler else None
    if plugin is None or plugin["enablePredicate"].raw is False:
        return
    at, pods = gang_of(subject).queue, pod_templates(subject)
    is_volcanos = subject.kind in (*kinds.VOLCANO_JOB_KINDS, kinds.POD_GROUP) or at
    name = at.text() or "default"
    queue = scope.derived(queues_in).get(name)
    if not (is_volcanos or any(pod.spec["schedulerName"].raw == "volcano" for pod in pods)):
        return
    if queue is None and name not in BUILT_IN:
        return
    line = [queue, *ancestors(queue, scope)] if queue else []
    stated = (
        one.body["spec"]["affinity"]
        for one in line[: None if is_on(plugin["enableHierarchy"]) else 1]
    )
    groups = _groups(next(filter(None, stated), Field(None)))
    strict = plugin["arguments"]["strict"]
    fix = f"Give the queue affinity.nodeGroupAffinity with a value of the nodes' label {_LABEL}."
    if groups is None and (not strict or is_on(strict)):
        message = f"The queue '{name}' has no affinity, so the plugin nodegroup gives it no node."
        yield error(at, message, fix)
    elif groups == set():
        message = (
            f"The queue '{name}' only avoids node groups, so the plugin nodegroup allows none."
        )
        yield error(at, message, fix)
    for pod in pods if groups or (groups is None and strict and not is_on(strict)) else ():
        usable = [pool for pool in known_pools(scope) if can_schedule(pod.spec, pool)]
        if usable and not any(_takes(pool, groups) for pool in usable):
            allowed = f"of {listed(sorted(groups))}" if groups else f"without {_LABEL}"
            message = (
                f"The plugin nodegroup gives the queue '{name}' only nodes {allowed}, and these "
                f"pods can use only {listed(usable)}."
            )
            yield error(at, message, fix)
            return

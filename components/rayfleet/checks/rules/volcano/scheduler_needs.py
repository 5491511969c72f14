"""Scheduler plugins and actions that queues, jobs and nodes depend on."""

from collections import defaultdict
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.model.volcano.queue_tree import amounts, children_in, parent_of
from rayfleet.checks.model.volcano.scheduler import (
    CONFIG_KINDS,
    configured_by,
    is_on,
    scheduler_in,
)
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.quantity import GPU


@rule("volcano/queue-setting-ignored", kinds.QUEUE, needs_others=True)
def queue_setting_ignored(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A queue's settings have a scheduler plugin that reads them.

    `deserved` needs `capacity`, and `weight` needs `proportion`. `parent` needs `capacity` with
    enableHierarchy, and `affinity` needs `nodegroup`. Without either sharing plugin, capability
    and guarantee limit nothing.
    """
    scheduler = scheduler_in(scope)
    if scheduler is None or subject.implied:
        return
    spec, plugins = subject.body["spec"], scheduler.plugins
    capacity = plugins.get("capacity", Field(None))
    shares = bool(capacity) or "proportion" in plugins
    # The webhook demands a deserved amount for every guarantee, whatever the plugin.
    deserves = (
        not amounts(spec["deserved"]).items() <= amounts(spec["guarantee"]["resource"]).items()
    )
    for key, ignored, needed in (
        ("deserved", deserves and not capacity, "the plugin capacity in place of proportion"),
        (
            "weight",
            (spec["weight"].integer() or 1) > 1 and "proportion" not in plugins,
            "the plugin proportion",
        ),
        (
            "parent",
            parent_of(subject) and not is_on(capacity["enableHierarchy"]),
            "the plugin capacity with enableHierarchy: true",
        ),
        ("capability", spec["capability"].raw and not shares, "the plugin proportion or capacity"),
        ("guarantee", spec["guarantee"].raw and not shares, "the plugin proportion or capacity"),
        ("affinity", spec["affinity"].raw and "nodegroup" not in plugins, "the plugin nodegroup"),
    ):
        if ignored:
            yield warning(
                spec[key],
                f"The scheduler ignores {key}: it needs {needed}.",
                f"Change the configuration in {scheduler.subject}, or remove {key}.",
            )


@rule("volcano/no-reclaim-action", *CONFIG_KINDS, needs_others=True)
def no_reclaim_action(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Queues that lend their share have a scheduler that takes it back.

    Without the action `reclaim`, which is not among the defaults, a queue waits until the
    borrower's jobs end, whatever it deserves.
    """
    scheduler = configured_by(subject, scope)
    policies = (q.body["spec"]["preemption"] for q in scope.of_kind(kinds.CLUSTER_QUEUE))
    kueue_reclaims = any(one["reclaimWithinCohort"].text() == "Any" for one in policies)
    if scheduler is None or scheduler.does("reclaim") or kueue_reclaims:
        return
    specs = {queue.name: queue.body["spec"] for queue in scope.of_kind(kinds.QUEUE)}
    if "capacity" in scheduler.plugins:
        expecting = [name for name, spec in specs.items() if spec["deserved"].raw]
    else:
        expecting = [name for name, spec in specs.items() if spec["reclaimable"].raw is True]
    lenders = [name for name, spec in specs.items() if spec["reclaimable"].raw is not False]
    if expecting and lenders and len(specs) > 1:
        yield warning(
            scheduler.place(scheduler.config.root["actions"]),
            f"actions ({', '.join(scheduler.actions)}) lacks reclaim, so the queue "
            f"'{expecting[0]}' never gets its deserved share back from a reclaimable queue.",
            "Add reclaim to actions.",
        )


@rule("volcano/enqueue-blocks-scale-up", *CONFIG_KINDS, needs_others=True)
def enqueue_blocks_scale_up(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A cluster whose pools grow on demand does not hold jobs back in `enqueue`.

    That action admits only what today's nodes could hold. A job that is not admitted has no pods,
    so the node autoscaler sees nothing to scale for.
    """
    scheduler = configured_by(subject, scope)
    if scheduler is None or "enqueue" not in scheduler.actions:
        return
    for pool in known_pools(scope):
        empty = pool.min_count == 0 and pool.allocatable.get(pool.gpu_resource)
        if pool.min_count < pool.max_count and (empty or "overcommit" in scheduler.plugins):
            yield warning(
                scheduler.place(scheduler.config.root["actions"]),
                f"enqueue admits only jobs that fit today's nodes, so {pool} never grows from "
                f"{pool.min_count} for a larger one.",
                "Remove enqueue from actions.",
            )
            return


@rule("volcano/gpus-not-packed", *CONFIG_KINDS, needs_others=True)
def gpus_not_packed(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A `binpack` that is tuned for a cluster with GPUs lists them.

    It scores only CPU and memory unless `binpack.resources` names more, so GPUs fragment.
    """
    scheduler = configured_by(subject, scope)
    arguments = (
        scheduler.plugins.get("binpack", Field(None))["arguments"] if scheduler else Field(None)
    )
    without_gpus = arguments.raw and "gpu" not in str(arguments["binpack.resources"].raw)
    if without_gpus and any(pool.allocatable.get(GPU) for pool in known_pools(scope)):
        yield warning(
            arguments,
            f"binpack.resources does not list {GPU}, so GPUs play no part in packing.",
            f"Add binpack.resources: {GPU}, with a weight in binpack.resources.{GPU}.",
        )


@rule("volcano/borrower-not-reclaimable", kinds.QUEUE, needs_others=True)
def borrower_not_reclaimable(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A queue that may borrow beyond what it deserves can be made to give it back.

    With `reclaimable: false`, other queues wait for their own share until its jobs end.
    """
    spec, scheduler = subject.body["spec"], scheduler_in(scope)
    if spec["reclaimable"].raw is not False or not (scheduler and scheduler.does("reclaim")):
        return
    if "capacity" not in scheduler.plugins:
        return
    capability, deserved = amounts(spec["capability"]), amounts(spec["deserved"])
    for name, owners in scope.derived(_deserving).items():
        other = next((owner for owner in owners if owner != subject.name), None)
        if other and (name not in capability or capability[name] > deserved.get(name, 0)):
            yield warning(
                spec["reclaimable"],
                f"The queue may borrow {name} beyond its deserved amount, and with reclaimable: "
                f"false the queue '{other}' cannot reclaim it.",
                "Set reclaimable: true, or a capability equal to deserved.",
            )
            return


def _deserving(scope: Scope) -> dict[str, list[str]]:
    """By resource, the leaf queues that deserve some."""
    owners = defaultdict(list)
    for queue in scope.of_kind(kinds.QUEUE):
        if queue.name not in scope.derived(children_in):
            for name in amounts(queue.body["spec"]["deserved"]):
                owners[name].append(queue.name)
    return owners

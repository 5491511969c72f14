"""Scheduler plugins and actions that queues, jobs and nodes depend on."""

from collections import defaultdict
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.model.volcano.gangs import GANG_KINDS, gang_of
from rayfleet.checks.model.volcano.job import job_of
from rayfleet.checks.model.volcano.queue_tree import amounts, children_in, parent_of
from rayfleet.checks.model.volcano.scheduler import CONFIG_KINDS, Scheduler, is_on, scheduler_in
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.quantity import GPU

_EVICTORS = (
    ("preempt", "enablePreemptable", ("priority",)),
    ("reclaim", "enableReclaimable", ("capacity", "proportion")),
)


def _judged(subject: Subject, scope: Scope) -> Scheduler | None:
    scheduler = scheduler_in(scope)
    return scheduler if scheduler and scheduler.subject is subject else None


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
    scheduler = _judged(subject, scope)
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


@rule("volcano/no-preempt-action", *CONFIG_KINDS, needs_others=True)
def no_preempt_action(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Jobs of different priority classes in one queue have a scheduler that preempts.

    Without the action `preempt`, which is not among the defaults, priority only orders the jobs
    that wait. Classes with `preemptionPolicy: Never` say that this is meant.
    """
    scheduler = _judged(subject, scope)
    if scheduler is None or scheduler.does("preempt"):
        return
    classes: dict[str, set[str]] = defaultdict(set)
    for gang in map(gang_of, scope.of_kind(*GANG_KINDS)):
        classes[gang.queue.text() or "default"].add(gang.priority_class.text() or "")
    for queue, names in classes.items():
        preempting = sorted(name for name in names if name and _preempts(name, scope))
        if len(names) > 1 and preempting:
            yield warning(
                scheduler.place(scheduler.config.root["actions"]),
                f"actions lacks preempt, so the priority class '{preempting[0]}' in the queue "
                f"'{queue}' evicts no running job.",
                "Add preempt to actions, or give the class preemptionPolicy: Never.",
            )
            return


def _preempts(name: str, scope: Scope) -> bool:
    found = scope.find(kinds.PRIORITY_CLASS, name)
    return found is not None and found.body["preemptionPolicy"].raw != "Never"


@rule("volcano/eviction-finds-no-victim", *CONFIG_KINDS, needs_others=True)
def eviction_finds_no_victim(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """`preempt` and `reclaim` can find victims among the jobs.

    The plugins of one tier must all agree on a victim, and `gang` offers only pods above a job's
    minAvailable. In the tier of the deciding plugin, it protects every job that has no spare pod.
    """
    scheduler = _judged(subject, scope)
    if scheduler is None:
        return
    jobs = [job_of(job) for job in scope.of_kind(*kinds.VOLCANO_JOB_KINDS)]
    whole = bool(jobs) and all(job.min_available >= job.replicas for job in jobs)
    for action, switch, deciders in _EVICTORS:
        for tier in scheduler.tiers if action in scheduler.actions else ():
            for name in filter(tier.__contains__, deciders):
                if tier[name][switch].raw is False:
                    message = f"{switch} is off for {name}, which is what {action} goes by."
                    yield warning(tier[name][switch], message, "Remove it.")
                elif whole and "gang" in tier and tier["gang"][switch].raw is not False:
                    yield warning(
                        tier["gang"],
                        f"gang shares a tier with {name} and vetoes every victim of {action}: "
                        "no job has pods above its minAvailable.",
                        f"Set {switch}: false on gang.",
                    )


@rule("volcano/enqueue-blocks-scale-up", *CONFIG_KINDS, needs_others=True)
def enqueue_blocks_scale_up(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A cluster whose pools grow on demand does not hold jobs back in `enqueue`.

    That action admits only what today's nodes could hold. A job that is not admitted has no pods,
    so the node autoscaler sees nothing to scale for.
    """
    scheduler = _judged(subject, scope)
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
    scheduler = _judged(subject, scope)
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

"""What a scheduler needs for one job to evict another."""

from collections import defaultdict
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.volcano.gangs import GANG_KINDS, gang_of
from rayfleet.checks.model.volcano.job import job_of
from rayfleet.checks.model.volcano.scheduler import (
    CONFIG_KINDS,
    Scheduler,
    configured_by,
)
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject

_EVICTORS = (
    ("preempt", "enablePreemptable", ("priority",)),
    ("reclaim", "enableReclaimable", ("capacity", "proportion")),
)


@rule("volcano/no-preempt-action", *CONFIG_KINDS, needs_others=True)
def no_preempt_action(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Jobs of different priority classes in one queue have a scheduler that preempts.

    Without the action `preempt`, which is not among the defaults, priority only orders the jobs
    that wait. Classes with `preemptionPolicy: Never` say that this is meant.
    """
    scheduler = configured_by(subject, scope)
    policies = (q.body["spec"]["preemption"] for q in scope.of_kind(kinds.CLUSTER_QUEUE))
    kueue_preempts = any(one["withinClusterQueue"].text() == "LowerPriority" for one in policies)
    if scheduler is None or scheduler.does("preempt") or kueue_preempts:
        return
    for queue, names in _classes_by_queue(scope).items():
        preempting = sorted(name for name in names if name and _preempts(name, scope))
        if len(names) > 1 and preempting:
            cause, fix = "actions lacks preempt", "Add preempt to actions"
            if "preempt" in scheduler.actions:
                cause, fix = "enablePreemptable is off", "Turn it on"
            yield warning(
                scheduler.place(scheduler.config.root["actions"]),
                f"{cause}, so the priority class '{preempting[0]}' in the queue "
                f"'{queue}' evicts no running job.",
                f"{fix}, or give the class preemptionPolicy: Never.",
            )
            return


def _classes_by_queue(scope: Scope) -> dict[str, set[str]]:
    classes: dict[str, set[str]] = defaultdict(set)
    for gang in map(gang_of, scope.of_kind(*GANG_KINDS)):
        classes[gang.queue.text() or "default"].add(gang.priority_class.text() or "")
    return classes


def _preempts(name: str, scope: Scope) -> bool:
    found = scope.find(kinds.PRIORITY_CLASS, name)
    return found is not None and found.body["preemptionPolicy"].raw != "Never"


@rule("volcano/eviction-finds-no-victim", *CONFIG_KINDS, needs_others=True)
def eviction_finds_no_victim(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """`preempt` and `reclaim` can find victims among the jobs.

    The plugins of one tier must all agree on a victim, and `gang` offers only pods above a job's
    minAvailable. In the tier of the deciding plugin, it protects every job that has no spare pod.
    """
    scheduler = configured_by(subject, scope)
    if scheduler is None:
        return
    jobs = [job_of(job) for job in scope.of_kind(*kinds.VOLCANO_JOB_KINDS)]
    # A lone pod is a gang of one.
    lone = [
        pod for pod in scope.of_kind("Pod") if pod.body["spec"]["schedulerName"].raw == "volcano"
    ]
    whole = bool(jobs or lone) and all(job.min_available >= job.replicas for job in jobs)
    for action, switch, deciders in _EVICTORS:
        for tier in (
            scheduler.tiers if action in scheduler.actions and scheduler.does(action) else ()
        ):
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


@rule("volcano/priority-evicts-nothing", *CONFIG_KINDS, needs_others=True)
def priority_evicts_nothing(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Jobs of different priority classes share a queue, and `drf` has no say beside `priority`.

    `preempt` acts only within a queue, and the plugins of one tier must all agree on a victim.
    """
    if not (scheduler := _preempting(subject, scope)):
        return
    if all(len(names) == 1 for names in _classes_by_queue(scope).values()):
        if not scheduler.does("reclaim"):
            at = scheduler.place(scheduler.config.root["actions"])
            message = "preempt evicts only within a queue, and each priority class has its own."
            yield warning(at, message, "Put the jobs in one queue, or add the action reclaim.")
        return
    for drf in (tier["drf"] for tier in scheduler.tiers if {"drf", "priority"} <= tier.keys()):
        if drf["enablePreemptable"].raw is not False:
            message = "drf shares a tier with priority, and vetoes victims with a smaller share."
            yield warning(scheduler.place(drf), message, "Set enablePreemptable: false on it.")


@rule("volcano/enqueue-blocks-preemption", *CONFIG_KINDS, needs_others=True)
def enqueue_blocks_preemption(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A scheduler that preempts does not hold jobs back with `overcommit`.

    Only a job that `enqueue` has admitted can preempt. On a full cluster the plugin by default
    admits none that is larger than a fifth of it.
    """
    scheduler = _preempting(subject, scope)
    plugin = scheduler.plugins.get("overcommit") if scheduler else None
    if scheduler and plugin and "enqueue" in scheduler.actions and not plugin["arguments"]:
        message = "On a full cluster overcommit keeps a large job Pending, so it cannot preempt."
        yield warning(scheduler.place(plugin), message, "Remove it, or raise overcommit-factor.")


def _preempting(subject: Subject, scope: Scope) -> Scheduler | None:
    scheduler = configured_by(subject, scope)
    if not (scheduler and scheduler.does("preempt")):
        return None
    return scheduler if len(set().union(*_classes_by_queue(scope).values())) > 1 else None


@rule("volcano/reclaim-ignores-shares", *CONFIG_KINDS, needs_others=True)
def reclaim_ignores_shares(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """`conformance` does not choose the victims of `reclaim` in a tier before the queues' plugin.

    The first tier that names victims decides. `conformance` names every ordinary pod, so a queue
    loses pods although it is within its share.
    """
    scheduler = configured_by(subject, scope)
    for tier in scheduler.tiers if scheduler and "reclaim" in scheduler.actions else ():
        voting = {name for name, one in tier.items() if one["enableReclaimable"].raw is not False}
        if voting & {"capacity", "proportion", "gang"}:
            return
        if scheduler and "conformance" in voting:
            message = "conformance alone picks what reclaim evicts, whatever a queue deserves."
            fix = "Put it in one tier with capacity or proportion."
            yield warning(scheduler.place(tier["conformance"]), message, fix)
            return

"""Volcano's marks on the pods of a waiting gang, by which Karpenter decides what to buy."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.karpenter.node_pool import node_pools
from rayfleet.checks.model.volcano.gangs import GANG_KINDS, gang_of
from rayfleet.checks.model.volcano.scheduler import CONFIG_KINDS, Scheduler, configured_by
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject


@rule("karpenter/gang-gets-too-few-nodes", *CONFIG_KINDS, needs_others=True)
def gang_gets_too_few_nodes(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Volcano shows Karpenter every pod of a gang that waits for GPU nodes.

    Karpenter buys nothing for a pod that Volcano has marked `Schedulable` or has nominated for a
    node. The gang then waits for other work to end, though its pool could grow. `allocate` leaves
    the first mark on a gang that fits in part, until `preempt` overwrites it. `preempt` and
    `reclaim` leave the second where evictions would make room for a part.
    """
    scheduler = configured_by(subject, scope)
    if scheduler is None:
        return
    machines = (one for pool in scope.derived(node_pools).values() for one in pool.machines)
    if not any(machine.accelerator_count for machine in machines):
        return
    at = scheduler.place(scheduler.config.root["actions"])
    if "preempt" not in scheduler.actions:
        yield warning(
            at,
            "actions lacks preempt, so Karpenter buys too few nodes for a gang that fits in part.",
            "Add it. With enablePreemptable: false on every plugin, it evicts nothing.",
        )
    elif evicting := list(_evicting(scheduler, scope)):
        yield warning(
            at,
            f"With {' and '.join(evicting)}, Karpenter buys too few nodes for a gang that could "
            "evict for only some of its pods.",
            "Leave evicting to Kueue, as `rayfleet:kueue: {}` does, or turn it off.",
        )


def _evicting(scheduler: Scheduler, scope: Scope) -> Iterator[str]:
    """The actions that can find a victim among these queues and workloads."""
    classes = {gang_of(one).priority_class.text() for one in scope.of_kind(*GANG_KINDS)}
    if scheduler.does("preempt") and len(classes) > 1:
        yield "preempt"
    queues = {queue.name for queue in scope.of_kind(kinds.QUEUE)} - {"root", "default"}
    if "reclaim" in scheduler.actions and len(queues) > 1:
        yield "reclaim"

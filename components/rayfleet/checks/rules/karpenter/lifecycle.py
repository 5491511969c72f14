"""What keeps a NodePool's nodes from being used, or from ever being removed."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import known
from rayfleet.checks.model.karpenter.node_pool import is_forbidden
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject

_REMOVED_BY_AN_AGENT = re.compile(r".*/(agent-)?not-ready|startup-taint\..*")
_OF_DEVICES = ("nvidia.com/gpu", "aws.amazon.com/neuron", "amd.com/gpu", "dedicated")


@rule("karpenter/nodes-never-removed", kinds.NODE_POOL)
def nodes_never_removed(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A NodePool that grows on demand removes its empty nodes.

    `consolidateAfter: Never` stops that too, and so does a budget of 0 with no schedule: the
    strictest budget holds.
    """
    spec = subject.body["spec"]
    disruption = spec["disruption"]
    if spec["replicas"]:
        return
    if disruption["consolidateAfter"].text() == "Never":
        message = "With consolidateAfter Never, Karpenter also keeps empty nodes."
        fix = "Use consolidationPolicy: WhenEmpty with a duration."
        yield warning(disruption["consolidateAfter"], message, fix)
    elif is_forbidden(disruption, "Empty"):
        message = "A budget of 0 nodes always holds, so Karpenter also keeps empty nodes."
        fix = "Give it a schedule, or reasons: [Drifted, Underutilized]."
        yield warning(disruption["budgets"], message, fix)


@rule("karpenter/misplaced-taint", kinds.NODE_POOL)
def misplaced_taint(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """`startupTaints` are those that an agent removes, and `taints` are all others.

    Karpenter launches no node for a pod that does not tolerate `taints`. A node that keeps a
    startup taint is never initialized, and never consolidated.
    """
    node = subject.body["spec"]["template"]["spec"]
    for at in (taint["key"] for taint in node["taints"]):
        if _REMOVED_BY_AN_AGENT.fullmatch(known(at)):
            message = f"Karpenter takes {at.raw} to stay, and launches no node for most pods."
            yield warning(at, message, "Move it to startupTaints.")
    for at in (taint["key"] for taint in node["startupTaints"]):
        if known(at) in _OF_DEVICES:
            message = f"No agent removes {at.raw}, so these nodes are never initialized."
            yield warning(at, message, "Move it to taints.")

"""Rules on the pods that rayfleet itself installs."""

from collections.abc import Iterable

from rayfleet.checks.faults.fit.beside_platform import beside_platform_faults
from rayfleet.checks.faults.fit.platform import platform_faults
from rayfleet.checks.fit.workloads import FIT_KINDS
from rayfleet.checks.model.installed.pods import OWNER_KINDS
from rayfleet.checks.rule import Fault, rule
from rayfleet.checks.scope import Scope, Subject


@rule(
    "fit/platform-exceeds-nodes",
    *OWNER_KINDS,
    needs_others=True,
    superseded_by=("karmada/replica-count",),
)
def platform_exceeds_nodes(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """The operators, monitoring, add-ons and all else that rayfleet installs must fit on the nodes.

    Their pods are derived from the charts' values, your own included. Each needs a node that it
    may use, and all must fit at once with every pool at its maximum. The add-ons and the node
    autoscaler must fit with every pool at its minimum, since nothing grows before they run.
    """
    return scope.derived(platform_faults).get(subject, ())


@rule("fit/no-room-beside-platform", *FIT_KINDS, needs_others=True)
def no_room_beside_platform(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """A workload must fit in the room that the platform's own pods leave.

    It is an error where a pod, or a gang's minimum, fits in no placement of them. It is a warning
    where it does not fit once they are spread over the nodes, as the scheduler prefers, and where
    only its maximum is out of reach.
    """
    return beside_platform_faults.faults("platform", subject, scope)

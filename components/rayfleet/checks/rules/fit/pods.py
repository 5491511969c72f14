"""Rules on each pod taken alone: selectors, taints, ports and size."""

from collections.abc import Iterable

from rayfleet.checks import kinds
from rayfleet.checks.faults.fit.pods import pod_faults
from rayfleet.checks.fit.workloads import FIT_KINDS
from rayfleet.checks.rule import Fault, rule
from rayfleet.checks.scope import Scope, Subject

_KINDS = tuple(kind for kind in FIT_KINDS if kind != kinds.POD_GROUP)


@rule("fit/selector-matches-no-node", *_KINDS, needs_others=True)
def selector_matches_no_node(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """A pod's nodeSelector, required node affinity and nodeName must match some node.

    Otherwise it stays Pending, and a node autoscaler starts nothing for it. A label that the stack
    file does not mention may still be on the real nodes, so that is reported as unchecked.
    """
    return pod_faults.faults("selector", subject, scope)


@rule("fit/taint-not-tolerated", *_KINDS, needs_others=True)
def taint_not_tolerated(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """A pod must tolerate every NoSchedule and NoExecute taint of some node that suits it.

    It is a warning for a cordon and other temporary taints, and for a taint named after a resource
    that the pod requests, which the ExtendedResourceToleration admission plugin may tolerate.
    """
    return pod_faults.faults("taint", subject, scope)


@rule("fit/host-port-taken", *_KINDS, needs_others=True)
def host_port_taken(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """A pod's host ports must be free on some node that suits it.

    A DaemonSet holds its host ports on every node that it runs on.
    """
    return pod_faults.faults("port", subject, scope)


@rule("fit/resource-not-offered", *_KINDS, needs_others=True)
def resource_not_offered(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """Some node that a pod may use must offer every resource that it requests.

    Names must match exactly. MIG and time slicing change the name under which GPUs are offered.
    """
    return pod_faults.faults("resource", subject, scope)


@rule("fit/pod-larger-than-any-node", *_KINDS, needs_others=True)
def pod_larger_than_any_node(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """A pod must fit on one node, beside that node's DaemonSets.

    Init containers, sidecars, overhead and the containers that KubeRay adds all count. An instance
    type's allocatable memory is an estimate, so a pod close to it gets a warning.
    """
    return pod_faults.faults("size", subject, scope)

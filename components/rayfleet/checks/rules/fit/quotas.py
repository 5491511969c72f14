"""Rules on ResourceQuotas and LimitRanges."""

from collections.abc import Iterable

from rayfleet.checks.faults.fit.quotas import quota_faults
from rayfleet.checks.fit.workloads import FIT_KINDS
from rayfleet.checks.rule import Fault, rule
from rayfleet.checks.scope import Scope, Subject


@rule("fit/exceeds-resource-quota", *FIT_KINDS, needs_others=True)
def exceeds_resource_quota(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """A pod, and a gang's minimum, must fit in every ResourceQuota of the namespace.

    The API server refuses the pods above it, so they do not even show as Pending. Replicas that a
    workload can start without get a warning. Quotas with scopes are not judged.
    """
    return quota_faults.faults("quota", subject, scope)


@rule("fit/quota-needs-resources", *FIT_KINDS, needs_others=True)
def quota_needs_resources(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """Under a ResourceQuota on CPU or memory, every container must state that request or limit.

    The API server refuses the pod otherwise, unless a LimitRange gives a default.
    """
    return quota_faults.faults("unstated", subject, scope)


@rule("fit/outside-limit-range", *FIT_KINDS, needs_others=True)
def outside_limit_range(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """Pods and containers, those that KubeRay adds too, must be within the namespace's LimitRanges.

    The API server refuses the others. It also refuses a request above a default limit.
    """
    return quota_faults.faults("range", subject, scope)

"""Objects on the control plane that will not reach the members that their author expects."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import known, labels_of, name_of, namespace_of
from rayfleet.checks.model.karmada import policies
from rayfleet.checks.model.karmada.members import members
from rayfleet.checks.model.karmada.policies import PROPAGATION, claimed_by, claims
from rayfleet.checks.model.kubernetes.targets import pod_selector, pod_targets
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import SKIP_PROPAGATION_LABEL
from rayfleet.wording import listed

RETAIN_LABEL = "resourcetemplate.karmada.io/retain-replicas"


def _is_control_plane(scope: Scope) -> bool:
    has_nodes = scope.pools or any(scope.of_kind("Node"))
    return bool(scope.derived(members)) and any(scope.of_kind(*PROPAGATION)) and not has_nodes


@rule(
    "karmada/workload-not-propagated",
    *kinds.RAY_KINDS,
    *kinds.VOLCANO_JOB_KINDS,
    "apps/Deployment",
    "apps/StatefulSet",
    "batch/Job",
    needs_others=True,
)
def workload_not_propagated(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Some policy selects each workload on the control plane, which itself runs none."""
    if scope.derived(_is_control_plane) and subject not in scope.derived(claims):
        yield warning(
            subject.body["metadata"],
            "No propagation policy in the input selects this object, so it reaches no member.",
            "Add it to the resourceSelectors of a policy in its namespace.",
        )


@rule("karmada/namespace-placement-ignored", PROPAGATION[1], needs_others=True)
def namespace_placement_ignored(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Namespace that a policy sends to some members is kept from automatic propagation.

    Otherwise Karmada also copies it to all the others.
    """
    for target, selector in claimed_by(subject, scope):
        automatic = target.kind == "Namespace" and SKIP_PROPAGATION_LABEL not in labels_of(target)
        if automatic and any(term.raw for term in policies.affinities(subject)):
            message = f"{target} goes to every member, whatever this placement says."
            yield warning(selector, message, f"Label it {SKIP_PROPAGATION_LABEL}: 'true'.")


@rule("karmada/failover-has-nowhere-to-go", *PROPAGATION, needs_others=True)
def failover_has_nowhere_to_go(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A policy with failover admits a second cluster."""
    at = subject.body["spec"]["failover"]
    if at.raw and len(names := policies.destinations(subject, scope) or ()) == 1:
        message = f"failover is set, and the placement admits only {listed(names, empty='none')}."
        yield warning(at, message, "Admit another cluster, as in a second clusterAffinities term.")


@rule("karmada/service-not-propagated", "Service", needs_others=True)
def service_not_propagated(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Service for the pods of a propagated workload is propagated too.

    `propagateDeps` leaves Services out, so its name resolves on no member. Application failover
    moves only the unhealthy workload, so the Service must be on every member that it may move to.
    """
    claimed = scope.derived(claims)
    if not claimed or not (selector := pod_selector(subject)):
        return
    pods = scope.derived(pod_targets).selected(selector, [namespace_of(subject)])
    owner = next((pod.owner for pod in pods if pod.owner in claimed), None)
    if owner is None:
        return
    at = subject.body["spec"]["selector"]
    if subject not in claimed:
        message = f"{owner} goes to the members, and no policy in the input selects its Service."
        yield warning(at, message, "Add it to resourceSelectors.")
    elif _may_leave_behind(owner, subject, scope):
        message = f"When {owner} fails over to another member, its Service stays behind."
        yield warning(at, message, "Send it to all those members, by a policy of its own.")


def _may_leave_behind(workload: Subject, service: Subject, scope: Scope) -> bool:
    moves, stays = (scope.derived(claims)[one][0].policy for one in (workload, service))
    is_taught = (workload.kind, "dependencyInterpretation") in scope.derived(
        policies.customizations
    )
    takes_some = len(policies.affinities(stays)) > 1 or "cluster" in policies.effective_spread(
        stays
    )
    return bool(moves.body["spec"]["failover"]["application"]) and takes_some and not is_taught


@rule("karmada/autoscaler-overruled", "autoscaling/HorizontalPodAutoscaler", needs_others=True)
def autoscaler_overruled(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Deployment that members autoscale tells Karmada to retain their replica counts.

    Otherwise Karmada puts back its own count after each change.
    """
    at, claimed = subject.body["spec"]["scaleTargetRef"], scope.derived(claims)
    target = scope.find(f"apps/{known(at['kind'])}", name_of(at), subject.namespace)
    if (
        target is None
        or target.kind != "apps/Deployment"
        or not {subject, target} <= claimed.keys()
    ):
        return
    if labels_of(target).get(RETAIN_LABEL) != "true":
        message = f"Karmada resets the replicas that this autoscaler gives {target} in a member."
        yield warning(at, message, f"Label it {RETAIN_LABEL}: 'true', or use a FederatedHPA.")

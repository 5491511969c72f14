"""Policy fields that do nothing unless a component was started with a gate or a flag."""

from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import items
from rayfleet.checks.model.karmada.control_plane import CHART_KEYS, feature_flags
from rayfleet.checks.model.karmada.policies import PROPAGATION, TAINT_POLICY
from rayfleet.checks.rule import Fault, rule, unchecked, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.wording import listed

_MANAGER, _SCHEDULER, _WEBHOOK = CHART_KEYS
_UNHEALTHY = ("cluster.karmada.io/not-ready", "cluster.karmada.io/unreachable")


def _needs(subject: Subject) -> Iterator[tuple[Field, str, list[str]]]:
    spec = subject.body["spec"]
    eviction = ["Failover", "--enable-no-execute-taint-eviction"]
    for taint in spec["taints"]:
        if taint["effect"].text() == "NoExecute":
            yield taint["effect"], _MANAGER, eviction
            yield taint["effect"], _WEBHOOK, ["--allow-no-execute-taint-policy"]
    if spec["propagateDeps"].flag():
        yield spec["propagateDeps"], _MANAGER, ["PropagateDeps"]
    if spec["preemption"].text() == "Always":
        yield spec["preemption"], _MANAGER, ["PolicyPreemption"]
    if spec["failover"]["cluster"]:
        yield spec["failover"]["cluster"], _MANAGER, eviction
    for _, behaviour in spec["failover"].entries():
        if behaviour["statePreservation"]:
            yield behaviour["statePreservation"], _MANAGER, ["StatefulFailoverInjection"]
    if spec["schedulePriority"]:
        yield spec["schedulePriority"], _SCHEDULER, ["PriorityBasedScheduling"]
    if spec["placement"]["workloadAffinity"]:
        yield spec["placement"]["workloadAffinity"], _SCHEDULER, ["WorkloadAffinity"]


@rule("karmada/feature-off", *PROPAGATION, TAINT_POLICY, needs_others=True)
def feature_off(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The gates and flags that a policy's fields need are on.

    Without them the fields are accepted and ignored. The Helm chart turns PropagateDeps off, and
    the others are off in every install.
    """
    for at, component, needed in _needs(subject):
        state = scope.derived(feature_flags).get(component)
        if state is None and needed != ["PropagateDeps"]:
            message = f"This needs {listed(needed)} on {component}, which is not in the input."
            yield unchecked(at, message, "Make sure that it is on; it is off by default.")
        elif state is not None and (off := [name for name in needed if not state.get(name)]):
            message = f"{at.path[-1]} does not work, since {component} has {listed(off)} off."
            yield warning(at, message, "Turn on that feature gate or flag.")


def _evicts(scope: Scope) -> bool:
    taints = (t for p in scope.of_kind(TAINT_POLICY) for t in items(p.body["spec"]["taints"]))
    return any(taint["effect"].raw == "NoExecute" for taint in taints)


@rule("karmada/failover-without-taint-policy", *PROPAGATION, needs_others=True)
def failover_without_taint_policy(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Cluster failover has a ClusterTaintPolicy that adds a NoExecute taint.

    Karmada itself gives an unhealthy cluster only NoSchedule taints, which move nothing. A
    toleration that limits the time on an unhealthy cluster counts as asking for failover.
    """
    spec = subject.body["spec"]
    timed = (
        toleration
        for toleration in spec["placement"]["clusterTolerations"]
        if toleration["key"].raw in _UNHEALTHY and toleration["tolerationSeconds"]
    )
    at = spec["failover"]["cluster"] or next(timed, None)
    if at and not scope.derived(_evicts):
        yield warning(
            at,
            "No ClusterTaintPolicy in the input adds a NoExecute taint, so cluster failover "
            "never starts.",
            "Add one that taints a cluster whose Ready condition is False or Unknown.",
        )

"""The KubeRay operator's feature gates, scheduler and watched namespaces."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.kinds import DEPLOYMENT
from rayfleet.checks.model.ray.cluster import RayClusterView, cluster_of
from rayfleet.checks.model.ray.operator import (
    DEFAULT_GATES,
    GATES_VERSION,
    operator_for,
    operator_of,
    operators_in,
)
from rayfleet.checks.rule import Fault, error, rule, unchecked, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.conventions.version_numbers import dotted
from rayfleet.spec.problems import choices, shown

_SCHEDULERS = ("volcano", "yunikorn", "kai-scheduler", "scheduler-plugins")
_GENERIC_GATES = ("AllAlpha", "AllBeta")
_GATED_KEYS = {
    "networkPolicy": "RayClusterNetworkPolicy",
    "tlsOptions": "RayClusterMTLS",
    "historyServerOptions": "RayClusterHistoryServer",
}


@rule("ray/invalid-operator-settings", HELM_RELEASE, DEPLOYMENT)
def invalid_operator_settings(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The KubeRay operator is given gates and a batch scheduler that it knows.

    It exits at start otherwise, as it does when the scheduler is chosen both by name and by the
    older switch.
    """
    operator = operator_of(subject)
    if operator is None:
        return
    current = operator.version is None or operator.version[:2] == GATES_VERSION
    for gate, (enabled, at) in operator.gates.items():
        if gate not in (*DEFAULT_GATES, *_GENERIC_GATES):
            yield (error if current else warning)(
                at,
                f"KubeRay {dotted(GATES_VERSION)} has no feature gate {shown(gate)}.",
                choices(gate, list(DEFAULT_GATES)),
            )
        elif enabled is None:
            yield error(at, f"The gate {gate} is neither true nor false.", f"Write {gate}=true.")
    if operator.scheduler is None:
        return
    name, at = operator.scheduler
    if name not in _SCHEDULERS:
        yield (error if current else warning)(
            at, f"KubeRay knows no batch scheduler {shown(name)}.", choices(name, _SCHEDULERS)
        )
    elif operator.legacy_scheduler is not None:
        yield error(
            operator.legacy_scheduler,
            "The batch scheduler is set both by name and by the older switch "
            "(batchScheduler.enabled, --enable-batch-scheduler), which the operator refuses.",
            "Keep only the name.",
        )
    elif operator.has_gate("KubernetesWAS"):
        yield error(at, "The gate KubernetesWAS excludes a batch scheduler.", "Keep one of them.")


@rule("ray/namespace-not-watched", *kinds.RAY_KINDS, needs_others=True)
def namespace_not_watched(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Ray object is in a namespace that the operator watches.

    Elsewhere it is stored and never looked at: no pods, no status and no events.
    """
    operators = scope.derived(operators_in)
    if operators and operator_for(subject, scope) is None:
        watched = ", ".join(sorted({name for o in operators for name in o.watched}))
        yield error(
            subject.body["metadata"]["namespace"],
            f"The KubeRay operator watches only {watched}, not the namespace {subject.namespace}.",
            "Add it to watchNamespace (--watch-namespace), or move the object.",
        )


@rule("ray/feature-gate-off", *kinds.RAY_KINDS, needs_others=True)
def feature_gate_off(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A feature that needs one of the operator's gates has it on.

    KubeRay refuses the object, or in the case of a RayCronJob never looks at it. Where the
    operator is not in the input, a gate that is off by default is reported as unchecked.
    """
    for gate, at, feature in _gated(cluster_of(subject), subject):
        operator = operator_for(subject, scope)
        fix = f"Add {{name: {gate}, enabled: true}} to the chart's featureGates."
        if operator and not operator.has_gate(gate):
            message = (
                f"{feature} needs the feature gate {gate}, which is off in {operator.subject}."
            )
            yield error(at, message, fix)
        elif not operator and not DEFAULT_GATES[gate]:
            yield unchecked(
                at,
                f"{feature} needs the feature gate {gate}, which is off by default; the "
                "operator is not in the input.",
                fix,
            )


def _gated(cluster: RayClusterView, subject: Subject) -> Iterator[tuple[str, Field, str]]:
    if subject.kind == kinds.RAY_CRON_JOB:
        yield "RayCronJob", subject.body["kind"], "A RayCronJob"
    for key, gate in _GATED_KEYS.items():
        if cluster.keys.get(key) is not None:
            yield gate, cluster.spec[key], key
    backend = cluster.spec["gcsFaultToleranceOptions"]["backend"]
    if backend.raw == "rocksdb":
        yield "GCSFaultToleranceEmbeddedStorage", backend, "The backend rocksdb"
    if cluster.job["deletionStrategy"]:
        yield "RayJobDeletionPolicy", cluster.job["deletionStrategy"], "deletionStrategy"
    for group in cluster.workers:
        if group.keys.get("suspend") is True:
            yield "RayJobDeletionPolicy", group.spec["suspend"], "A suspended worker group"
    if subject.kind == kinds.RAY_SERVICE:
        upgrade = subject.body["spec"]["upgradeStrategy"]["type"]
        if upgrade.raw == "NewClusterWithIncrementalUpgrade":
            yield "RayServiceIncrementalUpgrade", upgrade, "An incremental upgrade"

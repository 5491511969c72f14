"""Fields that the API server would refuse or drop."""

from collections.abc import Iterable

from rayfleet.checks.faults.schema.values import BAD_QUANTITY, INVALID_VALUE, WRONG_TYPE
from rayfleet.checks.faults.schema.walk import (
    INVALID_COMBINATION,
    MISSING_FIELD,
    UNKNOWN_FIELD,
    faults_of,
)
from rayfleet.checks.rule import Fault, rule
from rayfleet.checks.scope import Scope, Subject


@rule(UNKNOWN_FIELD, judges_patches=True)
def unknown_field(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """Every field exists at the place where it is written.

    A strict client refuses an unknown field. Helm and others let the API server drop it, so a
    `nodeSelector` one level too high is lost in silence. The fields are those of the pinned
    versions; waive the rule for an object that is meant for a newer operator.
    """
    return faults_of(UNKNOWN_FIELD, subject)


@rule(WRONG_TYPE, judges_patches=True)
def wrong_type(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """Every value has its field's type.

    The usual causes are a number or a boolean without quotes in `env`, labels, annotations or
    `rayStartParams`, a missing dash, and `cpu: 0.5` without quotes in a custom resource.
    """
    return faults_of(WRONG_TYPE, subject)


@rule(MISSING_FIELD)
def missing_field(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """Every required field that has no default is set.

    The API server refuses the object. Patches are exempt.
    """
    return faults_of(MISSING_FIELD, subject)


@rule(
    INVALID_VALUE,
    judges_patches=True,
    superseded_by=(
        "kubernetes/invalid-affinity",
        "kubernetes/invalid-toleration",
        "kubernetes/invalid-container-name",
        "kubernetes/invalid-mount",
        "kubernetes/invalid-volume",
        "kueue/invalid-quota",
        "volcano/invalid-hypernode",
        "volcano/invalid-task",
    ),
)
def invalid_value(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """Every value is within its field's choices, range, length and form.

    Inside a custom resource's pod template the API server accepts a wrong choice, such as
    `imagePullPolicy: always`, and refuses each pod that the operator makes from it later. This
    covers the names that fields refer to, addresses, durations, and lists whose items must differ.
    """
    return faults_of(INVALID_VALUE, subject)


@rule(INVALID_COMBINATION, superseded_by=("kubernetes/invalid-affinity", "kubernetes/invalid-env"))
def invalid_combination(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """Fields that depend on each other go together as the API server asks.

    Examples are `rollingUpdate` with the strategy Recreate, a `podFailurePolicy` for pods that
    restart, a claim with no size, and a LimitRange whose default is above its max.
    """
    return faults_of(INVALID_COMBINATION, subject)


@rule(BAD_QUANTITY, judges_patches=True)
def bad_quantity(subject: Subject, scope: Scope) -> Iterable[Fault]:
    """Every resource amount is a Kubernetes quantity.

    The suffixes are Ki, Mi, Gi, Ti, Pi and Ei, or n, u, m, k, M, G, T, P and E, with no space
    and no B.
    """
    return faults_of(BAD_QUANTITY, subject)

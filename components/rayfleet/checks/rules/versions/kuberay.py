"""Ray objects, against the version of the KubeRay operator."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.ray.operator import operator_for
from rayfleet.checks.rule import Fault, error, rule
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import ray_cluster_spec
from rayfleet.conventions.version_numbers import Version, dotted

_OLDEST_WITH_ALL = (1, 6, 0)


def _recent_features(subject: Subject) -> Iterator[tuple[str, Field, Version]]:
    """The features that an object uses, each with the release that added it, newest first."""
    cluster = ray_cluster_spec(subject)
    if subject.kind == kinds.RAY_CRON_JOB:
        yield "RayCronJob", subject.body["spec"], (1, 6, 0)
    yield "upgradeStrategy for a cluster", cluster["upgradeStrategy"], (1, 6, 0)
    yield "authOptions.secretName", cluster["authOptions"]["secretName"], (1, 6, 0)
    yield "authOptions", cluster["authOptions"], (1, 5, 1)
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        for key in ("resources", "labels"):
            yield f"{key} for a group", group[key], (1, 5, 0)


@rule("versions/kuberay-too-old", *kinds.RAY_KINDS, needs_others=True)
def kuberay_too_old(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The KubeRay operator is new enough for what the object uses.

    An older one refuses or ignores the field. The cluster then has no token, or mixes Ray versions
    after an edit.
    """
    operator = operator_for(subject, scope)
    if not operator or not operator.version or operator.version >= _OLDEST_WITH_ALL:
        return
    for feature, at, since in _recent_features(subject):
        if at and operator.version < since:
            yield error(
                at,
                f"KubeRay {dotted(operator.version)} has no {feature}.",
                f"Upgrade the operator to {dotted(since)} or later first.",
            )
            return

"""RayServices, apart from their Serve configuration."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.go_flags import is_positive_duration
from rayfleet.checks.model.ray.cluster import cluster_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.operators import INCREMENTAL
from rayfleet.spec.problems import choices, shown

_UPGRADES = ("NewCluster", INCREMENTAL, "None")
_TIMEOUT = "ray.io/initializing-timeout"


@rule("ray/invalid-service", kinds.RAY_SERVICE)
def invalid_service(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A RayService passes KubeRay's validation.

    Its head Service has no name of its own, since two clusters run during an upgrade; the upgrade
    type is known; the deletion delay is not negative; and `ray.io/initializing-timeout` is a
    positive duration.
    """
    cluster, spec = cluster_of(subject), subject.body["spec"]
    name = cluster.head.spec["headService"]["metadata"]["name"]
    if name.raw:
        yield error(name, "A RayService's headService cannot have a name.", "Remove it.")
    upgrade = spec["upgradeStrategy"]["type"]
    if (kind := upgrade.text()) is not None and kind not in _UPGRADES:
        yield error(
            upgrade, f"upgradeStrategy.type {shown(kind)} is unknown.", choices(kind, _UPGRADES)
        )
    delay = spec["rayClusterDeletionDelaySeconds"]
    if (delay.integer() or 0) < 0:
        yield error(delay, "rayClusterDeletionDelaySeconds is negative.", "Use 0 or more.")
    timeout = cluster.annotation(_TIMEOUT)
    if (text := timeout.text()) and not (
        is_positive_duration(text) or is_positive_duration(f"{text}s")
    ):
        yield error(timeout, f"{_TIMEOUT} is {shown(text)}.", "Write a duration such as 30m.")


@rule("ray/invalid-incremental-upgrade", kinds.RAY_SERVICE)
def invalid_incremental_upgrade(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An incremental upgrade has the autoscaler, a gateway class, an interval and a step.

    0 <= stepSizePercent <= maxSurgePercent <= 100. KubeRay otherwise starts no cluster.
    """
    strategy = subject.body["spec"]["upgradeStrategy"]
    options = strategy["clusterUpgradeOptions"]
    if strategy["type"].text() != INCREMENTAL:
        if options:
            yield warning(
                options, f"clusterUpgradeOptions apply only to {INCREMENTAL}.", "Set that type."
            )
        return
    if not cluster_of(subject).autoscaling:
        yield error(
            strategy["type"],
            f"{INCREMENTAL} needs Ray's autoscaler.",
            "Set enableInTreeAutoscaling: true.",
        )
    if not options["gatewayClassName"].raw:
        yield error(options, "clusterUpgradeOptions has no gatewayClassName.", "Set it.")
    if (options["intervalSeconds"].integer() or 0) <= 0:
        yield error(options["intervalSeconds"], "intervalSeconds is not above 0.", "Set it.")
    step = options["stepSizePercent"].integer()
    surge = options["maxSurgePercent"].integer() if options["maxSurgePercent"] else 100
    if step is None or surge is None or not 0 <= step <= surge <= 100:
        yield error(
            options["stepSizePercent"],
            f"stepSizePercent is {'not set' if step is None else step} and maxSurgePercent is "
            f"{surge}.",
            "Keep 0 <= stepSizePercent <= maxSurgePercent <= 100.",
        )

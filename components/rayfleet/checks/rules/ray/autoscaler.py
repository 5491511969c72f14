"""Ray's autoscaler."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model import shell
from rayfleet.checks.model.accessors import known
from rayfleet.checks.model.ray.cluster import UNBOUNDED, RayClusterView, by_name, cluster_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject

_V2_VARIABLE = "RAY_enable_autoscaler_v2"
_START_COMMAND = "KUBERAY_GEN_AUTOSCALER_START_CMD"
_PRIORITY_SINCE = (2, 56, 0)


def _v2_by_field(cluster: RayClusterView) -> bool:
    return cluster.spec["autoscalerOptions"]["version"].text() == "v2"


def _v2_by_variable(cluster: RayClusterView) -> bool:
    variable = cluster.head.env.get(_V2_VARIABLE)
    return variable is not None and variable["value"].text() in ("1", "true")


@rule("ray/autoscaler-conflict", *kinds.RAY_KINDS)
def autoscaler_conflict(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The autoscaler's settings agree with each other.

    KubeRay refuses a version given twice, v2 switched on by variable with autoscaling off, a
    suspended group under the autoscaler, a negative idle timeout and its own start variable.
    """
    cluster = cluster_of(subject)
    options = cluster.spec["autoscalerOptions"]
    if (variable := cluster.head.env.get(_V2_VARIABLE)) is not None:
        if cluster.autoscaling and options["version"]:
            yield error(
                variable,
                f"Both autoscalerOptions.version and {_V2_VARIABLE} are set.",
                "Remove the variable.",
            )
        elif not cluster.autoscaling and _v2_by_variable(cluster):
            yield error(
                variable,
                f"{_V2_VARIABLE} is on while enableInTreeAutoscaling is false.",
                "Set enableInTreeAutoscaling: true, or remove the variable.",
            )
    for group in cluster.workers:
        if group.keys.get("suspend") is True and cluster.autoscaling:
            yield error(
                group.spec["suspend"],
                f"With enableInTreeAutoscaling, {group} cannot have suspend: true.",
                "Set its minReplicas and maxReplicas to 0 instead.",
            )
    if options:
        if (options["idleTimeoutSeconds"].integer() or 0) < 0:
            at = options["idleTimeoutSeconds"]
            yield error(at, "idleTimeoutSeconds is negative.", "Use 0 or more.")
        if (command := by_name(options["env"]).get(_START_COMMAND)) is not None:
            yield error(command, f"KubeRay sets {_START_COMMAND} itself.", "Remove it.")


@rule("ray/autoscaler-restart-policy", *kinds.RAY_KINDS)
def autoscaler_restart_policy(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """With autoscaler v2, every restartPolicy is `Never` or unset.

    v2 takes one pod for one Ray node, so KubeRay refuses pods that restart in place. With v1 it
    only warns, of workers.
    """
    cluster = cluster_of(subject)
    version = cluster.spec["autoscalerOptions"]["version"].text() if cluster.autoscaling else None
    for group in {"v1": cluster.workers, "v2": cluster.groups}.get(version or "", ()):
        at = group.pod["restartPolicy"]
        if at.text() not in (None, "", "Never"):
            yield (error if version == "v2" else warning)(
                at,
                f"restartPolicy of {group} is {at.raw}, which does not suit autoscaler {version}.",
                "Use Never, or remove it.",
            )


@rule("ray/needs-autoscaler-v2", *kinds.RAY_KINDS)
def needs_autoscaler_v2(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A group's idleTimeoutSeconds and priority need autoscaler v2, written out.

    KubeRay refuses them otherwise, even where v2 is Ray's default. `priority` also needs
    rayVersion 2.56.0.
    """
    cluster = cluster_of(subject)
    for group in cluster.workers:
        if "idleTimeoutSeconds" not in group.keys and "priority" not in group.keys:
            continue
        timeout, priority = group.spec["idleTimeoutSeconds"], group.spec["priority"]
        if (timeout.integer() or 0) < 0:
            yield error(timeout, f"idleTimeoutSeconds of {group} is negative.", "Use 0 or more.")
        if priority.integer() and (lack := cluster.lacks_version(_PRIORITY_SINCE)):
            yield error(priority, f"priority {lack}.", "Set rayVersion, or remove priority.")
        if (timeout or priority.integer()) and not (
            _v2_by_field(cluster) or _v2_by_variable(cluster)
        ):
            at = timeout or priority
            yield error(
                at,
                f"{at.path[-1]} is set for {group}, but autoscaler v2 is not enabled.",
                "Set autoscalerOptions.version: v2.",
            )


@rule("ray/autoscaler-options-ignored", *kinds.RAY_KINDS)
def autoscaler_options_ignored(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """autoscalerOptions come with `enableInTreeAutoscaling: true`.

    Alone they start no autoscaler, and the cluster keeps its size.
    """
    cluster = cluster_of(subject)
    if cluster.keys.get("autoscalerOptions") and not cluster.autoscaling:
        yield warning(
            cluster.spec["autoscalerOptions"],
            "autoscalerOptions does nothing while enableInTreeAutoscaling is off.",
            "Set enableInTreeAutoscaling: true, or remove the options.",
        )


@rule("ray/autoscaler-cannot-start", *kinds.RAY_KINDS)
def autoscaler_cannot_start(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The autoscaler can read the cluster: it has a token, worker groups, and each group's CPU.

    The autoscaler's container otherwise exits with an error, and nothing scales.
    """
    cluster = cluster_of(subject)
    if not cluster.autoscaling:
        return
    if not cluster.spec["workerGroupSpecs"]:
        yield warning(
            cluster.spec["enableInTreeAutoscaling"],
            "enableInTreeAutoscaling is on and there are no workerGroupSpecs to scale, which "
            "makes the autoscaler fail.",
            "Add a worker group, or turn autoscaling off.",
        )
    token = cluster.head.pod["automountServiceAccountToken"]
    if token.raw is False and not cluster.spec["autoscalerOptions"]["volumeMounts"]:
        yield error(
            token,
            "automountServiceAccountToken is false on the head, so the autoscaler has no token "
            "for the API server.",
            "Remove it from the head. Workers can keep it.",
        )
    for group in cluster.groups:
        stated = (
            group.limits["cpu"]
            or group.resources["requests"]["cpu"]
            or group.params["num-cpus"]
            or group.spec["resources"]["CPU"]
        )
        if group.container and not stated:
            yield error(
                group.resources,
                f"The autoscaler cannot tell the CPU of {group}: it has no cpu limit or request "
                "and no num-cpus.",
                "Set a cpu limit on the Ray container.",
            )
        for flag in ("num-cpus", "num-gpus", "memory"):
            is_set = group.env.keys() & shell.variables(known(group.params[flag]))
            if is_set and "resources" not in group.keys:
                message = f"The autoscaler reads {flag} with no shell, and fails on a variable."
                yield error(group.params[flag], message, "Write a number, or leave it out.")


@rule("ray/unbounded-group", *kinds.RAY_KINDS)
def unbounded_group(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An autoscaled group has a maxReplicas.

    The default is 2147483647, so one runaway job can take the whole cluster or budget.
    """
    cluster = cluster_of(subject)
    for group in cluster.workers if cluster.autoscaling else ():
        if group.spec["maxReplicas"].integer() in (None, UNBOUNDED):
            yield warning(
                group.spec["maxReplicas"],
                f"The autoscaler may grow {group} without limit.",
                "Set maxReplicas.",
            )

"""The head and the worker groups: containers, counts, resources and labels."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.ray.cluster import UNBOUNDED, Group, RayClusterView, cluster_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import RAY_CLUSTER_LABEL, RAY_GROUP_LABEL, RAY_NODE_TYPE_LABEL
from rayfleet.conventions.names import is_label_key, is_label_value
from rayfleet.spec.problems import shown
from rayfleet.spec.quantity import parse_quantity

_RESOURCE_FLAGS = ("num-cpus", "num-gpus", "memory", "resources")
_MANAGED_LABELS = (RAY_CLUSTER_LABEL, RAY_NODE_TYPE_LABEL, RAY_GROUP_LABEL)


@rule("ray/no-container", *kinds.RAY_KINDS)
def no_container(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The head and each worker group have a container.

    KubeRay runs Ray in the first one, and refuses the whole cluster without it.
    """
    for group in cluster_of(subject).groups:
        if not group.container:
            yield error(
                group.pod["containers"],
                f"The template of {group} has no container.",
                "Add the Ray container under template.spec.containers.",
            )


@rule("ray/replica-bounds", *kinds.RAY_KINDS)
def replica_bounds(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """0 <= minReplicas <= maxReplicas in each worker group.

    The API server accepts other values; the operator then starts no pod of the cluster.
    """
    for group in cluster_of(subject).workers:
        low, high = _bounds(group)
        if min(low, high) < 0:
            key = "minReplicas" if low < 0 else "maxReplicas"
            yield error(group.spec[key], f"{key} of {group} is negative.", "Use 0 or more.")
        elif low > high:
            yield error(
                group.spec["minReplicas"],
                f"In {group}, minReplicas {low} is greater than maxReplicas {high}.",
                "Lower minReplicas or raise maxReplicas.",
            )


@rule("ray/replicas-out-of-range", *kinds.RAY_KINDS)
def replicas_out_of_range(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """`replicas` lies between minReplicas and maxReplicas.

    KubeRay silently runs the nearest bound instead. With Volcano, the gang still reserves
    resources for the number as written.
    """
    cluster = cluster_of(subject)
    for group in cluster.workers:
        replicas = group.spec["replicas"].integer()
        low, high = _bounds(group)
        if replicas is None or low > high or low <= replicas <= high:
            continue
        if replicas > high or not cluster.autoscaling:
            bound = f"maxReplicas {high}" if replicas > high else f"minReplicas {low}"
            yield warning(
                group.spec["replicas"],
                f"replicas {replicas} of {group} is beyond {bound}, which KubeRay runs instead.",
                "Move the bound, or bring replicas within it.",
            )


@rule("ray/group-never-starts", *kinds.RAY_KINDS)
def group_never_starts(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A worker group that may grow has something to grow it.

    Without `enableInTreeAutoscaling`, maxReplicas is only a bound: a group at 0 stays at 0, and
    work that needs it waits for ever.
    """
    cluster = cluster_of(subject)
    for group in cluster.workers:
        if group.keys.get("numOfHosts") == 0:
            yield warning(
                group.spec["numOfHosts"],
                f"numOfHosts of {group} is 0, so a replica has no pod.",
                "Use 1 or more.",
            )
        if group.keys.get("replicas") or group.keys.get("suspend") or cluster.autoscaling:
            continue
        low, high = _bounds(group)
        if low == 0 and high > 0:
            yield warning(
                group.spec["replicas"],
                f"replicas and minReplicas of {group} are 0 and enableInTreeAutoscaling is off, "
                "so it never gets a pod, whatever maxReplicas allows.",
                "Set replicas, or enableInTreeAutoscaling: true.",
            )


def _bounds(group: Group) -> tuple[int, int]:
    high = group.spec["maxReplicas"].integer()
    return group.spec["minReplicas"].integer() or 0, UNBOUNDED if high is None else high


@rule("ray/resources-set-twice", *kinds.RAY_KINDS)
def resources_set_twice(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A group states Ray's resources in `resources` or in rayStartParams, not in both.

    KubeRay refuses the cluster even when the two name different resources.
    """
    for group in cluster_of(subject).groups:
        if group.keys.get("resources"):
            for flag in filter(group.flags.get, _RESOURCE_FLAGS):
                yield error(
                    group.params[flag],
                    f"Both resources and rayStartParams.{flag} are set for {group}.",
                    "Move it to the group's resources (CPU, GPU, memory or a custom name).",
                )


@rule("ray/invalid-group-resource", *kinds.RAY_KINDS)
def invalid_group_resource(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A group's `resources` hold whole amounts, under names that Ray reads as meant.

    KubeRay skips an amount that it cannot parse and turns any name that ends in `gpu` into the
    GPU count. Ray's autoscaler knows only `CPU`, `GPU`, `TPU` and `memory`, in that spelling.
    """
    cluster = cluster_of(subject)
    for group in cluster.groups:
        if "resources" in group.keys:
            for name, at in group.spec["resources"].entries():
                yield from _group_resource(name, at, cluster)


def _group_resource(name: str, at: Field, cluster: RayClusterView) -> Iterator[Fault]:
    text, folded = at.text(), name.lower()
    if text is None:
        return
    try:
        amount = parse_quantity(text)
    except ValueError:
        yield warning(
            at, f"KubeRay skips {name}: {shown(text)} is not a quantity.", 'Write it like "2".'
        )
        return
    if amount < 0 or (amount.denominator != 1 and folded not in ("cpu", "gpu", "memory")):
        yield error(
            at,
            f"{name} is {text}, and a Ray node's resources are whole numbers of 0 or more.",
            "Use a whole number; tasks may still ask for fractions.",
        )
    elif folded.endswith("gpu") and folded != "gpu" and "/" not in name:
        yield error(
            at,
            f"KubeRay turns '{name}' into num-gpus because it ends in 'gpu', so Ray never has "
            "a custom resource of that name.",
            "Give it another ending.",
        )
    elif folded in ("cpu", "gpu") and not name.isupper() and cluster.autoscaling:
        yield warning(
            at, f"Ray's autoscaler takes '{name}' for a custom resource.", f"Write {name.upper()}."
        )


@rule("ray/invalid-group-label", *kinds.RAY_KINDS)
def invalid_group_label(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Ray node labels go in the group's `labels`, in Kubernetes label syntax.

    KubeRay refuses `rayStartParams.labels`, and a label that a pod could not carry.
    """
    for group in cluster_of(subject).groups:
        if "labels" in group.flags:
            yield error(
                group.params["labels"],
                f"KubeRay refuses rayStartParams.labels in {group}.",
                "Move them to the group's own labels.",
            )
        if "labels" not in group.keys:
            continue
        for key, at in group.spec["labels"].entries():
            if not (is_label_key(key) and is_label_value(at.text() or "")):
                yield error(
                    at,
                    f"The label {shown(key)}: {shown(at.raw)} of {group} is not valid.",
                    "Use at most 63 letters, digits, '-', '_' and '.'.",
                )


@rule("ray/managed-pod-label", *kinds.RAY_KINDS)
def managed_pod_label(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod template leaves alone the labels by which KubeRay finds its pods.

    KubeRay ignores `ray.io/cluster`, `ray.io/node-type` and `ray.io/group` there.
    """
    for group in cluster_of(subject).groups:
        labels = group.spec["template"]["metadata"]["labels"]
        if not labels:
            continue
        actual = (subject.name, "head" if group.is_head else "worker", group.name)
        for key, value in zip(_MANAGED_LABELS, actual, strict=True):
            if labels[key].text() not in (None, value):
                yield warning(
                    labels[key],
                    f"KubeRay sets {key} itself and ignores {shown(labels[key].raw)}.",
                    "Remove it, and select on a label of your own.",
                )

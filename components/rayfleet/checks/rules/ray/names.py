"""Names of Ray objects and of their groups."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.ray.cluster import HEAD_GROUP, cluster_of
from rayfleet.checks.rule import Fault, error, rule
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.names import is_dns_label, is_dns_subdomain, is_label_value
from rayfleet.spec.problems import shown

_MAX_LENGTH = {
    kinds.RAY_CLUSTER: 53,
    kinds.RAY_JOB: 47,
    kinds.RAY_SERVICE: 47,
    kinds.RAY_CRON_JOB: 36,
}
_GENERATED_SUFFIX = "xxxxx"


@rule("ray/invalid-name", *kinds.RAY_KINDS)
def invalid_name(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Ray object's name is a short DNS-1035 label.

    KubeRay derives Service names from it. The API server accepts any name, and the operator then
    starts nothing. The limits are 53 characters for a RayCluster, 47 for a RayJob or RayService
    and 36 for a RayCronJob.
    """
    metadata = subject.body["metadata"]
    at = metadata["name"] or metadata["generateName"]
    name = at.text()
    if not name:
        return
    if not metadata["name"]:
        name += _GENERATED_SUFFIX
    limit = _MAX_LENGTH[subject.kind]
    if len(name) > limit:
        yield error(
            at,
            f"The name has {len(name)} characters, and KubeRay allows no more than {limit}.",
            "Shorten it.",
        )
    elif not (is_dns_label(name) and name[0].isalpha()):
        yield error(
            at,
            f"The name '{name}' is not a valid DNS-1035 label, which KubeRay needs for Services.",
            "Start with a letter, and use only lower-case letters, digits and '-'.",
        )


@rule("ray/duplicate-group-name", *kinds.RAY_KINDS)
def duplicate_group_name(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each worker group has its own groupName, and none is `headgroup`.

    KubeRay finds a group's pods by that name, so two groups that share one delete and recreate
    each other's pods for ever.
    """
    seen = {HEAD_GROUP: "the head"}
    for group in cluster_of(subject).workers:
        if group.name in seen:
            yield error(
                group.spec["groupName"],
                f"groupName '{group.name}' is also that of {seen[group.name]}, so each counts "
                "the other's pods as its own.",
                "Give each group its own name.",
            )
        elif group.name:
            seen[group.name] = "an earlier worker group"


@rule("ray/invalid-group-name", *kinds.RAY_KINDS)
def invalid_group_name(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A groupName can be part of a pod's name and a label's value.

    Otherwise the API server refuses every pod of the group. With `networkPolicy` it must be a
    DNS-1123 label.
    """
    cluster = cluster_of(subject)
    for group in cluster.workers:
        if not group.name or is_dns_label(group.name):
            continue
        usable = is_label_value(group.name) and is_dns_subdomain(group.name.lower())
        if not usable or cluster.spec["networkPolicy"]:
            use = "its NetworkPolicy" if usable else "its pods"
            yield error(
                group.spec["groupName"],
                f"groupName {shown(group.name)} is not valid in the name of {use}.",
                "Use at most 63 lower-case letters, digits and '-'.",
            )

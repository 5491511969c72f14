"""The member clusters in the input, and the matching of cluster affinities against them."""

from dataclasses import dataclass

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import (
    items,
    known,
    labels_of,
    strings,
)
from rayfleet.checks.model.kubernetes.syntax import is_placeholder
from rayfleet.checks.model.selectors import meets, selects
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.names import is_dns_label
from rayfleet.render.karmada.names import OWN_QUEUES_ANNOTATION

CLUSTER = "cluster.karmada.io/Cluster"


@dataclass(frozen=True)
class Member:
    name: str
    labels: dict[str, str]
    fields: dict[str, list[str]]
    """Its values for each of provider, region, zone and cluster."""
    taints: list[Field]


def _member(cluster: Subject) -> Member:
    spec = cluster.body["spec"]
    values = {
        "cluster": [cluster.name],
        "provider": [known(spec["provider"])],
        "region": [known(spec["region"])],
        "zone": [known(zone) for zone in (spec["zone"], *items(spec["zones"]))],
    }
    fields = {key: list(filter(None, texts)) for key, texts in values.items()}
    return Member(cluster.name, labels_of(cluster), fields, items(spec["taints"]))


def members(scope: Scope) -> dict[str, Member]:
    return {cluster.name: _member(cluster) for cluster in scope.of_kind(CLUSTER)}


def with_own_queues(scope: Scope) -> set[str]:
    return {
        cluster.name
        for cluster in scope.of_kind(CLUSTER)
        if cluster.body["metadata"]["annotations"][OWN_QUEUES_ANNOTATION].raw == "true"
    }


def _meets_field(requirement: Field, member: Member) -> bool:
    key = requirement["key"].text() or ""
    results = [meets(requirement, {key: value}) for value in member.fields.get(key, ())]
    return all(results) if requirement["operator"].text() == "NotIn" else any(results)


def admitted(affinity: Field, scope: Scope) -> list[Member]:
    """The members that an affinity matches. An absent affinity matches all."""
    everyone = scope.derived(members)
    names, excluded = strings(affinity["clusterNames"]), strings(affinity["exclude"])
    return [
        member
        for name in dict.fromkeys(names) or everyone
        if (member := everyone.get(name))
        and name not in excluded
        and selects(affinity["labelSelector"], member.labels)
        and all(_meets_field(r, member) for r in affinity["fieldSelector"]["matchExpressions"])
    ]


def is_closed(affinity: Field, scope: Scope) -> bool:
    """Whether no member outside the input could meet it."""
    names = set(strings(affinity["clusterNames"]))
    return (
        bool(names) and names - set(strings(affinity["exclude"])) <= scope.derived(members).keys()
    )


def reach(affinity: Field, scope: Scope) -> set[str] | None:
    """The names of the clusters that it admits, or None if the input does not tell."""
    everyone = scope.derived(members)
    names = set(strings(affinity["clusterNames"])) - set(strings(affinity["exclude"]))
    if not everyone and not names:
        return None
    return {member.name for member in admitted(affinity, scope)} | (names - everyone.keys())


MEMBER_NAME_FIX = "Use at most 48 lower-case letters, digits and '-'."


def is_member_name(name: str) -> bool:
    return (len(name) <= 48 and is_dns_label(name)) or is_placeholder(name)

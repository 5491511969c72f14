"""Constraints between the pods of one workload: affinity, topology spread and host ports."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rayfleet.checks.field import Field
from rayfleet.checks.fit.search import MOST_ITEMS_SEARCHED
from rayfleet.checks.fit.workload import PodSet, Workload, count_or
from rayfleet.checks.model.node_matching import REQUIRED, selector_obstacles
from rayfleet.checks.model.nodes import Pool
from rayfleet.checks.model.selectors import selects
from rayfleet.conventions.labels import HOSTNAME_LABEL, RAY_NODE_LABEL

HostPort = tuple[int, str]
_RAY_METRICS_PORT = 8080


def host_ports(spec: Field) -> set[HostPort]:
    """The host ports that a pod binds on every address.

    With hostNetwork, each container port is one.
    """
    on_host = spec["hostNetwork"].flag()
    return {
        (number, port["protocol"].text() or "TCP")
        for container in spec["containers"]
        for port in container["ports"]
        if (number := port["hostPort"].integer() or (on_host and port["containerPort"].integer()))
        and port["hostIP"].text() in (None, "", "0.0.0.0")
    }


def ports_of(pods: PodSet) -> set[HostPort]:
    if not pods.has_ports:
        return set()
    ports = host_ports(pods.spec)
    if RAY_NODE_LABEL in pods.added_labels and pods.spec["hostNetwork"].flag():
        declared = (port["name"].text() for port in pods.spec["containers"][0]["ports"])
        if "metrics" not in declared:
            ports.add((_RAY_METRICS_PORT, "TCP"))
    return ports


def conflicts_in(workload: Workload, optimistic: bool) -> Iterator[tuple[PodSet, set[int]]]:
    """Each set, and the sets that it shares no node with, which may include itself."""
    sets, namespace = workload.sets, workload.subject.namespace or "default"
    ports = [ports_of(pods) for pods in sets]
    if not any(ports) and not any(pods.has_pod_constraints for pods in sets):
        yield from ((pods, set()) for pods in sets)
        return
    # Within one cycle Volcano minds only the anti-affinity of the pod that it is placing. So
    # only two pods that both ask for it are sure to be kept apart.
    enough = all if optimistic else any

    def are_apart(a: int, b: int) -> bool:
        return bool(ports[a] & ports[b]) or enough(
            HOSTNAME_LABEL in repelling_keys(sets[one], sets[other], namespace)
            for one, other in ((a, b), (b, a))
        )

    for index, pods in enumerate(sets):
        rivals = range(len(sets)) if len(sets) <= MOST_ITEMS_SEARCHED else [index]
        yield pods, {other for other in rivals if are_apart(index, other)}


def repelling_keys(pods: PodSet, other: PodSet, namespace: str) -> set[str]:
    """The topology keys over which required anti-affinity keeps `pods` away from `other`."""
    return {
        term["topologyKey"].text() or ""
        for term in pods.spec["affinity"]["podAntiAffinity"][REQUIRED]
        if _matches(term, pods, other, namespace)
    }


def _matches(term: Field, pods: PodSet, other: PodSet, namespace: str) -> bool:
    namespaces = [name.text() for name in term["namespaces"]]
    everywhere = term["namespaceSelector"].raw == {}
    if (namespaces or term["namespaceSelector"]) and not (everywhere or namespace in namespaces):
        return False
    if term["mismatchLabelKeys"] or (term["matchLabelKeys"] and other is not pods):
        return False
    return bool(term["labelSelector"]) and selects(term["labelSelector"], other.labels)


@dataclass(frozen=True)
class DomainLimit:
    most: int
    at: Field
    reason: str
    certain: bool
    """False where other pods that the selector matches could lift it."""


def domain_limits(pods: PodSet, slots: Mapping[Pool, int], namespace: str) -> Iterator[DomainLimit]:
    """`slots` is how many of the pods one node of each pool holds; 0 where they cannot land."""
    affinity = pods.spec["affinity"]
    usable = {pool: count for pool, count in slots.items() if count}
    for term in affinity["podAntiAffinity"][REQUIRED]:
        key = term["topologyKey"].text() or ""
        labelled = key != HOSTNAME_LABEL and all(key in pool.labels for pool in usable)
        if labelled and _matches(term, pods, pods, namespace):
            count = len({pool.labels[key] for pool in usable})
            reason = f"podAntiAffinity allows one in each {key}, and its nodes are in {count}"
            yield DomainLimit(count, term, reason, True)
    for term in affinity["podAffinity"][REQUIRED]:
        key = term["topologyKey"].text() or ""
        if _matches(term, pods, pods, namespace) and (domains := _domains(key, usable)):
            most = max(size for size, _ in domains)
            reason = f"podAffinity keeps them in one {key}, and the largest holds {most}"
            yield DomainLimit(most, term, reason, False)
    for constraint in _hard_spread(pods.spec):
        if _matches(constraint, pods, pods, namespace):
            yield from _skew_limit(constraint, pods, slots)


def needed_topology_keys(spec: Field) -> Iterator[tuple[tuple[str, ...], str]]:
    """The labels without which a node is refused outright, each after the field that needs it."""
    for constraint in _hard_spread(spec):
        yield ("topologySpreadConstraints",), constraint["topologyKey"].text() or HOSTNAME_LABEL
    for term in spec["affinity"]["podAffinity"][REQUIRED]:
        yield ("affinity", "podAffinity"), term["topologyKey"].text() or HOSTNAME_LABEL


def _hard_spread(spec: Field) -> list[Field]:
    constraints = spec["topologySpreadConstraints"]
    return [c for c in constraints if c["whenUnsatisfiable"].text() == "DoNotSchedule"]


def _skew_limit(
    constraint: Field, pods: PodSet, slots: Mapping[Pool, int]
) -> Iterator[DomainLimit]:
    # A node that the selector admits counts as a domain even if a taint keeps the pods off it.
    honours_taints = constraint["nodeTaintsPolicy"].text() == "Honor"
    any_node = constraint["nodeAffinityPolicy"].text() == "Ignore"
    counted = {
        pool: count
        for pool, count in slots.items()
        if count
        or (
            pool.min_count
            and not honours_taints
            and (any_node or not any(selector_obstacles(pods.spec, pool)))
        )
    }
    key = constraint["topologyKey"].text() or ""
    if domains := _domains(key, counted):
        skew = count_or(constraint["maxSkew"], 1)
        too_few = sum(count for _, count in domains) < count_or(constraint["minDomains"], 1)
        floor = 0 if too_few else min(size for size, _ in domains)
        most = sum(min(size, floor + skew) * count for size, count in domains)
        smallest = "there are fewer than minDomains" if too_few else f"the smallest holds {floor}"
        reason = f"topologySpreadConstraints allows a maxSkew of {skew} over {key}, and {smallest}"
        yield DomainLimit(most, constraint, reason, False)


def _domains(key: str, slots: Mapping[Pool, int]) -> list[tuple[int, int]]:
    """How many pods a domain holds, and how many such domains there are. Empty if not known."""
    if key == HOSTNAME_LABEL:
        return [(count, pool.max_count) for pool, count in slots.items()]
    if any(pool.may_have_label(key) for pool in slots):
        return []
    sizes: Counter[str] = Counter()
    for pool, count in slots.items():
        if key in pool.labels:
            sizes[pool.labels[key]] += count * pool.max_count
    return [(size, 1) for size in sizes.values()]

"""Karmada's policies: their defaults, the objects that they select, and their precedence."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from rayfleet.checks.field import Field, UnknownValueError
from rayfleet.checks.model.accessors import (
    having,
    items,
    known,
    labels_of,
    mapping,
    namespace_of,
)
from rayfleet.checks.model.karmada.members import reach
from rayfleet.checks.model.selectors import selects
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.scopes import CLUSTER_SCOPED

PROPAGATION = ("policy.karmada.io/PropagationPolicy", "policy.karmada.io/ClusterPropagationPolicy")
OVERRIDE = ("policy.karmada.io/OverridePolicy", "policy.karmada.io/ClusterOverridePolicy")
TAINT_POLICY = "policy.karmada.io/ClusterTaintPolicy"
CUSTOMIZATION = "config.karmada.io/ResourceInterpreterCustomization"

BY_KIND, BY_LABEL, BY_NAME = 1, 2, 3


class Match(NamedTuple):
    policy: Subject
    selector: Field
    precision: int


def is_namespaced(policy: Subject) -> bool:
    return "/Cluster" not in policy.kind


def selected_kind(selector: Field) -> str:
    """As `Subject.kind` spells it."""
    group = known(selector["apiVersion"]).rpartition("/")[0]
    return f"{group}/{known(selector['kind'])}".removeprefix("/")


def selector_namespace(policy: Subject, selector: Field) -> str | None:
    """None for every namespace."""
    return namespace_of(policy) if is_namespaced(policy) else selector["namespace"].text() or None


def objects(scope: Scope) -> dict[tuple[str, str | None], list[Subject]]:
    """By the bare kind in lower case and the name, and also under no name."""
    index: dict[tuple[str, str | None], list[Subject]] = defaultdict(list)
    for subject in scope.subjects:
        if kind := known(subject.body["kind"]).lower():
            index[kind, subject.name].append(subject)
            index[kind, None].append(subject)
    return index


def with_same_kind_and_name(
    selector: Field, scope: Scope, *, any_name: bool = False
) -> list[Subject]:
    name = None if any_name else selector["name"].text() or None
    return scope.derived(objects).get((known(selector["kind"]).lower(), name), [])


def has_type(selector: Field, subject: Subject) -> bool:
    return all(selector[key].raw == subject.body[key].raw for key in ("apiVersion", "kind"))


def in_namespace(subject: Subject, namespace: str | None) -> bool:
    if subject.kind in CLUSTER_SCOPED:
        return namespace is None
    return namespace in (None, namespace_of(subject))


def selected(policy: Subject, selector: Field, scope: Scope) -> Iterator[Subject]:
    namespace, named = selector_namespace(policy, selector), selector["name"].text()
    for subject in with_same_kind_and_name(selector, scope):
        labelled = named or selects(selector["labelSelector"], labels_of(subject))
        if labelled and has_type(selector, subject) and in_namespace(subject, namespace):
            yield subject


def matches(scope: Scope, policy_kinds: tuple[str, ...]) -> dict[Subject, list[Match]]:
    """For each object, every policy's most precise selector of it."""
    found: dict[Subject, dict[Subject, Match]] = defaultdict(dict)
    for policy in scope.of_kind(*policy_kinds):
        for selector in items(policy.body["spec"]["resourceSelectors"]):
            by_label = BY_LABEL if selector["labelSelector"] else BY_KIND
            match = Match(policy, selector, BY_NAME if known(selector["name"]) else by_label)
            # The policy's own rules report an unknown value as unchecked.
            with suppress(UnknownValueError):
                for subject in selected(policy, selector, scope):
                    if found[subject].get(policy, match).precision <= match.precision:
                        found[subject][policy] = match
    return {subject: list(by_policy.values()) for subject, by_policy in found.items()}


def _rank(match: Match) -> tuple[bool, int, int, str]:
    priority = match.policy.body["spec"]["priority"].raw
    explicit = priority if type(priority) is int else 0
    return not is_namespaced(match.policy), -explicit, -match.precision, match.policy.name


def claims(scope: Scope) -> dict[Subject, list[Match]]:
    """For each propagated object, the policies that want it. The first gets it."""
    return {s: sorted(found, key=_rank) for s, found in matches(scope, PROPAGATION).items()}


def _claimed(scope: Scope) -> dict[Subject, list[tuple[Subject, Field]]]:
    claimed = defaultdict(list)
    for subject, (winner, *_) in scope.derived(claims).items():
        claimed[winner.policy].append((subject, winner.selector))
    return claimed


def claimed_by(policy: Subject, scope: Scope) -> list[tuple[Subject, Field]]:
    """The objects that it propagates, each with the selector that picks it."""
    return scope.derived(_claimed).get(policy, [])


def affinities(policy: Subject) -> list[Field]:
    """The alternatives that the scheduler tries in turn. There is always one."""
    placement = policy.body["spec"]["placement"]
    return list(placement["clusterAffinities"]) or [placement["clusterAffinity"]]


def overflows(policy: Subject) -> list[Field]:
    return [term for terms in having(affinities(policy), "overflowAffinities") for term in terms]


def destinations(policy: Subject, scope: Scope) -> set[str] | None:
    """Every cluster that it might choose, or None if the input does not tell."""
    reaches = [reach(affinity, scope) for affinity in (*affinities(policy), *overflows(policy))]
    return None if None in reaches else {name for names in reaches for name in names or ()}


def override_rules(policy: Subject) -> list[Field]:
    """In the old form, the spec is itself the only rule."""
    spec = policy.body["spec"]
    return list(spec["overrideRules"]) or [spec]


def strategy(policy: Subject) -> str:
    """`Duplicated`, `Aggregated`, `dynamic` or `static`, after the CRD's and webhook's defaults."""
    scheduling = policy.body["spec"]["placement"]["replicaScheduling"]
    if not scheduling or scheduling["replicaSchedulingType"].text() == "Duplicated":
        return "Duplicated"
    if scheduling["replicaDivisionPreference"].text() == "Aggregated":
        return "Aggregated"
    return "dynamic" if scheduling["weightPreference"]["dynamicWeight"].text() else "static"


def spread_field(constraint: Field) -> str | None:
    default = None if constraint["spreadByLabel"].text() else "cluster"
    return constraint["spreadByField"].text() or default


def ignores_spread(policy: Subject) -> bool:
    weights = policy.body["spec"]["placement"]["replicaScheduling"]["weightPreference"]
    return strategy(policy) == "static" and (not weights or any(weights["staticWeightList"]))


def effective_spread(policy: Subject) -> dict[str | None, Field]:
    """The constraints by which the scheduler chooses, by field."""
    constraints = policy.body["spec"]["placement"]["spreadConstraints"]
    return {} if ignores_spread(policy) else {spread_field(c): c for c in constraints}


def customizations(scope: Scope) -> dict[tuple[str, str], Subject]:
    """The first one of each kind and operation."""
    found: dict[tuple[str, str], Subject] = {}
    for subject in scope.of_kind(CUSTOMIZATION):
        spec = subject.body["spec"]
        for operation in mapping(spec["customizations"]):
            found.setdefault((selected_kind(spec["target"]), operation), subject)
    return found


def may_choose_several(policy: Subject, scope: Scope) -> bool:
    spread = effective_spread(policy)
    if "cluster" in spread and spread["cluster"]["maxGroups"].integer() == 1:
        return False
    reaches = (reach(term, scope) for term in affinities(policy))
    return any(names is None or len(names) > 1 for names in reaches)


def is_divisible(kind: str, scope: Scope) -> bool:
    return (kind, "replicaResource") in scope.derived(customizations)

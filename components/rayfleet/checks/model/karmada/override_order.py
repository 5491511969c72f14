"""Applies override policies to their objects, in the order that Karmada does."""

from collections import defaultdict
from typing import Any, NamedTuple

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import is_ambiguous, known, mapping, namespace_of
from rayfleet.checks.model.karmada import policies
from rayfleet.checks.model.karmada.json_patch import MissingPathError, patched, steps_of
from rayfleet.checks.model.karmada.members import reach
from rayfleet.checks.model.karmada.policies import BY_KIND, OVERRIDE, Match, claims
from rayfleet.checks.scope import Scope, Subject, per_subject

_MAX_EARLIER_POLICIES = 20


class Application(NamedTuple):
    """One rule of a policy, and an object as it is when that rule's turn comes."""

    target: Subject
    overriders: Field
    alone: Any
    after_others: Any
    """With every earlier rule that may go to the same cluster."""


def _ordered_matches(scope: Scope) -> dict[Subject, list[Match]]:
    found = defaultdict(list, policies.matches(scope, OVERRIDE))
    for policy in scope.of_kind(*OVERRIDE):
        if not policy.body["spec"]["resourceSelectors"].raw:
            namespace = namespace_of(policy) if policies.is_namespaced(policy) else None
            for target in scope.derived(claims):
                if policies.in_namespace(target, namespace):
                    found[target].append(Match(policy, policy.body["spec"], BY_KIND))
    for each in found.values():
        each.sort(key=lambda m: (policies.is_namespaced(m.policy), m.precision, m.policy.name))
    return found


def targets_by_policy(scope: Scope) -> dict[Subject, list[tuple[Subject, list[Match]]]]:
    """For each policy, its objects, each with the policies that are applied before it."""
    targets = defaultdict(list)
    for target, found in _ordered_matches(scope).items():
        for index, match in enumerate([] if is_ambiguous(target, scope) else found):
            targets[match.policy].append((target, found[:index][-_MAX_EARLIER_POLICIES:]))
    return targets


def disjoint(one: set[str] | None, other: set[str] | None) -> bool:
    return one is not None and other is not None and not one & other


@per_subject
def applications(policy: Subject, scope: Scope) -> list[Application]:
    found = []
    rules = policies.override_rules(policy)
    for target, earlier in scope.derived(targets_by_policy).get(policy, ()):
        claim = scope.derived(claims).get(target)
        placed = policies.destinations(claim[0].policy, scope) if claim else None
        before = [each for match in earlier for each in policies.override_rules(match.policy)]
        for index, current in enumerate(rules):
            clusters = reach(current["targetCluster"], scope)
            if disjoint(clusters, placed):
                continue
            document = target.body.raw
            for other in (*before, *rules[:index]):
                if not disjoint(clusters, reach(other["targetCluster"], scope)):
                    document = _best_effort(document, other["overriders"])
            found.append(Application(target, current["overriders"], target.body.raw, document))
    return found


def with_metadata(document: Any, overriders: Field) -> Any:
    for part in ("labels", "annotations"):
        for each in overriders[f"{part}Overrider"]:
            for key, value in (
                mapping(each["value"]).items() if each["operator"].raw == "add" else ()
            ):
                document, _ = _attempt(document, "add", ["metadata", part, key], value)
    return document


def _attempt(
    document: Any, operator: str, steps: list[str], value: Any, *, defaults: bool = True
) -> tuple[Any, str | None]:
    try:
        return patched(document, operator, steps, value, defaults=defaults), None
    except MissingPathError as missing:
        return document, str(missing)


def patch_failures(
    document: Any, patches: Field, key: str, *, defaults: bool = True
) -> tuple[Any, dict[int, str]]:
    """The patched document, and why each patch that cannot be applied fails."""
    failures = {}
    for index, patch in enumerate(patches):
        if (path := patch[key].text() or "").startswith("/"):
            operator, value = known(patch["operator"]), patch["value"].raw
            document, why = _attempt(document, operator, steps_of(path), value, defaults=defaults)
            if why:
                failures[index] = why
    return document, failures


def _best_effort(document: Any, overriders: Field) -> Any:
    return patch_failures(with_metadata(document, overriders), overriders["plaintext"], "path")[0]

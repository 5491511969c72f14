"""Faults in references to Secrets, ConfigMaps, claims and service accounts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from rayfleet.checks.kinds import CLAIM
from rayfleet.checks.model.accessors import did_you_mean, find_one, known, namespace_of
from rayfleet.checks.model.kubernetes.references import Reference, keys_of
from rayfleet.checks.rule import Fault, error, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.wording import listed

_REFERRED_KINDS = ("Secret", "ConfigMap", CLAIM, "ServiceAccount")


def namespaces(scope: Scope) -> dict[tuple[str, str], list[str]]:
    namespaces = defaultdict(list)
    for subject in scope.of_kind(*_REFERRED_KINDS):
        namespaces[subject.kind, subject.name].append(namespace_of(subject))
    return namespaces


def missing_keys(subject: Subject, scope: Scope, wanted: Iterable[Reference]) -> Iterator[Fault]:
    for kind, name, keys in wanted:
        holder = find_one(scope, kind, known(name), subject.namespace) if keys else None
        held = keys_of(holder) if holder else None
        for key in keys:
            if held and known(key) and key.raw not in held:
                yield error(
                    key,
                    f"{holder} has no key '{key.raw}'; it has {listed(held, empty='none')}.",
                    f"{did_you_mean(key.raw, held)}Add the key, or name one that it has.",
                )


def misplaced(subject: Subject, scope: Scope, wanted: Iterable[Reference]) -> Iterator[Fault]:
    for kind, name, _ in wanted:
        elsewhere = scope.derived(namespaces).get((kind, known(name)))
        # An object with no namespace goes where kubectl or Kustomize puts it.
        if elsewhere and subject.namespace and not scope.find(kind, name.raw, subject.namespace):
            yield warning(
                name,
                f"{kind} '{name.raw}' is in namespace {listed(elsewhere)}, but is looked up in "
                f"{namespace_of(subject)}, where the input has none.",
                f"Create it in {namespace_of(subject)}: a reference cannot cross namespaces.",
            )

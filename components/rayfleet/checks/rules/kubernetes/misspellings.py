"""References that nearly name an object of the input."""

from collections import defaultdict
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import having, known, namespace_of, pods_of
from rayfleet.checks.model.kubernetes.references import references_of
from rayfleet.checks.model.mentions import unused
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.spec.problems import nearest, shown
from rayfleet.wording import listed

_CLUSTER_WIDE = (kinds.PRIORITY_CLASS, "PersistentVolume")
_NAMESPACED = ("Secret", "ConfigMap", "ServiceAccount", kinds.CLAIM)
_REFERRING = (*WORKLOAD_KINDS, kinds.CLAIM)
_MAX_COMPARED = 50

_Place = tuple[str, str]
"""A kind and a namespace."""


def _references(subject: Subject) -> Iterator[tuple[_Place, Field]]:
    for kind, name, _ in references_of(subject):
        yield (kind, namespace_of(subject)), name
    for name in having((pod.spec for pod in pods_of(subject)), "priorityClassName"):
        yield (kinds.PRIORITY_CLASS, "default"), name
    if subject.kind == kinds.CLAIM:
        yield ("PersistentVolume", "default"), subject.body["spec"]["volumeName"]


def _names(scope: Scope) -> dict[_Place, list[str]]:
    found = defaultdict(list)
    for one in scope.of_kind(*_NAMESPACED, *_CLUSTER_WIDE):
        found[one.kind, namespace_of(one)].append(one.name)
    return dict(found)


def _used(scope: Scope) -> set[tuple[_Place, str]]:
    subjects = scope.of_kind(*_REFERRING)
    return {(place, known(at)) for one in subjects for place, at in _references(one)}


@rule("kubernetes/misspelt-reference", *_REFERRING, needs_others=True)
def misspelt_reference(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """What a pod or a claim names is spelt like the object in the input.

    It is reported where a ServiceAccount, PriorityClass, Secret, ConfigMap, claim or volume is not
    in the input, and one with nearly that name is, which nothing uses. An unused PriorityClass or
    volume of any name is enough.
    """
    names = scope.derived(_names)
    for place, at in _references(subject) if names else ():
        (kind, namespace), name = place, known(at)
        if not name or place not in names or scope.find(kind, name, namespace):
            continue
        guess = nearest(name, names[place][:_MAX_COMPARED], 0.7)
        message = f"The {kind.rpartition('/')[2]} {shown(name)} is not in the input."
        if guess and (place, guess) not in scope.derived(_used):
            yield warning(at, message, f"Did you mean '{guess}'?")
        elif kind in _CLUSTER_WIDE and not name.startswith("system-") and unused(scope, kind):
            yield warning(at, message, f"Create it, or use {listed(unused(scope, kind))}.")

"""The fault for a label selector that matches nothing, with the closest match."""

from collections.abc import Collection, Iterator
from itertools import islice

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import known, labels_of, namespace_of
from rayfleet.checks.model.kubernetes.syntax import selector_text
from rayfleet.checks.model.kubernetes.targets import Target, Targets
from rayfleet.checks.model.schema.shapes import shape_of
from rayfleet.checks.model.selectors import selects
from rayfleet.checks.rule import Fault, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.conventions.scopes import CLUSTER_SCOPED
from rayfleet.wording import listed

_MAX_COMPARED = 200
_MAKE_PODS = tuple(
    f"monitoring.coreos.com/{kind}"
    for kind in ("Alertmanager", "Prometheus", "PrometheusAgent", "ThanosRuler")
)


def _opaque_namespaces(scope: Scope) -> set[str]:
    """Those with a chart, or with a kind whose operator may make pods that the input lacks."""
    return {
        namespace_of(subject)
        for subject in scope.subjects
        if subject.kind in (HELM_RELEASE, *_MAKE_PODS) or _is_foreign(subject)
    }


def _is_foreign(subject: Subject) -> bool:
    kind = subject.kind.rpartition("/")[2]
    is_known = shape_of(known(subject.body["apiVersion"]), kind) or subject.kind in CLUSTER_SCOPED
    return subject.is_object and "." in subject.kind and not is_known


def unmatched(
    at: Field,
    selector: Field,
    namespaces: Collection[str] | None,
    targets: Targets,
    scope: Scope,
    *,
    noun: str,
    widen: str,
) -> Iterator[Fault]:
    """Reports nothing if the input has no comparable object, since the match may be elsewhere."""
    if any(targets.selected(selector, namespaces)):
        return
    opening = f"selector {selector_text(selector)} matches no {noun}"
    if namespaces is not None and (other := next(targets.selected(selector, None), None)):
        yield warning(
            at,
            f"{opening} in namespace {listed(namespaces, empty='none')}. Those of {other.owner} "
            f"match, but are in namespace {namespace_of(other.owner)}.",
            widen,
        )
        return
    opaque = scope.derived(_opaque_namespaces)
    if opaque and (namespaces is None or opaque.intersection(namespaces)):
        return
    groups = [targets.all] if namespaces is None else [targets.by_namespace[n] for n in namespaces]
    own = (target for group in groups for target in islice(group, _MAX_COMPARED))
    candidates = [target for target in own if not target.owner.implied]
    wanted = selector["matchLabels"].texts()
    if any(key.startswith("ray.io/") for key in wanted):
        candidates = [target for target in candidates if target.owner.kind.startswith("ray.io/")]
    if candidates:
        closest = max(candidates, key=lambda target: _likeness(target, selector, wanted))
        yield warning(
            at,
            f"{opening} in the input. {_difference(closest, selector, wanted, noun)}",
            f"Select labels that the {noun} has, or add these to it.",
        )


def _likeness(target: Target, selector: Field, wanted: dict[str, str]) -> tuple[bool, int, int]:
    return (
        selects(selector, labels_of(target.owner)),
        len(wanted.items() & target.labels.items()),
        len(wanted.keys() & {*target.labels, *target.generated}),
    )


def _difference(target: Target, selector: Field, wanted: dict[str, str], noun: str) -> str:
    if selects(selector, labels_of(target.owner)):
        return f"{target.owner} has these labels itself, and does not pass them to its {noun}s."
    labels = {key: f"{start}<generated>" for key, start in target.generated.items() if start}
    labels |= target.labels
    shown = sorted(labels, key=lambda key: key not in wanted)
    return (
        f"The closest, of {target.owner}, has "
        f"{listed((f'{k}={labels[k]}' for k in shown[:4]), empty='none')}."
    )

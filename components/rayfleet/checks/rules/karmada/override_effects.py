"""The effects of override policies on the objects that they select."""

from collections.abc import Iterator
from typing import Any

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import known, mapping, name_of
from rayfleet.checks.model.embedded import parsed_yaml
from rayfleet.checks.model.karmada import policies
from rayfleet.checks.model.karmada.json_patch import MissingPathError, steps_of, value_at
from rayfleet.checks.model.karmada.members import reach
from rayfleet.checks.model.karmada.override_order import (
    applications,
    disjoint,
    patch_failures,
    targets_by_policy,
    with_metadata,
)
from rayfleet.checks.model.karmada.policies import OVERRIDE, claims
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import pod_templates
from rayfleet.render.late import Late
from rayfleet.wording import listed

_BUILT_IN_WORKLOADS = (
    "Pod", "apps/Deployment", "apps/ReplicaSet", "apps/DaemonSet", "apps/StatefulSet", "batch/Job",
)  # fmt: skip
_NUMBER_OR_TEXT = (
    "limits",
    "requests",
    "port",
    "targetPort",
    "rollingUpdate",
    "hard",
    "capability",
    "deserved",
)
_TYPE_NAMES = {dict: "a map", list: "a list", str: "text", int: "a number", bool: "true or false"}


def _missing(at: Field, operator: str, target: Subject, why: str) -> Fault:
    return error(
        at,
        f"{operator} at {at.raw} does not apply to {target}: {why}. The object then does not "
        "reach those clusters at all.",
        "Every overrider goes to every selected object, so give each kind its own policy. "
        "replace and remove need the path to exist, and add needs its parent.",
    )


@rule("karmada/override-path-missing", *OVERRIDE, needs_others=True)
def override_path_missing(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Every path of an override exists in every object that the policy selects.

    One patch that fails keeps the object from the cluster, with only an event to say so.
    """
    for target, overriders, *documents in applications(subject, scope):
        patches = overriders["plaintext"]
        alone, after = (
            patch_failures(with_metadata(document, overriders), patches, "path")[1]
            for document in documents
        )
        for index in sorted(alone.keys() & after.keys()):
            patch = patches[index]
            yield _missing(patch["path"], known(patch["operator"]), target, after[index])
        for image in overriders["imageOverrider"]:
            yield from _text_faults(image["predicate"]["path"], target, documents[1])
        for field in overriders["fieldOverrider"]:
            yield from _text_faults(field["fieldPath"], target, documents[1])
            yield from _embedded_faults(field, target, documents[1])


def _existing(document: Any, at: Field) -> Any:
    try:
        return value_at(document, steps_of(at.text() or ""))
    except MissingPathError:
        return None


def _text_faults(at: Field, target: Subject, document: Any) -> Iterator[Fault]:
    if (at.text() or "").startswith("/"):
        try:
            if not isinstance(value_at(document, steps_of(at.raw)), str | Late):
                yield _missing(at, "The overrider", target, "the value there is not a string")
        except MissingPathError as missing:
            yield _missing(at, "The overrider", target, str(missing))


def _embedded_faults(field: Field, target: Subject, document: Any) -> Iterator[Fault]:
    text = _existing(document, field["fieldPath"])
    patches = field["yaml"] or field["json"]
    inner = parsed_yaml(text).raw if type(text) is str else None
    if isinstance(inner, dict | list):
        for index, why in patch_failures(inner, patches, "subPath", defaults=False)[1].items():
            yield _missing(
                patches[index]["subPath"], known(patches[index]["operator"]), target, why
            )


@rule("karmada/override-changes-type", *OVERRIDE, needs_others=True)
def override_changes_type(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A plaintext override keeps the type of the value that it replaces.

    Nothing checks the result until a member refuses it. `add` on a list's own path replaces the
    list; end the path with `/-` to append.
    """
    for target, overriders, _, document in applications(subject, scope):
        for patch in overriders["plaintext"]:
            steps, operator = steps_of(patch["path"].text() or ""), known(patch["operator"])
            old, new = type(_existing(document, patch["path"])), type(patch["value"].raw)
            if not steps or operator == "remove" or old is new or {old, new} - _TYPE_NAMES.keys():
                continue
            if {old, new} == {str, int} and set(steps[-2:]).intersection(_NUMBER_OR_TEXT):
                continue
            yield warning(
                patch["value"],
                f"{patch['path'].raw} is {_TYPE_NAMES[old]} in {target}, and the value is "
                f"{_TYPE_NAMES[new]}, which the member is likely to refuse.",
                "End the path with /- to append." if old is list else f"Write {_TYPE_NAMES[old]}.",
            )


@rule("karmada/override-drops-entries", *OVERRIDE, needs_others=True)
def override_drops_entries(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """`add` does not name a map or a list that has entries already.

    It replaces the whole of it, and merges nothing. Use `replace` where that is meant.
    """
    for target, overriders, _, document in applications(subject, scope):
        for patch in overriders["plaintext"]:
            path, new = known(patch["path"]), patch["value"].raw
            old, is_item = _existing(document, patch["path"]), path.rpartition("/")[2].isdecimal()
            if patch["operator"].text() != "add" or is_item or type(old) is not type(new):
                continue
            if isinstance(old, dict | list) and (lost := [one for one in old if one not in new]):
                what = listed(lost) if isinstance(old, dict) else f"{len(lost)} of its items"
                yield warning(
                    patch["path"],
                    f"add at {path} replaces all that is there: {target} loses {what}.",
                    f"Add each entry at {path}/{'KEY' if isinstance(old, dict) else '-'}.",
                )


@rule("karmada/override-has-no-effect", *OVERRIDE, needs_others=True)
def override_has_no_effect(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An overrider changes something in the workloads that it is applied to.

    The image, command and args overriders know only Kubernetes' own workloads and skip Ray and
    Volcano objects. `replace` skips a label or annotation that is not there.
    """
    for target, overriders, _, document in applications(subject, scope):
        yield from _container_overriders(target, overriders)
        document = with_metadata(document, overriders)
        for part in ("labels", "annotations"):
            held = mapping(Field(document)["metadata"][part])
            for each in overriders[f"{part}Overrider"]:
                absent = [key for key in mapping(each["value"]) if key not in held]
                if absent and each["operator"].text() == "replace":
                    message = f"{part}Overrider replaces {listed(absent)}, which {target} lacks."
                    yield warning(each, message, "Use operator add.")


def _container_overriders(target: Subject, overriders: Field) -> Iterator[Fault]:
    names = [name_of(each) for pod in pod_templates(target) for each in pod.spec["containers"]]
    for key in ("imageOverrider", "commandOverrider", "argsOverrider") if names else ():
        for each in overriders[key]:
            if target.kind not in _BUILT_IN_WORKLOADS and not each["predicate"]:
                yield warning(
                    each,
                    f"{key} does not know where {target} keeps its containers, and skips it.",
                    "Give predicate.path." if key == "imageOverrider" else "Use plaintext.",
                )
            elif (name := each["containerName"].text()) and name not in names:
                message = (
                    f"{key} has containerName '{name}'; {target} has {listed(names, empty='none')}."
                )
                yield warning(each["containerName"], message, "Name one of those.")


@rule("karmada/override-off-placement", *OVERRIDE, needs_others=True)
def override_off_placement(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An override agrees with the placement of its objects.

    One that targets only clusters where they never go does nothing, and one that sets
    /spec/replicas undoes what the scheduler divided.
    """
    found = (
        scope.derived(claims).get(t) for t, _ in scope.derived(targets_by_policy).get(subject, ())
    )
    placers = list(dict.fromkeys(claim[0].policy for claim in found if claim))
    placed = [policies.destinations(policy, scope) for policy in placers]
    divider = next((p for p in placers if policies.strategy(p) != "Duplicated"), None)
    for each in policies.override_rules(subject):
        clusters = reach(each["targetCluster"], scope)
        if clusters and placed and all(names and disjoint(clusters, names) for names in placed):
            yield warning(
                each["targetCluster"],
                f"targetCluster is {listed(sorted(clusters), empty='none')}, where {placers[0]} "
                "places nothing.",
                "Target a cluster of the placement.",
            )
        for patch in each["overriders"]["plaintext"]:
            if patch["path"].raw == "/spec/replicas" and divider:
                message = f"This overrides /spec/replicas, which {divider} has Divided."
                yield warning(patch["path"], message, "Use weights, or Duplicated scheduling.")
            elif patch["path"].raw == "/spec/replicas" and patch["value"].raw == 0:
                message = "This sets replicas to 0, so those members get the workload and no pod."
                yield warning(patch["value"], message, "Leave them out of the placement instead.")

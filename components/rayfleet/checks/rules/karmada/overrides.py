"""The syntax of override policies, whatever they select."""

from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import mapping
from rayfleet.checks.model.karmada.policies import OVERRIDE, override_rules
from rayfleet.checks.model.kubernetes.syntax import label_problems
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.names import LABEL_FORM

_IDENTITY = ("/apiVersion", "/kind", "/metadata/name", "/metadata/namespace")


@rule("karmada/invalid-override", *OVERRIDE)
def invalid_override(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Overriders are well formed: paths are JSON pointers, and values suit their operators.

    `overrideRules` cannot be mixed with the older top-level `targetCluster` and `overriders`.
    """
    spec = subject.body["spec"]
    for key in ("targetCluster", "overriders") if spec["overrideRules"] else ():
        if any(mapping(spec[key]).values()):
            message = f"overrideRules and a top-level {key} cannot co-exist."
            yield error(spec[key], message, "Move it into a rule.")
    for each in override_rules(subject):
        overriders = each["overriders"]
        for patch in overriders["plaintext"]:
            yield from _pointer_faults(patch["path"])
            yield from _missing_value(patch)
            if (path := patch["path"].text()) in _IDENTITY:
                message = f"Karmada loses track of an object on a member once {path} is changed."
                yield warning(patch["path"], message, "Propagate a second object instead.")
        for image in overriders["imageOverrider"]:
            yield from _pointer_faults(image["predicate"]["path"])
            yield from _image_part_faults(image)
        for labels in overriders["labelsOverrider"]:
            for at, problem in label_problems(labels["value"]):
                yield error(at, problem, f"Use {LABEL_FORM}.")
        for field in overriders["fieldOverrider"]:
            yield from _field_faults(field)


def _pointer_faults(at: Field) -> Iterator[Fault]:
    if (path := at.text()) and not path.startswith("/"):
        message = f"The path '{path}' is not a JSON pointer."
        yield error(at, message, "Start it with / and separate steps by /, as in /spec/replicas.")


def _image_part_faults(image: Field) -> Iterator[Fault]:
    part, value = image["component"].text(), image["value"].text() or ""
    is_digest = value.startswith("sha256:")
    too_much = {"Tag": "/" in value or (":" in value and not is_digest), "Repository": ":" in value}
    if too_much.get(part or "") and image["operator"].text() != "remove":
        message = f"'{value}' is more than a {part}, so the image that results is invalid."
        yield error(image["value"], message, "Override Registry, Repository and Tag one by one.")


def _missing_value(patch: Field) -> Iterator[Fault]:
    operator = patch["operator"].text()
    if operator in ("add", "replace") and "value" not in mapping(patch):
        yield error(patch, f"{operator} needs a value.", "Add value, or use remove.")


def _field_faults(field: Field) -> Iterator[Fault]:
    yield from _pointer_faults(field["fieldPath"])
    if any(field["json"]) == any(field["yaml"]):
        yield error(field, "A fieldOverrider has exactly one of json and yaml.", "Give it one.")
    for patch in (*field["json"], *field["yaml"]):
        yield from _pointer_faults(patch["subPath"])
        yield from _missing_value(patch)
        if patch["operator"].text() == "remove" and patch["value"]:
            yield error(patch["value"], "remove takes no value.", "Delete value.")

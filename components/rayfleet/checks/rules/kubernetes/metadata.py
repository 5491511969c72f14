"""Names and labels of any object."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import having, known, mapping, namespace_of, pods_of
from rayfleet.checks.model.kubernetes.syntax import is_placeholder, label_problems
from rayfleet.checks.model.schema.shapes import shape_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.conventions.names import (
    DNS_LABEL_FORM,
    LABEL_FORM,
    is_dns_label,
    is_dns_subdomain,
    is_label_key,
)

_NAMED_BY_LABEL = ("Namespace", "Service", kinds.STATEFUL_SET)
_NAMED_FREELY = ("rbac.", "policy/", "Event", "storage.k8s.io/CSI", "networking.k8s.io/IPAddress")
# Labels hold these names, a CronJob's with a suffix.
_LONGEST = {"batch/Job": 63, "batch/CronJob": 52, kinds.NODE_POOL: 63, kinds.EC2_NODE_CLASS: 63}


def _is_filled_in_later(name: str) -> bool:
    return is_placeholder(name) or name.isupper() or bool(re.search("[A-Z]_[A-Z]{3}", name))


def _is_named_by_subdomain(subject: Subject) -> bool:
    shape = shape_of(known(subject.body["apiVersion"]), known(subject.body["kind"]))
    return shape is not None and not subject.kind.startswith(_NAMED_FREELY)


@rule("kubernetes/invalid-name")
def invalid_name(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An object's name and namespace are in lower case, with no `_`, and not too long."""
    metadata = subject.body["metadata"]
    name, namespace = known(metadata["name"]), known(metadata["namespace"])
    if subject.kind in _NAMED_BY_LABEL:
        valid, form = is_dns_label(name), DNS_LABEL_FORM
    elif subject.kind in WORKLOAD_KINDS or _is_named_by_subdomain(subject):
        valid, form = is_dns_subdomain(name), "lower-case letters, digits, '-' and '.'"
    else:
        return
    if name and not valid and not _is_filled_in_later(name):
        yield error(metadata["name"], f"'{name}' is not a valid name.", f"Use {form}.")
    elif len(name) > (most := _LONGEST.get(subject.kind, len(name))):
        message = f"The name has {len(name)} characters; this kind's may have {most}."
        yield error(metadata["name"], message, "Shorten it.")
    elif subject.kind == "Service" and name[:1].isdigit():
        message = "Kubernetes 1.35 and older refuse a Service whose name starts with a digit."
        yield warning(metadata["name"], message, "Start it with a letter.")
    if namespace and not is_dns_label(namespace) and not _is_filled_in_later(namespace):
        message = f"'{namespace}' is not a valid namespace."
        yield error(metadata["namespace"], message, f"Use {DNS_LABEL_FORM}.")


@rule("kubernetes/invalid-label")
def invalid_label(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Labels, node selectors and the keys of annotations have the form that Kubernetes allows.

    Those in a Ray or Volcano template are checked only when the operator creates the pod.
    """
    pods = pods_of(subject)
    owners = [subject.body, *(pod.template.template for pod in pods if subject.kind != "Pod")]
    metadata = having(owners, "metadata")
    for labels in (*having(metadata, "labels"), *having((p.spec for p in pods), "nodeSelector")):
        for at, problem in label_problems(labels):
            yield error(at, problem, f"Use {LABEL_FORM}. A key may start with a DNS name and '/'.")
    for annotations in having(metadata, "annotations"):
        for key in map(str, mapping(annotations)):
            if not is_label_key(key.lower()) and not is_placeholder(key):
                message = f"'{key}' is not a valid annotation key."
                yield error(annotations[key], message, f"Use an optional prefix/ and {LABEL_FORM}.")


def _first_definitions(scope: Scope) -> dict[tuple[str, str, str], Subject]:
    own = (subject for subject in reversed(scope.subjects) if not subject.implied)
    return {(subject.kind, namespace_of(subject), subject.name): subject for subject in own}


@rule("kubernetes/duplicate-object", needs_others=True)
def duplicate_object(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An object is defined once, or the same way each time.

    `kubectl apply` lets the last definition replace the others without a word.
    """
    at = subject.body["metadata"]["name"]
    if subject.implied or not known(at):
        return
    first = scope.derived(_first_definitions)[subject.kind, namespace_of(subject), subject.name]
    if first is not subject and first.body.raw != subject.body.raw:
        where = first.locate(())
        yield warning(
            at,
            f"Duplicate of another {subject}{f' at {where}' if where else ''}, with other "
            "content. Only the last one applied remains.",
            "Rename or remove one.",
        )

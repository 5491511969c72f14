"""The Secrets, ConfigMaps, claims and accounts that a pod names."""

import base64
from collections.abc import Iterator

from rayfleet.checks.faults.references import misplaced, missing_keys, namespaces
from rayfleet.checks.model.accessors import (
    known_texts,
)
from rayfleet.checks.model.kubernetes.references import references_of
from rayfleet.checks.model.kubernetes.syntax import is_placeholder
from rayfleet.checks.rule import Fault, error, rule
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.spec.quantity import MI


@rule("kubernetes/missing-key", *WORKLOAD_KINDS, needs_others=True)
def missing_key(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A key that a pod reads is in its Secret or ConfigMap, where that is in the input.

    Otherwise the pod stays in CreateContainerConfigError or ContainerCreating.
    """
    if scope.derived(namespaces):
        yield from missing_keys(subject, scope, references_of(subject))


@rule("kubernetes/reference-in-other-namespace", *WORKLOAD_KINDS, needs_others=True)
def reference_in_other_namespace(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod's Secrets, ConfigMaps, claims and ServiceAccount are in its own namespace.

    It is reported when the input has an object of that name only somewhere else.
    """
    if scope.derived(namespaces):
        yield from misplaced(subject, scope, references_of(subject))


@rule("kubernetes/secret-not-base64", "Secret")
def secret_not_base64(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The values under a Secret's `data` are base64."""
    data = subject.body["data"]
    for key, value in known_texts(data).items():
        try:
            base64.b64decode(value.replace("\n", "").replace("\r", ""), validate=True)
        except ValueError:
            if not is_placeholder(value) and not value.startswith("ENC["):
                message = f"The value of '{key}' is not base64, so the Secret is refused."
                yield error(data[key], message, "Encode it, or move it to stringData.")


@rule("kubernetes/data-too-large", "ConfigMap", "Secret")
def data_too_large(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A ConfigMap or Secret holds at most 1 MiB. The API server refuses more."""
    plain, encoded = ("stringData", "data") if subject.kind == "Secret" else ("data", "binaryData")
    in_base64 = known_texts(subject.body[encoded])
    sizes = {
        key: len("".join(text.split()).rstrip("=")) * 3 // 4 for key, text in in_base64.items()
    }
    for key, text in known_texts(subject.body[plain]).items():
        sizes[key] = len(text.encode(errors="replace"))
    if (total := sum(sizes.values())) > MI:
        yield error(
            subject.body[plain] or subject.body[encoded],
            f"It holds {total:,} bytes, above the limit of 1 MiB.",
            "Split it, or put large files in the image or on a volume.",
        )

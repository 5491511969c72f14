"""The Pod Security level that a namespace enforces."""

from rayfleet.checks.model.accessors import find_one, labels_of
from rayfleet.checks.scope import Scope
from rayfleet.conventions.labels import POD_SECURITY_LABEL


def enforced_level(scope: Scope, namespace: str) -> str | None:
    """`baseline` or `restricted`, if the Namespace is in the input and enforces one."""
    found = find_one(scope, "Namespace", namespace)
    level = labels_of(found).get(POD_SECURITY_LABEL) if found else None
    return level if level in ("baseline", "restricted") else None

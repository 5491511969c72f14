"""Roles and their bindings, which the API server accepts whether or not they grant anything."""

from collections import defaultdict
from collections.abc import Iterator

from rayfleet.checks.model.accessors import known, name_of, namespace_of, strings
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.wording import listed

_RBAC = "rbac.authorization.k8s.io"
_GROUPS = {
    **dict.fromkeys(("rayclusters", "rayjobs", "rayservices", "raycronjobs"), "ray.io"),
    **dict.fromkeys(("propagationpolicies", "overridepolicies"), "policy.karmada.io"),
}
_PLURALS = {
    plural.removesuffix("s"): plural for plural, group in _GROUPS.items() if group == "ray.io"
}


@rule("kubernetes/role-grants-nothing", f"{_RBAC}/Role", f"{_RBAC}/ClusterRole")
def role_grants_nothing(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A role names Ray's and Karmada's resources in the plural, under their own API group.

    Any other spelling is accepted, and its holder is then Forbidden.
    """
    for grant in subject.body["rules"]:
        groups = strings(grant["apiGroups"])
        for at in grant["resources"]:
            name = known(at).partition("/")[0]
            plural = _PLURALS.get(name.lower(), name.lower())
            if plural not in _GROUPS:
                continue
            if name != plural:
                yield warning(at, f"No resource is named {name}.", f"Write {plural}.")
            elif {_GROUPS[plural], "*"}.isdisjoint(groups):
                message = f"{name} are in the API group {_GROUPS[plural]}, which this rule lacks."
                yield warning(at, message, "Add it to apiGroups.")


def _accounts(scope: Scope) -> dict[str, list[str]]:
    """For each name of a service account, the namespaces that have one."""
    namespaces = defaultdict(list)
    for account in scope.of_kind("ServiceAccount"):
        namespaces[account.name].append(account.namespace or "")
    return namespaces


@rule(
    "kubernetes/binding-misses-account",
    f"{_RBAC}/RoleBinding",
    f"{_RBAC}/ClusterRoleBinding",
    needs_others=True,
)
def binding_misses_account(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A binding names a ServiceAccount in the namespace where the input has it."""
    for holder in subject.body["subjects"]:
        name = name_of(holder) if holder["kind"].raw == "ServiceAccount" else ""
        found = scope.derived(_accounts).get(name) if name != "default" else None
        wanted = holder["namespace"].text() or namespace_of(subject)
        # One with no namespace goes wherever it is applied.
        if found and wanted not in found and "" not in found:
            yield warning(
                holder["namespace"],
                f"ServiceAccount '{name}' is in namespace {listed(found)}, not in {wanted}.",
                "Name its namespace.",
            )

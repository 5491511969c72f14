"""Names that two workloads derive, or that one derives and another object has."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import find_one, known, labels_of, mapping, namespace_of
from rayfleet.checks.model.derived_names import (
    NAMING_KINDS,
    Derived,
    derived_names,
    first_takers,
    numbered_pods,
)
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import RAY_CLUSTER_LABEL

_TOKEN_KEY = "auth_token"


@rule("kubernetes/derived-name-collision", *NAMING_KINDS, needs_others=True)
def derived_name_collision(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """What an operator makes for a workload has a name that nothing else in its namespace has.

    Volcano names pods `<job>-<task>-<index>`, and its plugins make a Service, a ConfigMap and a
    Secret. KubeRay makes `<name>-head-svc` for clusters, jobs and services alike, a Job for a
    RayJob, and for a cluster a token Secret and a RoleBinding from the last 50 characters of its
    name. Neither reports a collision: a workload gets no pods, or takes the other's object.
    """
    reported = {str(subject)}
    for one in () if subject.implied else scope.derived(derived_names)[subject]:
        first = scope.derived(first_takers)[namespace_of(subject), one.kind, one.name]
        other = _object_named(one, scope) if first.owner is subject else first.owner
        if other is None or str(other) in reported:
            continue
        reported.add(str(other))
        if other is first.owner:
            message = f"It needs the {one}, and so does {other}. Only one of them can have it."
            yield error(one.at, message, "Rename one, or give it another namespace.")
        elif one.kind == "Service" and subject.kind in (kinds.RAY_JOB, kinds.RAY_SERVICE):
            message = f"KubeRay makes the {one} for it, and would take over {other}."
            yield warning(one.at, message, "Give your own Service another name.")
        else:
            message = f"It needs the name of {other} for an object of its own."
            yield error(one.at, message, "Rename one, or give it another namespace.")


def _object_named(one: Derived, scope: Scope) -> Subject | None:
    """An object in the input that has the name, and is not a fit substitute."""
    namespace = namespace_of(one.owner)
    if one.pods:
        pods = scope.derived(numbered_pods).get((namespace, one.name), {})
        found = next((pod for index, pod in pods.items() if index < one.pods), None)
    else:
        found = find_one(scope, one.kind, one.name, namespace)
    # With an owner, it was exported from a cluster, and is the very object.
    if found is None or found.partial or found.body["metadata"]["ownerReferences"].raw:
        return None
    return None if _is_substitute(found, one.owner) else found


def _is_substitute(found: Subject, owner: Subject) -> bool:
    """The operators use these as they find them."""
    if owner.kind == kinds.VOLCANO_JOB:
        return found.kind == "Service" and known(found.body["spec"]["clusterIP"]) == "None"
    if found.kind == "Service":
        return RAY_CLUSTER_LABEL in labels_of(found)
    if found.kind == "Secret":
        keys = {*mapping(found.body["data"]), *mapping(found.body["stringData"])}
        return not keys or _TOKEN_KEY in keys
    return found.kind.endswith(("RoleBinding", "Ingress"))

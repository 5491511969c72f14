"""A team's own stack: validates it, and merges its workloads into the platform's sections."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from rayfleet.fieldpath import FieldPath
from rayfleet.spec.cluster import ExistingClusterSpec
from rayfleet.spec.freeform import leaves
from rayfleet.spec.problems import Problem, SpecError, choices, problems_in
from rayfleet.spec.stack import CIPHERTEXT_KEY, SECRETS_SECTION, StackSpec
from rayfleet.spec.teams.defaults import (
    WORKLOAD_KEYS,
    Raw,
    raw_list,
    raw_map,
    with_workloads_edited,
)
from rayfleet.spec.teams.section import clusters_of, log_store_name
from rayfleet.spec.teams.team import STORES_ACCOUNT

_OWN_SECTIONS = ("clusters", *WORKLOAD_KEYS, SECRETS_SECTION, "waivers")
_CONNECTION_KEYS = ("stack", "team", "context", "kubeconfig")
_NOT_SHARED = ("manifests", "waivers", "allowDeletion")
_FROM_CONFIG = "fromConfig"


@dataclass(frozen=True)
class Tenancy:
    """Which team a stack belongs to, and which platform it deploys onto."""

    team: str
    stack: str
    """The name of the platform's stack."""
    connections: Mapping[str, ExistingClusterSpec]
    """How the team's stack connects to each of its clusters, by the cluster's name."""

    def at(self, key: str) -> FieldPath:
        return ("clusters", next(iter(self.connections)), "existing", key)


def tenancy_of(sections: Raw) -> Tenancy | None:
    """None unless this is a team's stack. Raises SpecError."""
    clusters = raw_map(sections.get("clusters"))
    written = {name: raw_map(raw_map(one).get("existing")) for name, one in clusters.items()}
    if not any("team" in connection for connection in written.values()):
        return None
    problems = list(_platform_only_keys(sections, (), _OWN_SECTIONS))
    for section, keys in WORKLOAD_KEYS.items():
        problems += _platform_only_keys(sections.get(section, {}), (section,), keys)
    connections = {}
    for name, connection in written.items():
        at = ("clusters", name, "existing")
        problems += _platform_only_keys(clusters[name], at[:2], at[2:])
        problems += _platform_only_keys(connection, at, _CONNECTION_KEYS)
        try:
            meant = connection | ExistingClusterSpec.corrected_keys(connection)
            known = {key: meant[key] for key in _CONNECTION_KEYS if key in meant}
            connections[name] = ExistingClusterSpec.model_validate(known)
        except ValidationError as error:
            problems += (problem.under(*at) for problem in problems_in(error))
    owners = {(connection.team, connection.stack) for connection in connections.values()}
    if teamless := [name for name, connection in connections.items() if not connection.team]:
        key = ("clusters", teamless[0], "existing", "team")
        problems.append(
            Problem(key, "In a team's stack, every cluster needs `team`.", "Name the team.")
        )
    elif len(owners) > 1:
        message = "The clusters name different teams or platform stacks."
        problems.append(Problem(("clusters",), message, "Give each the same stack and team."))
    if problems:
        raise SpecError(problems)
    ((team, stack),) = owners
    return Tenancy(team or "", stack or "", connections)


def shared_sections(sections: Raw) -> Raw:
    """A platform's sections as teams see them: no workloads, waivers or values of secrets."""
    shared = {name: section for name, section in sections.items() if name not in _NOT_SHARED}
    for name in WORKLOAD_KEYS.keys() & shared.keys():
        shared[name] = {k: v for k, v in shared[name].items() if k not in WORKLOAD_KEYS[name]}
    # An ingress names workloads.
    shared["clusters"] = {
        name: {key: value for key, value in cluster.items() if key != "ingress"}
        for name, cluster in shared["clusters"].items()
    }
    if SECRETS_SECTION in shared:
        shared[SECRETS_SECTION] = {name: {CIPHERTEXT_KEY: "-"} for name in shared[SECRETS_SECTION]}
    return shared


def on_platform(
    own: Raw, tenancy: Tenancy, platform: StackSpec, shared: Raw, problems: list[Problem]
) -> Raw:
    """The platform's sections with the team's workloads in them. Adds to `problems`, and raises
    SpecError if the platform lacks the team, one of its clusters or KubeRay."""
    if mismatches := list(_platform_mismatches(own, tenancy, platform)):
        raise SpecError(mismatches)
    namespace = platform.teams[tenancy.team].namespace_of(tenancy.team)
    only = {"cluster": next(iter(tenancy.connections))} if len(tenancy.connections) == 1 else {}

    def edit(origin: FieldPath, workload: Raw) -> Raw:
        workload = {"namespace": namespace, **only} | workload
        if "rayCluster" not in workload and _uses_a_bucket(origin, workload, platform):
            # Creating an IAM role for the workload would need AWS permissions that teams lack.
            workload.setdefault("serviceAccount", STORES_ACCOUNT)
        found = _workload_problems(workload, tenancy, namespace, raw_map(own.get(SECRETS_SECTION)))
        problems.extend(problem.under(*origin) for problem in found)
        return {key: value for key, value in workload.items() if key != "placement"}

    edited = with_workloads_edited(own, edit)
    sections = shared | {"storage": with_delivered_keys(shared.get("storage", {}))}
    for name in (*WORKLOAD_KEYS, SECRETS_SECTION, "waivers"):
        if name in own:
            mergeable = isinstance(edited[name], dict)
            sections[name] = shared.get(name, {}) | edited[name] if mergeable else edited[name]
    return sections


def _uses_a_bucket(origin: FieldPath, workload: Raw, platform: StackSpec) -> bool:
    used = [*raw_list(workload.get("stores")), *raw_list(workload.get("readOnlyStores"))]
    if origin[0] == "ray":
        used.append(log_store_name(platform))
    return any(store.s3 and name in used for name, store in platform.storage.items())


def _platform_only_keys(data: Any, at: FieldPath, own: tuple[str, ...]) -> Iterator[Problem]:
    for key in raw_map(data):
        if key not in own:
            message = f"A team's stack cannot set '{key}': it holds only workloads."
            yield Problem((*at, key), message, f"Remove it. {choices(str(key), own)}")


def _platform_mismatches(own: Raw, tenancy: Tenancy, platform: StackSpec) -> Iterator[Problem]:
    if (team := platform.teams.get(tenancy.team)) is None:
        message = f"Stack {tenancy.stack} has no team '{tenancy.team}'."
        yield Problem(tenancy.at("team"), message, choices(tenancy.team, sorted(platform.teams)))
        return
    clusters = clusters_of(platform, team)
    for name, connection in tenancy.connections.items():
        if name not in clusters:
            message = f"Team {tenancy.team} is on no cluster '{name}' of stack {tenancy.stack}."
            yield Problem(("clusters", name), message, choices(str(name), clusters))
        elif (
            (platforms_own := platform.clusters[name].existing)
            and platforms_own.output
            and not connection.context
        ):
            message = "The platform reaches this cluster with credentials of its own."
            yield Problem(("clusters", name, "existing", "context"), message, "Name your context.")
    if "ray" in own and not platform.ray:
        message = f"Stack {tenancy.stack} has no KubeRay."
        yield Problem(("ray",), message, "Add rayfleet:ray to it.")


def _workload_problems(
    workload: Raw, tenancy: Tenancy, namespace: str, secrets: Raw
) -> Iterator[Problem]:
    if workload["namespace"] != namespace:
        message = f"Team {tenancy.team} has only the namespace {namespace}."
        yield Problem(("namespace",), message, "Remove it.")
    if "expose" in workload or workload.get("upgrade") == "incremental":
        key = "expose" if "expose" in workload else "upgrade"
        message = "A team may not create the Ingresses, routes and Services that this needs."
        yield Problem((key,), message, "Have the platform's stack hold this service.")
    if "placement" in workload:
        yield Problem(
            ("placement",),
            "A team's stack deploys to clusters, not through Karmada.",
            "Name a cluster, or apply the workload with a PropagationPolicy on the control plane.",
        )
    elif "cluster" in workload and workload["cluster"] not in list(tenancy.connections):
        fix = choices(str(workload["cluster"]), list(tenancy.connections))
        yield Problem(("cluster",), "This stack has no such cluster.", fix)
    for path, name in leaves(workload):
        if path[-1] == _FROM_CONFIG and isinstance(name, str) and name not in secrets:
            fix = "Set it with `pulumi config set --secret --path rayfleet:secrets.NAME`."
            yield Problem(path, f"This stack has no secret '{name}'.", fix)


def with_delivered_keys(data: Any) -> Any:
    """The platform has put its stores' keys in a Secret in the team's namespace."""
    if not isinstance(data, dict):
        return data
    if list(data) == [_FROM_CONFIG]:
        return {"secret": STORES_ACCOUNT, "key": data[_FROM_CONFIG]}
    return {key: with_delivered_keys(value) for key, value in data.items()}

"""Karmada's policies for one workload, and the taint that makes it fail over."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from rayfleet.conventions.labels import WAIVERS_ANNOTATION
from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.karmada.names import POLICY_API
from rayfleet.render.objects import kubernetes_object, present
from rayfleet.render.patch import patched_object
from rayfleet.spec.karmada.placement import PlacementSpec

_LOST = {"key": "rayfleet.io/member-lost", "effect": "NoExecute"}
TOLERATE_LOST_MEMBER = {**_LOST, "operator": "Exists"}
"""A toleration for objects that must stay on a member while it is unreachable."""


def selector_of(manifest: Manifest) -> Data:
    # With the namespace that the webhook would add.
    return present(
        apiVersion=manifest.body["apiVersion"],
        kind=manifest.kind,
        name=manifest.name,
        namespace=manifest.namespace,
    )


def placement_policies(
    template: Manifest, spec: PlacementSpec, copies: Mapping[str, Data]
) -> list[Manifest]:
    """In the order of their creation. `copies` are what each member is to get."""
    name = f"{template.name}-{template.kind.lower()}"
    overrides = override_policy(name, template, copies)
    policy = propagation_policy(name, template, spec, copies, bool(overrides))
    return [overrides, policy] if overrides else [policy]


def propagation_policy(
    name: str, template: Manifest, spec: PlacementSpec, members: Collection[str], overridden: bool
) -> Manifest:
    # By name, so that it reaches only members that it was checked against.
    affinity: Data = {"clusterAffinity": {"clusterNames": sorted(members)}}
    if spec.prefer:
        terms = {"preferred": set(spec.prefer), "any": members}
        affinity = {
            "clusterAffinities": [
                {"affinityName": key, "clusterNames": sorted(names)} for key, names in terms.items()
            ]
        }
    wait = {"tolerationSeconds": spec.failover.after_seconds} if spec.failover else {}
    content = present(
        resourceSelectors=[selector_of(template)],
        propagateDeps=True,
        dependentOverrides=[name] if overridden else None,
        # Purging directly would wait for the lost member to confirm it.
        failover=spec.failover and {"cluster": {"purgeMode": "Gracefully"}},
        placement={
            **affinity,
            "clusterTolerations": [TOLERATE_LOST_MEMBER | wait],
            **_scheduling(spec),
        },
    )
    origin = (*template.origin, "placement")
    body = kubernetes_object(
        POLICY_API,
        "PropagationPolicy",
        name,
        template.namespace,
        annotations=_waivers(template),
        spec=content,
    )
    return Manifest(patched_object(body, spec.patch, origin), origin)


def _waivers(template: Manifest) -> dict[str, str]:
    """An annotation that waives the rules which assume Karmada's default set-up."""
    lines = []
    if template.namespace != "default":
        lines.append("karmada/namespace-not-propagated: each member gets the namespace directly")
    if template.kind == "Job" and template.body.get("spec", {}).get("tasks", [])[1:]:
        lines.append("karmada/global-job-divided: rayfleet's interpreter counts every task")
    return {WAIVERS_ANNOTATION: "\n".join(lines)} if lines else {}


def _scheduling(spec: PlacementSpec) -> Data:
    copies = {"replicaScheduling": {"replicaSchedulingType": "Duplicated"}}
    if spec.strategy == "duplicated":
        return copies
    if spec.strategy == "one":
        # Duplicated still takes the member with the most room. Unlike Divided it also takes one
        # that has none, where the gang waits in its queue and the autoscaler sees its pods.
        one = {"spreadByField": "cluster", "minGroups": 1, "maxGroups": 1}
        return {**copies, "spreadConstraints": [one]}
    division: Data = {
        "replicaSchedulingType": "Divided",
        "replicaDivisionPreference": spec.strategy.capitalize(),
    }
    if spec.strategy == "weighted":
        static = [
            {"targetCluster": {"clusterNames": [name]}, "weight": weight}
            for name, weight in sorted(spec.weights.items())
        ]
        by_room = {"dynamicWeight": "AvailableReplicas"}
        division["weightPreference"] = {"staticWeightList": static} if static else by_room
    return {"replicaScheduling": division}


def override_policy(name: str, template: Manifest, copies: Mapping[str, Data]) -> Manifest | None:
    """An OverridePolicy that turns the template into each member's copy, if any differs."""
    rules = [
        {"targetCluster": {"clusterNames": [member]}, "overriders": {"plaintext": edits}}
        for member, copy in sorted(copies.items())
        if (edits := list(_edits(template.body, copy, "")))
    ]
    if not rules:
        return None
    spec = {"resourceSelectors": [selector_of(template)], "overrideRules": rules}
    body = kubernetes_object(POLICY_API, "OverridePolicy", name, template.namespace, spec=spec)
    return Manifest(body, (*template.origin, "placement", "overrides"))


def _edits(old: Any, new: Any, path: str) -> Iterator[Data]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted({*old, *new}):
            inner = f"{path}/{key.replace('~', '~0').replace('/', '~1')}"
            if key not in new:
                yield {"path": inner, "operator": "remove"}
            elif key not in old:
                yield {"path": inner, "operator": "add", "value": new[key]}
            else:
                yield from _edits(old[key], new[key], inner)
    elif isinstance(old, list) and isinstance(new, list) and _names(old) == _names(new) != []:
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _edits(pair[0], pair[1], f"{path}/{index}")
    else:
        yield {"path": path, "operator": "replace", "value": new}


def _names(items: list[Any]) -> list[Any]:
    """The items' names, or [] if any item has none."""
    names = [isinstance(i, dict) and (i.get("groupName") or i.get("name")) for i in items]
    return names if all(names) else []


def taint_policy(members: Collection[str], origin: FieldPath = ("karmada",)) -> Manifest:
    """Taints an unreachable member. Without that, Karmada only stops sending it new work."""
    ready = {"conditionType": "Ready", "operator": "In"}
    spec = {
        "targetClusters": {"clusterNames": sorted(members)},
        "addOnConditions": [{**ready, "statusValues": ["False", "Unknown"]}],
        "removeOnConditions": [{**ready, "statusValues": ["True"]}],
        "taints": [dict(_LOST)],
    }
    body = kubernetes_object(POLICY_API, "ClusterTaintPolicy", "rayfleet-member-lost", spec=spec)
    return Manifest(body, origin)

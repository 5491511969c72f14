"""The ResourceFlavors and ClusterQueues that a section states one by one."""

from collections.abc import Iterable, Mapping
from fractions import Fraction

from rayfleet.render.adopted.ownership import as_adopted, with_ownership
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.kueue.quotas import Quota, unlimited
from rayfleet.render.objects import FORCE_APPLY, kubernetes_object, present
from rayfleet.render.patch import patched_object
from rayfleet.spec.kueue_objects import ClusterQueueSpec, FlavorQuotaSpec, FlavorSpec
from rayfleet.spec.quantity import format_quantity, is_bytes
from rayfleet.spec.resources import exact, short_name

API_VERSION = "kueue.x-k8s.io/v1beta2"


def render_flavor(name: str, spec: FlavorSpec) -> Manifest:
    content = present(nodeLabels=dict(spec.node_labels))
    return _manifest("ResourceFlavor", "flavors", name, spec, content)


def render_cluster_queue(name: str, spec: ClusterQueueSpec) -> Manifest:
    flavors = ((one.name, _quotas(one, spec.resource_order)) for one in spec.flavors)
    content = present(cohortName=spec.cohort, resourceGroups=resource_groups(flavors))
    content["namespaceSelector"] = {}
    return _manifest("ClusterQueue", "clusterQueues", name, spec, content)


def resource_groups(flavors: Iterable[tuple[str, Mapping[str, Quota]]]) -> list[Data]:
    """Flavors that have the same resources make a group."""
    groups: dict[tuple[str, ...], list[Data]] = {}
    for name, quotas in flavors:
        if resources := [_resource_quota(*item) for item in quotas.items()]:
            groups.setdefault(tuple(quotas), []).append({"name": name, "resources": resources})
    return [{"coveredResources": list(names), "flavors": each} for names, each in groups.items()]


def _resource_quota(resource: str, quota: Quota) -> Data:
    def text(amount: Fraction | None) -> str | None:
        if amount == unlimited(resource):
            return "1Pi" if is_bytes(resource) else "1M"
        return None if amount is None else format_quantity(resource, amount)

    return present(
        name=resource,
        nominalQuota=text(quota.nominal),
        borrowingLimit=text(quota.borrowing),
        lendingLimit=text(quota.lending),
    )


def _quotas(flavor: FlavorQuotaSpec, order: list[str]) -> dict[str, Quota]:
    shares, limits, held = map(exact, (flavor.deserved, flavor.capability, flavor.guarantee))
    ranks = {short_name(resource): rank for rank, resource in enumerate(order)}

    def quota(resource: str, share: Fraction) -> Quota:
        borrowing = limits[resource] - share if resource in limits else None
        return Quota(share, borrowing, share - held[resource] if resource in held else None)

    names = sorted(shares, key=lambda name: (ranks.get(short_name(name), len(ranks)), name))
    return {name: quota(name, shares[name]) for name in names}


def _manifest(
    kind: str, key: str, name: str, spec: FlavorSpec | ClusterQueueSpec, content: Data
) -> Manifest:
    body = kubernetes_object(API_VERSION, kind, name, **present(spec=content))
    origin = ("kueue", key, name)
    if spec.adopted:
        return as_adopted(Manifest(body, origin), spec, spec.patch)
    body["metadata"]["annotations"] = dict(FORCE_APPLY)
    return with_ownership(Manifest(patched_object(body, spec.patch, origin), origin), spec)

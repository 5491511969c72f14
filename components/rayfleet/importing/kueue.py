"""Guesses the keys of Kueue's ResourceFlavors and ClusterQueues."""

from fractions import Fraction

from rayfleet.checks.field import Field
from rayfleet.importing.volcano import amounts
from rayfleet.render.bundle import Data
from rayfleet.render.objects import present
from rayfleet.render.pod_specs import map_at, maps_in
from rayfleet.spec.quantity import format_quantity
from rayfleet.spec.resources import short_name


def flavor_keys(body: Data) -> Data:
    return present(nodeLabels=map_at(body, "spec", "nodeLabels"))


def cluster_queue_keys(body: Data) -> Data:
    spec = map_at(body, "spec")
    groups = maps_in(spec.get("resourceGroups"))
    flavors = [flavor for group in groups for flavor in maps_in(group.get("flavors"))]
    lists = [[str(one.get("name")) for one in maps_in(f.get("resources"))] for f in flavors]
    order = dict.fromkeys(short_name(n) for names in lists if names != sorted(names) for n in names)
    return present(
        cohort=spec.get("cohortName"),
        flavors=list(map(_quotas, flavors)),
        resourceOrder=list(order),
    )


def _quotas(flavor: Data) -> Data:
    keys: dict[str, Data] = {"guarantee": {}, "deserved": {}, "capability": {}}
    for quota in maps_in(flavor.get("resources")):
        name = str(quota.get("name"))
        keys["deserved"][name] = quota.get("nominalQuota")
        share = Field(quota.get("nominalQuota")).quantity() or Fraction()
        if (borrowing := Field(quota.get("borrowingLimit")).quantity()) is not None:
            keys["capability"][name] = format_quantity(name, share + borrowing)
        if (lending := Field(quota.get("lendingLimit")).quantity()) is not None:
            keys["guarantee"][name] = format_quantity(name, share - lending)
    return present(name=flavor.get("name"), **{key: amounts(one) for key, one in keys.items()})

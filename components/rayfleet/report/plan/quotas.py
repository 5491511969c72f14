"""The AWS quotas that a stack draws on, by region: its pools' vCPUs, and all the others."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from rayfleet.checks.bundles import aws_scope, cluster_scope, nowhere
from rayfleet.checks.model.accessors import known, known_texts
from rayfleet.checks.model.aws.quotas import (
    APPLICATION_LOAD_BALANCERS,
    GP3_STORAGE,
    IAM_ROLES,
    NETWORK_LOAD_BALANCERS,
    ServiceQuota,
    quota_needs,
)
from rayfleet.checks.model.aws.volumes import ebs_claims
from rayfleet.checks.scope import Scope
from rayfleet.render.bundle import StackBundle
from rayfleet.report.plan.pools import planned_pools
from rayfleet.report.plan.span import Span, span_sum
from rayfleet.spec.instance_types import InstanceType
from rayfleet.spec.stack import StackSpec

_STANDARD_VCPUS = 5
_TIB = 2**40
_INGRESS_GROUP = "alb.ingress.kubernetes.io/group.name"

# A pattern for the type's name, the class's name, and its on-demand and spot codes. First match.
_CLASSES = (
    (r"inf\d", "Inf", "L-1945791B", "L-B5D1601B"),
    (r"trn\d", "Trn", "L-2C3B7624", "L-6B0D517C"),
    (r"dl\d", "DL", "L-6E869C2A", "L-85EED4F7"),
    (r"hpc\d", "HPC", "L-F7808C92", None),
    (r"u[-\d]", "High Memory", "L-43DA4232", None),
    (r"(gr?|vt)\d", "G and VT", "L-DB2E81BA", "L-3819A6DF"),
    (r"p\d", "P", "L-417A185B", "L-7212CCBC"),
    (r"f\d", "F", "L-74FC7D96", "L-88CF9481"),
    (r"x\d", "X", "L-7295265B", "L-E3A00192"),
    (r"([acdhimrtz]|im|is)\d", "Standard", "L-1216C47A", "L-34B43A08"),
)


@dataclass(frozen=True)
class Quota:
    region: str
    name: str
    code: str | None
    """For `aws service-quotas --service-code ec2`."""
    vcpus: Span
    pools: tuple[str, ...]
    """Each as `cluster/pool`."""

    @property
    def default(self) -> int | None:
        """In a new account."""
        return (_STANDARD_VCPUS if "Standard" in self.name else 0) if self.code else None


@dataclass(frozen=True)
class OtherQuota:
    region: str
    """`global` for a quota of the whole account."""
    quota: ServiceQuota
    needed: int
    """With every pool at its maximum."""


def vcpu_quotas(stack: StackSpec, bundle: StackBundle) -> list[Quota]:
    """A pool counts in full towards each class of its types, and of the ways it buys them."""
    needs: dict[tuple[str, str, str | None], dict[str, Span]] = defaultdict(dict)
    for pool in planned_pools(stack, bundle):
        aws = stack.clusters[pool.cluster].aws
        if aws is None or pool.purchase == "capacity-block":
            continue
        classes: dict[tuple[str, str | None], dict[str, int]] = defaultdict(dict)
        is_spot = pool.purchase == "spot"
        for spot in {is_spot, is_spot and not pool.falls_back_to_on_demand}:
            for machine in pool.machines:
                classes[_quota_of(machine.name, spot)][machine.name] = machine.vcpus
        for quota, vcpus in classes.items():
            most = int(pool.at_most(partial(_vcpus_among, vcpus)))
            span = Span(pool.nodes.min * max(vcpus.values()), most)
            needs[aws.region, *quota][f"{pool.cluster}/{pool.name}"] = span
    return [
        Quota(*quota, span_sum(needs[quota].values()), tuple(needs[quota]))
        for quota in sorted(needs, key=lambda quota: quota[:2])
    ]


def _vcpus_among(vcpus: dict[str, int], machine: InstanceType) -> int:
    return vcpus.get(machine.name, 0)


def _quota_of(type_name: str, is_spot: bool) -> tuple[str, str | None]:
    family, on_demand, spot = next(
        (row[1:] for row in _CLASSES if re.match(row[0], type_name)),
        (type_name.partition(".")[0], None, None),
    )
    if is_spot:
        return f"All {family} Spot Instance Requests", spot
    return f"Running On-Demand {family} instances", on_demand


def other_quotas(stack: StackSpec, bundle: StackBundle) -> list[OtherQuota]:
    """By region, and then with the largest part of its default first."""
    needs: dict[tuple[str, ServiceQuota], float] = defaultdict(float)
    for region, resources in bundle.aws.items():
        for quota, amount, _ in quota_needs(aws_scope(resources, nowhere)):
            needs["global" if quota is IAM_ROLES else region, quota] += amount
    for name, cluster in bundle.clusters.items():
        if aws := stack.clusters[name].aws:
            for quota, amount in _needs_of_controllers(cluster_scope(cluster, nowhere)):
                needs[aws.region, quota] += amount
    for pool in planned_pools(stack, bundle):
        if (aws := stack.clusters[pool.cluster].aws) and pool.shape.variants:
            size = sum(disk["volumeSize"].quantity() or 0 for disk in pool.disks)
            needs[aws.region, GP3_STORAGE] += pool.nodes.max * float(size / _TIB)
    found = (OtherQuota(*key, math.ceil(amount)) for key, amount in needs.items() if amount)
    return sorted(found, key=lambda q: (q.region, -q.needed / q.quota.default, q.quota.name))


def _needs_of_controllers(scope: Scope) -> Iterator[tuple[ServiceQuota, float]]:
    """The volumes and load balancers that the cluster's own controllers create."""
    for subject in scope.subjects:
        for claim in ebs_claims(subject, scope):
            yield GP3_STORAGE, float(claim.total_bytes / _TIB)
    for service in scope.of_kind("Service"):
        if known(service.body["spec"]["type"]) == "LoadBalancer":
            yield NETWORK_LOAD_BALANCERS, 1
    ingresses = scope.of_kind("networking.k8s.io/Ingress")
    groups = {
        known_texts(one.body["metadata"]["annotations"]).get(_INGRESS_GROUP, one)
        for one in ingresses
        if known(one.body["spec"]["ingressClassName"]) == "alb"
    }
    yield APPLICATION_LOAD_BALANCERS, len(groups)

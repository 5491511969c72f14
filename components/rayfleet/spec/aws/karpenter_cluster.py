"""Validation of a cluster's Karpenter pools against the kind of cluster."""

from collections.abc import Iterator, Mapping

from pydantic.alias_generators import to_camel

from rayfleet.spec.aws.eks import EksSpec
from rayfleet.spec.aws.karpenter_pool import karpenter_pool_problems
from rayfleet.spec.aws.node_group import subnet_and_disk_problems
from rayfleet.spec.karpenter import KarpenterSpec
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.problems import Problem

_FOR_EXISTING = {"node_role", "discovery_tags"}


def karpenter_problems(pools: Mapping[str, NodePoolSpec]) -> Iterator[Problem]:
    named: dict[str, str] = {}
    for name, pool in pools.items():
        assert pool.karpenter
        yield from (problem.under("nodePools", name) for problem in karpenter_pool_problems(pool))
        node_pool = pool.karpenter.name or name
        if (first := named.setdefault(node_pool, name)) != name:
            message = f"Pool {first} is the NodePool {node_pool} already."
            yield Problem(("nodePools", name, "karpenter", "name"), message, "Use another name.")


def own_eks_problems(
    spec: KarpenterSpec | None, pools: Mapping[str, NodePoolSpec], eks: EksSpec
) -> Iterator[Problem]:
    for key in sorted(spec.model_fields_set & _FOR_EXISTING if spec else ()):
        message = "rayfleet makes this cluster's node role, subnets and security groups."
        yield Problem(("karpenter", to_camel(key)), message, "Remove it.")
    for name, pool in pools.items():
        found = subnet_and_disk_problems(pool, eks.zone_ids)
        yield from (problem.under("nodePools", name) for problem in found)


def existing_cluster_problems(
    spec: KarpenterSpec | None, pools: Mapping[str, NodePoolSpec], *, has_name: bool
) -> Iterator[Problem]:
    stated = spec.model_fields_set if spec and spec.install else set()
    for key in sorted(stated - _FOR_EXISTING):
        message = "rayfleet installs Karpenter only on a cluster under eks."
        yield Problem(("karpenter", key), message, "Remove it: pools use the one that is there.")
    if spec and spec.node_role and not (spec.discovery_tags or has_name):
        yield Problem(
            ("karpenter", "discoveryTags"),
            "Nothing says which subnets and security groups the nodes use.",
            "Give their tags, or the cluster's name under existing.eks.",
        )
    for name, pool in pools.items():
        assert pool.karpenter
        at = ("nodePools", name)
        if pool.karpenter.existing:
            continue
        if not (pool.karpenter.node_class or (spec and spec.node_role)):
            yield Problem(
                (*at, "karpenter"),
                "On an existing cluster, a new NodePool needs a node class.",
                "Name one under nodeClass, or give the cluster karpenter.nodeRole to have one "
                "made. For a NodePool that is there, set existing: true.",
            )
        if pool.efa and not pool.zones:
            yield Problem((*at, "zones"), "A pool with efa needs one zone.", "Give its zone id.")
        found = subnet_and_disk_problems(pool, pool.zones or ())
        yield from (problem.under(*at) for problem in found)

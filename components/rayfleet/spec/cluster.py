"""The rayfleet:clusters section."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field
from pydantic.alias_generators import to_camel

from rayfleet.spec.aws import karpenter_cluster
from rayfleet.spec.aws.eks import EksSpec, ExistingEksSpec
from rayfleet.spec.aws.node_group import node_group_problems
from rayfleet.spec.aws.values import Ipv4Cidr, KubernetesVersion
from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.image_mirror import EKS_REGISTRY, NVIDIA_REGISTRY, ImageMirrorSpec
from rayfleet.spec.ingress import IngressSpec
from rayfleet.spec.karpenter import KarpenterSpec
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.operator import ChartSpec
from rayfleet.spec.prices import PricesSpec
from rayfleet.spec.problems import Problem, choices
from rayfleet.spec.values import Labels, Name, Text, matching

StackName = Annotated[
    str,
    matching(r"[\w.-]+(/[\w.-]+){0,2}", "stack name", "Write STACK or ORG/PROJECT/STACK."),
]

_ONLY_FOR_NEW_NODES = (
    "reservation",
    "capacity_block",
    "placement_group",
    "version",
    "release_version",
    "node_config",
    "patch",
    "launch_template_patch",
)


class ExistingClusterSpec(Spec):
    context: Text | None = None
    """The kubeconfig context. Required without `stack`, so that a stack never lands on whichever
    is current."""
    kubeconfig: Text | None = None
    """The path of a kubeconfig file. Left out: `KUBECONFIG`, else `~/.kube/config`."""
    stack: StackName | None = None
    """The rayfleet stack that created the cluster, under the same name as here."""
    output: Text | None = None
    """For a `stack` that is not rayfleet's: its output that holds the kubeconfig."""
    team: Name | None = None
    """Makes this the stack of that team of `stack`. It then holds only workloads, and takes the
    pools, queues, stores and limits from there."""
    version: KubernetesVersion | None = None
    """Its Kubernetes version, which the charts are checked against. Left out, that of `eks`."""
    service_cidr: Ipv4Cidr | None = None
    """The range of its Services, whose first address limited egress opens for the API server. Left
    out on EKS, both of EKS's defaults."""
    eks: ExistingEksSpec | None = None
    """Says that it is an EKS cluster with the Pod Identity agent, so that rayfleet can give AWS
    roles to workloads and to the autoscaler."""

    def problems(self) -> Iterator[Problem]:
        if not self.context and not self.stack:
            yield Problem(
                ("context",), "This key is required.", "Add it, or name the cluster's stack."
            )
        if self.team and not self.stack:
            yield Problem(
                ("team",),
                "`team` needs `stack`, the platform stack that declares the team.",
                "Add stack.",
            )
        if self.stack and self.kubeconfig and not (self.team and self.context):
            yield Problem(
                ("kubeconfig",),
                "The kubeconfig comes from `stack`, so this would be ignored.",
                "Keep one.",
            )
        if self.version and self.eks:
            yield Problem(
                ("version",), "The Kubernetes version is also set under eks.", "Keep that one."
            )
        if self.output and not self.stack:
            yield Problem(
                ("output",),
                "This names an output of another stack, and `stack` is not set.",
                "Add stack.",
            )


class NamespaceSpec(Spec):
    create: bool = True
    """False for a namespace that someone else owns, which must exist. Changing it to false hands
    the namespace over, and keeps it. One that rayfleet creates is deleted, with all that is in it,
    once the stack no longer names it."""
    labels: Labels = Field(default_factory=dict)
    """Labels for the namespace."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the rendered Namespace."""


class ClusterSpec(Spec):
    eks: EksSpec | None = None
    """An EKS cluster that rayfleet creates."""
    existing: ExistingClusterSpec | None = None
    """A cluster that is already there."""
    node_pools: dict[Name, NodePoolSpec] = Field(default_factory=dict)
    """The cluster's nodes, by pool name."""
    namespaces: dict[Name, NamespaceSpec] = Field(default_factory=dict)
    """Settings for namespaces. Those that workloads and operators use are created unless set
    otherwise here; `default` and `kube-*` never are."""
    autoscaler: ChartSpec | None = None
    """Cluster Autoscaler. Left out, only a cluster under `eks` gets it, if a node group can
    grow."""
    karpenter: KarpenterSpec | None = None
    """Karpenter. Left out, only a cluster under `eks` gets it, for its pools with `karpenter`."""
    nvidia_device_plugin: ChartSpec | None = None
    """NVIDIA's device plugin. Left out, only a cluster under `eks` gets it, for its GPU pools."""
    efa_device_plugin: ChartSpec | None = None
    """The EFA device plugin. Left out, only a cluster under `eks` gets it, for its EFA pools."""
    load_balancer_controller: ChartSpec | None = None
    """The AWS Load Balancer Controller. Left out, only a cluster under `eks` gets it, for an
    ingress, an exposed service or Karmada."""
    envoy_gateway: ChartSpec | None = None
    """Envoy Gateway, with the Gateway API's CRDs. Left out, a cluster gets it for a service with
    `upgrade: incremental` and no class of its own."""
    ingress: IngressSpec | None = None
    """Ray's dashboards and Grafana behind an internal ingress and a login."""
    image_mirror: ImageMirrorSpec | None = None
    """A registry, such as ECR's pull-through cache, that all public images are pulled through. A
    change restarts every pod."""
    prices: PricesSpec = Field(default_factory=PricesSpec)
    """What you pay, in US dollars, where it is not the list price in us-east-1."""

    @property
    def aws(self) -> EksSpec | ExistingEksSpec | None:
        return self.eks or (self.existing.eks if self.existing else None)

    @property
    def karpenter_pools(self) -> dict[str, NodePoolSpec]:
        return {name: pool for name, pool in sorted(self.node_pools.items()) if pool.karpenter}

    @property
    def node_groups(self) -> dict[str, NodePoolSpec]:
        """The pools that are not Karpenter's."""
        return {name: pool for name, pool in sorted(self.node_pools.items()) if not pool.karpenter}

    @property
    def kubernetes_version(self) -> str | None:
        described = self.aws or self.existing
        return described.version if described else None

    @property
    def has_own_nodes(self) -> bool:
        """Whether rayfleet made the nodes, in this stack or in the one that it refers to."""
        existing = self.existing
        return existing is None or bool(existing.stack and not existing.output)

    def problems(self) -> Iterator[Problem]:
        for name in sorted(self.prices.pools.keys() - self.node_pools.keys()):
            fix = choices(name, list(self.node_pools))
            yield Problem(("prices", "pools", name), f"The cluster has no pool '{name}'.", fix)
        if self.ingress and self.aws:
            yield from self.ingress.region_problems(self.aws.region)
        if self.image_mirror:
            pools = self.node_pools.values()
            in_use = [NVIDIA_REGISTRY for pool in pools if pool.physical_gpus]
            in_use += [EKS_REGISTRY for pool in pools if pool.efa]
            yield from (p.under("imageMirror") for p in self.image_mirror.uncached_problems(in_use))
        yield from karpenter_cluster.karpenter_problems(self.karpenter_pools)
        if self.eks and self.existing:
            yield Problem(("existing",), "The cluster has both eks and existing.", "Keep one.")
        elif self.eks:
            elastic = self.karpenter_pools
            yield from karpenter_cluster.own_eks_problems(self.karpenter, elastic, self.eks)
            for name, pool in self.node_groups.items():
                found = node_group_problems(pool, self.eks.zone_ids, self.eks.version)
                yield from (problem.under("nodePools", name) for problem in found)
        elif self.existing:
            yield from self._existing_problems()
        else:
            yield Problem(
                ("existing",),
                "The cluster has neither eks nor existing.",
                "Add eks for a new cluster, or existing for one that is there.",
            )

    def _existing_problems(self) -> Iterator[Problem]:
        if self.autoscaler and self.autoscaler.install and not self.aws:
            yield Problem(
                ("autoscaler",),
                "The autoscaler needs the cluster's name, region and version in EKS.",
                "Give them under existing.eks.",
            )
        balancer, eks = self.load_balancer_controller, self.existing and self.existing.eks
        if balancer and balancer.install and not (eks and eks.vpc_id):
            yield Problem(
                ("loadBalancerController",),
                "The controller needs the cluster's name, region and VPC.",
                "Give them under existing.eks, with vpcId.",
            )
        if self.has_own_nodes:
            return
        yield from karpenter_cluster.existing_cluster_problems(
            self.karpenter, self.karpenter_pools, has_name=bool(eks)
        )
        for name, pool in self.node_groups.items():
            if pool.alternative_types and not pool.labels:
                yield Problem(
                    ("nodePools", name, "labels"),
                    "Pods cannot select a pool of several types by its type.",
                    "Give a label that only these nodes carry.",
                )
            for key in sorted(pool.model_fields_set.intersection(_ONLY_FOR_NEW_NODES)):
                yield Problem(
                    ("nodePools", name, to_camel(key)),
                    "On an existing cluster a pool only describes nodes, so this would do nothing.",
                    "Remove it.",
                )

"""The facts about a deploy that state keeps, for `checks.upgrades` to compare with the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rayfleet.fieldpath import format_path
from rayfleet.graph.aws_owners import aws_owners
from rayfleet.graph.cluster_view import ClusterView
from rayfleet.graph.operators import operators_on
from rayfleet.graph.storage import workload_pods
from rayfleet.render.aws.layout import service_range, vpc_range
from rayfleet.render.objects import revision_of
from rayfleet.spec.ray.cluster import RayClusterSpec
from rayfleet.spec.ray.service import RayServiceSpec
from rayfleet.spec.references import BUILT_IN_QUEUES
from rayfleet.spec.stack import StackSpec
from rayfleet.spec.workload import WorkloadSpec
from rayfleet.versions import KARMADA_CHART

_KUBE_PROXY = "add-on kube-proxy"


@dataclass(frozen=True)
class ClusterFacts:
    """One cluster's. State holds the fields by name: each needs a default, and none is renamed."""

    eks: str | None = None
    """Stays the same until the cluster is replaced. None for one that the stack did not make."""
    kubernetes: str | None = None
    vpc: str | None = None
    followers: dict[str, str | None] = field(default_factory=dict)
    """The versions of the pools and of kube-proxy. None for one that stays as it was installed."""
    charts: dict[str, str] = field(default_factory=dict)
    queues: dict[str, bool] = field(default_factory=dict)
    """For each queue and priority class, whether Karmada sends it."""
    workloads: dict[str, bool] = field(default_factory=dict)
    """For each workload, whether Karmada sends it."""
    ray_images: dict[str, str] = field(default_factory=dict)
    """For each workload whose pods KubeRay itself replaces, a hash of what selects its images."""
    zones: list[str] = field(default_factory=list)
    """The control plane's, as it was created, in a VPC that the stack made."""
    key: str | None = None
    """The key that encrypts the cluster's data."""
    aws_owners: dict[str, str] = field(default_factory=dict)
    """For each AWS object that several parts of a stack file can ask for, the part that does."""


Facts = Mapping[str, ClusterFacts]


def stack_facts(stack: StackSpec, views: Sequence[ClusterView]) -> dict[str, ClusterFacts]:
    return {view.name: _cluster_facts(stack, view) for view in views}


def control_plane_facts(view: ClusterView) -> ClusterFacts:
    name, eks = view.name, view.spec.eks
    if eks is None:
        return ClusterFacts()
    vpc = eks.network.existing.id if eks.network.existing else vpc_range(name, eks)
    identity = f"{eks.region}/{eks.name or name}/{service_range(name, eks)}"
    zones = [] if eks.network.existing else sorted(eks.zone_ids)
    key = eks.kms_key_arn or "a key that rayfleet creates"
    return ClusterFacts(identity, eks.version, vpc, zones=zones, key=key)


def _cluster_facts(stack: StackSpec, view: ClusterView) -> ClusterFacts:
    facts = control_plane_facts(view)
    facts.aws_owners.update(aws_owners(stack, view))
    if eks := view.spec.eks:
        for name, pool in view.spec.node_groups.items():
            facts.followers[f"pool {name}"] = pool.version or eks.version
        proxy = eks.addons.get("kube-proxy")
        if not proxy or proxy.install:
            facts.followers[_KUBE_PROXY] = proxy.version if proxy else None
    for operator in operators_on(view):
        chart, settings = operator.chart, operator.settings
        if settings.install:
            facts.charts[chart.name] = settings.chart.version or chart.version
    if stack.karmada and stack.karmada.host == view.name:
        own = stack.karmada.control_plane.chart.version
        facts.charts[KARMADA_CHART.name] = own or KARMADA_CHART.version
    if view.volcano:
        shared = [f"queue {name}" for name in view.volcano.queues if name not in BUILT_IN_QUEUES]
        shared += (f"priority class {name}" for name in view.volcano.priority_classes)
        facts.queues.update(dict.fromkeys(shared, view.queues_from_karmada))
    for pods in workload_pods(view):
        facts.workloads[format_path(pods.origin)] = bool(pods.spec.placement)
        if images := _images_left_to_kuberay(pods.spec):
            facts.ray_images[format_path(pods.origin)] = images
    return facts


def _images_left_to_kuberay(spec: WorkloadSpec) -> str | None:
    if (isinstance(spec, RayClusterSpec) and spec.upgrade == "recreate") or (
        isinstance(spec, RayServiceSpec) and spec.upgrade != "recreate"
    ):
        return revision_of([spec.version, spec.python, spec.image, spec.gpu_image])
    return None

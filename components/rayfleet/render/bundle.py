"""Rendered objects, charts, node shapes and AWS resources, and the bundles that hold them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import gcd
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.render.late import Ref
from rayfleet.spec.operator import ChartSourceSpec
from rayfleet.spec.quantity import GPU
from rayfleet.versions import PinnedChart

Data = dict[str, Any]

SOMEONE_ELSE = "someone else"
"""The creator of an object that the stack only patches or reads."""


@dataclass(frozen=True)
class Manifest:
    """One Kubernetes object. Leaves of `body` may be late values."""

    body: Data
    origin: FieldPath = ()
    """The part of the stack spec that asked for it."""
    replace_on: tuple[str, ...] = ()
    """Fields whose edit the operator would ignore or refuse, so the object is made anew."""
    patch_only: bool = False
    """Someone else owns the object: only these fields are set, and it is never deleted."""
    wait_seconds: int | None = None
    """rayfleet waits this long for it to be ready, before what comes after it."""
    written: str | None = None
    """For a job: a hash of what its author wrote. While that stays, it runs only once."""
    external: bool = False
    """Someone else owns the object, and it is only read. If the stack created it earlier, the
    read hands it over: Pulumi stops managing it, and does not delete it."""
    adopted: bool = False
    """It ran before the stack did, and is imported: see `kubernetes/adoption.py`."""
    for_pulumi: Mapping[str, str] = field(default_factory=dict)
    """Pulumi's annotations, which an adopted object gets with its first edit."""

    @property
    def identity(self) -> str:
        """Tells it from every other object of its API server."""
        group = self.body["apiVersion"].rpartition("/")[0]
        # Of the kinds that a stack creates, only these are in two groups.
        kind = f"{self.kind}.{group}" if self.kind in ("Job", "CronJob") else self.kind
        return "/".join(filter(None, (kind, self.namespace, self.name)))

    @property
    def kind(self) -> str:
        return str(self.body["kind"])

    @property
    def name(self) -> str:
        return str(self.body["metadata"]["name"])

    @property
    def namespace(self) -> str | None:
        namespace: str | None = self.body["metadata"].get("namespace")
        return namespace


@dataclass(frozen=True)
class WorkloadObjects:
    """A Ray workload or a Volcano Job, with the objects that belong to it."""

    prerequisites: Sequence[Manifest]
    """In order of creation, before the workload."""
    workload: Manifest
    active_service: Manifest | None = None
    """A side-by-side cluster's Service, which is switched once the new cluster is ready."""
    ways_in: Sequence[Manifest] = ()
    """A service's gateway, disruption budget and Ingress or route, in order, once it serves."""

    @property
    def companions(self) -> list[Manifest]:
        return [*self.prerequisites, *filter(None, [self.active_service]), *self.ways_in]

    def __iter__(self) -> Iterator[Manifest]:
        return iter((*self.companions, self.workload))


@dataclass(frozen=True)
class ChartRelease:
    """One Helm release."""

    name: str
    namespace: str
    chart: PinnedChart
    source: ChartSourceSpec
    values: Data
    keep_crds: bool = True
    origin: FieldPath = ()


@dataclass(frozen=True)
class Addon:
    """One of EKS's add-ons, as the cluster that runs its pods sees it."""

    name: str
    configuration: Data
    origin: FieldPath = ()


@dataclass(frozen=True)
class Taint:
    key: str
    value: str
    effect: str


@dataclass(frozen=True)
class Hardware:
    """What a node class makes of every type."""

    root_disk_bytes: int | None = None
    """None where it is not known."""
    raid: bool = False
    """A type's own disks hold the images and `emptyDir` volumes, where it has any."""
    efa: bool = False
    gpu_slices: int | None = None
    """Of each GPU, where they are shared."""


@dataclass(frozen=True)
class NodeShape:
    """Up to `max_count` identical nodes. For a NodePool of Karpenter, those of its largest type."""

    pool: str
    allocatable: Mapping[str, Fraction]
    """Of one node, in cores, bytes and devices. A cautious figure where it is estimated."""
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    min_count: int
    max_count: int
    selector: Mapping[str, str] = field(default_factory=dict)
    """The labels by which a pod asks for this pool."""
    instance_type: str | None = None
    gpu_resource: str = GPU
    """The name under which these nodes offer their GPUs."""
    allocatable_at_most: Mapping[str, Fraction] = field(default_factory=dict)
    """For each resource that `allocatable` only estimates, what it cannot exceed."""
    all_labels_known: bool = False
    """False when real nodes may carry labels that the stack file does not mention."""
    cluster: str = ""
    """Its key in the stack file."""
    origin: FieldPath = ()
    zones: tuple[str, ...] = ()
    """The zones of its node group, where they are known."""
    node_pool: str | None = None
    """The name of Karpenter's NodePool. The fields below are only for those."""
    variants: tuple["NodeShape", ...] = ()
    """One shape for each instance type, largest first."""
    limits: Mapping[str, Fraction] = field(default_factory=dict)
    """The most that its nodes of all types can count together. Shared GPUs count whole."""
    counted: Mapping[str, Fraction] = field(default_factory=dict)
    """What one node counts against `limits`."""
    label_choices: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Labels whose value Karpenter picks to suit the pod, such as the zone."""
    weight: int = 0
    """Among NodePools that suit a pod, the heavier is tried first."""
    hardware: Hardware = Hardware()
    type_names: tuple[str, ...] = ()
    """Stands for `variants` in the publication."""

    def ceiling(self, resource: str) -> Fraction:
        """The most of an allocatable resource that the pool can have at once. For a mix of types
        under several limits, an upper bound."""
        offers = [
            (one, one.allocatable.get(resource, Fraction())) for one in self.variants or [self]
        ]
        offers = [(one, amount) for one, amount in offers if amount]
        bounds = [sum((amount * one.max_count for one, amount in offers), Fraction())]
        for key, limit in self.limits.items():
            if offers and all(one.counted.get(key) for one, _ in offers):
                usable = _rounded_down(limit, (one.counted[key] for one, _ in offers))
                bounds.append(usable * max(amount / one.counted[key] for one, amount in offers))
        most = min(bounds)
        return _rounded_down(most, (amount for _, amount in offers)) if "/" in resource else most


def _rounded_down(total: Fraction, parts: Iterable[Fraction]) -> Fraction:
    """Nodes of 4 and of 8 GPUs reach 12 of a limit of 13."""
    return total - total % (gcd(*map(int, parts)) or 1)


@dataclass(frozen=True)
class Rendered:
    """What one part of a stack puts on an API server."""

    manifests: tuple[Manifest, ...] = ()
    charts: tuple[ChartRelease, ...] = ()
    implied: tuple[Manifest, ...] = ()
    """What a chart will create and rules must read, such as the scheduler's ConfigMap. Never
    registered."""
    propagated: tuple[Manifest, ...] = ()
    """What Karmada may put there. Rules judge it in full, and it is never registered."""
    addons: tuple[Addon, ...] = ()
    """For the fit rules. The resources that install them are among those of the region."""


@dataclass(frozen=True, kw_only=True)
class ClusterBundle(Rendered):
    """Everything for one API server."""

    name: str
    external: tuple[Manifest, ...] = ()
    """The objects that are only read. They are not among `manifests`."""
    nodes: tuple[NodeShape, ...] = ()
    kubernetes_version: str | None = None


@dataclass(frozen=True)
class AwsResource:
    """One pulumi-aws resource. A `Ref` in `inputs` names another by its `name`."""

    type: str
    """The Pulumi type token, such as `aws:eks/nodeGroup:NodeGroup`."""
    name: str
    """Its Pulumi name, which no other AWS resource of the stack has."""
    inputs: Data
    """By Pulumi's camelCase names."""
    after: tuple[Any, ...] = ()
    """What it needs besides the resources that its inputs refer to, each as its `whole`."""
    origin: FieldPath = ()
    protect: bool = False
    retain: bool = False
    """It stays in the account when the stack lets go of it."""
    ignore_changes: tuple[str, ...] = ()
    delete_before_replace: bool = False
    update_minutes: int | None = None
    """How long an update may take, where the provider's default is too short."""

    def ref(self, attribute: str = "id") -> Ref:
        """An output, by its camelCase path, such as `vpcConfig.clusterSecurityGroupId`."""
        return Ref(self.name, attribute)

    @property
    def whole(self) -> Ref:
        return Ref(self.name, "")


@dataclass(frozen=True)
class RenderedComponent:
    """All that one component registers."""

    objects: Rendered = field(default_factory=Rendered)
    """On the API server of its own provider."""
    elsewhere: Mapping[str, Rendered] = field(default_factory=dict)
    """On other API servers, by their names."""
    aws: Sequence[AwsResource] = ()
    outputs: Mapping[str, Any] = field(default_factory=dict)
    """Those of its attributes that other components are rendered from."""

    @classmethod
    def of(cls, manifests: Iterable[Manifest]) -> "RenderedComponent":
        return cls(Rendered(tuple(manifests)))


@dataclass(frozen=True)
class AwsBundle:
    """Everything in one region, each resource after those that it needs."""

    region: str
    resources: tuple[AwsResource, ...] = ()


@dataclass(frozen=True)
class StackBundle:
    clusters: Mapping[str, ClusterBundle]
    aws: Mapping[str, AwsBundle] = field(default_factory=dict)
    """By region."""
    control_plane: ClusterBundle | None = None
    """Karmada's, in a fleet."""
    creators: Mapping[str, str] = field(default_factory=dict)
    """By `CLUSTER/KIND/NAMESPACE/NAME`, the component that creates each object."""

    def api_servers(self) -> list[ClusterBundle]:
        return [*self.clusters.values(), *filter(None, [self.control_plane])]

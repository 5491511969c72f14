"""A fleet's control plane and members."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from rayfleet.spec.aws.values import Ipv4Cidr, is_private
from rayfleet.spec.base import Spec
from rayfleet.spec.cluster import NamespaceSpec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.karmada.backup import BackupSpec
from rayfleet.spec.operator import ChartSourceSpec
from rayfleet.spec.problems import Problem
from rayfleet.spec.references import ClusterName
from rayfleet.spec.values import Bytes, Image, Labels, LabelValue, Name, ObjectName, Text, matching

CONTROL_PLANE = "karmada"
"""Stands where a cluster's name would, in URNs and findings."""
MAX_MEMBER_NAME_LENGTH = 48

Address = Annotated[
    str, matching(r"https://[\w.-]+(:\d{1,5})?(/[\w./-]*)?", "address", "Write https://host:port.")
]


class ExistingControlPlaneSpec(Spec):
    context: Text
    """The kubeconfig context of Karmada's API server."""
    kubeconfig: Text | None = None
    """The path of a kubeconfig file. Left out: `KUBECONFIG`, else `~/.kube/config`."""
    address: Address | None = None
    """Where pull members reach it. Left out, the context's server."""
    has_crds: bool = False
    """True where it already has the CRDs of the Ray and Volcano kinds."""


class EtcdSpec(Spec):
    storage_class: ObjectName = "gp3"
    """The class of its volumes. rayfleet creates `gp3` on a cluster under `eks`."""
    size: Bytes = "20Gi"
    """The size of each volume. It cannot change once deployed."""


class ApiEndpointSpec(Spec):
    public_from: list[Ipv4Cidr] = Field(default_factory=list)
    """The ranges that may call a public balancer. Left out, there is only a private one, which
    Pulumi must then be able to reach."""
    private_from: list[Ipv4Cidr] = Field(default_factory=list)
    """Ranges that may call the private balancer, beside the VPCs of the host and pull members."""
    annotations: dict[Text, str] = Field(default_factory=dict)
    """For the balancers' Services. Off AWS, these must ask for an internal TCP balancer."""
    address: Address | None = None
    """Where you expose port 5443 of the Service `karmada-apiserver` yourself, with TLS passed
    through. rayfleet then creates no balancer."""

    def problems(self) -> Iterator[Problem]:
        if self.address and (self.public_from or self.private_from or self.annotations):
            yield Problem(
                ("address",), "With address, rayfleet sets up no load balancer.", "Keep one."
            )
        for index, cidr in enumerate(self.public_from):
            if is_private(cidr):
                message = f"No call from the private range {cidr} reaches a public address."
                yield Problem(("publicFrom", index), message, "Move it to privateFrom.")


class ControlPlaneSpec(Spec):
    replicas: Literal[1, 3, 5] = 3
    """Members of etcd, each on a node of its own. It cannot change once deployed. Above 1, the
    other components run twice."""
    etcd: EtcdSpec = Field(default_factory=EtcdSpec)
    """etcd's volumes."""
    endpoint: ApiEndpointSpec = Field(default_factory=ApiEndpointSpec)
    """Who can reach Karmada's API server."""
    chart: ChartSourceSpec = Field(default_factory=ChartSourceSpec)
    """Where the chart comes from."""
    values: Freeform = Field(default_factory=dict)
    """Chart values, merged over those that rayfleet sets."""


class MemberSpec(Spec):
    mode: Literal["push", "pull"] = "push"
    """With `push` Karmada calls the member, and with `pull` an agent there calls Karmada. A change
    joins it anew, which deletes and resends its workloads."""
    region: LabelValue | None = None
    """For placements to select. Left out, its AWS region."""
    labels: Labels = Field(default_factory=dict)
    """For placements to select."""
    address: Address | None = None
    """Under `push`, where Karmada reaches its API server. Left out, where Pulumi does."""
    agent_image: Image | None = None
    """Under `pull`, another image than Karmada's."""
    peering: bool = True
    """False where you connect its VPC to the host's yourself."""
    own_queues: bool = False
    """True creates its queues and priority classes directly, as on a cluster outside a fleet.
    For a cluster that has them from before it joined, or that may leave with its workloads."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the rendered Cluster."""

    def problems(self) -> Iterator[Problem]:
        if self.address and self.mode == "pull":
            yield Problem(("address",), "Karmada never calls a pull member.", "Remove it.")
        if self.agent_image and self.mode == "push":
            yield Problem(("agentImage",), "A push member has no agent.", "Remove it.")


class VolcanoGlobalSpec(Spec):
    controller_image: Image | None = None
    """Another image than the pinned release's."""
    webhook_image: Image | None = None
    """Another image than the pinned release's."""


class KarmadaSpec(Spec):
    host: ClusterName | None = None
    """The cluster that runs the control plane. It may be a member too."""
    existing: ExistingControlPlaneSpec | None = None
    """A control plane that is already there, instead of `host`."""
    control_plane: ControlPlaneSpec = Field(default_factory=ControlPlaneSpec)
    """Settings of the control plane on `host`."""
    backup: BackupSpec | None = None
    """Snapshots of the etcd on `host`, and the Jobs that restore one. Left out, there are none."""
    members: dict[ClusterName, MemberSpec] = Field(default_factory=dict)
    """The clusters that workloads can be placed on."""
    namespaces: dict[Name, NamespaceSpec] = Field(default_factory=dict)
    """Settings for namespaces on the control plane. Those of placed workloads and of teams are
    created, unless one has `create: false` here."""
    volcano_global: VolcanoGlobalSpec | None = None
    """Holds Volcano Jobs back by queue and priority across the fleet. Left out, each member's
    Volcano orders only its own jobs."""

    def problems(self) -> Iterator[Problem]:
        if bool(self.host) == bool(self.existing):
            yield Problem(
                ("host",),
                "This does not say where the control plane is.",
                "Give host for a new one, or existing for one that is there, and not both.",
            )
        elif self.existing and "control_plane" in self.model_fields_set:
            message = "rayfleet does not configure an existing control plane."
            yield Problem(("controlPlane",), message, "Remove it.")
        if self.backup and not self.host:
            message = "rayfleet does not reach the etcd of an existing control plane."
            yield Problem(("backup",), message, "Remove it.")
        if self.volcano_global and not self.host:
            yield Problem(
                ("volcanoGlobal",),
                "This runs beside the control plane, and rayfleet does not know an existing one's "
                "host cluster.",
                "Remove it, and have that plane's owner install volcano-global. Or set host.",
            )
        elif self.volcano_global and all(member.own_queues for member in self.members.values()):
            yield Problem(
                ("volcanoGlobal",),
                "volcano-global needs the control plane's queues, and every member has ownQueues.",
                "Add a member without ownQueues.",
            )
        for name in self.members:
            if len(name) > MAX_MEMBER_NAME_LENGTH:
                message = f"Karmada allows a member's name {MAX_MEMBER_NAME_LENGTH} characters."
                yield Problem(("members", name), message, "Shorten it.")

"""Prometheus, its volume, remote write and the central Prometheus of a fleet."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from rayfleet.spec.aws.values import Ipv4Cidr, is_private
from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.monitoring.values import BaseUrl, SeriesLabel, Url
from rayfleet.spec.problems import Problem
from rayfleet.spec.quantity import GI, parse_quantity
from rayfleet.spec.references import ClusterName
from rayfleet.spec.secret import SecretRef
from rayfleet.spec.values import Bytes, Cpu, Labels, LabelValue, ObjectName, Text, matching

WorkspaceArn = Annotated[
    str,
    matching(
        r"arn:aws(-us-gov)?:aps:[a-z0-9-]+:\d{12}:workspace/[\w-]+",
        "workspace ARN",
        "Write it like arn:aws:aps:us-east-1:111122223333:workspace/ws-ID.",
    ),
]


class VolumeSpec(Spec):
    enabled: bool = True
    """False keeps series and silences on the node's disk, where they go with the pod."""
    size: Bytes = "50Gi"
    """Prometheus drops its oldest series at 80% of this. To grow it, resize the claim first."""
    storage_class: ObjectName | None = None
    """Left out, the cluster's default. On a cluster under `eks` that is gp3."""

    def problems(self) -> Iterator[Problem]:
        if parse_quantity(self.size) < GI:
            yield Problem(
                ("size",),
                f"{self.size} is too small for Prometheus's write-ahead log.",
                "Use 1Gi or more.",
            )


class PrometheusSpec(Spec):
    retention_days: int = Field(default=15, ge=1, le=3650)
    """How long series are kept, if the volume holds them."""
    volume: VolumeSpec = Field(default_factory=VolumeSpec)
    """Its disk. Alertmanager gets 1Gi of the same class."""
    cpu: Cpu = "500m"
    """What it requests."""
    memory: Bytes = "2Gi"
    """What it requests. It may use twice as much."""
    scrape_interval_seconds: int = Field(default=15, ge=5, le=60)
    """The time between scrapes of Ray, the operators and the GPUs."""
    external_labels: dict[SeriesLabel, LabelValue] = Field(default_factory=dict)
    """Labels for alerts and for series that leave the cluster, besides `cluster`."""
    address: BaseUrl | None = None
    """Your own Prometheus, as pods reach it. Left out, the Service `prometheus-operated` in the
    operator's namespace."""
    selects: Labels = Field(default_factory=dict)
    """Labels for every monitor and rule: those by which your own Prometheus selects them, such as
    `release`."""

    def problems(self) -> Iterator[Problem]:
        if "cluster" in self.external_labels:
            message = "rayfleet sets this label to the cluster's name, which alerts rely on."
            yield Problem(("externalLabels", "cluster"), message, "Use another label.")


class BasicAuthSpec(Spec):
    username: SecretRef
    """The user."""
    password: SecretRef
    """Its password."""


class RemoteWriteSpec(Spec):
    url: Url | None = None
    """A remote-write endpoint, such as Mimir's or Thanos's."""
    workspace_arn: WorkspaceArn | None = None
    """A workspace of Amazon Managed Service for Prometheus, instead. Prometheus gets a role that
    may write to it."""
    basic_auth: BasicAuthSpec | None = None
    """Credentials for `url`."""
    bearer_token: SecretRef | None = None
    """A token for `url`, instead."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the entry in the Prometheus object's `remoteWrite`."""

    def problems(self) -> Iterator[Problem]:
        if bool(self.url) == bool(self.workspace_arn):
            yield Problem(
                (), "Remote write needs exactly one destination.", "Give url or workspaceArn."
            )
        elif sum(map(bool, (self.workspace_arn, self.basic_auth, self.bearer_token))) > 1:
            yield Problem(
                (),
                "More than one kind of authentication is set.",
                "Keep one of workspaceArn, basicAuth and bearerToken.",
            )


class CentralSpec(Spec):
    cluster: ClusterName
    """The cluster whose Prometheus also takes the series of all the others."""
    private_from: list[Ipv4Cidr] = Field(default_factory=list)
    """Ranges that may call its private balancer, beside the VPCs that a fleet peers with it.
    Whoever can call it can read and write every series."""
    annotations: dict[Text, str] = Field(default_factory=dict)
    """For the balancer's Service. Off `eks`, these must ask for an internal TCP balancer."""
    address: BaseUrl | None = None
    """Where you expose the Service `monitoring-prometheus` yourself. rayfleet then creates no
    balancer."""

    def problems(self) -> Iterator[Problem]:
        if self.address and (self.private_from or self.annotations):
            yield Problem(
                ("address",), "With address, rayfleet sets up no load balancer.", "Keep one."
            )
        for index, cidr in enumerate(self.private_from):
            if not is_private(cidr):
                yield Problem(
                    ("privateFrom", index),
                    f"{cidr} is not a private range, and Prometheus asks for no credentials.",
                    "Give the ranges of the clusters' nodes, or expose it yourself under address.",
                )

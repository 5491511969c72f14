"""A Ray cluster's network policy: allowed clients and egress."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.problems import Problem
from rayfleet.spec.values import Cidr, Labels, Name, Port

ClientPort = Literal["dashboard", "client", "serve"]


class PeerSpec(Spec):
    namespace: Name | None = None
    """Pods of this namespace. Left out beside `podLabels`, the workload's own."""
    pod_labels: Labels = Field(default_factory=dict)
    """Only pods with these labels."""
    cidr: Cidr | None = None
    """An address range, instead of pods."""

    def problems(self) -> Iterator[Problem]:
        if bool(self.cidr) == bool(self.namespace or self.pod_labels):
            yield Problem(
                (),
                "A peer is either an address range or a set of pods.",
                "Give either cidr, or namespace and/or podLabels.",
            )


class ClientSpec(PeerSpec):
    ports: list[ClientPort] | None = Field(default=None, min_length=1)
    """What it may reach. Left out: `serve` on a service, else `dashboard` and `client`, both of
    which run submitted code."""


class DestinationSpec(PeerSpec):
    ports: list[Port] = Field(default_factory=list)
    """TCP ports. Left out, every port and protocol."""


class EgressSpec(Spec):
    api_server: list[Cidr] = Field(default_factory=list)
    """The ranges of the API server's endpoints, which the autoscaler needs. It opens ports 443 and
    6443: name another under `allow`. Some network plugins need the ClusterIP of the Service
    `kubernetes` too: it is added on EKS, or with the cluster's `serviceCidr`."""
    allow: dict[Name, DestinationSpec] = Field(default_factory=dict)
    """Destinations by name: Redis, storage, package indexes. DNS and own pods are always open. On
    EKS, `podLabels` open a Service's address only if they are all in its selector."""


class NetworkPolicySpec(Spec):
    policy: bool = True
    """False renders no NetworkPolicy, so any pod may connect."""
    clients: dict[Name, ClientSpec] = Field(default_factory=dict)
    """Who may connect in, by name, besides its own pods, the operator and Prometheus.
    `kubectl port-forward` needs no entry."""
    egress: EgressSpec | None = None
    """Limits outbound traffic. Left out, it is not limited."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the rendered NetworkPolicy."""

    def problems(self) -> Iterator[Problem]:
        if not self.policy and (self.clients or self.egress or self.patch):
            yield Problem(
                ("policy",),
                "With no policy, clients, egress and patch would do nothing.",
                "Remove them, or remove policy: false.",
            )

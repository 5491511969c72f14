"""Joins a cluster to a fleet."""

import base64
from collections.abc import Collection
from typing import Any

import pulumi

from rayfleet.kubernetes.connection import Connection, connection_of
from rayfleet.kubernetes.karmada.spanning import SpanningComponent, with_output
from rayfleet.kubernetes.objects import checked_name
from rayfleet.render.bundle import Data, NodeShape
from rayfleet.render.karmada.members import JOIN, render_joining
from rayfleet.render.objects import revision_of
from rayfleet.spec.karmada.section import MemberSpec
from rayfleet.spec.values import Name

_Side = tuple[pulumi.ProviderResource | None, str]
"""A provider, and what the names of its objects start with."""


class KarmadaMember(SpanningComponent):
    """Its provider is the control plane's, and `member` is the cluster's. It is done when the
    member is Ready. Deleting it deletes all that Karmada has put there, so it must depend on the
    member's operators.

    Under pull, `address` is where the agent reaches the control plane, if not where Pulumi does.
    `pools` tell the checks what the member holds. Its name in Karmada is `member_name`, or `name`.
    `create_namespace=False` is for a member that has `karmada-cluster` already.
    """

    def __init__(
        self,
        name: str,
        spec: MemberSpec,
        *,
        member: pulumi.ProviderResource,
        member_name: str | None = None,
        address: pulumi.Input[str] | None = None,
        region: str | None = None,
        pools: Collection[NodeShape] = (),
        create_namespace: bool = True,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        joining = render_joining(
            checked_name(member_name or name, Name),
            spec,
            pools,
            region,
            create_namespace=create_namespace,
        )
        super().__init__(name, opts)
        there: _Side = (member, f"{name}.member")
        here: _Side = (None, name)
        called, caller = (there, here) if joining.is_push else (here, there)
        first = self._register_on(*there, [joining.kube_system, joining.namespace])
        kube_system, _ = first
        account = [*first, *self._register_on(*called, joining.account, after=first)]
        (token,) = self._register_on(*called, [with_output(joining.token, "data")], after=account)
        connection = connection_of(token)
        values = _late_values(token, connection, spec.address or address)
        values["id"] = vars(kube_system)["metadata"].apply(lambda metadata: metadata.get("uid"))
        callers = self._register_on(*caller, joining.caller, {JOIN: values}, [*first, token])
        (self.cluster,) = self._register_on(*here, [joining.cluster], {JOIN: values}, callers)
        self.register_outputs({})


def _late_values(
    token: pulumi.CustomResource, connection: Connection, address: pulumi.Input[str] | None
) -> dict[str, pulumi.Output[Any]]:
    # The Kubernetes client is slow to import, and only a fleet needs it here.
    from rayfleet.live.kubeconfig import cluster_entry

    def public(known: list[Any]) -> Data:
        data, metadata, kubeconfig, context, given = known
        # With no token, nothing was deployed, and there may be no kubeconfig either.
        entry = cluster_entry(kubeconfig, context) if data else {}
        found = {
            "address": given or entry.get("server", ""),
            "serverName": entry.get("tls-server-name", ""),
            "authority": (data or {}).get("ca.crt", ""),
        }
        return found | {"revision": revision_of([found, metadata.get("uid")])}

    data, metadata = vars(token)["data"], vars(token)["metadata"]
    inputs = pulumi.Output.all(data, metadata, connection.kubeconfig, connection.context, address)
    settings = pulumi.Output.unsecret(inputs.apply(public))
    encoded = data.apply(lambda data: (data or {}).get("token", ""))
    return {
        **{key: settings[key] for key in ("address", "serverName", "authority", "revision")},
        "tokenData": encoded,
        "token": encoded.apply(lambda text: base64.b64decode(text).decode()),
    }

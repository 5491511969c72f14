"""The Karmada control plane's keys and certificates, kept in Pulumi's state as a secret.

`pulumi-tls` is the usual choice, at the cost of another plugin and a resource for each key and
certificate. Changing to it now would replace the authority that every member and kubeconfig trusts.
"""

from typing import Any

import pulumi
from pulumi import dynamic

from rayfleet.kubernetes.karmada import pki


class CertificatesProvider(dynamic.ResourceProvider):
    """State names this class by its import path: moving it breaks existing stacks."""

    serialize_as_secret_always = False

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        return dynamic.CreateResult("certificates", {"parts": pki.issue({})})

    def update(
        self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]
    ) -> dynamic.UpdateResult:
        return dynamic.UpdateResult({"parts": pki.issue(_olds["parts"])})

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        return dynamic.DiffResult(pki.needs_renewal(_olds["parts"]))


class Certificates(dynamic.Resource, module="rayfleet", name="Certificates"):
    parts: pulumi.Output[dict[str, str]]

    def __init__(self, name: str, parent: pulumi.Resource, *, protect: bool) -> None:
        options = pulumi.ResourceOptions(
            parent=parent, protect=protect or None, additional_secret_outputs=["parts"]
        )
        super().__init__(CertificatesProvider(), name, {"parts": None}, options)

    def sources(self) -> dict[str, pulumi.Output[str]]:
        """Each of `pki.PARTS` as an Output. All but `revision` are secret."""

        def part(name: str) -> pulumi.Output[str]:
            return self.parts.apply(lambda parts: (parts or {}).get(name, ""))

        found = {name: part(name) for name in pki.PARTS}
        return found | {"revision": pulumi.Output.unsecret(found["revision"])}

"""The inputs by which AWS tells resources apart. It refuses a second resource with the same."""

from typing import Any

from rayfleet.render.aws import types
from rayfleet.render.bundle import Data
from rayfleet.render.late import Late, Ref

_RULE_PEERS = "cidrIpv4 cidrIpv6 prefixListId referencedSecurityGroupId"
# For each type, the inputs that it must have, and those that count where it has them.
UNIQUE_INPUTS = {
    types.ADDON: ("addonName clusterName", ""),
    types.POD_IDENTITY: ("serviceAccount namespace clusterName", ""),
    types.INGRESS_RULE: ("securityGroupId ipProtocol", f"fromPort toPort {_RULE_PEERS}"),
    types.EGRESS_RULE: ("securityGroupId ipProtocol", f"fromPort toPort {_RULE_PEERS}"),
    types.ROUTE: ("destinationCidrBlock routeTableId", ""),
    types.PEERING: ("vpcId peerVpcId", ""),
    types.BUCKET: ("bucket", ""),
}


def unique_key(kind: str, inputs: Data) -> str | None:
    """None for a type that may be there many times, or where an input is missing or not known."""
    if kind not in UNIQUE_INPUTS:
        return None
    required, optional = (keys.split() for keys in UNIQUE_INPUTS[kind])
    values = {key: inputs[key] for key in (*required, *optional) if inputs.get(key) is not None}
    if not set(required) <= values.keys():
        return None
    if any(isinstance(v, Late) and not isinstance(v, Ref) for v in values.values()):
        return None
    terms = ", ".join(f"{key} {_text(value)}" for key, value in values.items())
    return f"{kind.rpartition(':')[2]} with {terms}"


def _text(value: Any) -> str:
    """The engine hands a policy pack whole numbers as floats."""
    return f"{value:g}" if isinstance(value, float) else str(value)

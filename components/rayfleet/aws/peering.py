"""The component that peers a member's VPC with that of the Karmada host."""

import pulumi

from rayfleet.aws.resources import AwsComponent
from rayfleet.render.karmada.peering import PeerSide, render_peering


class FleetPeering(AwsComponent):
    """Peers a member's VPC with the host's, in one account. Give it the provider of the host's
    region. `open_api` lets the host call the member's API server, as push mode needs."""

    def __init__(
        self,
        name: str,
        *,
        host: PeerSide,
        member: PeerSide,
        open_api: bool = True,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__(name, render_peering(name, host, member, open_api=open_api), opts)
        self.register_outputs({})

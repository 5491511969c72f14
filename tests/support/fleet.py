"""For tests of fleets."""

from dataclasses import dataclass

from rayfleet.sandbox.lifecycle import Sandbox
from tests.support.sandbox import get_json, kubectl
from tests.support.stacks import ROOT, config_in

LOCAL_FLEET = ROOT / "stacks" / "Pulumi.local-fleet.yaml"
PROD_FLEET = ROOT / "stacks" / "Pulumi.prod-fleet.yaml"
RUNNERS = {
    "vpcId": "vpc-0123456789abcdef0",
    "cidr": "10.8.0.0/16",
    "routeTableIds": ["rtb-0123456789abcdef0"],
}


def fleet_config(path):
    return config_in(path)


def with_private_push_member():
    """prod-fleet, with east as a push member that Pulumi calls from a peered VPC."""
    config = fleet_config(PROD_FLEET)
    east = config["rayfleet:clusters"]["east"]["eks"]
    east["endpoint"] = {"public": False, "privateFrom": [RUNNERS["cidr"]]}
    east["network"]["peers"] = {"runners": RUNNERS}
    config["rayfleet:karmada"]["members"]["east"] = {"mode": "push"}
    return config


@dataclass
class Site:
    """One API server of a sandbox."""

    sandbox: Sandbox
    name: str
    namespace: str

    def get(self, what, *arguments):
        return get_json(self.sandbox, what, *self._where(), *arguments)

    def run(self, *arguments):
        return kubectl(self.sandbox, *self._where(), *arguments)

    def _where(self):
        return f"--context=rayfleet-sandbox-{self.name}", f"--namespace={self.namespace}"

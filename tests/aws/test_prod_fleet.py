"""prod-fleet before the real AWS provider, with moto standing in for AWS, and the real engine."""

import json
import subprocess
from dataclasses import replace

import boto3

from rayfleet.graph.loaded import render_loaded
from rayfleet.load.stack import load_stack
from rayfleet.render.aws import types
from tests.aws.test_provider import AT_ONCE
from tests.support.aws.stacks import registered
from tests.support.aws.terraform import Tofu
from tests.support.fleet import PROD_FLEET, RUNNERS, with_private_push_member
from tests.support.preview import stack_project

HUB, EAST, WEST = "10.20.0.0/16", "10.21.0.0/16", "10.22.0.0/16"


def in_its_region(resource):
    """The harness has one provider, so each resource names the region of its own."""
    if resource.type.startswith("aws:iam/"):
        return resource
    region = resource.request.provider.split("::")[3]
    return replace(resource, inputs={"region": region} | resource.inputs)


def is_part_of_a_peering(resource):
    ends = (types.VPC, types.ROUTE_TABLE, types.PEERING)
    return resource.type in ends or "vpcPeeringConnectionId" in resource.inputs


def ec2_in(url, region):
    return boto3.client(
        "ec2", region, endpoint_url=url, aws_access_key_id="x", aws_secret_access_key="x"
    )


def new_runners_vpc(ec2):
    vpc = ec2.create_vpc(CidrBlock=RUNNERS["cidr"])["Vpc"]["VpcId"]
    table = ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
    return RUNNERS | {"vpcId": vpc, "routeTableIds": [table]}


def peered_routes(url, region):
    """For each VPC's range, the ranges that each of its tables reaches through a peering."""
    ec2 = ec2_in(url, region)
    ranges = {vpc["VpcId"]: vpc["CidrBlock"] for vpc in ec2.describe_vpcs()["Vpcs"]}
    found = {}
    for table in ec2.describe_route_tables()["RouteTables"]:
        peers = [
            r["DestinationCidrBlock"] for r in table["Routes"] if "VpcPeeringConnectionId" in r
        ]
        if peers:
            found.setdefault(ranges[table["VpcId"]], []).append(sorted(peers))
    return found


def test_the_fleet_is_planned_and_its_peerings_are_applied(tmp_path, moto_url):
    tofu = Tofu(tmp_path, moto_url)
    config, ec2 = with_private_push_member(), ec2_in(moto_url, "us-east-1")
    runners = new_runners_vpc(ec2)
    config["rayfleet:clusters"]["east"]["eks"]["network"]["peers"] = {"runners": runners}
    everything = registered(config)[1].values()
    resources = [in_its_region(r) for r in everything if r.type.startswith("aws:")]
    tofu.write(resources)
    assert f"{len(resources)} to add" in tofu.run("plan", AT_ONCE)
    # The other tests apply whole clusters, which is slow.
    tofu.write(list(filter(is_part_of_a_peering, resources)))

    tofu.run("apply", "-auto-approve", AT_ONCE)

    # Three zones, and the main table, which the control plane's addresses use.
    routes = peered_routes(moto_url, "us-east-1") | peered_routes(moto_url, "us-west-2")
    assert routes == {
        HUB: [[EAST, WEST]] * 4,
        EAST: [[HUB, runners["cidr"]]] * 4,
        WEST: [[HUB]] * 4,
        runners["cidr"]: [[EAST]],
    }
    tofu.run("destroy", "-auto-approve", "-refresh=false", AT_ONCE)
    assert peered_routes(moto_url, "us-west-2") == {}
    ec2.delete_route_table(RouteTableId=runners["routeTableIds"][0])
    ec2.delete_vpc(VpcId=runners["vpcId"])


def test_the_fleet_previews_with_no_credentials(tmp_path):
    """The AWS plugin and the charts are stand-ins."""
    project = stack_project(PROD_FLEET, tmp_path)

    preview = json.loads(project.run("preview", "--json", stderr=subprocess.PIPE))

    kinds = [step["newState"]["type"].partition(":")[0] for step in preview["steps"]]
    bundle = render_loaded(load_stack(PROD_FLEET))
    servers = [*bundle.clusters.values(), bundle.control_plane]
    assert kinds.count("aws") == sum(len(region.resources) for region in bundle.aws.values())
    assert kinds.count("kubernetes") == sum(len(s.manifests) + len(s.charts) for s in servers)

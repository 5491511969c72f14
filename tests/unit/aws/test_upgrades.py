"""Edits of a deployed EKS cluster that AWS would refuse, or that would ruin it."""

import pytest

from rayfleet.checks.upgrades import refused_steps
from rayfleet.deployed import DeployedProvider
from tests.support.aws.stacks import ADMIN, eks_clusters, load_config, registered
from tests.support.fleet import RUNNERS, with_private_push_member
from tests.support.stacks import config_of

ML = f"{ADMIN}-ml"
KEY = "arn:aws:kms:us-east-1:111122223333:key/1234"
OWN_VPC = {
    "cidr": "10.0.0.0/16",
    "existing": {
        "id": "vpc-0123456789abcdef0",
        "subnets": {
            f"use1-az{n}": {"id": f"subnet-0123456789abcdef{n}", "cidr": f"10.0.{n * 32}.0/19"}
            for n in (2, 4, 6)
        },
    },
}


def eks(sections=None, **settings):
    return config_of(clusters=eks_clusters(eks=settings), **sections or {})


def zones(*numbers, **more):
    return eks(zones=[f"use1-az{number}" for number in numbers], **more)


def in_a_team():
    teams = {"ml": {"queues": ["ml"], "members": {"roles": [ML]}}}
    return eks({"volcano": {"queues": {"ml": {}}}, "teams": teams})


def bucket_of(store):
    return eks({"storage": {store: {"s3": {"bucket": "example-data", "create": True}}}})


def member(mode, *ranges):
    config = with_private_push_member()
    config["rayfleet:karmada"]["members"]["east"]["mode"] = mode
    config["rayfleet:clusters"]["east"]["eks"]["endpoint"]["privateFrom"] += ranges
    return config


@pytest.mark.parametrize(
    ("old", "new", "refusal"),
    [
        (zones(2, 4, 6), zones(2, 4), "delete its subnet in use1-az6"),
        (zones(2, 4), zones(2, 6), "delete its subnet in use1-az4"),
        (zones(2, 4), zones(2, 4, 6), None),
        (zones(2, 4, 6), zones(2, 4, name="other"), None),
        (zones(2, 4, 6, network=OWN_VPC), zones(2, 4, network=OWN_VPC), None),
        (eks(), eks(kmsKeyArn=KEY), "EKS cannot change to arn:"),
        (eks(kmsKeyArn=KEY), eks(), "EKS cannot change to a key that rayfleet creates"),
        (eks(viewerRoles=[ML]), in_a_team(), "from the cluster's roles to a team"),
        (in_a_team(), eks(adminRoles=[ADMIN, ML]), "Remove the role in one deploy"),
        (eks(viewerRoles=[ML]), eks(adminRoles=[ADMIN, ML]), None),
        (eks(), in_a_team(), None),
        (bucket_of("data"), bucket_of("datasets"), "Keep the store's name"),
        (
            eks(network={"peers": {"a": RUNNERS}}),
            eks(network={"peers": {"b": RUNNERS}}),
            "Keep the peer's name",
        ),
        (member("push"), member("push", "10.20.0.0/16"), None),
        (member("pull", "10.20.0.0/16"), member("push", "10.20.0.0/16"), "its two halves"),
        (member("pull", "10.20.0.0/17", "10.20.128.0/17"), member("push"), None),
    ],
)
def test_an_edit_that_aws_cannot_follow_is_refused(old, new, refusal):
    found = refused_steps(load_config(old).spec, load_config(new).spec)

    assert [refusal in problem for problem in found] == ([True] if refusal else [])


def test_state_keeps_the_zones_in_which_the_control_plane_was_created():
    def deploy(stored, config):
        (guard,) = (r for r in registered(config)[1].values() if r.name == "main.kubernetes")
        return DeployedProvider().check(stored, guard.inputs)

    grown = deploy(deploy({}, zones(2, 4)).inputs, zones(2, 4, 6)).inputs

    assert deploy(grown, zones(2, 4)).failures == []
    (failure,) = deploy(grown, zones(2, 6)).failures
    assert "created in use1-az2, use1-az4," in failure.reason

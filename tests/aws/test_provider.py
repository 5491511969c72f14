"""What the program registers, before the real AWS provider. moto stands in for AWS itself."""

import json
import os
import subprocess
from dataclasses import replace

import boto3
import pytest

from rayfleet.render.aws import types
from rayfleet.render.aws.bootstrap import render_bootstrap
from rayfleet.sandbox.programs.locate import program_path
from rayfleet.spec.aws.bootstrap import BootstrapSpec
from tests.support.aws.calls import actions_called
from tests.support.aws.iam import ci_statements, listed, names_action, permits
from tests.support.aws.moto_server import moto_environment
from tests.support.aws.stacks import ALL_STACKS, registered_stack, stack_config
from tests.support.aws.terraform import Tofu

# These are validated and planned only.
NOT_IN_MOTO = {types.ADDON, types.ACCESS_ENTRY, types.ACCESS_POLICY, types.POD_IDENTITY}
AT_ONCE = "-parallelism=64"


@pytest.fixture(scope="module")
def tofu(tmp_path_factory, moto_url):
    return Tofu(tmp_path_factory.mktemp("tofu"), moto_url)


def on_aws(*stacks):
    """All in one run, since the provider takes seconds to start."""
    everything = (r for name in stacks for r in registered_stack(name)[1].values())
    return [resource for resource in everything if resource.type.startswith("aws:")]


def client(service, url):
    return boto3.client(
        service, "us-east-1", endpoint_url=url, aws_access_key_id="x", aws_secret_access_key="x"
    )


def test_every_resource_is_valid_and_can_be_planned(tofu):
    addresses = tofu.write(on_aws(*ALL_STACKS, "bootstrap"))

    events = [json.loads(line) for line in tofu.run("plan", "-json", AT_ONCE).splitlines()]

    planned = {e["change"]["resource"]["addr"] for e in events if e["type"] == "planned_change"}
    assert planned == set(addresses.values())
    assert [e["@message"] for e in events if e["type"] == "diagnostic"] == []


def test_a_wrong_enum_and_a_missing_field_are_caught(tofu):
    def broken(resource):
        inputs = dict(resource.inputs)
        if resource.name == "dev.pool.gpu.nodes":
            inputs["taints"] = [inputs["taints"][0] | {"effect": "NoSchedule"}]
        if resource.name == "dev.pool.system.nodes":
            del inputs["nodeRoleArn"]
        return replace(resource, inputs=inputs)

    tofu.write([broken(resource) for resource in on_aws("dev")])

    output = " ".join(tofu.run("validate", succeeds=False).split())

    assert 'to be one of ["NO_SCHEDULE" "NO_EXECUTE" "PREFER_NO_SCHEDULE"]' in output
    assert 'The argument "node_role_arn" is required' in output


def test_the_stacks_are_applied_and_destroyed(tofu, moto_url):
    resources = [r for r in on_aws(*ALL_STACKS) if r.type not in NOT_IN_MOTO]
    # A peer's VPC must exist first: test_prod_fleet.py applies one.
    resources = [r for r in resources if ".peer." not in r.name]
    addresses = tofu.write(resources)
    eks, ec2 = client("eks", moto_url), client("ec2", moto_url)
    actions_called(moto_url)

    assert f"{len(resources)} added" in tofu.run("apply", "-auto-approve", AT_ONCE)

    to_apply = actions_called(moto_url)

    assert sorted(eks.list_clusters()["clusters"]) == [
        "Research_Lab",
        "dev",
        "elastic",
        "prod",
        "staging",
    ]
    names = eks.list_nodegroups(clusterName="prod")["nodegroups"]
    (name,) = (name for name in names if name.startswith("train-"))
    group = eks.describe_nodegroup(clusterName="prod", nodegroupName=name)["nodegroup"]
    assert (group["amiType"], group["instanceTypes"]) == ("AL2023_x86_64_NVIDIA", ["p5.48xlarge"])
    (subnet,) = ec2.describe_subnets(SubnetIds=group["subnets"])["Subnets"]
    assert subnet["AvailabilityZoneId"] == "use1-az2"
    (version,) = ec2.describe_launch_template_versions(
        LaunchTemplateId=group["launchTemplate"]["id"]
    )["LaunchTemplateVersions"]
    assert len(version["LaunchTemplateData"]["NetworkInterfaces"]) == 32

    deploy = ci_statements("deploy-prod")
    roles = [role["Arn"] for role in client("iam", moto_url).list_roles()["Roles"]]
    passed = {"iam:PassedToService": "eks.amazonaws.com"}
    assert {arn for arn in roles if permits(deploy, "iam:PassRole", arn, passed)} == {
        arn for arn in roles if ":role/prod" in arn
    }
    actions_called(moto_url)

    # The stack keeps it too. The provider would sleep for minutes after deleting it.
    tofu.run("state", "rm", addresses["prod.store.fast.file-system"])
    destroyed = tofu.run("destroy", "-auto-approve", "-refresh=false", AT_ONCE)

    assert f"{len(resources) - 1} destroyed" in destroyed
    called = to_apply | actions_called(moto_url)
    assert len(called) > 80
    assert [action for action in sorted(called) if not names_action(deploy, action)] == []
    assert eks.list_clusters()["clusters"] == []
    assert [vpc for vpc in ec2.describe_vpcs()["Vpcs"] if not vpc["IsDefault"]] == []


def test_the_boundary_covers_awss_managed_policies_for_our_roles(moto_url):
    iam, boundary = client("iam", moto_url), ci_statements("boundary-prod")
    attached = {r.inputs["policyArn"] for r in on_aws("prod") if r.type == types.POLICY_ATTACHMENT}
    actions = set()
    for arn in attached:
        version = iam.get_policy(PolicyArn=arn)["Policy"]["DefaultVersionId"]
        document = iam.get_policy_version(PolicyArn=arn, VersionId=version)["PolicyVersion"]
        actions |= {a for s in document["Document"]["Statement"] for a in listed(s["Action"])}

    assert len(actions) > 80
    assert [action for action in sorted(actions) if not names_action(boundary, action)] == []


def test_the_bootstrap_stack_is_applied_and_pulumi_uses_its_bucket_and_key(
    tofu, moto_url, tmp_path
):
    resources = on_aws("bootstrap")
    tofu.write(resources)
    iam, s3, kms = (client(service, moto_url) for service in ("iam", "s3", "kms"))

    assert f"{len(resources)} added" in tofu.run("apply", "-auto-approve", AT_ONCE)

    (trust,) = iam.get_role(RoleName="rayfleet-deploy-prod")["Role"]["AssumeRolePolicyDocument"][
        "Statement"
    ]
    (provider,) = iam.list_open_id_connect_providers()["OpenIDConnectProviderList"]
    assert trust["Principal"] == {"Federated": provider["Arn"]}
    keys = (kms.describe_key(KeyId=key["KeyId"])["KeyMetadata"] for key in kms.list_keys()["Keys"])
    (key,) = (key["KeyId"] for key in keys if "example-pulumi-state" in key["Description"])
    spec = BootstrapSpec(**stack_config("bootstrap")["rayfleet:bootstrap"])
    prod = render_bootstrap("bootstrap", spec).outputs["environments"]["prod"]
    secrets = "".join(p if isinstance(p, str) else key for p in prod["secretsProvider"].parts)
    # It admits only TLS, and moto serves plain HTTP.
    s3.delete_bucket_policy(Bucket=spec.state_bucket)
    (tmp_path / "Pulumi.yaml").write_text("{name: demo, runtime: python}")
    environment = moto_environment(moto_url) | {
        "HOME": str(tmp_path),
        "PATH": os.defpath,
        "USER": "test",
        "PULUMI_BACKEND_URL": prod["backend"],
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
    }

    def pulumi(*arguments):
        command = [program_path("pulumi"), *arguments, "--non-interactive"]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300
        )

    actions_called(moto_url)
    for step in (
        ["stack", "init", "prod", "--secrets-provider", secrets],
        ["config", "set", "--secret", "word", "hidden"],
    ):
        result = pulumi(*step)
        assert result.returncode == 0, result.stderr
    assert pulumi("config", "get", "word").stdout == "hidden\n"
    assert all(names_action(ci_statements("deploy-prod"), a) for a in actions_called(moto_url))
    stored = [item["Key"] for item in s3.list_objects_v2(Bucket=spec.state_bucket)["Contents"]]
    assert "prod/.pulumi/stacks/demo/prod.json" in stored
    assert all(name.startswith("prod/") for name in stored)

    assert pulumi("stack", "export", "--file", "state.json").returncode == 0
    environment["PULUMI_BACKEND_URL"] = prod["backend"].replace("/prod?", "/moved?")
    for step in (
        ["init", "prod", "--secrets-provider", secrets],
        ["import", "--file", "state.json"],
    ):
        result = pulumi("stack", *step)
        assert result.returncode == 0, result.stderr

    # The context, by which the roles' policies tell environments apart, really reaches KMS.
    settings = tmp_path / "Pulumi.prod.yaml"
    settings.write_text(settings.read_text().replace("environment=prod", "environment=staging"))
    assert "InvalidCiphertext" in pulumi("config", "get", "word").stderr

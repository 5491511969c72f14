"""The packs and the program's own checks, through the real engine and Kubernetes provider."""

import json
import re

import pytest
import yaml

from tests.support.preview import offline_project, preview_stack
from tests.support.pulumi_cli import PulumiProject
from tests.support.rules import policy_pack, ray_cluster
from tests.support.sandbox import LOCAL_STACK, get_json
from tests.support.stacks import ROOT, loaded
from tests.support.teams import PLATFORM

# It uses none of rayfleet's components.
PROGRAM = """
import pulumi, pulumi_kubernetes as k8s
from pulumi_kubernetes.apiextensions import CustomResource

opts = pulumi.ResourceOptions(provider=k8s.Provider("mine"))
def ray(name, spec):
    CustomResource(name, "ray.io/v1", "RayCluster", metadata={{"name": name}}, spec=spec, opts=opts)

ray("faulty", {faulty!r})
late = {plain!r}
later = k8s.core.v1.ConfigMap("later", opts=opts).id
late["headGroupSpec"]["template"]["spec"]["containers"][0]["image"] = later
ray("late", late)
selector = {{"ray.io/cluster": "faulty"}}
k8s.core.v1.Service(
    "door",
    metadata={{"name": "door", "annotations": {{"pulumi.com/skipAwait": "true"}}}},
    spec={{"type": "LoadBalancer", "selector": selector, "ports": [{{"port": 8265}}]}},
    opts=opts,
)
"""
SIZED = {"resources": {"limits": {"cpu": "1", "memory": "2Gi"}}}
FAULTY = SIZED | {"image": "rayproject/ray:latest", "securityContext": {"privileged": True}}


@pytest.fixture
def project(sandbox, tmp_path):
    project = PulumiProject(tmp_path / "project", sandbox.environment(), stack=tmp_path.name[-20:])
    yield project
    project.destroy()


@pytest.fixture
def foreign(project):
    faulty = ray_cluster(container=FAULTY, pod={"hostPID": True})["spec"]
    project.write_program(PROGRAM.format(faulty=faulty, plain=ray_cluster(container=SIZED)["spec"]))
    return project


def packs(project, **settings):
    """The options that run each named pack with its settings."""
    options = []
    for name, values in settings.items():
        config = project.folder / f"{name}.json"
        config.write_text(json.dumps({"settings": values}))
        options += ["--policy-pack", policy_pack(name, project.folder)]
        options += ["--policy-pack-config", config]
    return options


def waivers(*pairs):
    return {
        f"w{index}": {"rule": rule, "object": object, "reason": "A test."}
        for index, (rule, object) in enumerate(pairs)
    }


def test_violations_fail_a_preview_of_any_program(foreign):
    registries = {"rules": {"production/registry-not-allowed": {"allowed": ["registry.example"]}}}
    options = packs(foreign, baseline={}, production=registries)
    output = foreign.run("preview", *options, succeeds=False)
    for expected in (
        "error [security/privileged-container] RayCluster/",
        "error [security/route-to-ray-head] Service/",
        "error [production/unpinned-image] RayCluster/",
        "error [production/registry-not-allowed] RayCluster/",
        "warning [security/host-access] RayCluster/",
        "unchecked [production/unpinned-image] RayCluster/",
    ):
        assert expected in output
    assert "The rule failed" not in output


def test_waivers_let_it_pass_and_warnings_do_not_block(foreign):
    accepted = waivers(
        ("security/privileged-container", "RayCluster/*faulty"),
        ("security/route-to-ray-head", "Service/*door"),
        ("security/inline-secret", "*"),
    )
    output = foreign.run("preview", *packs(foreign, baseline={"waivers": accepted}))
    assert "warning [security/host-access]" in output
    assert "warning [waiver/unused] waiver w2" in output
    assert "error [" not in output


def test_a_pack_stops_the_faulty_resource_during_up_and_refuses_bad_settings(foreign, sandbox):
    output = foreign.up(*packs(foreign, baseline={}), succeeds=False)
    assert "error [security/privileged-container]" in output
    assert get_json(sandbox, "raycluster", "faulty") is None

    misspelt = {"rules": {"production/unpined-image": {}}}
    output = foreign.run("preview", *packs(foreign, production=misspelt), succeeds=False)
    assert "Did you mean 'production/unpinned-image'?" in output


def test_a_bare_up_creates_nothing_until_the_stack_file_waives_the_error(project, sandbox):
    config = yaml.safe_load(LOCAL_STACK.read_text())["config"]
    head = {"headGroupSpec": {"serviceType": "LoadBalancer"}}
    config["rayfleet:ray"]["clusters"]["train"] |= {"auth": "none", "patch": {"spec": head}}
    project.set_config(config)
    output = project.up(succeeds=False)
    assert "error [security/exposed-ray-head] RayCluster/research/train" in output
    assert "Traceback" not in output
    assert [r["type"] for r in project.state()["resources"]] == ["pulumi:pulumi:Stack"]
    assert get_json(sandbox, "queue", "research") is None

    accepted = waivers(("security/exposed-ray-head", "RayCluster/research/train"))
    project.set_config(config | {"rayfleet:waivers": accepted})
    output = project.run("preview", "--policy-pack", policy_pack("baseline", project.folder))
    assert "rayfleet-baseline" in output
    assert "exposed-ray-head" not in output
    assert "waiver/" not in output


@pytest.mark.parametrize(
    "stack", sorted(ROOT.glob("stacks/Pulumi.*.yaml")), ids=lambda path: path.stem
)
def test_a_shipped_stack_passes_its_packs(stack, tmp_path):
    """The AWS plugin and the charts are stand-ins."""
    names = ("baseline", "production") if ".prod" in stack.name else ("baseline",)
    output = preview_stack(stack, tmp_path, [policy_pack(name, tmp_path) for name in names])
    assert all(f"rayfleet-{name}" in output for name in names)
    assert "The rule failed" not in output
    assert "warning [" not in output
    assert "[fit/" not in output


TOO_LARGE = """
import pulumi, pulumi_kubernetes as k8s
provider = k8s.Provider("local")
k8s.core.v1.Pod(
    "large",
    metadata={"name": "large"},
    spec={"containers": [{"name": "a", "image": "a:1", "resources": {"requests": {"cpu": "5"}}}]},
    opts=pulumi.ResourceOptions(provider=provider),
)
"""


def test_a_pack_fits_pods_on_the_pools_that_the_stack_describes(project):
    """The program runs no check of its own, so only the pack can refuse the pod."""
    project.write_program(TOO_LARGE)
    pack = policy_pack("baseline", project.folder)
    assert "No nodes are known" in project.run("preview", "--policy-pack", pack)

    clusters = yaml.safe_load(LOCAL_STACK.read_text())["config"]["rayfleet:clusters"]
    del clusters["local"]["nodePools"]["gpu"]
    project.set_config({"rayfleet:clusters": clusters})
    output = project.run("preview", "--policy-pack", pack, succeeds=False)
    assert "error [fit/pod-larger-than-any-node] Pod/default/large" in output
    assert "in pool system, has at most 3.92 cpu" in output


AWS_PROGRAM = """
import pulumi_aws as aws

template = aws.ec2.LaunchTemplate("nodes", metadata_options={"http_tokens": "optional"})
aws.eks.NodeGroup(
    "gpu",
    cluster_name="theirs",
    node_role_arn="arn:aws:iam::111122223333:role/nodes",
    subnet_ids=["subnet-1"],
    instance_types=["g6.12xlarge"],
    disk_size=100,
    launch_template={"id": template.id, "version": "1"},
    scaling_config={"min_size": 0, "desired_size": 0, "max_size": 1},
)
"""


def test_violations_in_a_plain_aws_program(tmp_path):
    """The AWS plugin is a stand-in."""
    project = offline_project(tmp_path, AWS_PROGRAM)
    pack = policy_pack("baseline", tmp_path)
    output = project.run("preview", "--policy-pack", pack, succeeds=False)
    assert re.search(r"error \[aws/\S+\] LaunchTemplate/nodes metadataOptions", output)
    assert re.search(r"error \[aws/\S+\] NodeGroup/gpu diskSize", output)


def test_a_pack_knows_the_pools_of_a_teams_platform(tmp_path):
    project = offline_project(tmp_path)
    saved = project.folder / "stacks" / "platform.prod.json"
    saved.write_text(loaded(**PLATFORM).platform_text())
    notebook = {"version": "2.58.0", "head": {"pool": "gpu", "gpu": 1, "takesWork": True}}
    project.configure(
        clusters="main: {existing: {stack: prod, team: speech}}",
        ray={"clusters": {"notebook": notebook}},
    )
    output = project.run("preview", "--policy-pack", policy_pack("baseline", project.folder))
    # The pack has judged the cluster together with the stack's other resources.
    assert "unchecked [volcano/unknown-queue] RayCluster/speech/notebook" in output
    assert "[fit/" not in output

"""The packs' policies, called as the SDK calls them. tests/e2e runs them under the engine."""

import json
from collections import defaultdict

import pulumi_policy as sdk
import pytest
from pulumi_policy.proxy import UNKNOWN_STRING_VALUE as UNKNOWN
from pulumi_policy.proxy import unknown_checking_proxy

from rayfleet.policy.pack import policies
from rayfleet.policy.props import linked, plain
from rayfleet.render.late import Late, Ref
from tests.support.rules import ray_cluster

RAY_CLUSTER = "kubernetes:ray.io/v1:RayCluster"
PRIVILEGED = ray_cluster(container={"securityContext": {"privileged": True}})


def resource(token, name, inputs, provider=None, after=()):
    """As the engine sends it: with floats for numbers, in the SDK's proxies."""
    props = unknown_checking_proxy(json.loads(json.dumps(inputs), parse_int=float))
    options = sdk.PolicyResourceOptions(False, [], None, [], None, [])
    urn = f"urn:pulumi:test::project::{token}::{name}"
    return sdk.PolicyResource(token, props, urn, name, options, provider, None, list(after), {})


def provider(name="mine", after=()):
    return resource("pulumi:providers:kubernetes", name, {}, after=after)


def violations(resources, pack="baseline", **settings):
    """Messages by policy."""
    reported = defaultdict(list)
    ours = policies(pack)
    calls = [
        (
            policy,
            sdk.ResourceValidationArgs(
                r.resource_type, r.props, r.urn, r.name, r.opts, r.provider, settings
            ),
        )
        for r in resources
        for policy in ours
        if isinstance(policy, sdk.ResourceValidationPolicy)
    ]
    stack = sdk.StackValidationArgs(resources)
    calls += ((policy, stack) for policy in ours if isinstance(policy, sdk.StackValidationPolicy))
    for policy, arguments in calls:
        policy.validate(arguments, lambda text, _, name=policy.name: reported[name].append(text))
    return {name: "\n".join(messages) for name, messages in reported.items()}


def test_properties_become_plain_data():
    props = unknown_checking_proxy({"a": [2.0, 0.5, UNKNOWN], "__defaults": []})
    ((key, (whole, fraction, unknown)),) = plain(props).items()
    assert (key, repr(whole), fraction, type(unknown)) == ("a", "2", 0.5, Late)


def test_unknowns_are_linked_to_their_sources_where_that_is_clear():
    (unknown,) = plain(unknown_checking_proxy([UNKNOWN]))
    subnets = dict.fromkeys("ab", "aws:ec2/subnet:Subnet")
    group = {"g": "aws:ec2/securityGroup:SecurityGroup"}
    assert linked("source", {"id": unknown}, group) == {"id": Ref("g", "")}
    assert linked("subnetId", unknown, subnets) is unknown
    config = {"subnetIds": [unknown] * 2, "securityGroupIds": [unknown], "other": unknown}
    assert linked("vpcConfig", config, subnets | group) == {
        "subnetIds": [Ref("a", ""), Ref("b", "")],
        "securityGroupIds": [Ref("g", "")],
        "other": unknown,
    }


def test_the_unknown_status_that_prevents_a_dry_run_is_no_finding():
    body = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "value": 1}
    body |= {"metadata": {"name": "a"}, "status": UNKNOWN}

    assert violations([resource("kubernetes:scheduling.k8s.io/v1:PriorityClass", "a", body)]) == {}


def test_an_unknown_hides_no_error_beside_it():
    body = ray_cluster(
        container={"securityContext": {"privileged": True}}, pod={"hostPID": UNKNOWN}
    )
    reported = violations([resource(RAY_CLUSTER, "a", body)])
    assert reported["errors"].startswith("error [security/privileged-container] RayCluster/demo")
    assert "unchecked [security/host-access]" in reported["warnings"]


def test_a_patch_and_a_secret_are_no_violations():
    patch = ray_cluster() | {"spec": {"suspend": True}}
    secret = {"apiVersion": "v1", "kind": "Secret", "stringData": {"password": "hunter22"}}
    secret["metadata"] = {"name": "a"}
    resources = [
        resource(f"{RAY_CLUSTER}Patch", "a", patch),
        resource("kubernetes:core/v1:Secret", "a", secret),
    ]
    assert violations(resources) == {}


def test_a_releases_values_are_judged():
    inputs = {"chart": "./grafana-1.2.3.tgz", "name": "g", "values": {"adminPassword": "hunter22"}}
    reported = violations([resource("kubernetes:helm.sh/v3:Release", "a", inputs)])
    assert "[security/inline-secret] Release/g values.adminPassword" in reported["warnings"]


@pytest.mark.parametrize("same_cluster", [True, False])
def test_only_one_providers_objects_belong_together(same_cluster):
    first, second = provider("first"), provider("second")
    spec = {
        "type": "LoadBalancer",
        "selector": {"ray.io/cluster": "demo"},
        "ports": [{"port": 8265}],
    }
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}, "spec": spec}
    resources = [
        resource(RAY_CLUSTER, "a", ray_cluster(), first),
        resource("kubernetes:core/v1:Service", "a", service, first if same_cluster else second),
    ]
    assert ("stack-errors" in violations([first, second, *resources])) == same_cluster


@pytest.mark.parametrize(("gpus", "karpenter", "fails"), [(4, 0, 0), (5, 0, 1), (5, 1, 0)])
def test_pods_must_fit_the_node_groups_of_their_own_cluster(gpus, karpenter, fails):
    def eks(name, instance_type):
        cluster = resource("aws:eks/cluster:Cluster", name, {"name": name})
        size = {"minSize": 1, "desiredSize": 1, "maxSize": 2}
        inputs = {"clusterName": name, "instanceTypes": [instance_type], "scalingConfig": size}
        return [cluster, resource("aws:eks/nodeGroup:NodeGroup", name, inputs, after=[cluster])]

    small, large = eks("small", "g6.12xlarge"), eks("large", "p5.48xlarge")
    mine = provider(after=small[:1])
    body = ray_cluster(container={"resources": {"limits": {"nvidia.com/gpu": gpus}}})
    others = [resource("kubernetes:helm.sh/v3:Release", "karpenter", {}, mine)] * karpenter
    reported = violations([*small, *large, mine, resource(RAY_CLUSTER, "a", body, mine), *others])
    assert ("error [fit/" in reported.get("stack-errors", "")) == fails


def test_a_stack_files_waiver_holds(monkeypatch):
    resources = [resource(RAY_CLUSTER, "a", PRIVILEGED)]
    assert "errors" in violations(resources)
    waiver = {
        "rule": "security/privileged-container",
        "object": "RayCluster/demo",
        "reason": "Why.",
    }
    monkeypatch.setenv("PULUMI_CONFIG", json.dumps({"rayfleet:waivers": json.dumps({"a": waiver})}))
    assert "errors" not in violations(resources)


def test_a_waiver_without_a_reason_is_refused_and_waives_nothing():
    waiver = {"rule": "security/privileged-container", "object": "*"}
    reported = violations([resource(RAY_CLUSTER, "a", PRIVILEGED)], waivers={"a": waiver})
    assert "settings.waivers.a.reason: This key is required" in reported["settings"]
    assert "errors" in reported


SMALL = {"existing": {"context": "a"}, "nodePools": {"a": {"instanceType": "m7i.large", "max": 1}}}
LARGE_HEAD = ray_cluster(container={"resources": {"limits": {"cpu": "3", "memory": "4Gi"}}})
OF_A_TEAM = {"mine": {"existing": {"stack": "prod", "team": "vision"}}}


def fit_report(monkeypatch, clusters, *others):
    monkeypatch.setenv("PULUMI_CONFIG", json.dumps({"rayfleet:clusters": json.dumps(clusters)}))
    mine = provider()
    return str(violations([*others, mine, resource(RAY_CLUSTER, "a", LARGE_HEAD, mine)]))


def test_the_stacks_pools_count_for_the_provider_of_their_cluster(monkeypatch):
    assert "fit/pod-larger-than-any-node" in fit_report(monkeypatch, {"mine": SMALL})
    assert "No nodes are known" in fit_report(monkeypatch, {"another": SMALL})


@pytest.mark.parametrize("clusters", [[1], {"mine": 1}, {"mine": {"existing": {"team": 1}}}])
def test_invalid_clusters_leave_fit_unchecked(monkeypatch, clusters):
    assert "No nodes are known" in fit_report(monkeypatch, clusters)


def test_a_teams_stack_gets_the_pools_of_its_platform(monkeypatch):
    assert "No nodes are known" in fit_report(monkeypatch, OF_A_TEAM)
    outputs = {"clusters": json.dumps({"mine": SMALL})}
    platform = resource("rayfleet:index:PlatformClusters", "platform", outputs)
    assert "fit/pod-larger-than-any-node" in fit_report(monkeypatch, OF_A_TEAM, platform)


def test_the_pods_of_a_release_take_room(monkeypatch):
    values = {"resources": {"requests": {"cpu": "9"}}}
    inputs = {"chart": "kuberay-operator", "name": "operator", "values": values}
    release = resource("kubernetes:helm.sh/v3:Release", "operator", inputs, provider())
    system = SMALL | {"nodePools": {"a": SMALL["nodePools"]["a"] | {"min": 1}}}
    assert "error [fit/platform-exceeds-nodes]" in fit_report(
        monkeypatch, {"mine": system}, release
    )

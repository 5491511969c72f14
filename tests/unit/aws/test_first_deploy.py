"""Faults that no preview shows, and that AWS would find on the first deploy or soon after."""

import json
from pathlib import Path

import pytest
import yaml

from rayfleet.aws import propagation
from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from rayfleet.graph.loaded import render_loaded
from rayfleet.render.aws import types
from rayfleet.report.plan.data import plan_data
from rayfleet.report.plan.plan import plan_stack
from tests.support.aws.iam import ci_statements, permits
from tests.support.aws.stacks import (
    ADMIN,
    SHIPPED,
    SYSTEM,
    aws_resources,
    eks_clusters,
    load_config,
    registered,
    registered_stack,
    stack_config,
)
from tests.support.fleet import PROD_FLEET, RUNNERS, fleet_config, with_private_push_member
from tests.support.stacks import bundle_of, config_of, loaded, spec_errors, stack_text

AGENT = "eks-node-monitoring-agent"
GPUS = "{gpu: {instanceType: g6.12xlarge, max: 2}}"
OWN_RANGE = {"endpoint": {"publicFrom": ["203.0.113.0/24"]}}
SPARE = {"spare": {"instanceType": "c7i.large", "max": 2}}
RELEASED = Path(__file__).parents[2] / "release" / "stacks"


def rules_raised(config):
    return sorted(finding.rule for finding in check_stack(load_config(config), Review()))


def agent_settings(**addon):
    made = aws_resources(clusters=eks_clusters(GPUS, {"addons": {AGENT: addon}}))
    return made[f"main.addon.{AGENT}"].inputs["configurationValues"].data["dcgmAgent"]


def test_dcgm_server_runs_on_every_gpu_node_whatever_its_taints_and_type():
    settings = agent_settings()

    assert settings["tolerations"] == [{"operator": "Exists"}]
    (required,) = settings["affinity"]["nodeAffinity"].values()
    by_label, by_type = (term["matchExpressions"][0] for term in required["nodeSelectorTerms"])
    assert by_label == {"key": "nvidia.com/gpu.present", "operator": "In", "values": ["true"]}
    assert {"g6.12xlarge", "p5.48xlarge"} < set(by_type["values"])
    assert "trn1.2xlarge" not in by_type["values"]


@pytest.mark.parametrize(("version", "keys"), [("v1.6.2", 1), ("v1.6.3", 2), ("v1.10.0", 2)])
def test_an_older_agent_gets_only_the_keys_of_its_schema(version, keys):
    assert len(agent_settings(version=f"{version}-eksbuild.1")) == keys


def test_a_lost_dcgm_server_costs_no_gpu_node():
    made = aws_resources(clusters=eks_clusters(GPUS))

    config = made["main.pool.gpu.nodes"].inputs["nodeRepairConfig"]
    (override,) = config["nodeRepairConfigOverrides"]
    assert config["enabled"]
    assert (override["nodeUnhealthyReason"], override["repairAction"]) == ("DCGMError", "NoAction")


def test_taking_the_toleration_away_is_reported():
    addons = {AGENT: {"configuration": {"dcgmAgent": {"tolerations": []}}}}

    config = config_of(clusters=eks_clusters(GPUS, {"addons": addons}))

    assert "aws/gpu-nodes-declared-broken" in rules_raised(config)


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("dev", ["aws/volume-may-be-stranded"]),
        ("prod", ["aws/efa-on-plain-image", "kueue/nodes-bought-for-waiting-work"]),
        ("prod-fleet", ["aws/no-route-to-endpoint", "aws/over-default-quota"]),
    ],
)
def test_the_faults_of_the_first_releases_stacks_are_reported_and_mended(name, rules):
    def raised(folder):
        return rules_raised(fleet_config(folder / f"Pulumi.{name}.yaml"))

    assert raised(RELEASED) == rules
    assert raised(SHIPPED["dev"].parent) == []


def ray_on(pool, worker, **cluster):
    workers = {"w": {"pool": "p", "min": 0, "max": 2} | worker}
    return {
        "clusters": eks_clusters(
            {"p": {"max": 2} | pool}, {"zones": ["use1-az2", "use1-az4"], **OWN_RANGE}
        ),
        "ray": {"clusters": {"a": {"version": "2.58.0", "workers": workers, **cluster}}},
    }


def worker_container(**sections):
    (cluster,) = (m.body for m in bundle_of(**sections).manifests if m.kind == "RayCluster")
    return cluster["spec"]["workerGroupSpecs"][0]["template"]["spec"]["containers"][0]


@pytest.mark.parametrize(
    ("instance_type", "pod", "devices", "hugepages"),
    [
        ("p5.48xlarge", {"gpu": 8}, "32", "42242Mi"),
        ("p5.48xlarge", {"gpu": 1}, "4", "5280Mi"),
        ("p5.4xlarge", {"gpu": 1}, "1", "3522Mi"),
        ("p4d.24xlarge", {"gpu": 1}, "1", "5280Mi"),
        ("c7i.48xlarge", {"cpu": 180}, "1", "42242Mi"),
        ("p5.48xlarge", {"cpu": 90}, "16", "21120Mi"),
    ],
)
def test_efa_on_a_group_requests_its_share_of_the_node(instance_type, pod, devices, hugepages):
    sections = ray_on({"instanceType": instance_type, "efa": True}, pod | {"efa": True})

    container = worker_container(**sections)

    for amounts in container["resources"].values():
        assert (amounts["vpc.amazonaws.com/efa"], amounts["hugepages-2Mi"]) == (devices, hugepages)
    assert container["image"].startswith("rayproject/ray:2.58.0-extra-py312")
    assert [rule for rule in rules_raised(config_of(**sections)) if "offered" not in rule] == []


def test_efa_leaves_the_users_image_and_amounts_alone():
    worker = {"gpu": 8, "efa": True, "extendedResources": {"hugepages-2Mi": "1Gi"}}
    image = "rayproject/ray:{version}-extra-py312-cu129"
    sections = ray_on({"instanceType": "p5.48xlarge", "efa": True}, worker, image=image)

    container = worker_container(**sections)

    assert container["image"] == image.format(version="2.58.0")
    assert container["resources"]["limits"]["hugepages-2Mi"] == "1Gi"


@pytest.mark.parametrize(
    ("worker", "message"),
    [({"efa": True}, "pool p have no EFA"), ({"efa": True, "pool": None}, "it names none")],
)
def test_efa_needs_a_pool_that_has_it(worker, message):
    (error,) = spec_errors(stack_text(**ray_on({"instanceType": "p5.48xlarge"}, worker)))

    assert message in error.message


def test_a_pod_with_more_huge_pages_than_its_node_reserves_never_fits():
    amounts = {"vpc.amazonaws.com/efa": 1, "hugepages-2Mi": "5120Mi"}
    pool = {"instanceType": "p5.4xlarge", "efa": True}
    sections = ray_on(pool, {"gpu": 1, "extendedResources": amounts}, image="example.com/ray:1")

    (error,) = (f for f in check_stack(loaded(**sections), Review()) if f.severity == "error")

    assert "hugepages-2Mi" in error.message


@pytest.mark.parametrize(("zones", "warns"), [(["use1-az2"], False), (None, True)])
def test_a_selector_on_the_zone_id_wakes_a_pool_in_one_zone_only(zones, warns):
    selector = {"topology.k8s.aws/zone-id": "use1-az2"}
    group = {"groupName": "w", "template": {"spec": {"nodeSelector": selector}}}
    patch = {"spec": {"workerGroupSpecs": [group]}}
    sections = ray_on({"instanceType": "c7i.2xlarge", "zones": zones}, {}, patch=patch)

    labels = aws_resources(**sections)["main.pool.p.nodes"].inputs["labels"]

    assert (selector.items() <= labels.items()) != warns
    assert ("aws/label-unknown-at-zero" in rules_raised(config_of(**sections))) == warns


@pytest.mark.parametrize(
    ("system", "others", "warns"),
    [
        ({"min": 1}, {}, True),
        ({"min": 2}, {}, False),
        ({"min": 1, "zones": ["use1-az2"]}, {}, False),
        ({"min": 2}, SPARE, False),
        (
            {"min": 1, "zones": ["use1-az2"]},
            SPARE,
            True,
        ),
    ],
)
def test_a_volume_needs_a_node_in_every_zone_where_it_can_be_made(system, others, warns):
    clusters = eks_clusters({"system": SYSTEM | system} | others)
    server = {"a": {"version": "2.58.0", "faultTolerance": {}}}

    for sections in ({"monitoring": {}}, {"ray": {"clusters": server}}):
        raised = rules_raised(config_of(clusters=clusters, **sections))
        assert raised.count("aws/volume-may-be-stranded") == warns


def test_viewers_can_read_nodes_and_workloads_of_ray_and_volcano_but_no_secret():
    sections = {"clusters": eks_clusters(eks={"viewerRoles": [f"{ADMIN}-on-call"]})}

    objects = {m.kind: m.body for m in bundle_of(**sections).manifests}

    entries = (r for r in aws_resources(**sections).values() if r.type == types.ACCESS_ENTRY)
    groups = {r.inputs["principalArn"]: r.inputs.get("kubernetesGroups") for r in entries}
    (subject,) = objects["ClusterRoleBinding"]["subjects"]
    assert groups == {ADMIN: None, f"{ADMIN}-on-call": [subject["name"]]}
    rules = objects["ClusterRole"]["rules"]
    readable = {(g, kind) for r in rules for g in r["apiGroups"] for kind in r["resources"]}
    assert {("", "nodes"), ("ray.io", "*"), ("scheduling.volcano.sh", "*")} < readable
    assert not {("", "*"), ("", "secrets")} & readable
    assert {verb for rule in rules for verb in rule["verbs"]} == {"get", "list", "watch"}


def reached_from(resources, kind, name):
    (start,) = (r for r in resources.values() if r.type.endswith(kind) and r.name == name)
    reached, pending = set(), [start.urn]
    while pending:
        new = resources[pending.pop()].dependencies - reached
        reached |= new
        pending += new
    return {resources[urn].name for urn in reached}


def test_a_private_cluster_is_called_only_once_every_route_to_it_is_there():
    config = with_private_push_member()

    _, resources = registered(config)

    assert {
        "east.peer.runners.own.main.route",
        f"east.peer.runners.peer.{RUNNERS['routeTableIds'][0]}.route",
        f"east.api-from.{RUNNERS['cidr']}",
        "karmada.east.member.main.route",
        "karmada.east.api-from-host",
    } <= reached_from(resources, "providers:kubernetes", "east")
    assert rules_raised(config) == []


def test_karmada_behind_an_internal_load_balancer_needs_a_peer_of_the_host():
    config = fleet_config(PROD_FLEET)
    config["rayfleet:karmada"]["controlPlane"] = {"endpoint": {"privateFrom": [RUNNERS["cidr"]]}}
    assert rules_raised(config) == ["aws/no-route-to-karmada"]

    config["rayfleet:clusters"]["hub"]["eks"]["network"]["peers"] = {"runners": RUNNERS}

    assert rules_raised(config) == []


def test_the_hosts_range_under_private_from_makes_no_second_rule():
    config = with_private_push_member()
    before = render_loaded(load_config(config)).aws
    config["rayfleet:clusters"]["east"]["eks"]["endpoint"]["privateFrom"].append("10.20.0.0/16")

    after = render_loaded(load_config(config)).aws

    assert after == before
    rules = [r for r in after["us-east-1"].resources if r.type == types.INGRESS_RULE]
    assert [r.inputs.get("cidrIpv4") for r in rules].count("10.20.0.0/16") == 1


@pytest.mark.parametrize(
    ("eks", "message"),
    [
        ({"network": {"cidr": "10.8.0.0/18", "peers": {"a": RUNNERS}}}, "overlaps 10.8.0.0/16"),
        ({"network": {"peers": {"a": RUNNERS, "b": RUNNERS}}}, "overlaps peer a"),
        ({"network": {"peers": {"a": RUNNERS | {"region": "cn-north-1"}}}}, "AWS peers no VPC"),
        ({"network": {"peers": {"a": RUNNERS}}, "endpoint": {"public": False}}, "admits none"),
    ],
)
def test_a_peering_that_cannot_work_is_refused(eks, message):
    (error,) = spec_errors(stack_text(clusters=eks_clusters(eks=eks)))

    assert message in error.message


def test_a_peer_cannot_share_a_range_with_the_host():
    config = with_private_push_member()
    config["rayfleet:clusters"]["hub"]["eks"]["network"]["cidr"] = "10.8.0.0/17"

    (error,) = spec_errors(yaml.safe_dump({"config": config}))

    assert "overlaps 10.8.0.0/17 of cluster hub" in error.message


def test_a_peer_in_another_region_accepts_and_routes_there():
    peers = {"far": RUNNERS | {"region": "eu-west-1"}}

    made = aws_resources(clusters=eks_clusters(eks={"network": {"peers": peers}}))

    assert made["main.peer.far.link"].inputs["peerRegion"] == "eu-west-1"
    there = {name for name, r in made.items() if r.inputs.get("region") == "eu-west-1"}
    route = f"main.peer.far.peer.{RUNNERS['routeTableIds'][0]}.route"
    assert there == {"main.peer.far.acceptance", route}


def other_quotas(config):
    stack = load_config(config)
    found = plan_data(plan_stack(stack.spec, render_loaded(stack)))["otherQuotas"]
    return {(q["region"], q["code"]): q["needed"] for q in json.loads(json.dumps(found))}


def test_the_plan_lists_the_quotas_of_networks_clusters_disks_and_load_balancers():
    fleet, prod = other_quotas(fleet_config(PROD_FLEET)), other_quotas(stack_config("prod"))

    east = {code: needed for (region, code), needed in fleet.items() if region == "us-east-1"}
    assert (east["L-0263D0A3"], fleet["us-west-2", "L-0263D0A3"]) == (4, 3)  # Elastic IPs
    assert (east["L-F678F1CE"], east["L-1194D53C"]) == (2, 2)  # VPCs and clusters
    assert east["L-7E9ECCDB"] == 2  # The hub's peerings
    assert east["L-69A177A2"] == 3  # Two for Karmada's API server and one for Prometheus
    assert east["L-BD136A63"] == 8  # The largest pool
    # 12 disks of 100 GiB and 8 of 200 GiB on nodes, and under 1 TiB of claims.
    assert east["L-7A658B76"] == 4
    assert prod["us-east-1", "L-8F1B9C74"] == 4800  # Lustre
    assert ("global", "L-FE177D64") in prod  # IAM roles


def test_a_roll_has_time_for_every_node_of_its_pool():
    _, resources = registered_stack("prod")

    groups = {r.name: r.request for r in resources.values() if r.type == types.NODE_GROUP}
    assert groups["prod.pool.train.nodes"].customTimeouts.update == "180m"
    assert groups["prod.pool.system.nodes"].customTimeouts.update == "260m"


def test_pods_are_made_after_their_association_has_had_time_to_take_effect():
    _, resources = registered_stack("staging")

    reached = reached_from(resources, ":RayCluster", "staging.train.train")

    assert "staging.identity.research.train-raycluster.propagation" in reached


def test_an_association_is_waited_for_once(monkeypatch):
    slept, provider = [], propagation.PropagationProvider()
    monkeypatch.setattr(propagation.time, "sleep", slept.append)

    stored = provider.create({"of": "a-1", "seconds": 30}).outs

    assert slept == [30]
    assert not provider.diff("a-1", stored, {"of": "a-1", "seconds": 45}).changes
    assert provider.diff("a-1", stored, {"of": "a-2", "seconds": 30}).replaces == ["of"]


def test_the_deploy_role_can_use_a_new_key_before_its_tags_count():
    statements, key = ci_statements("deploy-prod"), "arn:aws:kms:us-east-1:111122223333:key/new"
    through_eks = {"kms:ViaService": "eks.us-east-1.amazonaws.com"}

    assert permits(statements, "kms:EnableKeyRotation", key)
    assert permits(statements, "kms:CreateGrant", key, through_eks)
    assert not permits(statements, "kms:CreateGrant", key)
    assert not permits(statements, "kms:ScheduleKeyDeletion", key, through_eks)


def test_a_cluster_whose_name_starts_like_a_security_groups_id_gets_valid_groups():
    (cluster,) = eks_clusters("{p: {instanceType: p5.48xlarge, efa: true, max: 2}}").values()

    made = aws_resources(clusters={"sg-1": cluster}, storage="home: {efs: {}}")

    prefixes = [r.inputs["namePrefix"] for r in made.values() if r.type == types.SECURITY_GROUP]
    assert [prefix[:13] for prefix in prefixes] == ["rayfleet-sg-1"] * 2


@pytest.mark.parametrize(
    ("region", "zone", "registry"),
    [
        ("us-gov-west-1", "usgw1", "-west-1.amazonaws.com/"),
        ("cn-north-1", "cnn1", ".com.cn/"),
    ],
)
def test_the_efa_plugin_comes_from_its_own_partition(region, zone, registry):
    eks = {"region": region, "zones": [f"{zone}-az1", f"{zone}-az2"]}
    clusters = eks_clusters("{p: {instanceType: p4d.24xlarge, efa: true, max: 2}}", eks)

    (plugin,) = (chart for chart in bundle_of(clusters=clusters).charts if "efa" in chart.name)

    assert registry in plugin.values["image"]["repository"]

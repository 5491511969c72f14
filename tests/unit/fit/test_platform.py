"""The platform's own pods take room, and must fit."""

import json

import pytest

from rayfleet.checks.bundles import cluster_scope, nowhere
from rayfleet.checks.catalogue import catalogue
from rayfleet.checks.fit.inventory import known_pods
from rayfleet.checks.review import Review
from rayfleet.checks.run import run_rules
from rayfleet.checks.stack import check_stack
from rayfleet.cli.main import main
from rayfleet.load.stack import load_stack
from rayfleet.render.bundle import ChartRelease, ClusterBundle
from rayfleet.render.late import Ref
from rayfleet.spec.operator import ChartSourceSpec
from rayfleet.versions import KUBERAY_CHART
from tests.support.installed import platform_pods
from tests.support.stacks import ROOT, bundle_of, data, loaded, stack_text

PLATFORM, BESIDE = "fit/platform-exceeds-nodes", "fit/no-room-beside-platform"
EKS = {"region": "us-east-1", "version": "1.35", "adminRoles": ["arn:aws:iam::111122223333:role/a"]}
GPU = {"instanceType": "g6.12xlarge", "min": 0, "max": 4}
FULL_NODE = ROOT / "tests/edits/operators-fill-the-node/Pulumi.ops.yaml"
GI = 2**30 * 1000


def eks(least=1, most=1, machine="m7i.xlarge", pools=None, **settings):
    system = {"instanceType": machine, "min": least, "max": most}
    pools = {"system": system, "gpu": GPU} | (pools or {})
    return {"main": {"eks": EKS | settings, "nodePools": pools}}


def existing(**pools):
    return {"main": {"existing": {"context": "theirs"}, "nodePools": pools}}


def nodes(cpu, least=1, most=1):
    return {"cpu": cpu, "memory": "64Gi", "min": least, "max": most, "labels": {"a": "b"}}


def ray(head_cpu, workers=None, names=("train",), **operator):
    """With a worker group that scales, the head has a sidecar of half a CPU."""
    groups = workers or {"gpu": {"pool": "gpu", "cpu": 10, "memory": "40Gi", "gpu": 1, "max": 16}}
    cluster = {"version": "2.58.0", "head": {"cpu": head_cpu, "memory": "4Gi"}, "workers": groups}
    return {"operator": operator, "clusters": dict.fromkeys(names, cluster)}


def whole(clusters, head_cpu="500m", **sections):
    defaults = {"volcano": {}, "monitoring": {}, "ray": ray(head_cpu)}
    return {"clusters": clusters} | defaults | sections


def fit(**sections):
    findings = check_stack(loaded(**sections), Review())
    return [f for f in findings if f.rule.startswith("fit/") or f.rule == "karmada/replica-count"]


def only(rule, severity, **sections):
    finding, *others = fit(**sections)
    assert not others, "\n".join(map(str, [finding, *others]))
    assert (finding.rule, finding.severity) == (rule, severity), finding
    return finding


def test_operators_that_fill_the_node_leave_no_room_for_the_head():
    findings = check_stack(load_stack(FULL_NODE), Review())
    (finding,) = (one for one in findings if one.severity == "error")
    assert (finding.rule, finding.location.line) == (BESIDE, 16)
    assert "needs 3 cpu (3 for the head with KubeRay's autoscaler sidecar)" in finding.message
    assert "the platform takes 2.66" in finding.message
    assert "at most 3.71 on pool system" in finding.message
    assert finding.fix.startswith("Raise the max of pool system to 2")
    assert fit(**whole(eks(most=2), "2500m")) == []


def test_the_limit_is_exact():
    assert fit(**whole(eks(), "550m")) == []
    only(BESIDE, "error", **whole(eks(), "551m"))


def test_a_head_that_fits_only_if_the_platform_is_packed_gets_a_warning():
    finding = only(BESIDE, "warning", **whole(eks(2, 2), "2500m"))
    assert "no room for the head" in finding.message
    assert fit(**whole(eks(2, 3), "2500m")) == []
    assert fit(**whole(eks(2, 2), "1500m")) == []


def test_a_platform_that_does_not_fit_is_refused_once():
    finding = only(PLATFORM, "error", **whole(eks(machine="r7i.large")))
    assert "needs 2.66 cpu at once" in finding.message
    assert finding.fix.startswith("Raise the max of pool system to 2")
    assert fit(**whole(eks(most=3, machine="r7i.large"))) == []


def test_a_users_values_count_both_ways():
    small = {"resources": {"requests": {"cpu": "100m"}}}
    assert fit(**whole(eks(), ray=ray("950m", values=small))) == []
    only(BESIDE, "error", **whole(eks(), ray=ray("951m", values=small)))
    only(PLATFORM, "error", **whole(eks(), ray=ray("500m", values={"replicas": 4})))


def test_an_operator_that_someone_else_installs_is_not_counted():
    assert fit(**whole(eks(), ray=ray("1050m", install=False))) == []


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"resources": {"requests": {"cpu": 5}, "limits": {"cpu": 5}}}, "nvidia.com/gpu"),
        ({"resources": {"requests": {"cpu": 99}, "limits": {"cpu": 99}}}, "99 cpu"),
        ({"nodeSelector": {"rayfleet.io/pool": "sistem"}}, "No node matches"),
    ],
)
def test_a_charts_pod_that_no_node_takes(values, words):
    sections = {"clusters": eks(), "ray": {"operator": {"values": values}}}
    finding = only(PLATFORM, "error", **sections)
    assert finding.message.startswith("Deployment/kuberay-system/kuberay-operator: ")
    assert words in finding.message
    assert "values" in stack_text(**sections).splitlines()[finding.location.line - 1]


def test_a_daemon_set_that_is_larger_than_its_nodes():
    size = {"requests": {"cpu": 50}, "limits": {"cpu": 50}}
    monitoring = {"dcgmExporter": {"values": {"resources": size}}}
    finding = only(PLATFORM, "error", clusters=eks(), monitoring=monitoring)
    assert "dcgm-exporter requests 50 cpu on each node, and a node of pool gpu" in finding.message


def test_the_add_ons_and_the_autoscaler_must_fit_before_a_pool_grows():
    """A t3.small holds 11 pods: 5 of DaemonSets, 6 of add-ons, and then not the autoscaler."""
    finding = only(PLATFORM, "error", clusters=eks(1, 5, "t3.small"))
    assert "before any pool can grow" in finding.message
    assert finding.fix.startswith("Raise the min of pool system to 2")
    assert fit(clusters=eks(2, 5, "t3.small")) == []


def test_an_add_ons_configuration_counts():
    size = {"requests": {"cpu": "1"}}
    coredns = {"coredns": {"configuration": {"replicaCount": 4, "resources": size}}}
    pods = platform_pods(bundle_of(clusters=eks(addons=coredns)))["coredns"]
    assert (pods.replicas, pods.requests) == (4, {"cpu": 1000, "memory": 70 * GI // 1024})
    assert "coredns" in only(PLATFORM, "error", clusters=eks(addons=coredns)).object
    without = eks(addons={"metrics-server": {"install": False}})
    assert "metrics-server" not in platform_pods(bundle_of(clusters=without))


def test_the_platform_may_go_to_another_pool():
    pools = {"cpu": {"instanceType": "m7i.2xlarge", "min": 1, "max": 1}}
    sections = whole(eks(pools=pools), "2500m")
    sections["ray"]["clusters"]["train"]["head"]["pool"] = "system"
    assert [f.severity for f in fit(**sections)] in ([], ["warning"])
    sections["monitoring"] = {"pool": "system"}
    only(BESIDE, "error", **sections)


def workers(count, **more):
    return {"cpu": {"cpu": 1, "memory": "2Gi", "min": count, "max": count} | more}


def test_a_gang_and_a_maximum_beside_the_platform():
    """Volcano and KubeRay take 1.3 of the 8 CPUs."""
    sections = {"clusters": existing(all=nodes(8)), "volcano": {}}
    assert fit(**sections, ray=ray(1, workers(5))) == []
    only(BESIDE, "error", **sections, ray=ray(1, workers(6)))
    finding = only(BESIDE, "warning", **sections, ray=ray(1, workers(1, max=6)))
    assert "At most 5 pods of worker group cpu" in finding.message
    only("fit/gang-exceeds-nodes", "error", **sections, ray=ray(1, workers(8)))


def test_clusters_that_fit_only_one_at_a_time():
    two = ray(1, workers(3), names=("a", "b"))
    finding = only("fit/not-all-at-once", "warning", clusters=existing(all=nodes(8)), ray=two)
    assert "8.5 cpu with the platform's pods" in finding.message


def test_a_cluster_that_is_described_in_part_is_never_refused_for_its_platform():
    finding = only(PLATFORM, "unchecked", **whole(existing(gpu=GPU), ray={}))
    assert "No pool that is described can run" in finding.message
    full = ray(1, workers(7))
    only(BESIDE, "warning", clusters=existing(all=nodes(8, least=0)), volcano={}, ray=full)


def test_rayfleets_own_servers_are_part_of_the_platform():
    section = ray(1, workers(1))
    section["clusters"]["train"]["faultTolerance"] = {}
    pods = platform_pods(bundle_of(clusters=existing(all=nodes(8)), ray=section))
    (server,) = (one for name, one in pods.items() if name.startswith("train"))
    enough = 2500 + server.requests["cpu"]
    sections = {"volcano": {"operator": {"install": False}}, "ray": section}
    assert fit(clusters=existing(all=nodes(f"{enough}m")), **sections) == []
    assert [f.rule for f in fit(clusters=existing(all=nodes(f"{enough - 1}m")), **sections)] == [
        BESIDE
    ]


def fleet(pools):
    plane = {"replicas": 3, "endpoint": {"annotations": {"a": "b"}}, "etcd": {"storageClass": "a"}}
    karmada = {"host": "main", "controlPlane": plane}
    return {"clusters": existing(**pools), "karmada": karmada}


def test_karmadas_etcd_needs_a_node_for_each_member():
    assert fit(**fleet({"system": nodes(4, 3, 3)})) == []
    finding = only(PLATFORM, "error", **fleet({"system": nodes(4, 2, 2), "gpu": GPU}))
    assert "3 pods of etcd" in finding.message
    only("karmada/replica-count", "error", **fleet({"system": nodes(4, 2, 2)}))


@pytest.mark.parametrize(
    "values",
    [
        "{resources: 3, replicas: [1], nodeSelector: a, tolerations: {a: b}, affinity: [1]}",
        "{replicas: -1}",
        "{replicas: 1000000000}",
        "{custom: 1, grafana: a, prometheus: {prometheusSpec: {containers: [1], shards: x}}}",
    ],
)
def test_values_of_any_shape_crash_no_rule(values):
    operator = {"operator": {"values": data(values)}}
    bundle = bundle_of(clusters=eks(), ray=operator, volcano=operator, monitoring=operator)
    rules = [rule for name, rule in catalogue().items() if name.startswith("fit/")]
    found = [finding.rule for _, finding in run_rules(cluster_scope(bundle, nowhere), rules)]
    assert found == [PLATFORM] * ("1000000000" in values)


def test_a_value_that_is_not_known_yet_is_unchecked():
    values = {"resources": {"requests": {"cpu": Ref("other", "cpu")}}}
    release = ChartRelease("a", "b", KUBERAY_CHART, ChartSourceSpec(), values)
    scope = cluster_scope(
        ClusterBundle(name="a", charts=(release,), nodes=bundle_of().nodes), nowhere
    )
    assert [f.severity for _, f in run_rules(scope, [catalogue()[PLATFORM]])] == ["unchecked"]


def test_the_inventory_has_the_platform_and_the_workloads():
    scope = cluster_scope(bundle_of(**whole(eks())), nowhere)
    found = {(pods.subject.name, pods.group): pods for pods in known_pods(scope)}
    head = found["train", "the head"]
    assert (head.requests["cpu"], head.replicas, head.owner) == (1000, 1, None)
    exporter = found["dcgm-exporter", "the pod"]
    assert (exporter.replicas, exporter.pools) == (None, ["gpu"])
    assert found["monitoring-grafana", "the pod"].requests["cpu"] == 120


def test_the_plan_shows_what_is_taken_and_what_is_left(capsys):
    path = FULL_NODE
    main(["plan", str(path), "--format", "json"])
    cluster = json.loads(capsys.readouterr().out)["clusters"]["main"]
    system = cluster["platform"]["pools"]["system"]
    assert (system["daemonSetsPerNode"]["cpu"], system["taken"]["cpu"]) == (0.21, 2.66)
    assert system["left"]["cpu"] == {"min": 1.05, "max": 1.05}
    (train,) = (one for one in cluster["workloads"] if one["object"].endswith("train"))
    assert (train["verdict"], train["groups"][0]["room"]) == ("does not fit", {"min": 0, "max": 0})
    main(["plan", str(path)])
    assert "LEFT FOR WORKLOADS" in capsys.readouterr().out


def test_the_plan_counts_the_nodes_that_the_platform_adds(tmp_path, capsys):
    path = tmp_path / "Pulumi.ops.yaml"
    path.write_text(stack_text(**whole(eks(1, 3, "r7i.large"))))
    main(["plan", str(path), "--format", "json"])
    pools = json.loads(capsys.readouterr().out)["clusters"]["main"]["platform"]["pools"]
    assert pools["system"]["nodes"] == {"min": 2, "max": 3}


def test_volcano_s_agent_is_counted_though_rayfleet_patches_its_daemon_set():
    clusters = eks(pools={"gpu": GPU | {"colocation": {}}})
    pods = known_pods(cluster_scope(bundle_of(clusters=clusters, volcano={}), nowhere))

    (agent,) = (one for one in pods if one.subject.name == "volcano-agent")
    assert (agent.requests["cpu"], agent.pools) == (100, ["gpu"])

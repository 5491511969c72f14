"""The Monitoring component, against Pulumi's mocks and with stand-in charts."""

import pytest
from pulumi.runtime import rpc

import rayfleet
from rayfleet.graph.loaded import render_loaded
from tests.support.aws.charts import with_stand_in_charts
from tests.support.aws.stacks import load_config
from tests.support.mocks import EchoMocks, register_stack, registered_by
from tests.support.monitoring import symbolic_answers
from tests.support.stacks import POOLS, config_of

RELEASE = "kubernetes:helm.sh/v3:Release"


class Mocks(EchoMocks):
    def new_resource(self, args):
        identity, outputs = super().new_resource(args)
        if args.typ.endswith("v1:Service"):
            outputs["status"] = {"loadBalancer": {"ingress": [{"hostname": "balancer"}]}}
        return identity, outputs | symbolic_answers(args)


@pytest.fixture
def chart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "chart" / "crds").mkdir(parents=True)
    (tmp_path / "chart/Chart.yaml").write_text("name: kube-prometheus-stack\nversion: 88.5.3\n")
    (tmp_path / "chart/crds/a.yaml").write_text("kind: CustomResourceDefinition\nmetadata: {}\n")
    return {"path": "chart"}


def by_name(resources):
    return {urn.split("::", 2)[2].replace("rayfleet:index:", ""): r for urn, r in resources.items()}


def test_two_live_in_one_program_under_names_that_stay(chart):
    spec = rayfleet.MonitoringSpec(operator={"chart": chart})

    def program():
        for name in ("a", "b"):
            watched = rayfleet.Watched(name, kuberay_namespace="ray", ray_versions=("2.58.0",))
            monitoring = rayfleet.Monitoring(name, spec, watched=watched)
        cluster = rayfleet.RayClusterSpec(version="2.58.0", wait=False)
        rayfleet.RayCluster("train", cluster, platform=monitoring.platform())

    found = by_name(registered_by(program, Mocks()))
    needs = {
        f"{RELEASE}::b.monitoring": [
            f"{RELEASE}::b.monitoring-crds",
            "kubernetes:core/v1:Secret::b.grafana-admin",
        ],
        "kubernetes:core/v1:Secret::b.grafana-admin": [
            "pulumi-python:dynamic/rayfleet:Password::b.grafana"
        ],
        "kubernetes:monitoring.coreos.com/v1:PodMonitor::a.rayfleet-ray": [
            f"{RELEASE}::a.monitoring"
        ],
        "kubernetes:batch/v1:Job::a.ray-dashboards-2-58-0": [
            "kubernetes:core/v1:ConfigMap::a.ray-2-58-0-default",
            "kubernetes:rbac.authorization.k8s.io/v1:RoleBinding::a.ray-dashboards",
        ],
    }

    for first, others in needs.items():
        urns = {found[f"Monitoring${other}"].urn for other in others}
        assert urns <= found[f"Monitoring${first}"].dependencies
    cluster = found["RayCluster$kubernetes:ray.io/v1:RayCluster::train.train"]
    assert "RAY_GRAFANA_IFRAME_HOST" in str(cluster.inputs)


def test_the_chart_may_be_told_to_leave_the_crds_alone(chart):
    spec = rayfleet.MonitoringSpec(
        operator={"chart": chart, "values": {"crds": {"enabled": False}}}
    )
    found = registered_by(
        lambda: rayfleet.Monitoring("a", spec, watched=rayfleet.Watched("a")), Mocks()
    )

    assert [r.name for r in found.values() if r.type == RELEASE] == ["a.monitoring"]


def test_no_secret_reaches_chart_values(chart):
    secret = {"fromConfig": "key"}
    spec = rayfleet.MonitoringSpec(
        operator={"chart": chart},
        grafana={"adminPassword": secret},
        receivers={"team": {"slack": secret}},
        remote_write={"mimir": {"url": "https://mimir/push", "bearerToken": secret}},
    )
    watched, secrets = rayfleet.Watched("a"), {"key": "hunter2"}
    found = registered_by(
        lambda: rayfleet.Monitoring("a", spec, watched=watched, secrets=secrets), Mocks()
    )
    holders = [r for r in found.values() if "hunter2" in str(r.inputs)]

    assert {r.name for r in holders} == {"a.grafana-admin", "a.receivers", "a.remote-write"}
    assert all(rpc.is_rpc_secret(r.inputs["stringData"]) for r in holders)


def test_writers_get_the_balancers_address_whichever_comes_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pools = {"system": POOLS["system"]}
    clusters = {name: {"existing": {"context": name}, "nodePools": pools} for name in "abc"}
    central = {"cluster": "b", "annotations": {"internal": "true"}, "privateFrom": ["10.0.0.0/8"]}
    config = config_of(clusters=clusters, monitoring={"central": central})
    stack = load_config(with_stand_in_charts(config, tmp_path))

    found = registered_by(lambda: register_stack(stack.spec), Mocks()).values()

    written = {
        r.name: [w["url"] for w in prometheus.get("remoteWrite", ())]
        for r in found
        if r.type == RELEASE and (prometheus := r.inputs["values"]["prometheus"]["prometheusSpec"])
    }
    url = "http://balancer:9090/api/v1/write"
    assert written == {"a.monitoring": [url], "b.monitoring": [], "c.monitoring": [url]}
    rendered = sum(len(bundle.manifests) for bundle in render_loaded(stack).clusters.values())
    assert sum(r.is_object for r in found) == rendered


def test_a_writer_alone_must_be_told_where_to_write(chart):
    spec = rayfleet.MonitoringSpec(operator={"chart": chart}, central={"cluster": "hub"})

    with pytest.raises(rayfleet.RayfleetError, match="Pass central_address"):
        registered_by(lambda: rayfleet.Monitoring("a", spec, watched=rayfleet.Watched("a")))

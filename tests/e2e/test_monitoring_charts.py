"""Monitoring beside upstream's real charts, as Helm renders them and as Pulumi installs them."""

import base64
import json

import pytest

from rayfleet.checks.field import Field
from rayfleet.checks.model.selectors import selects
from rayfleet.graph.loaded import render_loaded
from rayfleet.render.monitoring import names
from rayfleet.render.monitoring.monitors import MONITOR_NAMES
from rayfleet.versions import DCGM_EXPORTER_CHART, PROMETHEUS_STACK_CHART
from tests.support.aws.stacks import load_config
from tests.support.charts import real_chart, real_chart_with_dependencies, templated
from tests.support.fleet import PROD_FLEET
from tests.support.karmada_chart import packaged_chart
from tests.support.monitoring import MONITORS, endpoints_of, scrape_config, targets_of
from tests.support.prometheus import running_prometheus
from tests.support.pulumi_cli import PulumiProject
from tests.support.sandbox import eventually, get_json, local_plan, running_sandbox
from tests.support.stacks import POOLS, data, rendered

WATCHED_CHARTS = ("monitoring", "dcgm-exporter", "kuberay-operator", "volcano", "kueue", "karmada")


@pytest.fixture(scope="module")
def stack_chart(tmp_path_factory):
    return real_chart_with_dependencies(PROMETHEUS_STACK_CHART, tmp_path_factory.mktemp("chart"))


@pytest.fixture(scope="module")
def fleet(stack_chart, tmp_path_factory):
    """For each cluster of the shipped fleet, its bundle and every object that it would have."""
    config = data(PROD_FLEET.read_text())["config"]
    config["rayfleet:volcano"]["loadAware"] = {}
    karmada = packaged_chart(tmp_path_factory.mktemp("chart") / "karmada")
    charts, found = {"monitoring": stack_chart, "karmada": karmada}, {}
    for name, bundle in render_loaded(load_config(config)).clusters.items():
        objects = [manifest.body for manifest in bundle.manifests]
        for release in (chart for chart in bundle.charts if chart.name in WATCHED_CHARTS):
            objects += templated(release, charts.get(release.name) or real_chart(release.chart))
        found[name] = bundle, objects
    return found


def one(objects, kind, name):
    (body,) = (o for o in objects if (o["kind"], o["metadata"]["name"]) == (kind, name))
    return body


def test_every_monitor_selects_something_that_has_its_port(fleet):
    seen = set()
    for bundle, objects in fleet.values():
        for monitor in (m for m in bundle.manifests if m.kind in MONITORS):
            seen.add(monitor.name)
            if monitor.name == "rayfleet-ray":
                continue  # The operator makes those pods: see test_monitoring.py.
            targets = targets_of(monitor.body, objects)
            (terms,) = monitor.body["spec"]["selector"].get("matchExpressions", [{"values": [""]}])
            assert len(targets) == len(terms["values"]), monitor.name
            for endpoint in endpoints_of(monitor.body):
                if monitor.name == "rayfleet-karmada-agent":
                    agent = one(objects, "Deployment", "karmada-agent")
                    assert "metrics-bind-address" not in str(agent["spec"]["template"]["spec"])
                else:
                    assert all(endpoint["port"] in ports for ports in targets.values()), (
                        monitor.name
                    )

    assert seen == {*MONITOR_NAMES, "rayfleet-node-load"}


def test_prometheus_selects_every_monitor_and_rule(fleet):
    for _, objects in fleet.values():
        spec = one(objects, "Prometheus", names.PROMETHEUS_SERVICE)["spec"]
        prefixes = {"PodMonitor": "podMonitor", "ServiceMonitor": "serviceMonitor"}
        prefixes["PrometheusRule"] = "rule"
        wanted = [body for body in objects if body["kind"] in prefixes]

        assert {body["kind"] for body in wanted} == set(prefixes)
        for body in wanted:
            prefix = prefixes[body["kind"]]
            assert spec[f"{prefix}NamespaceSelector"] == {}
            assert selects(Field(spec[f"{prefix}Selector"]), body["metadata"]["labels"])


def test_the_names_that_others_rely_on_are_the_charts(fleet):
    _, objects = fleet["hub"]
    prometheus = one(objects, "Service", names.PROMETHEUS_SERVICE)["spec"]
    grafana = one(objects, "Deployment", names.GRAFANA_SERVICE)["spec"]["template"]
    sidecar, *_, server = grafana["spec"]["containers"]
    settings = {each["name"]: each.get("value") for each in sidecar["env"]}

    assert (
        prometheus["selector"] == one(objects, "Service", "prometheus-central")["spec"]["selector"]
    )
    assert prometheus["ports"][0]["port"] == names.PROMETHEUS_PORT
    assert one(objects, "ServiceAccount", names.PROMETHEUS_SERVICE)
    assert one(objects, "Service", names.ALERTMANAGER_SERVICE)
    assert one(objects, "Service", names.GRAFANA_SERVICE)["spec"]["ports"][0]["port"] == 80
    assert names.GRAFANA_PODS.items() < grafana["metadata"]["labels"].items()
    assert server["ports"][0]["containerPort"] == names.GRAFANA_POD_PORT
    assert {settings["LABEL"]: settings["LABEL_VALUE"]} == names.DASHBOARD_LABELS
    assert settings["NAMESPACE"] == "monitoring"
    assert "allow_embedding = true" in str(one(objects, "ConfigMap", names.GRAFANA_SERVICE)["data"])
    assert "monitoring-admission" not in str(objects)


def test_a_real_prometheus_names_a_gpus_pool_by_its_nodes_labels(tmp_path):
    """The node's labels are given as discovery would give them."""
    pools = POOLS | {
        "by-label": {"instanceType": "g6.12xlarge", "max": 1, "labels": {"a.b/c": "x.y"}}
    }
    clusters = {"main": {"existing": {"context": "c"}, "nodePools": pools}}
    (endpoint,) = endpoints_of(rendered("PodMonitor", monitoring={}, clusters=clusters))
    gpu = {"node_label_node_kubernetes_io_instance_type": "g6.12xlarge"}
    nodes = {
        "gpu": gpu,
        "by-label": gpu | {"node_label_a_b_c": "x.y"},
        "unknown": {"node_label_a_b_c": "xzy"},
    }
    pod = {"pod_container_port_name": "metrics", "namespace": "monitoring", "pod_name": "exporter"}
    static = [
        {
            "targets": [node],
            "labels": {
                f"__meta_kubernetes_{key}": value
                for key, value in (labels | pod | {"pod_node_name": node}).items()
            },
        }
        for node, labels in nodes.items()
    ]
    groups = rendered("PrometheusRule", monitoring={})["spec"]["groups"]
    config = scrape_config(endpoint, static_configs=static)

    with running_prometheus(tmp_path, [config], groups) as prometheus:
        targets = eventually(lambda: prometheus.get("targets")["activeTargets"], timeout=120)

    labels = [target["labels"] for target in targets]
    assert {t["node"]: t.get("pool") for t in labels} == {
        "gpu": "gpu",
        "by-label": "by-label",
        "unknown": None,
    }
    assert not any("pod" in each or "namespace" in each for each in labels)


@pytest.mark.long
def test_the_charts_install_stay_as_they_are_and_leave_their_crds(stack_chart, tmp_path):
    """No container runs, so this shows that the API server accepts every object."""
    secret = {"fromConfig": "key"}
    monitoring = {
        "operator": {"chart": {"path": str(stack_chart)}},
        "dcgmExporter": {"chart": {"path": str(real_chart(DCGM_EXPORTER_CHART))}},
        "grafana": {"rayVersions": ["2.58.0"]},
        "receivers": {"team": {"slack": secret}},
        "remoteWrite": {"far": {"url": "http://127.0.0.1:9/push", "bearerToken": secret}},
    }
    with running_sandbox(tmp_path / "sandbox", local_plan(operators=False)) as sandbox:
        project = PulumiProject(tmp_path / "project", sandbox.environment())
        project.run("config", "set", "--secret", "--path", "rayfleet:secrets.key", "hunter2")
        project.configure(monitoring=monitoring)

        def get(name):
            return get_json(sandbox, name, "--namespace", "monitoring")

        def password():
            return base64.b64decode(get("secret/grafana-admin")["data"]["admin-password"]).decode()

        def grafana_pods():
            return get("deployment/monitoring-grafana")["spec"]["template"]

        project.run("up", "--yes")
        made, before = password(), grafana_pods()
        state = json.dumps(project.state())

        assert get("prometheus/monitoring-prometheus")["spec"]["remoteWrite"][0]["authorization"]
        assert get("daemonset/dcgm-exporter")["status"]["numberReady"] > 0
        assert len(made) == 48 and made not in state and "hunter2" not in state
        assert base64.b64encode(made.encode()).decode() not in state
        assert "openAPIV3Schema" not in state
        assert project.changes() == {}

        project.configure(monitoring=monitoring | {"prometheus": {"retentionDays": 3}})
        project.up()
        assert get("prometheus/monitoring-prometheus")["spec"]["retention"] == "3d"
        assert (password(), grafana_pods()) == (made, before)

        monitoring["grafana"]["adminPassword"] = secret
        project.configure(monitoring=monitoring)
        project.up()
        assert password() == "hunter2" and grafana_pods() != before

        project.destroy()
        assert get_json(sandbox, "namespace/monitoring") is None
        assert get_json(sandbox, "crd/prometheuses.monitoring.coreos.com")

"""kube-prometheus-stack in containers: its real operator, Prometheus, kube-state-metrics and
Alertmanager. Grafana and node-exporter are off, and a small server stands in for DCGM's exporter.
"""

import json

import pytest

from rayfleet.render.monitoring import names
from rayfleet.sandbox.images.catalogue import ALERTMANAGER_TAG, MONITORING_IMAGES
from rayfleet.versions import PROMETHEUS_STACK_CHART
from tests.support.charts import real_chart_with_dependencies
from tests.support.known_pods import OWN_LABEL
from tests.support.local_http import serving
from tests.support.prometheus import Prometheus
from tests.support.real_nodes import (
    OWN_ADDRESS,
    RAY_IMAGE,
    RAY_VERSION,
    operators_from_charts,
    patiently,
    real_platform,
)
from tests.support.sandbox import apply

pytestmark = pytest.mark.long

NAMESPACE, RECEIVER_PORT = "monitoring", 9099
EXPORTER = """
from prometheus_client import Gauge, start_http_server
Gauge("DCGM_FI_DEV_GPU_TEMP", "", ["gpu"]).labels("0").set(40)
start_http_server(9400)[1].join()
"""
WATCHED = {
    "version": RAY_VERSION,
    "python": "3.12",
    "queue": "default",
    "workers": {"cpu": {"pool": "system", "min": 1, "max": 2}},
}


def monitoring(chart):
    values = {
        "nodeExporter": {"enabled": False},
        "alertmanager": {
            "config": {"route": {"group_wait": "1s"}},
            "alertmanagerSpec": {"image": {"tag": ALERTMANAGER_TAG}},
        },
    }
    return {
        "operator": {"chart": {"path": str(chart)}, "values": values},
        "prometheus": {"volume": {"enabled": False}, "scrapeIntervalSeconds": 10},
        "grafana": {"enabled": False},
        "dcgmExporter": {"install": False, "podLabels": {"app": "exporter"}},
        "receivers": {"team": {"slack": {"fromConfig": "hook"}, "match": {"namespace": "default"}}},
    }


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("watched")
    chart = real_chart_with_dependencies(PROMETHEUS_STACK_CHART, folder)
    with real_platform(folder, operators_from_charts()) as platform:
        platform.sandbox.load_images(MONITORING_IMAGES)
        hook = f"http://{OWN_ADDRESS}:{RECEIVER_PORT}/team"
        platform.project.run("config", "set", "--secret", "--path", "rayfleet:secrets.hook", hook)
        platform.deploy(monitoring=monitoring(chart), ray={"clusters": {"seen": WATCHED}})
        yield platform


@pytest.fixture
def prometheus(watched):
    service = watched.get(f"service/{names.PROMETHEUS_SERVICE}", "-n", NAMESPACE)
    with watched.inside():
        yield Prometheus(f"http://{service['spec']['clusterIP']}:{names.PROMETHEUS_PORT}")


def eventually_answered(probe):
    """Prometheus refuses connections until its operator has started it."""

    def answered():
        try:
            return probe()
        except OSError as error:
            raise AssertionError(error) from None

    return patiently(answered)


def test_each_monitor_has_its_targets_and_all_are_up(prometheus):
    def ours():
        targets = prometheus.get("targets")["activeTargets"]
        found = [target for target in targets if "/rayfleet-" in target["scrapePool"]]
        seen = {(t["labels"]["job"], t["labels"].get("ray_io_group"), t["health"]) for t in found}
        assert seen == {
            ("kuberay-operator", None, "up"),
            ("volcano-scheduler", None, "up"),
            ("volcano-controller", None, "up"),
            ("ray", "headgroup", "up"),
            ("ray", "cpu", "up"),
            ("ray-autoscaler", "headgroup", "up"),
            ("ray-dashboard", "headgroup", "up"),
        }, [target["lastError"] for target in found]
        return [target["labels"] for target in found]

    labels = eventually_answered(ours)

    of_ray = {"cluster": "main", "ray_io_cluster": "seen", "workload": "seen", "queue": "default"}
    assert all(each["cluster"] == "main" for each in labels)
    assert all(of_ray.items() < t.items() and t["node"] for t in labels if "ray_io_group" in t)
    assert patiently(lambda: prometheus.query('ray_object_store_memory{ray_io_cluster="seen"}'))


def test_a_gpus_series_gets_its_pool_from_its_node(watched, prometheus):
    container = {
        "name": "exporter",
        "image": RAY_IMAGE,
        "command": ["python", "-c", EXPORTER],
        "ports": [{"name": "metrics", "containerPort": 9400}],
    }
    spec = {
        "containers": [container],
        "nodeSelector": {"node.kubernetes.io/instance-type": "g6.12xlarge"},
        "tolerations": [{"operator": "Exists"}],
    }
    labels = {"app": "exporter", OWN_LABEL: "true"}
    metadata = {"name": "exporter", "namespace": NAMESPACE, "labels": labels}
    apply(watched.sandbox, {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})

    ((series, _),) = eventually_answered(lambda: prometheus.query("DCGM_FI_DEV_GPU_TEMP"))

    assert (series["pool"], series["cluster"], "pod" in series) == ("gpu", "main", False)


def test_every_rule_is_loaded_and_evaluates(watched, prometheus):
    groups = watched.get("prometheusrule/rayfleet", "-n", NAMESPACE)["spec"]["groups"]
    written = {rule.get("alert") or rule["record"] for group in groups for rule in group["rules"]}

    def healthy():
        loaded = (rule for group in prometheus.get("rules")["groups"] for rule in group["rules"])
        return written <= {rule["name"] for rule in loaded if rule["health"] == "ok"}

    eventually_answered(healthy)

    assert written and prometheus.failed_rules() == {}
    queued = 'kube_pod_labels{cluster="main",label_volcano_sh_queue_name="default"}'
    assert patiently(lambda: prometheus.query(queued))


def test_a_failed_job_reaches_the_receiver(watched):
    messages = []

    def receive(asked):
        messages.append((asked.path, json.loads(asked.body)["attachments"][0]))
        return 200, b"ok"

    # KubeRay refuses a job with neither a cluster nor a selector.
    job = {"apiVersion": "ray.io/v1", "kind": "RayJob", "metadata": {"name": "broken"}}
    with watched.inside(), serving(receive, address=(OWN_ADDRESS, RECEIVER_PORT)):
        apply(watched.sandbox, job | {"spec": {"entrypoint": "true"}})
        path, message = patiently(
            lambda: next((m for m in messages if "RayJobFailed" in m[1]["title"]), None)
        )

    assert (path, message["title"]) == ("/team", "[FIRING] RayJobFailed on main")
    assert "RayJob default/broken on main is ValidationFailed." in message["text"]
    assert f"{RECEIVER_PORT}/team" not in json.dumps(watched.project.state())

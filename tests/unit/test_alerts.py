"""Which alerts and dashboards a stack gets, and that they name only what exists."""

import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest

from rayfleet.cli.main import main
from rayfleet.render.monitoring.alerts.rules import alert_names, all_alerts, rule_groups
from rayfleet.render.monitoring.dashboards.catalogue import dashboards
from rayfleet.render.monitoring.watched import Watched
from rayfleet.resolve import resolve
from rayfleet.spec.instance_types import instance_type
from tests.support.alerts.cases import CASES
from tests.support.alerts.doc import DOC, SERIES, runbook_section
from tests.support.alerts.labels import LabelFlow
from tests.support.alerts.watched import EVERYTHING, as_grafana_sends
from tests.support.stacks import POOLS, UPSTREAM, bundle_of, rendered, stack_text

RULES = [rule for group in rule_groups(EVERYTHING) for rule in group["rules"]]


def clusters(pools, **more):
    return {"main": {"existing": {"context": "c"}, "nodePools": pools, **more}}


def rules_in(bundle):
    specs = (m.body["spec"] for m in bundle.manifests if m.kind == "PrometheusRule")
    return [rule for spec in specs for group in spec["groups"] for rule in group["rules"]]


def subjects(rules):
    """The first word of each alert's name."""
    return {re.match("[A-Z][a-z]+", r["alert"])[0] for r in rules if "alert" in r}


SYSTEM = {"system": POOLS["system"]}
SHARED = SYSTEM | {
    "shared": {
        "instanceType": "m7i.2xlarge",
        "max": 2,
        "colocation": {"os": "ubuntu-24.04"},
        "labels": {"volcano.sh/colocation": "true", "volcano.sh/oversubscription": "true"},
    }
}


@pytest.mark.parametrize(
    ("pools", "sections", "alerts", "boards"),
    [
        (SYSTEM, {}, set(), set()),
        (SYSTEM, {"ray": {}}, {"Ray", "Operator"}, set()),
        (SYSTEM, {"volcano": {}}, {"Volcano", "Operator"}, {"queues"}),
        (SHARED, {"volcano": {}}, {"Volcano", "Operator"}, {"queues", "colocation"}),
        (SYSTEM, {"kueue": {}}, {"Kueue"}, {"admission"}),
        (POOLS, {}, {"Gpu", "Gpus"}, {"gpus"}),
    ],
)
def test_a_cluster_gets_only_what_applies(pools, sections, alerts, boards):
    bundle = bundle_of(clusters=clusters(pools), monitoring={}, **sections)
    names = {m.name for m in bundle.manifests if m.kind == "ConfigMap"}

    assert subjects(rules_in(bundle)) == alerts
    assert names & dashboards(EVERYTHING).keys() == {f"rayfleet-{name}" for name in boards}


def test_a_central_cluster_records_and_shows_its_writers_but_leaves_them_their_alerts():
    hub = Watched("hub", writers=EVERYTHING.writers)
    rules = [rule for group in rule_groups(hub) for rule in group["rules"]]

    assert subjects(rules) == {"Cluster"}
    assert {r.get("record") for r in rules} == {r.get("record") for r in RULES}
    assert dashboards(hub).keys() == dashboards(EVERYTHING).keys()
    assert "cluster_ready_state" not in dashboards(hub)["rayfleet-fleet"].text()


@pytest.mark.parametrize(
    ("pool", "prices", "expected"),
    [
        (POOLS["gpu"], {}, [f"vector({instance_type('g6.12xlarge').usd_per_hour})"]),
        (POOLS["gpu"], {"gpu": 2.1}, ["vector(2.1)"]),
        (POOLS["gpu"], {"gpu": 0}, ["vector(0.0)"]),
        ({"cpu": 8, "memory": "64Gi", "gpu": 1, "max": 1, "labels": {"a": "b"}}, {}, []),
    ],
)
def test_a_price_is_the_users_else_the_lists_and_never_made_up(pool, prices, expected):
    described = clusters(SYSTEM | {"gpu": pool}, prices={"pools": prices})
    rules = rules_in(bundle_of(clusters=described, monitoring={}))

    priced = [r["expr"] for r in rules if r.get("record") == "rayfleet:node_price:usd_per_hour"]
    assert priced == expected


def test_every_alert_has_a_case_that_fires_and_one_that_does_not():
    assert {rule["alert"] for rule in RULES if "alert" in rule} == set(alert_names())
    assert list(CASES) == alert_names()
    for name, cases in CASES.items():
        assert {"fires" in case for case in cases.values()} == {True, False}, name


def test_the_doc_has_each_runbook_and_no_other():
    runbooks = DOC.partition("\n## Runbooks\n\n")[2].partition("\n## ")[0]

    assert runbooks == "\n".join(map(runbook_section, all_alerts()))


def documented_flow():
    return LabelFlow({name: series.labels for name, series in SERIES.items()})


def test_rules_and_panels_name_exactly_the_docs_series_and_only_their_labels():
    flow = documented_flow()
    for rule in RULES:
        labels = flow.labels(rule["expr"]) | rule.get("labels", {}).keys()
        assert "cluster" in labels, rule
        assert set(re.findall(r"\$labels\.(\w+)", str(rule.get("annotations")))) <= labels, rule
        if "record" in rule:
            flow.known[rule["record"]] = labels
    for board in dashboards(EVERYTHING).values():
        body = json.loads(board.text())
        for target in (target for panel in body["panels"] for target in panel["targets"]):
            labels = flow.labels(as_grafana_sends(target["expr"]))
            assert set(re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))) <= labels, target
        for variable in body["templating"]["list"][1:]:
            series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            assert label in flow.labels(as_grafana_sends(series))

    assert flow.named == flow.known.keys()
    assert set(re.findall(r"`(rayfleet:\w+:\w+)`", DOC)) <= flow.named


@pytest.mark.parametrize(
    "expr",
    [
        "ray_no_such_series",
        'ray_object_store_memory{location="SPILLED"}',
        "sum by (queue) (volcano_queue_request_milli_cpu)",
        "up and on (name) kuberay_cluster_condition_provisioned",
        "sum by (cluster) (up) / sum by (cluster, pod) (up)",
    ],
)
def test_the_label_check_can_fail(expr):
    with pytest.raises(AssertionError):
        documented_flow().labels(expr)


def test_kube_state_metrics_is_told_to_export_the_labels_that_are_read():
    bundle = bundle_of(clusters=clusters(SHARED | {"gpu": POOLS["gpu"]}), volcano={}, monitoring={})
    (values,) = (c.values["kube-state-metrics"] for c in bundle.charts if c.name == "monitoring")
    exported = {
        (f"kube_{kind[:-1]}_{what}s", f"{what}_" + re.sub(r"\W", "_", key))
        for what, lists in (
            ("label", values["metricLabelsAllowlist"]),
            ("annotation", values["metricAnnotationsAllowList"]),
        )
        for kind, keys in (each.rstrip("]").split("=[") for each in lists)
        for key in keys.split(",")
    }
    read = {(s.name, label) for s in SERIES.values() for label in s.labels if is_chosen(label)}

    assert read and read <= exported


def is_chosen(label):
    return label.startswith(("label_", "annotation_"))


# The files that hold the names and labels, the name's prefix that they put together, and the
# labels that come from elsewhere.
SOURCES = {
    "Volcano's agent": (["volcano/pkg/agent/metrics/metrics.go"], "volcano_agent_", set()),
    "Kueue": (["kueue/pkg/metrics/metrics.go"], "kueue_", {"le"}),
    "dcgm-exporter": (
        [
            "dcgm-exporter/deployment/templates/metrics-configmap.yaml",
            "dcgm-exporter/internal/pkg/rendermetrics/render_metrics.go",
            "dcgm-exporter/internal/pkg/transformation/const.go",
        ],
        "",
        {"pool", "node"},
    ),
    "kube-state-metrics": (
        [f"kube-state-metrics/internal/store/{name}.go" for name in ("pod", "node")],
        "",
        set(),
    ),
    "cAdvisor": (["cadvisor/metrics/prometheus.go"], "", {"namespace", "pod", "container", "node"}),
}


@pytest.mark.parametrize("producer", sorted({s.producer for s in SERIES.values() if not s.scraped}))
def test_what_cannot_be_scraped_is_in_upstreams_source(producer):
    files, prefix, from_elsewhere = SOURCES[producer]
    if not all((UPSTREAM / file).exists() for file in files):
        pytest.skip(f"needs a checkout of {producer} at the pinned tag")
    lines = (line for file in files for line in (UPSTREAM / file).read_text().splitlines())
    source = "\n".join(line for line in lines if not line.strip().startswith(("#", "//")))

    for series in (each for each in SERIES.values() if each.producer == producer):
        name = series.name.removeprefix(prefix).removesuffix("_bucket")
        assert re.search(rf"\b{name}\b", source), series.name
        for label in series.labels - from_elsewhere - {"cluster"}:
            assert is_chosen(label) or re.search(f'"{label}"|[{{,]{label}="', source), label


@pytest.mark.parametrize("uid", dashboards(EVERYTHING))
def test_a_dashboard_declares_its_variables_and_its_panels_do_not_overlap(uid):
    board = dashboards(EVERYTHING)[uid]
    text = resolve(board, {})
    body = json.loads(text)
    cells = [
        (x, y)
        for at in (panel["gridPos"] for panel in body["panels"])
        for x in range(at["x"], at["x"] + at["w"])
        for y in range(at["y"], at["y"] + at["h"])
    ]

    assert body["uid"] == uid
    assert text == replace(board).text()
    assert set(re.findall(r"\$\{?([a-z]+)", text)) == {
        v["name"] for v in body["templating"]["list"]
    }
    assert len(cells) == len(set(cells)) == 24 * (max(y for _, y in cells) + 1)
    assert len({p["id"] for p in body["panels"]}) == len({p["title"] for p in body["panels"]})


@pytest.fixture
def stack_file(tmp_path):
    path = tmp_path / "Pulumi.test.yaml"
    sections = {"monitoring": {}, "ray": {}, "volcano": {}}
    path.write_text(stack_text(clusters=clusters(POOLS | SHARED), **sections))
    return path


def test_check_finds_no_fault_in_them_and_never_imports_grafanas_sdk(stack_file):
    program = (
        "import sys; from rayfleet.cli.main import main;"
        "sys.exit(main(sys.argv[1:]) or 'grafana_foundation_sdk' in sys.modules)"
    )
    command = [sys.executable, "-c", program, "check", "--format=json", stack_file]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)

    assert result.returncode == 0, result.stdout + result.stderr
    findings = json.loads(result.stdout)["findings"]
    assert [f for f in findings if re.search("PrometheusRule|ConfigMap", f["object"])] == []


def test_render_prints_the_dashboards_in_full(stack_file, capsys):
    assert main(["render", str(stack_file)]) == 0

    assert "Idle cost per hour by queue" in capsys.readouterr().out


@pytest.mark.parametrize(("sections", "count"), [({"monitoring": {}}, 3), ({}, 0)])
def test_with_monitoring_head_worker_and_autoscaler_ask_a_scrape_for_no_token(sections, count):
    cluster = {"version": "2.61.0", "workers": {"cpu": {"min": 0, "max": 2}}}
    spec = rendered("RayCluster", ray={"clusters": {"train": cluster}}, **sections)["spec"]
    groups = (spec["headGroupSpec"], *spec["workerGroupSpecs"])
    owners = [spec["autoscalerOptions"], *(g["template"]["spec"]["containers"][0] for g in groups)]
    opened = {"name": "RAY_AUTH_SKIP_METRICS", "value": "1"}

    assert spec["authOptions"]["mode"] == "token"
    assert sum(opened in owner.get("env", ()) for owner in owners) == count

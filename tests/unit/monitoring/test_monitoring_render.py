"""What rayfleet:monitoring renders, and refuses."""

import json

import pytest

from rayfleet.graph.loaded import render_loaded
from rayfleet.render.late import Concat
from rayfleet.render.monitoring.metrics_view import RAY_DASHBOARDS, dashboard_uid
from tests.support.aws.stacks import EKS, SYSTEM, aws_resources, eks_clusters
from tests.support.colocation import cluster_with, colocated_pool, findings, refusal
from tests.support.monitoring import MONITORS, endpoints_of
from tests.support.stacks import CLUSTERS, POOLS, bundle_of, data, loaded, rendered

WORKERS = {"gpu": {"pool": "gpu", "gpu": 1, "min": 0, "max": 2}}
SECRET = {"secret": "mine", "key": "value"}
KEYS = {"accessKeyId": SECRET, "secretAccessKey": SECRET}
WORKSPACE = "arn:aws:aps:eu-west-1:111122223333:workspace/ws-1"
TWO = {name: {"existing": {"context": name}, "nodePools": POOLS} for name in ("a", "b")}


def ray(**settings):
    return {"clusters": {"c": {"version": "2.58.0", "workers": WORKERS, **settings}}}


def values(monitoring, cluster="main", **sections):
    charts = bundle_of(cluster, monitoring=monitoring, **sections).charts
    return next(chart.values for chart in charts if chart.name == "monitoring")


def names(bundle, *kinds):
    return {manifest.name for manifest in bundle.manifests if manifest.kind in kinds}


def pods(monitoring, settings=None, **sections):
    spec = rendered("RayCluster", monitoring=monitoring, ray=ray(**settings or {}), **sections)
    groups = [spec["spec"]["headGroupSpec"], *spec["spec"]["workerGroupSpecs"]]
    return [group["template"]["spec"] for group in groups]


def variables(container):
    return {each["name"]: each.get("value") for each in container.get("env", ())}


def fleet(monitoring, **members):
    clusters = {
        name: {"eks": EKS | {"network": {"cidr": f"10.{i}.0.0/16"}}, "nodePools": {"s": SYSTEM}}
        for i, name in enumerate(("hub", *members), 20)
    }
    karmada = {"host": "hub", "members": members}
    return render_loaded(loaded(clusters=clusters, karmada=karmada, monitoring=monitoring)).clusters


@pytest.mark.parametrize(
    ("sections", "monitors"),
    [
        ({"clusters": {"main": {"existing": {"context": "x"}}}}, set()),
        ({}, {"dcgm"}),
        ({"ray": {}}, {"dcgm", "kuberay", "ray"}),
        ({"volcano": {"loadAware": {}}}, {"dcgm", "volcano", "node-load"}),
        (
            {"volcano": {}, "clusters": cluster_with(shared=colocated_pool())},
            {"dcgm", "volcano", "volcano-agent"},
        ),
    ],
)
def test_targets_follow_from_the_stack(sections, monitors):
    bundle = bundle_of(monitoring={}, **sections)

    assert names(bundle, *MONITORS) == {f"rayfleet-{name}" for name in monitors}
    assert ("dcgm-exporter" in [chart.name for chart in bundle.charts]) == ("dcgm" in monitors)


@pytest.mark.parametrize("clusters", [CLUSTERS, eks_clusters({"gpu": POOLS["gpu"]})])
def test_an_empty_section_adds_no_finding_but_that_nobody_is_told(clusters):
    job = {"version": "2.58.0", "entrypoint": "true"}
    sections = {"clusters": clusters, "volcano": {}, "ray": ray() | {"jobs": {"j": job}}}

    def rules(**more):
        return {finding.rule for finding in findings(**sections, **more)}

    assert rules(monitoring={}) - rules() == {"monitoring/no-receiver"}


def test_your_own_operator_gets_monitors_rules_and_dashboards_and_nothing_else():
    monitoring = {
        "operator": {"install": False, "namespace": "watch"},
        "prometheus": {"selects": {"release": "theirs"}},
        "dcgmExporter": {"install": False, "podLabels": {"app": "nvidia-dcgm-exporter"}},
    }
    bundle = bundle_of(monitoring=monitoring, ray=ray() | {"operator": {"install": False}})
    selected = [m for m in bundle.manifests if m.kind in (*MONITORS, "PrometheusRule")]
    (dcgm,) = (m.body["spec"] for m in selected if m.name == "rayfleet-dcgm")
    policy = next(m.body for m in bundle.manifests if m.kind == "NetworkPolicy")

    assert not bundle.charts and not names(bundle, "Namespace", "Secret")
    assert {(m.namespace, m.body["metadata"]["labels"]["release"]) for m in selected} == {
        ("watch", "theirs")
    }
    assert (dcgm["selector"], dcgm["namespaceSelector"]) == (
        {"matchLabels": {"app": "nvidia-dcgm-exporter"}},
        {"any": True},
    )
    assert "rayfleet-gpus" in names(bundle, "ConfigMap")
    assert '"kubernetes.io/metadata.name": "watch"' in json.dumps(policy)


def test_a_second_stack_only_points_its_heads_at_the_first():
    sections = {"ray": ray() | {"operator": {"install": False}}}
    second = bundle_of(monitoring={"elsewhere": True}, **sections)

    assert not second.charts
    assert [m.name for m in second.manifests] == [m.name for m in bundle_of(**sections).manifests]
    assert pods({"elsewhere": True}) == pods({})


def test_heads_name_the_dashboards_that_the_job_of_their_version_loads():
    sections = {"monitoring": {"grafana": {"rayVersions": ["2.52.0"]}}, "ray": ray()}
    bundle = bundle_of(**sections)
    jobs = {
        container["image"]: variables(container)
        for manifest in bundle.manifests
        if manifest.kind == "Job"
        for container in manifest.body["spec"]["template"]["spec"]["containers"]
    }
    head, worker = (variables(pod["containers"][0]) for pod in pods(sections["monitoring"]))
    new, old = jobs["rayproject/ray:2.58.0-py312"], jobs["rayproject/ray:2.52.0-py312"]

    assert new.items() < head.items() and new.keys().isdisjoint(worker)
    assert set(new.values()).isdisjoint(old.values())
    assert {*new.values(), *old.values()} <= names(bundle, "ConfigMap")
    assert set(rendered("Role", **sections)["rules"][0]["resourceNames"]) == {
        *new.values(),
        *old.values(),
    }
    assert all(len(dashboard_uid(name, "12.345.10")) <= 40 for name in RAY_DASHBOARDS)


def test_the_browsers_address_reaches_grafana_and_the_heads_and_a_users_variable_wins():
    monitoring = {"grafana": {"url": "https://example.com/grafana/"}}
    head = pods(monitoring, {"env": {"RAY_PROMETHEUS_HOST": "http://mine"}})[0]["containers"][0]

    assert values(monitoring)["grafana"]["grafana.ini"]["server"] == {
        "root_url": "https://example.com/grafana/",
        "serve_from_sub_path": True,
    }
    assert variables(head)["RAY_GRAFANA_IFRAME_HOST"] == "https://example.com/grafana"
    assert [v["value"] for v in head["env"] if v["name"] == "RAY_PROMETHEUS_HOST"] == [
        "http://mine"
    ]


def test_without_grafana_there_is_no_dashboard_and_the_view_is_off():
    monitoring = {"grafana": {"enabled": False}}

    made = names(bundle_of(monitoring=monitoring, ray=ray()), "ConfigMap", "Job", "Secret")
    assert made == {"rayfleet-platform"}
    assert variables(pods(monitoring)[0]["containers"][0])["RAY_GRAFANA_HOST"] == "DISABLED"


def test_a_head_with_limited_egress_may_call_prometheus_and_grafana():
    network = {"egress": {"apiServer": ["10.0.0.0/24"]}}
    policy = rendered("NetworkPolicy", monitoring={}, ray=ray(network=network))
    ports = {port["port"] for rule in policy["spec"]["egress"] for port in rule.get("ports", ())}

    assert {9090, 3000} < ports


def test_load_aware_scheduling_reads_this_prometheus():
    monitoring = {"operator": {"namespace": "watch"}}
    bundle = bundle_of(monitoring=monitoring, volcano={"loadAware": {}})
    (monitor,) = (m.body for m in bundle.manifests if "node" in m.name)
    config = bundle.charts[0].values["custom"]["scheduler_config_override"]

    assert "http://monitoring-prometheus.watch.svc:9090" in config
    assert monitor["spec"]["namespaceSelector"] == {"matchNames": ["watch"]}
    assert "add rayfleet:monitoring" in refusal(volcano={"loadAware": {}})


def test_alerts_and_monitors_can_be_changed():
    def alerts(monitoring):
        groups = rendered("PrometheusRule", monitoring=monitoring)["spec"]["groups"]
        return {rule["alert"]: rule for g in groups for rule in g["rules"] if "alert" in rule}

    first, second, *rest = alerts({})
    changed = alerts({"alerts": {"disabled": [first], "patch": {second: {"for": "7h"}}}})
    patches = {"monitorPatches": {"rayfleet-dcgm": {"spec": {"sampleLimit": 9}}}}

    assert list(changed) == [second, *rest]
    assert changed[second] == alerts({})[second] | {"for": "7h"}
    assert rendered("PodMonitor", monitoring=patches)["spec"]["sampleLimit"] == 9


def test_an_override_changes_only_the_keys_that_it_states():
    monitoring = {
        "prometheus": {"retentionDays": 40, "volume": {"size": "10Gi"}},
        "receivers": {"all": {"webhook": SECRET}},
        "overrides": {"b": {"prometheus": {"volume": {"storageClass": "fast"}}, "receivers": {}}},
    }
    a, b = (values(monitoring, name, clusters=TWO) for name in TWO)
    prometheus = b["prometheus"]["prometheusSpec"]
    claim = prometheus["storageSpec"]["volumeClaimTemplate"]["spec"]

    assert (prometheus["retention"], prometheus["retentionSize"]) == ("40d", "8192MiB")
    assert (claim["storageClassName"], claim["resources"]["requests"]["storage"]) == (
        "fast",
        "10Gi",
    )
    assert "storageClassName" not in str(a)
    assert [len(v["alertmanager"]["config"]["receivers"]) for v in (a, b)] == [2, 1]


def test_members_write_to_a_private_balancer_that_only_their_vpcs_may_call():
    clusters = fleet({"central": {"cluster": "hub"}}, east={"mode": "pull"}, west={"mode": "pull"})
    (service,) = (m.body for m in clusters["hub"].manifests if m.name == "prometheus-central")
    prometheus = {
        name: chart.values["prometheus"]["prometheusSpec"]
        for name, bundle in clusters.items()
        for chart in bundle.charts
        if chart.name == "monitoring"
    }

    assert service["spec"]["loadBalancerSourceRanges"] == ["10.21.0.0/16", "10.22.0.0/16"]
    assert "internal" in service["metadata"]["annotations"].values()
    assert prometheus["hub"]["enableRemoteWriteReceiver"] and "remoteWrite" not in prometheus["hub"]
    assert "enableRemoteWriteReceiver" not in prometheus["east"]
    assert isinstance(prometheus["east"]["remoteWrite"][0]["url"], Concat)
    for name, bundle in clusters.items():
        (monitor,) = (m.body for m in bundle.manifests if m.kind in MONITORS)
        assert monitor["metadata"]["name"] == "rayfleet-karmada" + "-agent" * (name != "hub")
        assert endpoints_of(monitor)[0]["relabelings"][0]["replacement"] == name
        assert prometheus[name]["externalLabels"] == {"cluster": name}


def test_a_managed_workspace_gets_its_address_and_a_role_for_just_that():
    sections = {"clusters": eks_clusters()}
    monitoring = {"remoteWrite": {"amp": {"workspaceArn": WORKSPACE}}}
    (entry,) = values(monitoring, **sections)["prometheus"]["prometheusSpec"]["remoteWrite"]
    resources = aws_resources(monitoring=monitoring, **sections)
    policy = resources["main.identity.monitoring.monitoring-prometheus.role.policy"]

    assert entry == {
        "name": "amp",
        "url": "https://aps-workspaces.eu-west-1.amazonaws.com/workspaces/ws-1/api/v1/remote_write",
        "sigv4": {"region": "eu-west-1"},
    }
    assert policy.inputs["policy"].data["Statement"] == [
        {"Effect": "Allow", "Action": ["aps:RemoteWrite"], "Resource": [WORKSPACE]}
    ]


def test_a_workload_may_write_only_its_own_folder_of_the_log_bucket():
    sections = {
        "clusters": eks_clusters({"gpu": POOLS["gpu"]}),
        "storage": {"logs": {"s3": {"bucket": "all-logs", "prefix": "p/"}}},
    }
    monitoring = {"logs": {"store": "logs"}}
    resources = aws_resources(monitoring=monitoring, ray=ray(), **sections)
    policy = resources["main.identity.default.c-raycluster.role.policy"].inputs["policy"].data
    (writable,) = (s["Resource"] for s in policy["Statement"] if "s3:PutObject" in s["Action"])

    assert writable[-1] == "arn:aws:s3:::all-logs/p/ray-logs/default/c/*"
    for pod in pods(monitoring, **sections):
        (shipper,) = pod["initContainers"]
        assert variables(shipper)["LOG_DESTINATION"] == ":s3:all-logs/p/ray-logs/default/c"
        assert pod["serviceAccountName"] == "c-raycluster"
        assert not any("STORE" in name for name in variables(pod["containers"][0]))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"stores": ["spill", "home"]},
        {"readOnlyStores": ["home"], "head": {"rayStartParams": {"temp-dir": "/tmp/other"}}},
    ],
)
def test_the_shipper_sees_rays_folder_and_adds_no_finding(settings):
    storage = {"home": {"nfs": {"server": "nfs"}}, "spill": {"scratch": {"size": "1Gi"}}}
    monitoring = {"logs": {"store": "home"}}

    def rules(monitoring):
        return {
            f.rule for f in findings(monitoring=monitoring, storage=storage, ray=ray(**settings))
        }

    assert rules(monitoring) == rules({})
    for pod in pods(monitoring, settings, storage=storage):
        (shipper,) = pod["initContainers"]
        source, store = shipper["volumeMounts"]
        assert variables(shipper)["LOG_SOURCE"] == source["mountPath"]
        assert source.pop("readOnly") and source in pod["containers"][0]["volumeMounts"]
        assert "readOnly" not in store
        assert sorted(v["name"] for v in pod["volumes"]) == sorted([source["name"], store["name"]])


def test_an_offline_workers_shipper_takes_only_spare_capacity():
    settings = {"qos": "offline", "workers": {"w": {"pool": "shared", "replicas": 1}}}
    storage = {"logs": {"s3Compatible": {"endpoint": "http://s3", "bucket": "logs", **KEYS}}}
    clusters = cluster_with(shared=colocated_pool())
    head, worker = (
        set(pod["initContainers"][0]["resources"]["requests"])
        for pod in pods(
            {"logs": {"store": "logs"}}, settings, storage=storage, clusters=clusters, volcano={}
        )
    )

    assert head == {"cpu", "memory"}
    assert worker == {"kubernetes.io/batch-cpu", "kubernetes.io/batch-memory"}


@pytest.mark.parametrize(
    ("monitoring", "words"),
    [
        ("receivers: {a: {slack: 'https://hooks.example/hunter2'}}", "not written here"),
        ("receivers: {a: {}}", "of one kind"),
        ("remoteWrite: {a: {url: 'https://me:hunter2@mimir/push'}}", "holds credentials"),
        ("remoteWrite: {a: {}}", "url or workspaceArn"),
        (f"remoteWrite: {{a: {{workspaceArn: '{WORKSPACE}'}}}}", "can get no role"),
        ("grafana: {url: 'https://x/{{ .Values }}'}", "not a valid address"),
        ("grafana: {address: 'http://mine'}", "operator.install"),
        ("{operator: {install: false}, prometheus: {retentionDays: 3}}", "would do nothing"),
        ("prometheus: {externalLabels: {cluster: x}}", "another label"),
        ("prometheus: {volume: {size: 100Mi}}", "1Gi or more"),
        ("alerts: {disabled: [Nonsense]}", "no alert 'Nonsense'"),
        ("monitorPatches: {rayfleet-rey: {}}", "rayfleet-ray"),
        ("pool: sistem", "system"),
        ("central: {cluster: main}", "No other cluster"),
        ("overrides: {other: {}}", "no cluster 'other'"),
        ("overrides: {main: {grafana: {address: 'http://x'}}}", "overrides.main.grafana.address"),
        ("logs: {store: spill}", "cannot be written to spill"),
        ("logs: {store: nothing}", "no store 'nothing'"),
    ],
)
def test_unusable_settings_are_refused(monitoring, words):
    storage = {"spill": {"scratch": {"size": "1Gi"}}}
    message = refusal(monitoring=monitoring, storage=storage, ray=ray())

    assert words in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("central", "words"),
    [
        ("{}", "might be public"),
        ("annotations: {internal: 'true'}", "does not connect b"),
        ("privateFrom: [0.0.0.0/0]", "not a private range"),
    ],
)
def test_the_central_prometheus_is_never_left_open(central, words):
    assert words in refusal(monitoring={"central": {"cluster": "a"} | data(central)}, clusters=TWO)

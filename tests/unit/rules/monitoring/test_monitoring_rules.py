# ruff: noqa: E501 (a row holds each piece of YAML on one line)
import pytest

from tests.support.fault_table import (
    assert_covers,
    assert_fires_only_on_the_fault,
    deployment,
    node,
    obj,
    ray_cluster,
    release,
    rows,
)
from tests.support.faults.tables import covered_in

VERSION = "monitoring.coreos.com/v1"


def pod_monitor(endpoint="port: metrics", labels="app: web", spec="", **options):
    body = f"spec: {{selector: {{matchLabels: {{{labels}}}}}, podMetricsEndpoints: [{{{endpoint}}}], {spec}}}"
    return obj(VERSION, "PodMonitor", "m", body, **options)


def service_monitor(endpoint="port: metrics", labels="app: web"):
    body = f"spec: {{selector: {{matchLabels: {{{labels}}}}}, endpoints: [{{{endpoint}}}]}}"
    return obj(VERSION, "ServiceMonitor", "m", body)


def service(labels="app: web"):
    return obj(
        "v1",
        "Service",
        "web",
        "spec: {ports: [{name: metrics, port: 80}]}",
        f"labels: {{{labels}}}",
    )


def alert(expr="up", extra="", kind="alert"):
    body = f"spec: {{groups: [{{name: a, rules: [{{{kind}: a, expr: '{expr}', {extra}}}]}}]}}"
    return obj(VERSION, "PrometheusRule", "r", body)


def stack(values=""):
    return release("kube-prometheus-stack", values)


def prometheus(spec):
    return obj(VERSION, "Prometheus", "p", f"spec: {{{spec}}}", namespace="system")


def network_policy(ingress):
    return obj(
        "networking.k8s.io/v1",
        "NetworkPolicy",
        "n",
        f"spec: {{podSelector: {{}}, ingress: [{{{ingress}}}]}}",
    )


def text(annotation):
    return f"annotations: {{summary: '{annotation}'}}"


FAULTS = rows(
    "monitoring",
    (
        "chart-monitor-not-selected",
        "warning",
        "release=main",
        stack(),
        release(
            "dcgm-exporter", "«|serviceMonitor: {additionalLabels: {release: main}}»", name="dcgm"
        ),
    ),
    (
        "exporter-label-renamed",
        "warning",
        "exported_namespace",
        release("dcgm-exporter", "«|serviceMonitor: {honorLabels: true}»"),
        alert('DCGM_FI_DEV_GPU_UTIL{namespace="ml"} < 5'),
    ),
    (
        "unpinned-chart",
        "warning",
        "exact version",
        release("gpu-operator", "", version="«^|v»26.7.0"),
    ),
    (
        "selector-matches-nothing",
        "warning",
        "namespaceSelector",
        ray_cluster(),
        pod_monitor(spec="«|namespaceSelector: {any: true}»", namespace="system"),
    ),
    (
        "selector-matches-nothing",
        "warning",
        "<generated>",
        ray_cluster(kind="RayService"),
        pod_monitor(labels="ray.io/cluster: train«|-x7k2p»"),
    ),
    (
        "selector-matches-nothing",
        "warning",
        "own metadata.labels",
        deployment(),
        service("«|app: web»"),
        service_monitor(),
    ),
    (
        "selector-matches-nothing",
        "warning",
        "no Service",
        ray_cluster(),
        service_monitor(labels="ray.io/node-type: «worker|head»"),
    ),
    (
        "port-is-a-number",
        "error",
        "portNumber: 8080",
        pod_monitor("«port: '8080'|portNumber: 8080»"),
    ),
    ("unknown-port", "warning", "as-metrics", ray_cluster(), pod_monitor("port: «as-|»metrics")),
    ("unknown-port", "warning", "44217", ray_cluster(), pod_monitor("portNumber: «44217|8080»")),
    (
        "unknown-port",
        "warning",
        "targetPort: 80",
        service(),
        service_monitor("port: «'80'|metrics»"),
    ),
    (
        "unknown-port",
        "warning",
        "port dashboard",
        ray_cluster(head="«ports: [{containerPort: 1}], |»args: []"),
        service_monitor("port: dashboard", "ray.io/cluster: train"),
    ),
    (
        "no-endpoints",
        "warning",
        "podMetricsEndpoints",
        obj(VERSION, "PodMonitor", "m", "spec: {«endpoints|podMetricsEndpoints»: [{port: a}]}"),
    ),
    (
        "ray-cluster-label",
        "warning",
        "ray_io_cluster",
        ray_cluster(),
        pod_monitor(spec="«|podTargetLabels: [ray.io/cluster]»"),
    ),
    (
        "ray-head-scraped-twice",
        "warning",
        "two head",
        f"«{ray_cluster(kind='RayJob')}|{ray_cluster()}»",
        service_monitor(labels="ray.io/node-type: head"),
    ),
    (
        "credentials-not-found",
        "error",
        "no key 'b'",
        obj("v1", "Secret", "s", "stringData: {a: x}"),
        pod_monitor("bearerTokenSecret: {name: s, key: «b|a»}"),
    ),
    (
        "not-selected-by-prometheus",
        "warning",
        "release=main",
        stack("prometheus: {prometheusSpec: {podMonitorSelector: {}}}"),
        pod_monitor(meta="labels: {release: «prometheus|main»}"),
    ),
    (
        "not-selected-by-prometheus",
        "warning",
        "ruleSelectorNil",
        stack("prometheus: {prometheusSpec: {«podMonitor|rule»SelectorNilUsesHelmValues: false}}"),
        alert(),
    ),
    (
        "not-selected-by-prometheus",
        "warning",
        "selects none",
        prometheus("ruleNamespaceSelector: {}«|, ruleSelector: {}»"),
        alert(),
    ),
    (
        "not-selected-by-prometheus",
        "warning",
        "own namespace",
        prometheus("ruleSelector: {}«|, ruleNamespaceSelector: {matchLabels: {a: b}}»"),
        alert(),
    ),
    (
        "timeout-above-interval",
        "error",
        "interval 1m",
        pod_monitor("interval: 1m, scrapeTimeout: «1m1s|60s»"),
    ),
    (
        "timeout-above-interval",
        "error",
        "Prometheus's",
        prometheus(
            "podMonitorSelector: {}, podMonitorNamespaceSelector: {}«|, scrapeInterval: 1m»"
        ),
        pod_monitor("scrapeTimeout: 45s"),
    ),
    (
        "invalid-relabeling",
        "error",
        "targetLabel",
        pod_monitor("relabelings: [{sourceLabels: [a]«|, action: Keep»}]"),
    ),
    (
        "invalid-relabeling",
        "error",
        "only a regex",
        pod_monitor("relabelings: [{action: labeldrop, «sourceLabels: [a]|regex: a»}]"),
    ),
    (
        "invalid-relabeling",
        "error",
        "RE2",
        pod_monitor("relabelings: [{action: keep, regex: '(?«!|:»a)'}]"),
    ),
    (
        "relabeling-reads-nothing",
        "warning",
        "ray_io_cluster",
        pod_monitor(
            "relabelings: [{sourceLabels: [__meta_kubernetes_pod_label_ray«.io/|_io_»cluster]}]"
        ),
    ),
    (
        "relabeling-reads-nothing",
        "warning",
        "no __name__",
        pod_monitor("«r|metricR»elabelings: [{sourceLabels: [__name__]}]"),
    ),
    (
        "scrape-blocked",
        "warning",
        "(8080)",
        ray_cluster(),
        pod_monitor(),
        network_policy("ports: [{port: 8000, endPort: «8079|8080»}]"),
    ),
    (
        "scrape-blocked",
        "warning",
        "admits Prometheus",
        ray_cluster(),
        pod_monitor(),
        stack(),
        network_policy("from: [{«pod|namespace»Selector: {}}]"),
    ),
    ("invalid-promql", "error", "expected type matrix", alert("rate(up«|[5m]»)")),
    ("invalid-promql", "error", "range", alert("«|rate»(up[5m])")),
    ("invalid-promql", "error", "joined by or", alert('up{a="1"« or|,» b="2"}')),
    ("invalid-promql", "unchecked", "some releases", alert("rate(up[5m«*2|»])")),
    ("invalid-promql", "unchecked", "more than", alert(f"up«{' + up' * 5000}|»")),
    ("invalid-rule", "error", "cannot have for", alert(extra="for: 5m", kind="«record|alert»")),
    ("invalid-rule", "error", "exactly one", alert(extra="«record: a|»")),
    ("invalid-template", "error", "$label", alert(extra=text("{{ $label«|s».pod }}"))),
    (
        "invalid-template",
        "error",
        "not closed",
        alert(extra=text("{{ range $k, $v := $labels }}{{ $k }}{{ end }«|}»")),
    ),
    (
        "label-aggregated-away",
        "warning",
        "pod",
        alert("sum by (job«|, pod») (up) < 1", text("{{ $labels.pod }}")),
    ),
    (
        "label-aggregated-away",
        "warning",
        "without le",
        alert("histogram_quantile(0.9, sum by («job|le») (rate(a_bucket[5m])))"),
    ),
    ("metric-not-exported", "warning", "its defaults", alert("DCGM_FI_DEV_FB_«TOTAL|USED»")),
    (
        "metric-not-exported",
        "warning",
        "its counters",
        alert("DCGM_FI_DEV_FB_«USED|TOTAL»"),
        release("dcgm-exporter", "customMetrics: 'DCGM_FI_DEV_FB_TOTAL, gauge, a'"),
    ),
    (
        "metric-not-exported",
        "warning",
        "'cluster_ready_state'",
        alert("«karmada_|»cluster_ready_state == 0"),
    ),
    (
        "metric-not-exported",
        "warning",
        "Volcano",
        alert("volcano_e2e_scheduling_latency_«seconds|milliseconds»_bucket"),
    ),
    ("rate-of-gauge", "warning", "XID", alert("«increase|changes»(DCGM_FI_DEV_XID_ERRORS[5m])")),
    (
        "threshold-in-wrong-unit",
        "warning",
        "1000",
        alert("sum(volcano_queue_allocated_scalar_resources)«| / 1000» > 8"),
    ),
    (
        "threshold-in-wrong-unit",
        "warning",
        "0.9",
        alert("avg_over_time(DCGM_FI_PROF_GR_ENGINE_ACTIVE[1h]) > «90|0.9»"),
    ),
    (
        "operator-certificate-missing",
        "error",
        "tls.enabled",
        stack(
            "prometheusOperator: {admissionWebhooks: {enabled: false}«|, tls: {enabled: false}»}"
        ),
    ),
    (
        "control-plane-scrapes-on-eks",
        "warning",
        "kubeEtcd",
        stack(),
        node(labels="«eks.amazonaws.com/|»nodegroup: a"),
    ),
    (
        "anonymous-grafana-exposed",
        "error",
        "anonymous",
        stack(
            "grafana: {grafana.ini: {auth.anonymous: {enabled: true}}, service: {type: «LoadBalancer|ClusterIP»}}"
        ),
    ),
    (
        "no-volume",
        "warning",
        "storageSpec",
        stack("«|prometheus: {prometheusSpec: {storageSpec: {volumeClaimTemplate: {}}}}»"),
    ),
    (
        "no-receiver",
        "warning",
        "notifies",
        stack("alertmanager: {config: {receivers: [{name: a«|, slack_configs: []»}]}}"),
    ),
    (
        "undefined-receiver",
        "error",
        "'null'",
        stack(
            "alertmanager: {config: {route: {receiver: a}, receivers: [{name: a}«|, {name: 'null'}»]}}"
        ),
    ),
    (
        "undefined-receiver",
        "error",
        "'b'",
        obj(
            VERSION,
            "AlertmanagerConfig",
            "a",
            "spec: {receivers: [{name: a}], route: {routes: [{receiver: «b|a»}]}}",
        ),
    ),
    (
        "dashboard-not-loaded",
        "error",
        "not JSON",
        obj("v1", "ConfigMap", "d", "data: {a.json: '{«,|»}'}", "labels: {grafana_dashboard: '1'}"),
    ),
    (
        "ray-dashboard-hosts",
        "warning",
        "IFRAME",
        ray_cluster(
            head="env: [{name: RAY_GRAFANA_HOST, value: 'http://g.m.svc'}«|, {name: RAY_GRAFANA_IFRAME_HOST, value: 'https://g.example.com'}»]"
        ),
    ),
)


@pytest.mark.parametrize("row", FAULTS, ids=str)
def test_a_fault_is_reported_and_its_near_miss_is_not(row):
    assert_fires_only_on_the_fault(row)


def test_every_rule_has_a_row():
    assert_covers("monitoring", FAULTS, covered_in("monitoring"))

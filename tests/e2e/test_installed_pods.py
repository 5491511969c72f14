"""The pods that the fit rules derive from a chart's values, against what Helm renders."""

import itertools
import re
from dataclasses import replace

import pytest
import yaml

from rayfleet import versions
from rayfleet.checks.bundles import cluster_scope, nowhere
from rayfleet.checks.field import Field
from rayfleet.checks.fit.exclusions import host_ports, repelling_keys
from rayfleet.checks.fit.requests import pod_requests
from rayfleet.checks.fit.workloads import workload_of
from rayfleet.checks.model.installed.pods import CHARTS, installation
from rayfleet.checks.model.node_matching import can_schedule
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.scope import Scope
from rayfleet.checks.subjects import object_subject
from rayfleet.graph.loaded import render_loaded
from rayfleet.render.bundle import Addon, ChartRelease, ClusterBundle, Taint
from rayfleet.render.patch import merged
from rayfleet.spec.operator import ChartSourceSpec
from tests.support.aws.stacks import load_config, stack_config
from tests.support.charts import real_chart, real_chart_with_dependencies, templated
from tests.support.fleet import PROD_FLEET
from tests.support.gateway import envoy_gateway_chart
from tests.support.karmada_chart import packaged_chart
from tests.support.serving import SERVING
from tests.support.stacks import data

STACKS = ("dev", "staging", "prod", "options", "karpenter")
CONTROLLERS = ("Deployment", "StatefulSet", "DaemonSet")
# The Prometheus Operator's name for the StatefulSet of each of its kinds.
SERVERS = {
    "Prometheus": "prometheus",
    "PrometheusAgent": "prom-agent",
    "Alertmanager": "alertmanager",
    "ThanosRuler": "thanos-ruler",
}
SIDECAR = "{name: extra, image: a, resources: {requests: {cpu: 70m, memory: 70Mi}}}"
BIG_INIT = "{name: first, image: a, resources: {requests: {cpu: '9'}}}"
ON = "{enabled: true}"
PROBES = 7

# Each is merged over the values that rayfleet gives the chart.
OVERRIDES = {
    "kuberay-operator": [
        "{resources: {requests: null}}",
        "{replicas: 0, resources: {requests: null, limits: {cpu: null}}}",
        "{replicas: '3', fullnameOverride: theirs}",
    ],
    "volcano": [
        "custom: {colocation_enable: true, agent_scheduler_enable: true, metrics_enable: true}",
        "custom: {admission_enable: false, default_ns: {probe: '1'}, scheduler_ns: {probe: '2'}}",
        "custom: {colocation_enable: true, default_tolerations: [{operator: Exists}]}",
    ],
    "kueue": [
        "{enableKueueViz: true, controllerManager: {replicas: 1, manager: {resources: null}}}"
    ],
    "karmada": [
        "components: [descheduler, search, metricsAdapter]",
        "{components: [schedulerEstimator], schedulerEstimator: {memberClusters: [{clusterName: a,"
        " replicaCount: 3, kubeconfig: {server: a, caCrt: a, crt: a, key: a}}]}}",
        "{apiServer: {affinity: null}, etcd: {mode: external}}",
    ],
    "cluster-autoscaler": [f"{{affinity: null, initContainers: [{BIG_INIT}]}}"],
    "aws-load-balancer-controller": ["{replicaCount: 1}"],
    "gateway-helm": ["hpa: {enabled: true, minReplicas: 2, maxReplicas: 3}"],
    "karpenter": [
        "{hostNetwork: true, fullnameOverride: null, affinity: {nodeAffinity: null}}",
        f"{{controller: {{sidecarContainer: [{SIDECAR}]}}, initContainers: [{BIG_INIT}]}}",
    ],
    "nvidia-device-plugin": [
        f"gfd: {ON}",
        f"nfd: {ON}",
        "config: {map: {default: 'sharing: {mps: {}}'}}",
        "{devicePlugin: {enabled: false}}",
    ],
    "aws-efa-k8s-device-plugin": ["supportedInstanceLabels: {keys: [probe], values: ['1']}"],
    "dcgm-exporter": ["{hostNetwork: true, resources: {requests: null}}"],
    "kube-prometheus-stack": [
        "{grafana: {enabled: false}, nodeExporter: {enabled: false}, alertmanager: {enabled: no}}",
        "{kubeStateMetrics: {enabled: false}, prometheus: {agentMode: true}}",
        f"{{thanosRuler: {ON}, prometheusOperator: {{admissionWebhooks: {{deployment: {ON}}}}}}}",
        "prometheus: {prometheusSpec: {replicas: 2, shards: 3, podAntiAffinity: hard}}",
        "prometheus: "
        f"{{prometheusSpec: {{containers: [{SIDECAR}], initContainers: [{BIG_INIT}]}}}}",
        "alertmanager: {alertmanagerSpec: {resources: null}}",
        f"grafana: {{extraContainers: '- {SIDECAR}', imageRenderer: {ON}, useStatefulSet: true}}",
        f"grafana: {{sidecar: {{alerts: {ON}, plugins: {ON}, dashboards: {{enabled: false}}}}}}",
        "grafana: {sidecar: {datasources: {initDatasources: true}}}",
        f"kube-state-metrics: {{containers: [{SIDECAR}], kubeRBACProxy: {ON}, autosharding: {ON}}}",
        f"prometheus-node-exporter: {{sidecars: [{SIDECAR}], hostNetwork: false}}",
    ],
}


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    made = {}

    def folder(chart):
        if chart not in made:
            scratch = tmp_path_factory.mktemp("chart")
            if chart == versions.KARMADA_CHART:
                made[chart] = packaged_chart(scratch / "karmada")
            elif chart == versions.ENVOY_GATEWAY_CHART:
                made[chart] = envoy_gateway_chart(scratch)
            elif chart == versions.PROMETHEUS_STACK_CHART:
                made[chart] = real_chart_with_dependencies(chart, scratch)
            else:
                made[chart] = real_chart(chart)
        return made[chart]

    return folder


@pytest.fixture(scope="module")
def releases():
    """Each release of the stacks, with the pools of its cluster."""
    configs = [*map(stack_config, STACKS), data(PROD_FLEET.read_text())["config"]]
    configs.append(data(SERVING.read_text())["config"])
    bundles = (render_loaded(load_config(config)) for config in configs)
    clusters = [cluster for bundle in bundles for cluster in bundle.clusters.values()]
    return [(release, cluster.nodes) for cluster in clusters for release in cluster.charts]


def with_probes(shapes):
    """The pools, and copies that only a given selector or toleration reaches."""
    probes = (
        replace(shape, pool=f"{shape.pool}-{n}-{len(taints)}", labels=labels, taints=taints)
        for shape in shapes
        for n in range(PROBES)
        for labels in [{**shape.labels, "probe": str(n)}]
        for taints in ((), (Taint(f"probe-{n}", "", "NoSchedule"),))
    )
    return (*shapes, *probes)


def footprint(subject, scope):
    """All that the fit rules use of a controller."""
    spec = subject.body["spec"]["template"]["spec"]
    (pods,) = workload_of(subject, scope).sets
    return {
        "replicas": pods.start,
        "requests": {name: amount for name, amount in pod_requests(spec).items() if amount},
        "pools": [pool.pool for pool in known_pools(scope) if can_schedule(spec, pool)],
        "host ports": host_ports(spec),
        "kept apart by": repelling_keys(pods, pods, subject.namespace),
    }


def modelled(shapes, **contents):
    scope = cluster_scope(ClusterBundle(name="a", nodes=with_probes(shapes), **contents), nowhere)
    subjects = (one.subject for one in installation(scope).members)
    return {(s.kind, s.name): footprint(s, scope) for s in subjects}


def by_helm(release, folder, shapes):
    objects, scope = templated(release, folder), Scope([], with_probes(shapes))
    bodies = [body for body in objects if body["kind"] in CONTROLLERS]
    bodies += (server_of(body, bodies) for body in objects if body["kind"] in SERVERS)
    subjects = (object_subject(body, nowhere) for body in bodies)
    found = {(s.kind, s.name): footprint(s, scope) for s in subjects}
    # The chart always has this DaemonSet, and only MPS in its config labels a node for it.
    has_mps = "mps:" in str(release.values)
    return {key: one for key, one in found.items() if has_mps or "-mps-" not in key[1]}


def server_of(body, controllers):
    """A stand-in for the Prometheus Operator, which no chart renders the StatefulSets of."""
    spec, app = body["spec"], SERVERS[body["kind"]]
    flags = re.findall(r"--config-reloader-(cpu|memory)-request=(\w+)", str(controllers))
    own = spec.get("resources") or {}
    if app == "alertmanager":
        own = merged({"requests": {"memory": "200Mi"}}, own)
    containers = [{"resources": own}, {"resources": {"requests": dict(flags)}}]
    if spec.get("thanos"):
        containers.append(spec["thanos"])
    labels = {
        "app.kubernetes.io/name": app.replace("prom-agent", "prometheus"),
        "app.kubernetes.io/instance": body["metadata"]["name"],
        app: body["metadata"]["name"],
    }
    pod = spec | {"containers": containers + spec.get("containers", []), "resources": None}
    return {
        "apiVersion": "apps/v1",
        "kind": "StatefulSet",
        "metadata": body["metadata"] | {"name": f"{app}-{body['metadata']['name']}"},
        "spec": {
            "replicas": spec["replicas"] * spec.get("shards", 1),
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    }


def assert_agree(release, folder, shapes, override=None):
    release = replace(release, values=_over(release.values, override or {}))
    assert differences(modelled(shapes, charts=(release,)), by_helm(release, folder, shapes)) == []


def differences(ours, helms):
    shared = ((key, aspect) for key in ours.keys() & helms.keys() for aspect in ours[key])
    return sorted(ours.keys() ^ helms.keys()) + [
        (*key, aspect, ours[key][aspect], helms[key][aspect])
        for key, aspect in shared
        if ours[key][aspect] != helms[key][aspect]
    ]


def _over(base, override):
    if not (isinstance(base, dict) and isinstance(override, dict)):
        return override
    return base | {key: _over(base.get(key), value) for key, value in override.items()}


def of_chart(releases, chart):
    found = {str((r.name, r.values)): (r, pools) for r, pools in releases if r.chart.name == chart}
    return list(found.values())


def test_every_chart_that_rayfleet_pins_has_a_model():
    pinned = (one for one in vars(versions).values() if isinstance(one, versions.PinnedChart))
    assert {chart.name for chart in pinned} == set(CHARTS) == set(OVERRIDES)


@pytest.mark.parametrize("chart", CHARTS)
def test_the_releases_of_the_shipped_stacks(chart, releases, folder_of):
    assert of_chart(releases, chart)
    for release, shapes in of_chart(releases, chart):
        assert_agree(release, folder_of(release.chart), shapes)


@pytest.mark.parametrize(
    ("chart", "override"), [(chart, text) for chart, texts in OVERRIDES.items() for text in texts]
)
def test_overridden_values(chart, override, releases, folder_of):
    release, shapes = of_chart(releases, chart)[0]
    assert_agree(release, folder_of(release.chart), shapes, data(override))


def every_knob(defaults, numbers):
    """A value of its own for each key, at any depth, that looks as if it sizes or places pods."""
    turned = {}
    for key, value in defaults.items():
        word = str(key).rpartition("_")[2]
        if word == "resources" and not isinstance(value, list):
            n = next(numbers)
            turned[key] = {"requests": {"cpu": f"{n}m", "memory": f"{n}Mi"}}
        elif word in ("replicas", "replicaCount"):
            turned[key] = 2 + next(numbers) % 5
        elif word in ("nodeSelector", "ns"):
            turned[key] = {"probe": str(next(numbers) % PROBES)}
        elif word == "tolerations":
            turned[key] = [{"key": f"probe-{n}", "operator": "Exists"} for n in _some(numbers)]
        elif isinstance(value, dict) and (inner := every_knob(value, numbers)):
            turned[key] = inner
    return turned


def _some(numbers):
    bits = next(numbers) * 37
    return [n for n in range(PROBES) if bits >> n & 1]


def chart_defaults(folder):
    defaults = yaml.load((folder / "values.yaml").read_text(), yaml.CSafeLoader)
    subcharts = (path.parent for path in sorted(folder.glob("charts/*/values.yaml")))
    return _over({path.name: chart_defaults(path) for path in subcharts}, defaults or {})


@pytest.mark.parametrize("chart", CHARTS)
def test_every_value_that_sizes_or_places_a_pod(chart, releases, folder_of):
    """The keys come from the chart's own defaults, so this finds those that a model overlooks."""
    release, shapes = of_chart(releases, chart)[0]
    folder = folder_of(release.chart)
    knobs = every_knob(chart_defaults(folder), itertools.count(11))
    assert knobs
    for override in ("{}", *OVERRIDES[chart]):
        assert_agree(release, folder, shapes, _over(data(override), knobs))


def test_the_cni_add_on_against_the_chart_that_it_is_built_from(releases):
    folder = real_chart(versions.PinnedChart("aws-vpc-cni", "*", ""))
    shapes = releases[0][1]
    for values in ({}, every_knob(chart_defaults(folder), itertools.count(11))):
        release = ChartRelease("aws-vpc-cni", "kube-system", None, ChartSourceSpec(), values)
        addon = Addon("vpc-cni", values)
        assert (
            differences(modelled(shapes, addons=(addon,)), by_helm(release, folder, shapes)) == []
        )


def test_a_footprint_tells_pods_apart(releases, folder_of):
    release, shapes = of_chart(releases, "kuberay-operator")[0]
    (real,) = by_helm(release, folder_of(release.chart), shapes).values()
    assert real["requests"] == pod_requests(Field({"containers": [release.values]}))
    assert 0 < len(real["pools"]) < len(with_probes(shapes))

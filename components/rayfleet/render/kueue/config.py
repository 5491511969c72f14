"""Kueue's configuration, and the chart that runs it."""

from collections.abc import Iterable

from rayfleet.conventions.labels import APP_NAME_LABEL, HOSTNAME_LABEL, NAMESPACE_NAME_LABEL
from rayfleet.conventions.operators import CONFIG_KEY, ELASTIC_GATE
from rayfleet.render.bundle import ChartRelease, Data, Manifest, Rendered
from rayfleet.render.objects import FORCE_APPLY
from rayfleet.render.patch import merged
from rayfleet.render.pod_specs import map_at
from rayfleet.render.yaml_text import to_yaml
from rayfleet.spec.kueue import KueueOperatorSpec, KueueSpec
from rayfleet.versions import KUEUE_CHART, KUEUE_IMAGE

_ORIGIN = ("kueue", "operator")


def kueue_config(spec: KueueSpec, ignored: Iterable[str] = ()) -> Data:
    """It does not depend on the queues, so that an edit of a quota does not restart Kueue."""
    namespaces = {"kube-system", spec.operator.namespace, *spec.ignored_namespaces, *ignored}
    others = {"key": NAMESPACE_NAME_LABEL, "operator": "NotIn", "values": sorted(namespaces)}
    config = {
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "kind": "Configuration",
        "health": {"healthProbeBindAddress": ":8081"},
        "metrics": {"bindAddress": ":8443", "enableClusterQueueResources": True},
        "webhook": {"port": 9443},
        "leaderElection": {"leaderElect": True},
        "controller": {"groupKindConcurrency": {"Pod": 5, "Workload.kueue.x-k8s.io": 5}},
        "clientConnection": {"qps": 50, "burst": 100},
        # The chart gives its webhooks this selector too. They refuse all while Kueue is down.
        "managedJobsNamespaceSelector": {"matchExpressions": [others]},
        "integrations": {
            "frameworks": [
                "batch/job",
                "pod",
                "ray.io/raycluster",
                "ray.io/rayjob",
                "ray.io/rayservice",
            ]
        },
        "featureGates": {ELASTIC_GATE: True},
        # The pods of a Volcano Job that restarts can join the finished Workload of its last
        # attempt. They are admitted anew only once that has been deleted.
        "objectRetentionPolicies": {"workloads": {"afterFinished": "30s"}},
    }
    result: Data = merged(config, spec.config)
    return result


def render_operator(spec: KueueSpec, ignored: Iterable[str] = ()) -> Rendered:
    operator, config = spec.operator, to_yaml(kueue_config(spec, ignored))
    if not operator.install:
        return Rendered((_config_map(operator, config),) if operator.manage_config else ())
    release = _release(operator, config)
    # What the chart will write, which the user's values may have replaced.
    effective = map_at(release.values, "managerConfig").get("controllerManagerConfigYaml")
    implied = (_config_map(operator, effective),) if isinstance(effective, str) else ()
    return Rendered(charts=(release,), implied=implied)


def _release(spec: KueueOperatorSpec, config: str) -> ChartRelease:
    spread = {
        "maxSkew": 1,
        "topologyKey": HOSTNAME_LABEL,
        "whenUnsatisfiable": "ScheduleAnyway",
        "labelSelector": {"matchLabels": {APP_NAME_LABEL: KUEUE_CHART.name}},
    }
    version = (spec.chart.version or KUEUE_CHART.version).removeprefix("v")
    manager = {
        # The chart in Kueue's repository names a staging image.
        "image": {"repository": KUEUE_IMAGE, "tag": f"v{version}", "pullPolicy": "IfNotPresent"},
        "priorityClassName": "system-cluster-critical",
        "resources": {"requests": {"cpu": "100m", "memory": "512Mi"}, "limits": {"memory": "2Gi"}},
    }
    values = {
        # No workload's pod can be created while the webhook is down.
        "controllerManager": {
            "replicas": 2,
            "topologySpreadConstraints": [spread],
            "manager": manager,
        },
        "managerConfig": {"controllerManagerConfigYaml": config},
    }
    values = merged(values, spec.values)
    if map_at(values, "controllerManager").get("replicas") != 1:
        # So that a roll of the nodes does not take both at once.
        values = merged({"controllerManager": {"podDisruptionBudget": {"enabled": True}}}, values)
    return ChartRelease(
        name="kueue",
        namespace=spec.namespace,
        chart=KUEUE_CHART,
        source=spec.chart,
        values=values,
        keep_crds=not spec.delete_crds,
        origin=_ORIGIN,
    )


def _config_map(spec: KueueOperatorSpec, config: str) -> Manifest:
    metadata = {"name": spec.config_map, "namespace": spec.namespace}
    body = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": metadata | {"annotations": dict(FORCE_APPLY)},
        "data": {CONFIG_KEY: config},
    }
    return Manifest(body, _ORIGIN, patch_only=True)

"""The pods of the charts of KubeRay, Volcano, Kueue, Karmada and the AWS controllers."""

from collections.abc import Iterator
from dataclasses import replace

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import strings
from rayfleet.checks.model.installed.values import (
    ON_LINUX,
    PLACEMENT_KEYS,
    Controller,
    container,
    controller,
    extra,
    first_set,
    full_name,
    is_on,
    kept_apart,
    requests,
    tolerating,
    with_defaults,
)
from rayfleet.conventions.labels import APP_NAME_LABEL, EVICTING_TAINT_KEY, NODE_POOL_LABEL
from rayfleet.render.node_terms import required_nodes

_VOLCANO_DEFAULTS = {
    "scheduler_enable": True,
    "controller_enable": True,
    "admission_enable": True,
    "agent_tolerations": [tolerating(EVICTING_TAINT_KEY, "NoSchedule")],
}
_VOLCANO_AGENT_PORT = 3300
_KUEUE_VIZ = ("backend", "frontend")

# Each of Karmada's components by its key in the values, with the end of its name.
_KARMADA_CORE = {
    "aggregatedApiServer": "aggregated-apiserver",
    "controllerManager": "controller-manager",
    "kubeControllerManager": "kube-controller-manager",
    "scheduler": "scheduler",
    "webhook": "webhook",
}
_KARMADA_OPTIONAL = {
    "descheduler": "descheduler",
    "metricsAdapter": "metrics-adapter",
    "search": "search",
}
_ETCD_LABELS, _API_SERVER_LABELS = {"app": "etcd"}, {"app": "karmada-apiserver"}
_KARMADA_DEFAULTS = {
    "installMode": "host",
    "etcd": {"mode": "internal", "affinity": kept_apart(_ETCD_LABELS)},
    "apiServer": {"affinity": kept_apart(_API_SERVER_LABELS)},
    "aggregatedApiServer": requests("100m"),
    "metricsAdapter": requests("100m"),
    "descheduler": {"replicaCount": 2},
    "search": {"replicaCount": 2},
}


def kuberay(release: str, values: Field) -> Iterator[Controller]:
    defaults = {
        "fullnameOverride": "kuberay-operator",
        "resources": {"limits": {"cpu": "100m", "memory": "512Mi"}},
    }
    values = with_defaults(values, defaults)
    name = full_name(values, release, "kuberay-operator")
    operator = controller(name, values, replicas=values["replicas"])
    yield replace(operator, replicas=operator.replicas or 1)


def volcano(release: str, values: Field) -> Iterator[Controller]:
    custom = with_defaults(values["custom"], _VOLCANO_DEFAULTS)

    def part(name: str, key: str, sized_as: str, ports: tuple[int, ...] = ()) -> Controller:
        placement = {
            field: first_set(custom[f"{key}_{suffix}"], custom[f"default_{suffix}"]).raw
            for field, suffix in zip(PLACEMENT_KEYS, ("ns", "tolerations", "affinity"), strict=True)
        }
        size = custom[f"{sized_as}_resources"]
        return controller(
            f"{release}-{name}",
            size,
            replicas=custom[f"{sized_as}_replicas"],
            containers=[container(size, ports=ports)],
            hostNetwork=bool(ports),
            **placement,
        )

    for name, key, sized_as in (
        ("scheduler", "scheduler", "scheduler"),
        ("controllers", "controller", "controller"),
        ("admission", "admission", "admission"),
        ("agent-scheduler", "agent_scheduler", "scheduler"),
    ):
        if is_on(custom[f"{key}_enable"]):
            yield part(name, key, sized_as)
    if is_on(custom["colocation_enable"]):
        agent = part("agent", "agent", "agent", (_VOLCANO_AGENT_PORT,))
        yield replace(agent, kind=kinds.DAEMON_SET)
    if is_on(at := custom["metrics_enable"]):
        yield controller("grafana", at, containers=[requests("500m", "1Gi")])
        selector = first_set(custom["kube_state_metrics_ns"], custom["default_ns"])
        yield controller("kube-state-metrics", at, nodeSelector=selector.raw)
        yield controller("prometheus-deployment", at)


def kueue(release: str, values: Field) -> Iterator[Controller]:
    size = requests("500m", "512Mi")
    defaults = {"controllerManager": {"manager": size}, "kueueViz": dict.fromkeys(_KUEUE_VIZ, size)}
    values = with_defaults(values, defaults)
    name, own = full_name(values, release, "kueue"), values["controllerManager"]
    yield controller(
        f"{name}-controller-manager",
        own,
        replicas=own["replicas"],
        containers=[container(own["manager"]["resources"])],
        affinity=None,
    )
    for part in _KUEUE_VIZ if is_on(values["enableKueueViz"]) else ():
        yield controller(f"{name}-kueueviz-{part}", values["kueueViz"][part], affinity=None)


def karmada(release: str, values: Field) -> Iterator[Controller]:
    values = with_defaults(values, _KARMADA_DEFAULTS)
    mode, wanted = values["installMode"].text(), strings(values["components"])

    def part(name: str, key: str, labels: dict[str, str] | None = None) -> Controller:
        at, name = values[key], f"{release}-{name}" if name else release
        return controller(name, at, replicas=at["replicaCount"], labels=labels or {"app": name})

    if mode == "agent":
        yield part("", "agent")
        return
    if mode == "host":
        yield part("apiserver", "apiServer", _API_SERVER_LABELS)
        yield from (part(name, key) for key, name in _KARMADA_CORE.items())
    if mode == "host" and values["etcd"]["mode"].text() == "internal":
        etcd = values["etcd"]["internal"]
        yield controller(
            "etcd",
            etcd,
            kind=kinds.STATEFUL_SET,
            replicas=etcd["replicaCount"],
            labels=_ETCD_LABELS,
            affinity=values["etcd"]["affinity"].raw,
        )
    yield from (part(name, key) for key, name in _KARMADA_OPTIONAL.items() if key in wanted)
    estimator = values["schedulerEstimator"]
    for member in estimator["memberClusters"] if "schedulerEstimator" in wanted else ():
        name = f"karmada-scheduler-estimator-{member['clusterName'].text()}"
        yield controller(
            name, estimator, replicas=member["replicaCount"], nodeSelector=None, affinity=None
        )


def cluster_autoscaler(release: str, values: Field) -> Iterator[Controller]:
    name = full_name(values, release, "aws-cluster-autoscaler")
    init = extra(values["initContainers"])
    yield controller(name, values, replicas=values["replicaCount"], initContainers=init)


def load_balancer_controller(release: str, values: Field) -> Iterator[Controller]:
    values = with_defaults(values, {"replicaCount": 2})
    scaling = values["autoscaling"]
    replicas = scaling["minReplicas"] if is_on(scaling["enabled"]) else values["replicaCount"]
    name = full_name(values, release, "aws-load-balancer-controller")
    yield controller(name, values, replicas=replicas)


def envoy_gateway(release: str, values: Field) -> Iterator[Controller]:
    size = {"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "1024Mi"}}
    at = with_defaults(values["deployment"], {"envoyGateway": {"resources": size}})
    replicas = None if is_on(values["hpa"]["enabled"]) else at["replicas"]
    own = [container(at["envoyGateway"]["resources"])]
    yield controller("envoy-gateway", at["pod"], replicas=replicas, containers=own)


def karpenter(release: str, values: Field) -> Iterator[Controller]:
    labels = {APP_NAME_LABEL: "karpenter"}
    elsewhere = required_nodes([[{"key": NODE_POOL_LABEL, "operator": "DoesNotExist"}]])
    defaults = {
        "replicas": 2,
        "nodeSelector": ON_LINUX,
        "affinity": elsewhere | kept_apart(labels),
        "tolerations": [tolerating("CriticalAddonsOnly")],
    }
    values = with_defaults(values, defaults)
    main = values["controller"]
    on_host = is_on(values["hostNetwork"])
    ports = (
        main["metrics"]["port"].integer() or 8080,
        main["healthProbe"]["port"].integer() or 8081,
    )
    yield controller(
        full_name(values, release, "karpenter"),
        values,
        replicas=values["replicas"],
        labels=labels,
        containers=[container(main["resources"], ports=ports), *extra(main["sidecarContainer"])],
        initContainers=extra(values["initContainers"]),
        hostNetwork=on_host,
    )

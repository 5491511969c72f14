"""Volcano's chart, or only its configuration where someone else installed it."""

from dataclasses import dataclass

from rayfleet.conventions.operators import CONTROLLER_CONFIG_KEY, SCHEDULER_CONFIG_KEY
from rayfleet.render.bundle import ChartRelease, Data, Manifest, Rendered
from rayfleet.render.objects import FORCE_APPLY, REVISION_ANNOTATION, revision_of
from rayfleet.render.patch import merged
from rayfleet.render.platform import Platform
from rayfleet.render.volcano import agent
from rayfleet.render.volcano.colocation import ColocatedShape, colocated
from rayfleet.render.volcano.load import render_load_aware
from rayfleet.render.volcano.scheduler import scheduler_config
from rayfleet.render.volcano.topology import controller_config, render_hyper_nodes
from rayfleet.render.yaml_text import to_yaml
from rayfleet.spec.problems import SpecError
from rayfleet.spec.volcano.section import VolcanoOperatorSpec, VolcanoSpec
from rayfleet.versions import VOLCANO_CHART

_CONFIG_VALUE = "scheduler_config_override"


@dataclass(frozen=True)
class Installation:
    before: tuple[Manifest, ...] = ()
    """ConfigMaps that must exist before the chart, whose pods would otherwise create them."""
    charts: tuple[ChartRelease, ...] = ()
    patches: tuple[Manifest, ...] = ()
    """Patches of the chart's objects, whoever installed it."""
    implied: tuple[Manifest, ...] = ()


def render_volcano(spec: VolcanoSpec, platform: Platform) -> Rendered:
    """Volcano's charts and objects, without queues, priority classes and jobs."""
    own = render_installation(spec, platform)
    manifests = [*own.before, *own.patches]
    if spec.topology:
        manifests += render_hyper_nodes(spec.topology, platform)
    if spec.load_aware:
        manifests += render_load_aware(spec.load_aware, spec.operator.namespace)
    return Rendered(tuple(manifests), own.charts, own.implied)


def render_installation(spec: VolcanoSpec, platform: Platform) -> Installation:
    operator = spec.operator
    pools = colocated(platform.pools.values())
    if problems := list(agent.agent_problems(pools)):
        raise SpecError(problems)
    config = scheduler_config(spec, platform.pools.values(), behind_kueue=bool(platform.kueue))
    topology = spec.topology
    discovery = controller_config(topology) if topology and topology.discover else None
    if operator.install:
        custom: Data = {_CONFIG_VALUE: config}
        if discovery:
            custom["controller_config_override"] = discovery
        if load := spec.load_aware:
            # The scheduler reloads all of its configuration but `metrics`, so this restarts it.
            custom["scheduler_podLabels"] = {REVISION_ANNOTATION: revision_of(load.prometheus)}
        return _installed(operator, custom, pools)
    if not operator.manage_config:
        return Installation()
    patches = [_scheduler_config_map(operator, config)]
    if discovery:
        data = {CONTROLLER_CONFIG_KEY: to_yaml(discovery)}
        patches.append(_config_map(operator, operator.controller_config_map, data, "topology"))
    if pools:
        patches.append(agent.agent_config_map(pools, operator.namespace, own=False))
    return Installation(patches=tuple(patches))


def _installed(
    spec: VolcanoOperatorSpec, custom: Data, pools: list[ColocatedShape]
) -> Installation:
    release = _release(spec, custom | (agent.agent_values(pools) if pools else {}))
    # What the chart will write, which the user's values may have replaced.
    custom = release.values["custom"] if isinstance(release.values.get("custom"), dict) else {}
    effective = custom.get(_CONFIG_VALUE)
    implied = (_scheduler_config_map(spec, effective),) if isinstance(effective, str) else ()
    if not (pools and custom.get("colocation_enable")):
        return Installation(charts=(release,), implied=implied)
    environment = agent.agent_environment(pools, spec.namespace)
    config = agent.agent_config_map(pools, spec.namespace, own=not spec.existing_agent_config)
    # The read hands over one that this stack created earlier.
    read = [Manifest(config.body, config.origin, external=True)] if config.patch_only else []
    return Installation(
        before=(*read, config, environment),
        charts=(release,),
        patches=(agent.environment_patch(environment),),
        implied=implied,
    )


def _release(spec: VolcanoOperatorSpec, custom: Data) -> ChartRelease:
    values = {
        "basic": {"image_pull_policy": "IfNotPresent"},
        "custom": {
            **custom,
            # The chart sets none, which makes these the first pods to go under pressure.
            "scheduler_resources": _resources("500m", "512Mi", "4Gi"),
            "controller_resources": _resources("200m", "256Mi", "2Gi"),
            "admission_resources": _resources("100m", "128Mi", "1Gi"),
        },
    }
    return ChartRelease(
        # Some of the chart's objects ignore the release's name, so there is one to a cluster.
        name="volcano",
        namespace=spec.namespace,
        chart=VOLCANO_CHART,
        source=spec.chart,
        values=merged(values, spec.values),
        keep_crds=not spec.delete_crds,
        origin=("volcano", "operator"),
    )


def _scheduler_config_map(spec: VolcanoOperatorSpec, config: str) -> Manifest:
    return _config_map(spec, spec.scheduler_config_map, {SCHEDULER_CONFIG_KEY: config}, "scheduler")


def _config_map(spec: VolcanoOperatorSpec, name: str, data: Data, section: str) -> Manifest:
    body = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "namespace": spec.namespace, "annotations": dict(FORCE_APPLY)},
        "data": data,
    }
    return Manifest(body, ("volcano", section), patch_only=True)


def _resources(cpu: str, memory: str, memory_limit: str) -> Data:
    return {"requests": {"cpu": cpu, "memory": memory}, "limits": {"memory": memory_limit}}

"""The LoadAware policy of Volcano's descheduler."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.embedded import Embedded, embedded_yaml
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.model.volcano.gangs import GANG_KINDS
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject, per_subject
from rayfleet.conventions.labels import RAY_CLUSTER_LABEL, VOLCANO_JOB_NAME_LABEL
from rayfleet.spec.problems import shown

_PLUGIN = "LoadAware"
_METRICS_TYPES = ("prometheus", "prometheus_adaptor")
_MONITORS = ("monitoring.coreos.com/ServiceMonitor", "monitoring.coreos.com/PodMonitor")
_SLOWEST_SCRAPE = 15
_POD_LABELS = {
    **dict.fromkeys(kinds.RAY_KINDS, RAY_CLUSTER_LABEL),
    **dict.fromkeys(kinds.VOLCANO_JOB_KINDS, VOLCANO_JOB_NAME_LABEL),
}


@per_subject
def _policies(subject: Subject) -> list[Embedded]:
    data = subject.body["data"]
    texts = data.raw.items() if type(data.raw) is dict else ()
    ours = (
        key
        for key, text in texts
        if type(text) is str and _PLUGIN in text and "DeschedulerPolicy" in text
    )
    return [embedded_yaml(data[key]) for key in ours if key.endswith((".yaml", ".yml"))]


def _load_aware(subject: Subject) -> Iterator[tuple[Field, Field]]:
    """Each profile that configures the plugin, and its arguments."""
    for policy in _policies(subject):
        for profile in policy.root["profiles"]:
            yield from (
                (profile, c["args"]) for c in profile["pluginConfig"] if c["name"].raw == _PLUGIN
            )


@rule("volcano/invalid-descheduler-policy", "ConfigMap")
def invalid_descheduler_policy(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """LoadAware's thresholds and targetThresholds have the same keys, in order, within 0 to 100.

    Namespaces can only be excluded. The descheduler refuses the policy otherwise.
    """
    for policy in _policies(subject):
        if policy.problem:
            yield error(policy.root, f"The policy cannot be read: {policy.problem}", "Correct it.")
    for _, args in _load_aware(subject):
        idle, hot = dict(args["thresholds"].entries()), dict(args["targetThresholds"].entries())
        if not idle or idle.keys() != hot.keys():
            message = "thresholds and targetThresholds do not name the same resources."
            yield error(args, message, "Give both cpu and memory.")
            continue
        for name, at in idle.items():
            low, high = at.quantity(), hot[name].quantity()
            if low is None or high is None or not 0 <= low <= high <= 100:
                yield error(
                    at,
                    f"For {name}, thresholds has {shown(at.raw)} and targetThresholds "
                    f"{shown(hot[name].raw)}.",
                    "Keep 0 <= thresholds <= targetThresholds <= 100.",
                )
        if (included := args["evictableNamespaces"]["include"]).raw:
            yield error(included, "LoadAware refuses evictableNamespaces.include.", "Use exclude.")


@rule("volcano/descheduler-idle", "ConfigMap")
def descheduler_idle(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """LoadAware is enabled, and has a source of metrics.

    Upstream's manifest leaves the type and address empty, and nothing is ever moved.
    """
    for profile, args in _load_aware(subject):
        metrics = args["metrics"]
        kind = metrics["type"].text()
        if kind not in _METRICS_TYPES or (kind == "prometheus" and not metrics["address"].raw):
            yield warning(
                metrics,
                "LoadAware has no usable metrics.type and metrics.address, so it sees no load.",
                "Set type: prometheus, and its address.",
            )
        if all(item.raw != _PLUGIN for item in profile["plugins"]["balance"]["enabled"]):
            message = "LoadAware is configured and not enabled."
            yield warning(profile["plugins"], message, "List it under plugins.balance.enabled.")


@rule("volcano/descheduler-needs-two-nodes", "ConfigMap", needs_others=True)
def descheduler_needs_two_nodes(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A cluster with the descheduler always has two nodes.

    It exits whenever fewer are ready, so its pod restarts in a loop and a deploy may wait for it.
    """
    for _, args in _load_aware(subject):
        pools = known_pools(scope)
        if pools and (fewest := sum(pool.min_count for pool in pools)) < 2:
            yield warning(
                args,
                f"The descheduler exits below 2 nodes, and the cluster can have {fewest}.",
                "Keep at least 2 nodes, or remove the descheduler.",
            )
            return


@rule("volcano/descheduler-evicts-gangs", "ConfigMap", needs_others=True)
def descheduler_evicts_gangs(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Gangs are excluded from descheduling, by namespace or by the evictor's labelSelector.

    Evicting one pod can restart a whole training job.
    """
    for profile, args in _load_aware(subject):
        at = args["evictableNamespaces"]["exclude"]
        spared = _spared_labels(profile)
        exposed = {name for name, label in scope.derived(_gangs) if label not in spared}
        exposed -= {item.text() for item in at}
        if exposed:
            yield warning(
                at,
                f"LoadAware may evict pods of the gangs in {', '.join(sorted(exposed)[:5])}.",
                "Add those namespaces to evictableNamespaces.exclude.",
            )


def _spared_labels(profile: Field) -> set[str]:
    return {
        requirement["key"].text() or ""
        for plugin in profile["pluginConfig"]
        if plugin["name"].raw == "DefaultEvictor"
        for requirement in plugin["args"]["labelSelector"]["matchExpressions"]
        if requirement["operator"].raw == "DoesNotExist"
    }


def _gangs(scope: Scope) -> set[tuple[str, str | None]]:
    """Namespaces, each with the label that an operator puts on a gang's pods there."""
    return {(s.namespace or "default", _POD_LABELS.get(s.kind)) for s in scope.of_kind(*GANG_KINDS)}


@rule("volcano/node-metrics-unusable", *_MONITORS, needs_others=True)
def node_metrics_unusable(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """With LoadAware, node-exporter is scraped every 15 s, with the node's name as `instance`.

    The descheduler looks nodes up by that label, and takes a CPU rate over 30 s.
    """
    if "node-exporter" not in subject.name or not scope.derived(_reads_prometheus):
        return
    if not scope.derived(_one_scrape_serves):
        yield from _scrape_faults(subject)


def _one_scrape_serves(scope: Scope) -> bool:
    monitors = (s for s in scope.of_kind(*_MONITORS) if "node-exporter" in s.name)
    return any(not any(_scrape_faults(monitor)) for monitor in monitors)


def _scrape_faults(subject: Subject) -> Iterator[Fault]:
    spec = subject.body["spec"]
    for endpoint in (*spec["endpoints"], *spec["podMetricsEndpoints"]):
        steps = (*endpoint["relabelings"], *endpoint["metricRelabelings"])
        if all(step["targetLabel"].raw != "instance" for step in steps):
            yield warning(
                endpoint,
                "The descheduler finds no node: `instance` is an address, not the node's name.",
                "Relabel __meta_kubernetes_pod_node_name to instance.",
            )
        interval = endpoint["interval"].text() or "30s"
        seconds = re.fullmatch(r"([0-9]{1,9})s", interval)
        if not interval.endswith("ms") and (not seconds or int(seconds[1]) > _SLOWEST_SCRAPE):
            yield warning(
                endpoint["interval"],
                f"A scrape every {interval} leaves the descheduler's 30 s CPU rate without "
                "samples.",
                f"Set interval: {_SLOWEST_SCRAPE}s.",
            )


def _reads_prometheus(scope: Scope) -> bool:
    found = (args for subject in scope.of_kind("ConfigMap") for _, args in _load_aware(subject))
    return any(args["metrics"]["type"].raw == "prometheus" for args in found)

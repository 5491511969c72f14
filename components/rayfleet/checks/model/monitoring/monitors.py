"""PodMonitors and ServiceMonitors, and the targets that they select."""

from functools import lru_cache
from itertools import islice

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import namespace_of, strings
from rayfleet.checks.model.kubernetes.targets import Target, pod_targets, service_targets
from rayfleet.checks.scope import Scope, Subject

POD_MONITOR = "monitoring.coreos.com/PodMonitor"
SERVICE_MONITOR = "monitoring.coreos.com/ServiceMonitor"
MONITORS = (POD_MONITOR, SERVICE_MONITOR)
MAX_TARGETS = 200


def endpoints(monitor: Subject) -> Field:
    key = "podMetricsEndpoints" if monitor.kind == POD_MONITOR else "endpoints"
    return monitor.body["spec"][key]


def selected_namespaces(monitor: Subject) -> list[str] | None:
    selector = monitor.body["spec"]["namespaceSelector"]
    if selector["any"].flag():
        return None
    return strings(selector["matchNames"]) or [namespace_of(monitor)]


@lru_cache(maxsize=1)
def selection(monitor: Subject, scope: Scope) -> list[Target]:
    index = scope.derived(pod_targets if monitor.kind == POD_MONITOR else service_targets)
    found = index.selected(monitor.body["spec"]["selector"], selected_namespaces(monitor))
    return list(islice(found, MAX_TARGETS + 1))


def scraped(monitor: Subject, scope: Scope) -> list[Target]:
    """A monitor's first few hundred targets, so that broad monitors over many pods stay cheap."""
    return selection(monitor, scope)[:MAX_TARGETS]

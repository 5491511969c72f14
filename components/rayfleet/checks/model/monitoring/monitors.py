"""PodMonitors and ServiceMonitors, and the targets that they select."""

import re
from itertools import islice

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import namespace_of, strings
from rayfleet.checks.model.kubernetes.targets import Target, pod_targets, service_targets
from rayfleet.checks.scope import Scope, Subject, per_subject

POD_MONITOR = "monitoring.coreos.com/PodMonitor"
SERVICE_MONITOR = "monitoring.coreos.com/ServiceMonitor"
MONITORS = (POD_MONITOR, SERVICE_MONITOR)
MAX_TARGETS = 200
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800, "y": 31536000}
_PART = re.compile(r"([0-9]{1,12})(ms|[smhdwy])")
_DURATION = re.compile(f"(?:{_PART.pattern})+")


def endpoints(monitor: Subject) -> Field:
    key = "podMetricsEndpoints" if monitor.kind == POD_MONITOR else "endpoints"
    return monitor.body["spec"][key]


def selected_namespaces(monitor: Subject) -> list[str] | None:
    selector = monitor.body["spec"]["namespaceSelector"]
    if selector["any"].flag():
        return None
    return strings(selector["matchNames"]) or [namespace_of(monitor)]


@per_subject
def selection(monitor: Subject, scope: Scope) -> list[Target]:
    index = scope.derived(pod_targets if monitor.kind == POD_MONITOR else service_targets)
    found = index.selected(monitor.body["spec"]["selector"], selected_namespaces(monitor))
    return list(islice(found, MAX_TARGETS + 1))


def scraped(monitor: Subject, scope: Scope) -> list[Target]:
    """A monitor's first few hundred targets, so that broad monitors over many pods stay cheap."""
    return selection(monitor, scope)[:MAX_TARGETS]


def seconds(duration: str) -> float | None:
    if not _DURATION.fullmatch(duration):
        return None
    return sum(int(count) * _SECONDS[unit] for count, unit in _PART.findall(duration))

"""The vocabulary of the chart models: values over defaults, and the controllers that they make."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import mapping
from rayfleet.checks.model.node_matching import REQUIRED
from rayfleet.conventions.labels import APP_NAME_LABEL, HOSTNAME_LABEL, OS_LABEL
from rayfleet.render.bundle import Data

PLACEMENT_KEYS = ("nodeSelector", "tolerations", "affinity")
ON_LINUX = {OS_LABEL: "linux"}


@dataclass(frozen=True)
class Controller:
    """A Deployment, StatefulSet or DaemonSet, as far as the scheduler cares."""

    kind: str
    name: str
    at: Field
    """The values that configure it."""
    replicas_at: Field
    replicas: int
    labels: Data
    pod: Data


def controller(
    name: str,
    at: Field,
    *,
    kind: str = kinds.DEPLOYMENT,
    replicas: Field | None = None,
    containers: Iterable[Data] | None = None,
    labels: Data | None = None,
    **pod: Any,
) -> Controller:
    """By Helm's conventions, `at` has `resources` and the placement keys. Without `replicas`, it
    has one pod. `pod` sets further fields of the pod spec, or overrides these."""
    spec = {key: at[key].raw for key in PLACEMENT_KEYS} | pod
    spec["containers"] = [container(at["resources"])] if containers is None else list(containers)
    count = 1 if replicas is None else count_of(replicas)
    replicas_at = at if replicas is None else replicas
    return Controller(kind, name, at, replicas_at, count, labels or {APP_NAME_LABEL: name}, spec)


def daemon_set(name: str, at: Field, **fields: Any) -> Controller:
    return controller(name, at, kind=kinds.DAEMON_SET, **fields)


def container(resources: Field, name: str = "main", ports: Iterable[int | None] = ()) -> Data:
    declared = [{"containerPort": port} for port in ports if port]
    return {"name": name, "resources": resources.raw, "ports": declared}


def extra(containers: Field) -> list[Data]:
    """Containers that the user adds, whole."""
    return [mapping(one) for one in containers]


def count_of(replicas: Field) -> int:
    """A template takes a number in quotes too."""
    count = replicas.quantity()
    return 1 if count is None else max(int(count), 0)


def is_on(switch: Field) -> bool:
    """A template's `if`."""
    switch.flag()  # Raises if it is not known yet.
    return bool(switch.raw)


def first_set(*fields: Field) -> Field:
    """A template's `or`."""
    return next((field for field in fields if is_on(field)), fields[0])


def with_defaults(values: Field, defaults: Data) -> Field:
    """As Helm merges them: maps by key, and anything else is replaced, by null too."""
    return values.with_raw(_merged(defaults, {} if values.raw is None else values.raw))


def _merged(default: Any, given: Any) -> Any:
    if type(given) is not dict:
        return given
    default = default if type(default) is dict else {}
    merged = default | {key: _merged(default.get(key), value) for key, value in given.items()}
    return {key: value for key, value in merged.items() if value is not None}


def requests(cpu: str, memory: str | None = None) -> Data:
    """A default `resources` value."""
    return {"resources": {"requests": {"cpu": cpu} | ({"memory": memory} if memory else {})}}


def full_name(values: Field, release: str, chart: str) -> str:
    """The `fullname` template of most charts."""
    chart = values["nameOverride"].text() or chart
    usual = release if chart in release else f"{release}-{chart}"
    return values["fullnameOverride"].text() or usual


def kept_apart(labels: Data, topology_key: str = HOSTNAME_LABEL) -> Data:
    """An `affinity` that allows one such pod in each domain."""
    term = {"labelSelector": {"matchLabels": labels}, "topologyKey": topology_key}
    return {"podAntiAffinity": {REQUIRED: [term]}}


def tolerating(key: str, effect: str | None = None) -> Data:
    return {"key": key, "operator": "Exists", "effect": effect}

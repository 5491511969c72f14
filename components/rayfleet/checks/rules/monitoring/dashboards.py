"""Grafana's dashboard files, and the Grafana address that Ray's dashboard uses."""

import json
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import known, known_texts, labels_of, name_of, pods_of
from rayfleet.checks.model.kubernetes.syntax import is_placeholder
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject

_HOSTS = ("RAY_PROMETHEUS_HOST", "RAY_GRAFANA_HOST", "RAY_GRAFANA_IFRAME_HOST")


@rule("monitoring/dashboard-not-loaded", "ConfigMap")
def dashboard_not_loaded(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A dashboard in a ConfigMap is JSON under a key that ends in `.json`."""
    if "grafana_dashboard" not in labels_of(subject):
        return
    data = subject.body["data"]
    for key, text in known_texts(data).items():
        if str(key).endswith(".json"):
            try:
                json.loads(text)
            except (ValueError, RecursionError) as problem:
                message = f"Grafana cannot load {key}, which is not JSON: {problem}."
                yield error(data[key], message, "Export the dashboard again.")
        elif text.lstrip().startswith("{"):
            message = f"Grafana loads only files that end in .json, and this is {key}."
            yield warning(data[key], message, "Rename the key.")


@rule("monitoring/ray-dashboard-hosts", *kinds.RAY_KINDS)
def ray_dashboard_hosts(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The head's Prometheus and Grafana addresses are URLs, and the browser has one of its own.

    The browser loads the panels, so a cluster-internal RAY_GRAFANA_HOST alone leaves them blank.
    """
    for pod in pods_of(subject)[:1]:
        if pod.template.role != "head" or not pod.containers:
            continue
        env = {name_of(each): each["value"] for each in pod.containers[0]["env"]}
        for name in filter(env.__contains__, _HOSTS):
            url = known(env[name])
            if url not in ("", "DISABLED") and "://" not in url and not is_placeholder(url):
                if name != "RAY_GRAFANA_IFRAME_HOST" or not url.startswith("/"):
                    yield warning(env[name], f"{name} is not a URL.", "Start it with http://.")
            elif ".svc" in url and name == (_HOSTS[2] if _HOSTS[2] in env else _HOSTS[1]):
                yield warning(
                    env[name],
                    f"The browser loads Grafana's panels from {name}, a name that resolves only "
                    "inside the cluster.",
                    "Set RAY_GRAFANA_IFRAME_HOST to an address that the browser can reach.",
                )

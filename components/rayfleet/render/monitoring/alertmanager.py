"""Alertmanager's configuration. Secrets are referred to by file, so it holds none."""

import json

from rayfleet.render.bundle import Data
from rayfleet.render.monitoring import names
from rayfleet.render.monitoring.secrets import SecretKeys
from rayfleet.render.monitoring.watched import Watched
from rayfleet.render.objects import present
from rayfleet.render.patch import merged
from rayfleet.spec.monitoring.alerting import ReceiverSpec
from rayfleet.spec.monitoring.section import ClusterMonitoringSpec

SECRETS_FOLDER = "/etc/alertmanager/secrets"
NULL_RECEIVER = "null"

_SUMMARY = "{{ .CommonLabels.alertname }} on {{ .CommonLabels.cluster }}"
_DETAILS = (
    "{{ range .Alerts }}{{ or .Annotations.description .Annotations.summary }}"
    "{{ with or .Annotations.runbook .Annotations.runbook_url }}\n{{ . }}{{ end }}\n{{ end }}"
)


def alertmanager_config(spec: ClusterMonitoringSpec, watched: Watched, keys: SecretKeys) -> Data:
    routes: list[Data] = []
    if watched.writers:
        # Each writer sends its own alerts, also while it cannot reach this cluster.
        writers = "|".join(writer.cluster for writer in watched.writers)
        matchers = [f'{names.CLUSTER_LABEL}=~"{writers}"', 'scope!="fleet"']
        routes.append({"receiver": NULL_RECEIVER, "matchers": matchers})
    receivers = sorted(spec.receivers.items())
    routes += (
        {"receiver": _name(name), "matchers": _matchers(receiver), "continue": True}
        for name, receiver in receivers
    )
    route = {
        "receiver": NULL_RECEIVER,
        "group_by": [names.CLUSTER_LABEL, "namespace", "alertname"],
        "routes": [{"receiver": NULL_RECEIVER, "matchers": ['alertname="Watchdog"']}, *routes],
    }
    return {
        "route": route,
        "receivers": [{"name": NULL_RECEIVER}, *(_receiver(*item, keys) for item in receivers)],
        "inhibit_rules": _inhibitions(),
    }


def _name(name: str) -> str:
    return f"to-{name}"


def _matchers(receiver: ReceiverSpec) -> list[str]:
    severities = "|".join(sorted(set(receiver.severities)))
    exact = (f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in sorted(receiver.match.items()))
    return [f'severity=~"{severities}"', *exact]


def _inhibitions() -> list[Data]:
    """Inhibit rules. The chart's ignore the cluster label, and mute all info alerts."""
    same = [names.CLUSTER_LABEL, "namespace", "alertname"]
    return [
        {
            "source_matchers": [f'severity="{source}"'],
            "target_matchers": [f'severity=~"{lesser}"'],
            "equal": list(same),
        }
        for source, lesser in (("critical", "warning|info"), ("warning", "info"))
    ]


def _receiver(name: str, spec: ReceiverSpec, keys: SecretKeys) -> Data:
    kind, settings = _settings(spec, keys)
    entry = merged({"send_resolved": True} | settings, spec.patch)
    return {"name": _name(name), f"{kind}_configs": [entry]}


def _settings(spec: ReceiverSpec, keys: SecretKeys) -> tuple[str, Data]:
    if spec.slack:
        url = keys.file(spec.slack, SECRETS_FOLDER)
        title = "[{{ .Status | toUpper }}] " + _SUMMARY
        return "slack", {"api_url_file": url, "title": title, "text": _DETAILS}
    if spec.pager_duty:
        key = keys.file(spec.pager_duty, SECRETS_FOLDER)
        severity = '{{ or .CommonLabels.severity "error" }}'
        return "pagerduty", {"routing_key_file": key, "description": _SUMMARY, "severity": severity}
    if spec.webhook:
        return "webhook", {"url_file": keys.file(spec.webhook, SECRETS_FOLDER)}
    assert spec.email
    email = spec.email
    password = email.password and keys.file(email.password, SECRETS_FOLDER)
    account = present(auth_username=email.username, auth_password_file=password)
    return "email", {"to": email.to, "from": email.sender, "smarthost": email.server, **account}

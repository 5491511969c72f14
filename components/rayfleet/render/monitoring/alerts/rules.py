"""The rule groups that apply to one cluster."""

from collections.abc import Iterator

from rayfleet.render.bundle import Data
from rayfleet.render.monitoring import names
from rayfleet.render.monitoring.alerts import fleet, gpus, kueue, ray, volcano
from rayfleet.render.monitoring.alerts.alert import Alert
from rayfleet.render.monitoring.watched import Watched

SAMPLES_PER_HOUR = 60
"""The sample rate of recorded series. Dashboards use it to sum hourly costs over time."""


def rule_groups(watched: Watched) -> list[Data]:
    """Recording rules also cover remote writers. Alerts do not: each writer raises its own."""
    clusters = watched.with_writers()
    records = {
        "queues": volcano.RECORDS if any(c.volcano_namespace for c in clusters) else (),
        "gpus": tuple(gpus.records(clusters)) if any(c.gpu_pools for c in clusters) else (),
    }
    alerts = {
        "ray": ray.ALERTS if watched.kuberay_namespace else (),
        "queues": volcano.ALERTS if watched.volcano_namespace else (),
        "admission": (kueue.down(watched.cluster), *kueue.ALERTS)
        if watched.kueue_namespace
        else (),
        "gpus": gpus.ALERTS if watched.gpu_pools else (),
        "fleet": fleet.ALERTS if watched.karmada_host or watched.karmada_agent else (),
        "sources": (
            *(_not_scraped(watched.cluster, job) for job in _operator_jobs(watched)),
            *map(fleet.not_reporting, sorted(writer.cluster for writer in watched.writers)),
        ),
    }
    return [
        {"name": f"rayfleet-{subject}", "interval": f"{3600 // SAMPLES_PER_HOUR}s", "rules": rules}
        for subject, each in alerts.items()
        if (rules := [*map(dict, records.get(subject, ())), *map(Alert.rule, each)])
    ]


def all_alerts() -> list[Alert]:
    """One alert of each name."""
    sources = (_not_scraped("", ""), fleet.not_reporting(""))
    admission = (kueue.down(""), *kueue.ALERTS)
    return [*ray.ALERTS, *volcano.ALERTS, *admission, *gpus.ALERTS, *fleet.ALERTS, *sources]


def alert_names() -> list[str]:
    return [alert.name for alert in all_alerts()]


def _operator_jobs(watched: Watched) -> Iterator[str]:
    if watched.kuberay_namespace:
        yield names.KUBERAY_JOB
    if watched.volcano_namespace:
        yield from (names.VOLCANO_SCHEDULER_JOB, names.VOLCANO_CONTROLLER_JOB)
    if watched.karmada_host:
        yield names.KARMADA_JOBS[0]
    if watched.karmada_agent:
        yield names.KARMADA_AGENT_JOB


def _not_scraped(cluster: str, job: str) -> Alert:
    up = f'up{{cluster="{cluster}", job="{job}"}}'
    return Alert(
        name="OperatorNotScraped",
        severity="critical",
        summary="No pod of KubeRay, or of a part of Volcano or Karmada, has been scraped for "
        "10 minutes.",
        description="<job> on <cluster> is down or out of Prometheus's reach.",
        runbook="The alerts that read its series cannot fire. If its pod is not running, nothing "
        "that it manages starts either: read its log. If it runs, Prometheus's Targets page shows "
        "the scrape's error, or that no monitor selects the pod.",
        expr=f"absent({up}) or max by (cluster, job) ({up}) == 0",
        wait="10m",
    )

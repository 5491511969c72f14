"""Alerts on Kueue and its queues."""

from rayfleet.render.monitoring import names
from rayfleet.render.monitoring.alerts.alert import Alert

BY_QUEUE = "cluster, cluster_queue"


def down(cluster: str) -> Alert:
    up = f'up{{cluster="{cluster}", job="{names.KUEUE_JOB}"}}'
    return Alert(
        name="KueueDown",
        severity="critical",
        summary="No pod of Kueue has been scraped for 5 minutes.",
        description="Kueue on <cluster> is down or out of Prometheus's reach.",
        runbook="While Kueue is down nothing is admitted, and its webhook refuses new pods and "
        "jobs outside the platform's namespaces. Read the log of its pods. If they run, "
        "Prometheus's Targets page shows the scrape's error: a 403 means that Prometheus may not "
        "get `/metrics`.",
        expr=f"absent({up}) or max by (cluster, job) ({up}) == 0",
        wait="5m",
    )


ALERTS = (
    Alert(
        name="KueueQueueInactive",
        severity="warning",
        summary="A ClusterQueue has been unable to admit anything for 10 minutes.",
        description="ClusterQueue <cluster_queue> on <cluster> is not active.",
        runbook="`kubectl describe clusterqueue <cluster_queue>` gives the reason, such as a "
        "ResourceFlavor that is missing or a `stopPolicy`. Deploying the stack again restores its "
        "own flavors.",
        expr=f'max by ({BY_QUEUE}) (kueue_cluster_queue_status{{status="pending"}}) == 1',
        wait="10m",
    ),
    Alert(
        name="KueueQueueStarved",
        severity="warning",
        summary="For 30 minutes a queue has had work waiting, and none admitted.",
        description="ClusterQueue <cluster_queue> on <cluster> admits none of its work.",
        runbook="`kubectl describe workload` in the work's namespace says which quota is short. A "
        "workload above the queue's `capability` never starts. One above its share starts only "
        "once other queues leave enough idle.",
        expr=f"max by ({BY_QUEUE}) (kueue_pending_workloads) > 0 "
        f"unless max by ({BY_QUEUE}) (kueue_admitted_active_workloads) > 0",
        wait="30m",
    ),
)

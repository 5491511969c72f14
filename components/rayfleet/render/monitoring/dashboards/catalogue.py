"""The dashboards that apply to one cluster's Grafana."""

from rayfleet.render.monitoring.dashboards import admission, colocation, fleet, gpus, queues
from rayfleet.render.monitoring.dashboards.layout import Dashboard
from rayfleet.render.monitoring.watched import Watched
from rayfleet.render.volcano.colocation import colocated


def dashboards(watched: Watched) -> dict[str, Dashboard]:
    """The dashboards by uid. Each becomes Grafana's JSON when it is deployed or printed."""
    clusters = watched.with_writers()
    with_volcano = [each for each in clusters if each.volcano_namespace]
    karmada = any(each.karmada_host for each in clusters)
    wanted = (
        (gpus.DASHBOARD, any(each.gpu_pools for each in clusters)),
        (queues.DASHBOARD, with_volcano),
        (admission.DASHBOARD, any(each.kueue_namespace for each in clusters)),
        (colocation.DASHBOARD, any(colocated(each.pools.values()) for each in with_volcano)),
        (fleet.dashboard(karmada=karmada), karmada or watched.writers),
    )
    return {board.uid: board for board, applies in wanted if applies}

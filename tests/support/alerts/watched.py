"""A cluster to which every alert and dashboard applies, and its dashboards' queries."""

import json
from dataclasses import replace

from rayfleet.render.monitoring.dashboards.catalogue import dashboards
from rayfleet.render.monitoring.watched import Watched
from rayfleet.render.nodes import node_shapes
from rayfleet.spec.node_pool import NodePoolSpec

_POOLS = {
    "gpu": {"instanceType": "g6.12xlarge", "max": 4},
    "unpriced": {"instanceType": "g6.12xlarge", "max": 4},
    "shared": {"instanceType": "m7i.xlarge", "max": 2, "colocation": {}},
}
_MAIN = Watched(
    "main",
    pools=node_shapes({name: NodePoolSpec.model_validate(pool) for name, pool in _POOLS.items()}),
    kuberay_namespace="kuberay-system",
    volcano_namespace="volcano-system",
    kueue_namespace="kueue-system",
    node_prices={"gpu": 8.0},
)
EVERYTHING = replace(
    _MAIN,
    karmada_host=True,
    writers=(replace(_MAIN, cluster="west", node_prices={"gpu": 3.0}),),
)

_VARIABLES = {
    "$__rate_interval": "5m",
    "$__range": "1h",
    **dict.fromkeys(("$cluster", "$pool", "$queue"), ".*"),
}


def as_grafana_sends(expr):
    for variable, value in _VARIABLES.items():
        expr = expr.replace(variable, value)
    return expr


def panel_queries(uid):
    """By the panel's title, read from the JSON that is deployed."""
    panels = json.loads(dashboards(EVERYTHING)[uid].text())["panels"]
    return {p["title"]: [as_grafana_sends(t["expr"]) for t in p["targets"]] for p in panels}

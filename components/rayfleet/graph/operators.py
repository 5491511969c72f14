"""The operators of a cluster. A new operator is one more entry in `operators_on`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rayfleet.graph.cluster_view import ClusterView
from rayfleet.graph.node import Renderer
from rayfleet.render.components import cluster as render
from rayfleet.render.karmada.queues import without_shared_objects
from rayfleet.spec.operator import OperatorSpec
from rayfleet.versions import KUBERAY_CHART, KUEUE_CHART, VOLCANO_CHART, PinnedChart


@dataclass(frozen=True)
class Operator:
    component: str
    render: Renderer
    args: Mapping[str, Any]
    settings: OperatorSpec
    """Its namespace, and whether and from where its chart is installed."""
    chart: PinnedChart
    section: str
    """The section of the stack file that asks for it. That section's workloads depend on it."""
    after: tuple[str, ...] = ()
    """The sections whose operators it needs, where the stack has them."""


def operators_on(view: ClusterView) -> Iterator[Operator]:
    if volcano := view.volcano:
        if view.queues_from_karmada:
            volcano = without_shared_objects(volcano, view.platform)
        args: dict[str, Any] = {"spec": volcano, "platform": view.platform}
        yield Operator("Volcano", render.volcano, args, volcano.operator, VOLCANO_CHART, "volcano")
    if ray := view.ray:
        args = {"spec": ray.operator, "volcano": bool(volcano), "cron_jobs": ray.has_scheduled_jobs}
        args["tls"] = ray.has_tls
        yield Operator(
            "KubeRayOperator",
            render.kuberay_operator,
            args,
            ray.operator,
            KUBERAY_CHART,
            "ray",
            after=("volcano",),
        )
    if kueue := view.kueue:
        args = {"spec": kueue, "platform": view.platform}
        # Last, so that it finds Ray's CRDs, and its webhook is not in the others' way.
        after = ("volcano", "ray")
        yield Operator("Kueue", render.kueue, args, kueue.operator, KUEUE_CHART, "kueue", after)

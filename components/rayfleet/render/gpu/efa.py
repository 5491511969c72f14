"""The EFA device plugin."""

from collections.abc import Mapping, Sequence

from rayfleet.conventions.labels import INSTANCE_TYPE_LABEL
from rayfleet.fieldpath import FieldPath
from rayfleet.render.allocatable import EFA
from rayfleet.render.bundle import ChartRelease, Data, NodeShape, Rendered
from rayfleet.render.patch import merged
from rayfleet.render.placement import tolerations_for
from rayfleet.spec.operator import ChartSpec
from rayfleet.spec.problems import Problem, SpecError
from rayfleet.versions import EFA_DEVICE_PLUGIN_CHART as CHART


def render_efa_plugin(
    spec: ChartSpec, shapes: Mapping[str, NodeShape], origin: FieldPath = ()
) -> Rendered:
    pools = [shape for _, shape in sorted(shapes.items()) if EFA in shape.allocatable]
    if not pools:
        return Rendered()
    key = _common_label(pools, origin)
    values: Data = {
        # The chart's own list has every type that could have EFA, and lacks the newest.
        "supportedInstanceLabels": {
            "keys": [key],
            "values": sorted({p.labels[key] for p in pools}),
        },
        "tolerations": tolerations_for(taint for pool in pools for taint in pool.taints),
    }
    values = merged(values, spec.values)
    release = ChartRelease(CHART.name, "kube-system", CHART, spec.chart, values, origin=origin)
    return Rendered(charts=(release,))


def _common_label(pools: Sequence[NodeShape], origin: FieldPath) -> str:
    """A label key that all the pools have, since the chart selects nodes by a single key."""
    for key in (*sorted(pools[0].selector), INSTANCE_TYPE_LABEL):
        if all(key in pool.labels for pool in pools):
            return key
    message = "The pools with EFA have no label in common for the plugin to select them by."
    raise SpecError([Problem(origin, message, "Give each an instanceType, or the same label key.")])

"""NVIDIA's device plugin: one release for whole GPUs, and one for each pool that shares them.

A single release would pick each node's configuration by a label, which the nodes of an existing
cluster lack, and would need SYS_ADMIN on all of them.
"""

from collections.abc import Mapping, Sequence

from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws.resources import shortened
from rayfleet.render.bundle import ChartRelease, Data, NodeShape, Rendered
from rayfleet.render.node_terms import on_any_of, tolerations_for
from rayfleet.render.nodes import GPU_TAINT
from rayfleet.render.patch import merged
from rayfleet.render.placement import has_gpus
from rayfleet.render.yaml_text import to_yaml
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.operator import ChartSpec
from rayfleet.spec.problems import Problem, SpecError
from rayfleet.spec.quantity import GPU
from rayfleet.versions import NVIDIA_DEVICE_PLUGIN_CHART as CHART

# The chart adds "-mps-control-daemon", and cuts names at 63.
_MAX_NAME_LENGTH = 44


def render_nvidia_plugin(
    spec: ChartSpec,
    pools: Mapping[str, NodePoolSpec],
    shapes: Mapping[str, NodeShape],
    origin: FieldPath = (),
) -> Rendered:
    with_gpus = [shape for _, shape in sorted(shapes.items()) if has_gpus(shape)]
    sharing = {shape.pool: _sharing(pools[shape.pool]) for shape in with_gpus}
    _refuse_overlap(with_gpus, sharing)
    whole = [shape for shape in with_gpus if not sharing[shape.pool]]
    releases = [_release(CHART.name, spec, whole, {}, origin)] if whole else []
    for shape in with_gpus:
        if values := sharing[shape.pool]:
            name = shortened(f"{CHART.name}-{shape.pool}", _MAX_NAME_LENGTH)
            releases.append(_release(name, spec, [shape], values, origin))
    return Rendered(charts=tuple(releases))


def _sharing(pool: NodePoolSpec) -> Data:
    if pool.mig:
        return {"migStrategy": "mixed"}
    if not pool.time_slicing:
        return {}
    slicing = {
        "renameByDefault": pool.time_slicing.rename,
        # Two slices may be of one GPU, and buy no more of it.
        "failRequestsGreaterThanOne": True,
        "resources": [{"name": GPU, "replicas": pool.time_slicing.replicas}],
    }
    config = to_yaml({"version": "v1", "sharing": {"timeSlicing": slicing}})
    return {"config": {"default": "default", "map": {"default": config}}}


def _refuse_overlap(pools: Sequence[NodeShape], sharing: Mapping[str, Data]) -> None:
    problems = [
        Problem(
            (*pool.origin, "labels"),
            f"This pool's labels also select the nodes of pool {other.pool}, which would run "
            "two device plugins.",
            "Give a label that only these nodes carry.",
        )
        for pool in pools
        for other in pools
        if pool is not other
        and (sharing[pool.pool] or sharing[other.pool])
        and pool.selector.items() <= other.labels.items()
    ]
    if problems:
        raise SpecError(problems)


def _release(
    name: str, spec: ChartSpec, pools: Sequence[NodeShape], sharing: Data, origin: FieldPath
) -> ChartRelease:
    values = {
        "migStrategy": "none",
        # On, it hands every EFA device to any GPU pod.
        "mofedEnabled": False,
        "affinity": on_any_of(pools),
        "tolerations": tolerations_for([GPU_TAINT, *(t for pool in pools for t in pool.taints)]),
        "resources": {"requests": {"cpu": "10m", "memory": "64Mi"}},
        **sharing,
    }
    values = merged(values, spec.values)
    return ChartRelease(name, "kube-system", CHART, spec.chart, values, origin=origin)

"""The EFA device plugin, and what a pod requests of it."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

from rayfleet.conventions.labels import INSTANCE_TYPE_LABEL
from rayfleet.fieldpath import FieldPath
from rayfleet.render.allocatable import EFA, HUGEPAGES
from rayfleet.render.bundle import ChartRelease, Data, NodeShape, Rendered
from rayfleet.render.node_terms import tolerations_for
from rayfleet.render.patch import merged
from rayfleet.spec.aws.zones import partition_of
from rayfleet.spec.operator import ChartSpec
from rayfleet.spec.problems import Problem, SpecError
from rayfleet.spec.quantity import MI, parse_quantity
from rayfleet.spec.workload import PodSpec
from rayfleet.versions import EFA_DEVICE_PLUGIN_CHART as CHART

_REGISTRY_ACCOUNTS = {
    "cn-north-1": "918309763551",
    "cn-northwest-1": "961992271922",
    "us-gov-east-1": "151742754352",
    "us-gov-west-1": "013241004608",
}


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


def with_regional_image(spec: ChartSpec, region: str) -> ChartSpec:
    """The chart's image is in a commercial region's ECR, closed to China and GovCloud."""
    if region not in _REGISTRY_ACCOUNTS:
        return spec
    domain = "amazonaws.com.cn" if partition_of(region) == "aws-cn" else "amazonaws.com"
    repository = f"{_REGISTRY_ACCOUNTS[region]}.dkr.ecr.{region}.{domain}/eks/{CHART.name}"
    values = merged({"image": {"repository": repository}}, spec.values)
    return spec.model_copy(update={"values": values})


def _common_label(pools: Sequence[NodeShape], origin: FieldPath) -> str:
    """A label key that all the pools have, since the chart selects nodes by a single key."""
    for key in (*sorted(pools[0].selector), INSTANCE_TYPE_LABEL):
        if all(key in pool.labels for pool in pools):
            return key
    message = "The pools with EFA have no label in common for the plugin to select them by."
    raise SpecError([Problem(origin, message, "Give each an instanceType, or the same label key.")])


def efa_requests(pod: PodSpec, pool: NodeShape | None, origin: FieldPath = ()) -> dict[str, str]:
    """A pod's EFA devices and huge pages: the same share of the node's as it takes of the GPUs,
    or else of the CPU. It gets at least one device, and pods cannot share one."""
    if pool is None or EFA not in pool.allocatable:
        message = f"A pod has efa: true, and the nodes of pool {pod.pool} have no EFA."
        fix = "Set efa: true on the pool too, or remove it from the pod."
        raise SpecError([Problem(origin, message, fix)])
    node = pool.allocatable
    if pod.gpu and pool.gpu_resource in node:
        share = pod.gpu / node[pool.gpu_resource]
    else:
        cores = parse_quantity(pod.cpu)
        share = Fraction(1, max(node["cpu"] // cores, 1)) if cores else Fraction()
    devices = max(math.floor(min(share, Fraction(1)) * node[EFA]), 1)
    pages = math.floor(node.get(HUGEPAGES, 0) * devices / node[EFA] / (2 * MI))
    return {EFA: str(devices)} | ({HUGEPAGES: f"{2 * pages}Mi"} if pages else {})

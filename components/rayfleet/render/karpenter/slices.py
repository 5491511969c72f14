"""The NodeOverlays that tell Karpenter what a type offers once its GPUs are shared."""

from rayfleet.conventions.labels import NODE_POOL_LABEL
from rayfleet.render.bundle import Data
from rayfleet.render.nodes import gpu_resource
from rayfleet.render.objects import kubernetes_object
from rayfleet.spec.karpenter_types import TYPE_LABEL_PREFIX
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.quantity import GPU

# With the feature gate off, an overlay is stored and ignored, and never gets ready.
_UNTIL_READY = {"pulumi.com/waitFor": "condition=Ready", "pulumi.com/timeoutSeconds": "300"}


def slice_overlays(node_pool: str, pool: NodePoolSpec) -> list[Data]:
    """One for each number of GPUs that the pool's types have."""
    if not pool.gpu_slices:
        return []
    return [
        kubernetes_object(
            "karpenter.sh/v1alpha1",
            "NodeOverlay",
            f"{node_pool}-gpus-{gpus}",
            annotations=_UNTIL_READY,
            spec={
                "requirements": [
                    {"key": key, "operator": "In", "values": [value]}
                    for key, value in (
                        (NODE_POOL_LABEL, node_pool),
                        (f"{TYPE_LABEL_PREFIX}gpu-count", str(gpus)),
                    )
                ],
                # Without the 0, a pod that asks for a whole GPU would get a node that has none.
                "capacity": {GPU: "0"} | {gpu_resource(pool): str(gpus * pool.gpu_slices)},
            },
        )
        for gpus in sorted({machine.accelerator_count for machine in pool.machines})
    ]

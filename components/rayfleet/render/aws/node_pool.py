"""A node pool as an EKS managed node group."""

from rayfleet.conventions.labels import ZONE_ID_LABEL
from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws import types
from rayfleet.render.aws.handles import ClusterHandle, NetworkHandle
from rayfleet.render.aws.launch_template import add_launch_template
from rayfleet.render.aws.node_group_terms import RESOURCE_TAG, TAINT_EFFECTS, image_type
from rayfleet.render.aws.node_health import node_repair_config
from rayfleet.render.aws.resources import Resources, shortened
from rayfleet.render.bundle import AwsResource, Data, NodeShape
from rayfleet.render.late import Concat
from rayfleet.render.nodes import capacity_type, node_shapes, own_labels
from rayfleet.spec.aws.node_group import node_group_problems, pool_zones
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.problems import SpecError
from rayfleet.spec.quantity import GPU, format_quantity

_MAX_PREFIX_LENGTH = 36
# A roll takes one node at a time: up to 15 minutes to drain it, and 25 for the next to join.
_ROLL_MINUTES_PER_NODE = 40
_ROLL_SETUP_MINUTES = 20


def render_node_pool(
    name: str,
    pool_name: str,
    pool: NodePoolSpec,
    cluster: ClusterHandle,
    network: NetworkHandle,
    origin: FieldPath = (),
) -> list[AwsResource]:
    """The pool's launch template and what that needs, followed by its node group."""
    cluster_zones = list(network.subnet_ids)
    if problems := list(node_group_problems(pool, cluster_zones, cluster.version)):
        raise SpecError(problem.under(*origin) for problem in problems)
    zones = pool_zones(pool, cluster_zones)
    shape = node_shapes({pool_name: pool}, own=True)[pool_name]
    resources = Resources(name, cluster.tags, origin)
    template = add_launch_template(resources, pool, zones[0], cluster, network)
    reserved = bool(pool.reservation or pool.capacity_block)
    scarce = reserved or bool(pool.machines[0].accelerator_count)
    inputs = {
        "clusterName": cluster.name_input,
        "nodeGroupNamePrefix": shortened(pool_name, _MAX_PREFIX_LENGTH) + "-",
        "nodeRoleArn": cluster.node_role_arn,
        "subnetIds": [network.subnet_ids[zone] for zone in zones],
        "version": pool.version or cluster.version,
        "releaseVersion": pool.release_version,
        "amiType": image_type(pool.machines[0]),
        "capacityType": capacity_type(pool),
        "instanceTypes": [] if pool.capacity_block else [m.name for m in pool.machines],
        "launchTemplate": {
            "id": template.ref(),
            "version": Concat((template.ref("latestVersion"),)),
        },
        "scalingConfig": {"minSize": pool.min, "desiredSize": pool.min, "maxSize": pool.max},
        # By default a roll adds nodes first, which a full reservation or quota cannot give.
        "updateConfig": {"maxUnavailable": 1, "updateStrategy": "MINIMAL" if scarce else "DEFAULT"},
        "nodeRepairConfig": node_repair_config(pool),
        "labels": _zone_label(pool, zones) | own_labels(pool_name, pool),
        "taints": [
            {"key": taint.key, "value": taint.value, "effect": TAINT_EFFECTS[taint.effect]}
            for taint in sorted(shape.taints, key=lambda taint: (taint.key, taint.effect))
        ],
        "tags": _template_tags(shape, pool),
    }
    resources.add(
        types.NODE_GROUP,
        "nodes",
        inputs,
        after=[*cluster.ready, *network.ready],
        patch=pool.patch,
        ignore_changes=("scalingConfig.desiredSize",) if pool.min < pool.max else (),
        delete_before_replace=reserved,
        update_minutes=_ROLL_SETUP_MINUTES + pool.max * _ROLL_MINUTES_PER_NODE,
    )
    return resources.made


def _zone_label(pool: NodePoolSpec, zones: list[str]) -> dict[str, str]:
    """Nodes get this label by themselves, but the autoscaler's model of an empty pool does not."""
    return {ZONE_ID_LABEL: zones[0]} if len(zones) == 1 and "subnetIds" not in pool.patch else {}


def _template_tags(shape: NodeShape, pool: NodePoolSpec) -> Data:
    """Tags that tell Cluster Autoscaler what a node offers. Without them it knows only the nominal
    CPU, memory and whole GPUs of a pool that has no nodes."""
    amounts = {key: format_quantity(key, amount) for key, amount in shape.allocatable.items()}
    if pool.physical_gpus:
        amounts.setdefault(GPU, "0")
    return {RESOURCE_TAG + key: amount for key, amount in sorted(amounts.items())}

"""The node pools that the running stack describes. On an existing cluster no resource has them."""

import json
from collections.abc import Mapping, Sequence

from pulumi.runtime import get_config_env
from pulumi_policy import PolicyResource

from rayfleet.errors import RayfleetError
from rayfleet.load.loaded import CONFIG_PREFIX
from rayfleet.policy.props import plain
from rayfleet.register import platform_clusters
from rayfleet.render.bundle import NodeShape
from rayfleet.render.nodes import cluster_shapes
from rayfleet.spec.cluster import ClusterSpec
from rayfleet.spec.teams.defaults import raw_map

Pools = Mapping[str, Sequence[NodeShape]]
"""By the cluster's name, which is also that of its provider."""


def described_pools(resources: Sequence[PolicyResource]) -> Pools:
    """From `rayfleet:clusters`, since the engine gives a pack the stack's config. The program
    passes on those of a base, or of a team's platform."""
    text = get_config_env().get(f"{CONFIG_PREFIX}clusters")
    for resource in resources:
        if resource.resource_type == platform_clusters.TYPE:
            text = plain(resource.props).get(platform_clusters.OUTPUT)
    try:
        clusters = json.loads(text) if isinstance(text, str) else None
        return {
            name: tuple(cluster_shapes(name, ClusterSpec.model_validate(data)).values())
            for name, data in raw_map(clusters).items()
        }
    except (ValueError, RayfleetError):
        return {}  # The program says what is wrong with them, and fit is reported as unchecked.

"""A team's own stack, from the components: its workloads, and nothing of the platform's."""

from functools import cache
from typing import Any

import pulumi

from rayfleet.contents import camel_keys, workload_component
from rayfleet.foundation import existing_foundation
from rayfleet.kubernetes.objects import Secrets
from rayfleet.render.stack import checked_views
from rayfleet.render.storage.access import workload_pods
from rayfleet.spec.cluster import ClusterSpec, ExistingClusterSpec
from rayfleet.spec.stack import StackSpec
from rayfleet.spec.teams.own_stack import Tenancy


def compose_tenant(stack: StackSpec, tenancy: Tenancy, secrets: Secrets) -> dict[str, Any]:
    """Registers the workloads of `stack`, and returns its outputs."""
    stacks = cache(pulumi.StackReference)
    outputs: dict[str, dict[str, Any]] = {}
    for view in checked_views(stack):
        if view.name not in tenancy.connections:
            continue
        way = _way_to(view.spec, tenancy.connections[view.name], tenancy.stack)
        options = pulumi.ResourceOptions(
            providers=[existing_foundation(view, way, stacks).provider]
        )
        for pods in workload_pods(view):
            component = workload_component(view, pods, secrets, options)
            if pods.origin[0] == "ray":
                details = component.access.apply(camel_keys)
                outputs.setdefault(str(pods.origin[1]), {})[pods.name] = details
    return {"ray": outputs} if outputs else {}


def _way_to(cluster: ClusterSpec, own: ExistingClusterSpec, platform: str) -> ExistingClusterSpec:
    """Always with the caller's credentials: the kubeconfig of an EKS cluster holds none."""
    theirs = cluster.existing
    if own.context or (theirs and not theirs.stack):
        context = own.context or (theirs.context if theirs else None)
        return ExistingClusterSpec(context=context, kubeconfig=own.kubeconfig)
    source = theirs.stack if theirs and theirs.stack else platform
    if "/" not in source and platform.count("/") == 2:
        source = f"{platform.rpartition('/')[0]}/{source}"
    return ExistingClusterSpec(stack=source)

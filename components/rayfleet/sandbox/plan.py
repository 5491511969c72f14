"""Which clusters a sandbox runs, and with which nodes."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from rayfleet.errors import InputError
from rayfleet.render.bundle import Data, NodeShape
from rayfleet.render.kueue.config import kueue_config
from rayfleet.render.nodes import node_shapes
from rayfleet.render.patch import overridden
from rayfleet.render.volcano.colocation import colocated
from rayfleet.sandbox.simulated_ec2 import SimulatedEc2, ec2_for
from rayfleet.spec.quantity import GI
from rayfleet.spec.stack import StackSpec

CONTEXT = "rayfleet-sandbox"
REAL_CONTEXT = f"{CONTEXT}-real"
MAX_NODES = 2000
MAX_REAL_NODES = 4
MAX_CLUSTERS = 8

_LARGEST_VM = {"cpu": 4, "memory": 8 * GI}
_SANDBOX_CONTEXT = re.compile(rf"{CONTEXT}(-[a-z0-9][a-z0-9-]{{0,62}})?")


@dataclass(frozen=True)
class ClusterPlan:
    nodes: Collection[NodeShape] = ()
    operators: bool = True
    """False leaves out KubeRay, Volcano and their CRDs, for installing the real charts."""
    karmada: bool = False
    """True makes it Karmada's control plane, with no nodes, and the others able to join it."""
    real: bool = False
    """True gives each node a kubelet and containerd, where otherwise it is simulated."""
    images: Collection[str] = ()
    """What real nodes hold, besides the sandbox's own images and the operators'."""
    charts: Path | None = None
    """Where to look for the operators' charts, with which they run in pods on real nodes."""
    kueue: Data | None = None
    """The configuration on which Kueue runs. Empty gives its defaults, and None no Kueue."""
    karpenter: SimulatedEc2 | None = None
    """Runs Karpenter, which adds simulated nodes for the NodePools that it finds."""
    ray_uses_volcano: bool = True
    """False leaves Ray's pods to Kubernetes' own scheduler, as under Kueue alone."""
    dashboard: bool = False
    """Runs the stand-in for Ray's dashboard, without which no simulated RayJob succeeds."""


KARMADA = ClusterPlan(operators=False, karmada=True)


Plan = Mapping[str, ClusterPlan]
"""By kubeconfig context: `rayfleet-sandbox`, or `rayfleet-sandbox-<name>`."""


def plan_for(stack: StackSpec, *, operators: bool = True) -> Plan:
    plan: dict[str, ClusterPlan] = {}
    for name, cluster in stack.clusters.items():
        existing = cluster.existing
        context = (existing.context or "") if existing and not existing.kubeconfig else ""
        if not _SANDBOX_CONTEXT.fullmatch(context):
            raise InputError(
                f"Cluster '{name}' is not on the sandbox. In a stack for the sandbox, give it "
                f"`existing: {{context: {CONTEXT}}}` (or {CONTEXT}-<name>) and no kubeconfig."
            )
        if context in plan:
            raise InputError(
                f"Two clusters use the context {context}. "
                f"Give '{name}' the context {CONTEXT}-{name}."
            )
        one = _cluster_plan(stack, name, operators)
        if context == REAL_CONTEXT and len(stack.clusters) == 1 and not stack.karmada:
            return {context: replace(one, operators=operators and not _installs(stack), real=True)}
        plan[context] = one
    if stack.karmada and (existing_plane := stack.karmada.existing):
        context = existing_plane.context
        if not _SANDBOX_CONTEXT.fullmatch(context) or existing_plane.kubeconfig or context in plan:
            raise InputError(
                "Karmada is not on the sandbox, or shares a cluster's context. Give it "
                f"`existing: {{context: {CONTEXT}-karmada}}` and no kubeconfig."
            )
        # First, so that it is the current context.
        plan = {context: KARMADA, **plan}
    return plan or {CONTEXT: ClusterPlan(operators=operators)}


def _cluster_plan(stack: StackSpec, name: str, operators: bool) -> ClusterPlan:
    pools = stack.clusters[name].node_pools
    fixed = tuple(shape for shape in node_shapes(pools, name).values() if not shape.node_pool)
    ec2 = ec2_for(pools.values())
    plan = ClusterPlan(fixed, operators, karpenter=ec2, dashboard=bool(ec2))
    if not (stack.kueue and operators):
        return plan
    if overridden(stack.kueue.operator, stack.kueue.operator_overrides.get(name)).install:
        raise InputError(
            "The sandbox runs Kueue itself. Under rayfleet:kueue, give it "
            "`operator: {install: false, manageConfig: true}`."
        )
    return replace(plan, kueue=kueue_config(stack.kueue), ray_uses_volcano=bool(stack.volcano))


def _installs(stack: StackSpec) -> bool:
    """Whether the stack installs the operators itself."""
    choices = {section.operator.install for section in (stack.ray, stack.volcano) if section}
    if len(choices) > 1:
        raise InputError(
            "The sandbox runs both KubeRay and Volcano, or neither. Give both operators the same "
            "`install`."
        )
    return True in choices


def check_plan(plan: Plan) -> None:
    if not 1 <= len(plan) <= MAX_CLUSTERS:
        raise InputError(f"A sandbox runs 1 to {MAX_CLUSTERS} clusters, not {len(plan)}.")
    for context, cluster in plan.items():
        if not _SANDBOX_CONTEXT.fullmatch(context):
            raise InputError(f"Name the context {CONTEXT} or {CONTEXT}-<name>, not '{context}'.")
        count = sum(shape.max_count for shape in cluster.nodes)
        if cluster.real and len(plan) > 1:
            raise InputError("A sandbox with real nodes runs one cluster.")
        if cluster.real and cluster.karpenter:
            raise InputError(
                f"In the sandbox, Karpenter adds only simulated nodes. Use the context {CONTEXT}, "
                "or give every pool a fixed instanceType and max."
            )
        if cluster.real and not 1 <= count <= MAX_REAL_NODES:
            raise InputError(
                f"The pools of {context} add up to {count} nodes; the sandbox runs 1 to "
                f"{MAX_REAL_NODES} real ones. Set their `max` to fit."
            )
        if cluster.real:
            _check_vm_pools(cluster.nodes)
        if count > MAX_NODES:
            raise InputError(
                f"The pools of {context} add up to {count} nodes; the sandbox simulates at most "
                f"{MAX_NODES} in a cluster. Lower their `max`."
            )


def _check_vm_pools(pools: Collection[NodeShape]) -> None:
    """Volcano's agent changes its kernel's settings, so a pool with colocation runs in VMs."""
    in_vms = colocated(pools)
    for pool in in_vms:
        fix = None
        if sum(one.max_count for one in pools) == sum(one.max_count for one in in_vms):
            fix = "Add a pool without colocation, for DNS and the operators."
        elif not any(taint.effect == "NoSchedule" for taint in pool.taints):
            fix = "Give it a NoSchedule taint, to keep DNS and the operators off it."
        elif any(pool.allocatable[name] > most for name, most in _LARGEST_VM.items()):
            fix = "Give it at most `cpu: 4` and `memory: 8Gi`."
        if fix:
            raise InputError(f"Pool '{pool.pool}' has colocation, so its nodes are VMs. {fix}")


def real_cluster(plan: Plan) -> ClusterPlan | None:
    return next((cluster for cluster in plan.values() if cluster.real), None)


def karmada_contexts(plan: Plan) -> list[str]:
    return [context for context, cluster in plan.items() if cluster.karmada]

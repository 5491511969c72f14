"""The programs that a cluster runs only when its plan asks: Kueue, Karpenter and the dashboard."""

from pathlib import Path

from rayfleet.sandbox import dashboard, karpenter, kueue
from rayfleet.sandbox.cluster import Cluster
from rayfleet.sandbox.control_plane import Host
from rayfleet.sandbox.errors import SandboxError
from rayfleet.sandbox.plan import ClusterPlan
from rayfleet.sandbox.programs.crds import karpenter_crd_folder, kueue_crd_folder

_CRD_FOLDERS = {kueue.PROGRAM: kueue_crd_folder, karpenter.PROGRAM: karpenter_crd_folder}


def programs(plan: ClusterPlan) -> list[str]:
    wanted = {kueue.PROGRAM: plan.kueue, karpenter.PROGRAM: plan.karpenter}
    return [name for name, settings in wanted.items() if settings is not None]


def crd_folders(plan: ClusterPlan) -> list[Path]:
    return [_CRD_FOLDERS[name]() for name in programs(plan)]


def start(cluster: Cluster, host: Host, plan: ClusterPlan) -> None:
    if plan.kueue is not None:
        kueue.start(cluster, host, plan.kueue)
    if plan.karpenter:
        karpenter.start(cluster, host, plan.karpenter)
    if plan.dashboard:
        cluster.spawn_module("dashboard", dashboard.__name__, cluster.dashboard_proxy_port)


def wait_until_ready(cluster: Cluster, plan: ClusterPlan) -> None:
    if plan.kueue is not None:
        kueue.wait_until_ready(cluster)
    if plan.karpenter:
        karpenter.wait_until_ready(cluster)


def update(cluster: Cluster, plan: ClusterPlan) -> None:
    """Applies what needs no restart."""
    if plan.karpenter:
        karpenter.configure(cluster, plan.karpenter)


def refuse_to_drop(cluster: Cluster, plan: ClusterPlan) -> None:
    """Without its program, a webhook refuses every pod and a finalizer holds every node."""
    for title, module in (("Kueue", kueue), ("Karpenter", karpenter)):
        if module.ever_started(cluster) and module.PROGRAM not in programs(plan):
            raise SandboxError(
                f"{cluster.context} has run {title}, which this stack does not use. "
                "Take the sandbox down first (`make down`), or use another folder."
            )

"""The order in which a sandbox's processes start. Each step is taken for all clusters together."""

from collections.abc import Sequence
from pathlib import Path

from rayfleet.sandbox import agent_runner, control_plane, elastic, karmada, operators
from rayfleet.sandbox.cluster import Cluster, write_kubeconfig
from rayfleet.sandbox.control_plane import Host
from rayfleet.sandbox.plan import ClusterPlan, Plan
from rayfleet.sandbox.ports import is_listening
from rayfleet.sandbox.programs.crds import karmada_crd_folder


def start(
    host: Host, data: Path, clusters: Sequence[Cluster], plan: Plan, crds: Path | None
) -> None:
    start_etcd(host, data)
    for cluster in clusters:
        write_kubeconfig(cluster.kubeconfig, [cluster])
        port = cluster.port("kube-apiserver")
        flags = control_plane.api_server_flags(host, cluster.context, port)
        if plan[cluster.context].karmada:
            flags = {**flags, **karmada.api_server_flags(host)}
        cluster.run(host, "kube-apiserver", flags)
    is_fleet = any(cluster.karmada for cluster in plan.values())
    for cluster in clusters:
        if plan[cluster.context].karmada:
            karmada.start(cluster, host, karmada_crd_folder())
            continue
        its_crds = crds if plan[cluster.context].operators else None
        start_controllers(host, cluster, plan[cluster.context], its_crds)
        cluster.run(host, "kwok", control_plane.kwok_flags(cluster.kubeconfig))
        if plan[cluster.context].operators:
            operators.start(cluster, host, plan[cluster.context])
        if is_fleet:
            _start_agent_runner(host, cluster)
    for cluster in clusters:
        cluster.set_nodes(plan[cluster.context].nodes)
        cluster.wait_for(
            "/api/v1/namespaces/default/serviceaccounts/default", "kube-controller-manager"
        )
        if plan[cluster.context].operators:
            operators.wait_until_ready(cluster)
        elastic.wait_until_ready(cluster, plan[cluster.context])
    host.processes.require_alive()


def start_etcd(host: Host, data: Path) -> None:
    host.processes.start(control_plane.etcd(host, data))
    host.processes.wait_until(lambda: is_listening(host.ports["etcd"]), "etcd")


def _start_agent_runner(host: Host, cluster: Cluster) -> None:
    flags = {**karmada.NO_LISTENERS, **karmada.FAST_HEALTH_CHECKS, "leader-elect": "false"}
    command = control_plane.command_line(host.programs["karmada-agent"], flags)
    cluster.spawn_module("karmada-agent", agent_runner.__name__, cluster.kubeconfig, *command)


def start_controllers(host: Host, cluster: Cluster, plan: ClusterPlan, crds: Path | None) -> None:
    cluster.wait_for("/readyz", "kube-apiserver")
    cluster.run(host, "kube-scheduler", control_plane.scheduler_flags(cluster.kubeconfig))
    operators.install_crds(cluster, *filter(None, [crds]), *elastic.crd_folders(plan))
    elastic.start(cluster, host, plan)
    # After the CRDs: the garbage collector looks for new kinds only every 30 s.
    flags = control_plane.controller_manager_flags(host, cluster.kubeconfig)
    if plan.karpenter:
        # The API server refuses a simulated pod's loopback address as an endpoint. With many
        # short jobs, the retries and their events are nearly half of all requests.
        controllers = f"{flags['controllers']},-endpoints-controller,-endpointslice-controller"
        flags = {**flags, "controllers": controllers}
    cluster.run(host, "kube-controller-manager", flags)

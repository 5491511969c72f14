"""What a cluster with real nodes needs, and the order in which it starts."""

import socket
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rayfleet.render.bundle import NodeShape
from rayfleet.render.volcano.colocation import ColocatedShape
from rayfleet.sandbox import control_plane, elastic, nodes, operators
from rayfleet.sandbox.cluster import Cluster, write_kubeconfig
from rayfleet.sandbox.control_plane import Flags, Host, command_line
from rayfleet.sandbox.errors import announce
from rayfleet.sandbox.images.archive import BuiltImage, build_images
from rayfleet.sandbox.images.catalogue import DNS_IMAGE, PAUSE_IMAGE, SHELL_IMAGE
from rayfleet.sandbox.plan import ClusterPlan
from rayfleet.sandbox.ports import LOOPBACK
from rayfleet.sandbox.programs.debian import DebianPackages, unpacked_root
from rayfleet.sandbox.programs.locate import program_path, program_paths
from rayfleet.sandbox.real import addons, cgroups, charts, config, network
from rayfleet.sandbox.real.node import RealNode
from rayfleet.sandbox.startup import start_controllers, start_etcd
from rayfleet.sandbox.vm import node as vm
from rayfleet.sandbox.vm.config import Machine

NODE_PACKAGES = DebianPackages(
    (
        "containerd",
        "runc",
        "containernetworking-plugins",
        "nftables",
        "conntrack",
        "iproute2",
        "mount",
        "busybox-static",
    )
)
_NODE_PROGRAMS = ("kubelet", "kube-proxy")


@dataclass(frozen=True)
class Parts:
    """The packages, programs, images and charts, fetched before entering the private network."""

    packages: Path
    programs: Mapping[str, Path]
    images: Mapping[str, BuiltImage]
    charts: charts.Charts | None
    operators_in_pods: bool
    vm: vm.VmParts | None


def gather(cluster: Cluster, plan: ClusterPlan) -> Parts:
    # A restarted cluster keeps the operators in the form that it had.
    installed = charts.are_installed(cluster)
    is_new = not installed and not operators.ever_started(cluster)
    found = charts.find(plan.charts) if plan.operators and is_new else None
    in_pods = bool(found) or installed or not plan.operators
    images = [
        PAUSE_IMAGE,
        SHELL_IMAGE,
        DNS_IMAGE,
        *plan.images,
        *(charts.IMAGES if in_pods else ()),
    ]
    programs = program_paths(_NODE_PROGRAMS) | ({"helm": program_path("helm")} if found else {})
    for_vms = vm.gather() if vm.machines(plan.nodes) else None
    packages = unpacked_root(NODE_PACKAGES)
    return Parts(packages, programs, build_images(images), found, in_pods, for_vms)


def start(
    host: Host, data: Path, cluster: Cluster, plan: ClusterPlan, parts: Parts, crds: Path | None
) -> None:
    network.create(host.processes, cluster.port("kube-apiserver"))
    with network.entered(host.processes):
        write_kubeconfig(cluster.kubeconfig, [cluster])
        in_namespaces = [shape for shape in plan.nodes if not isinstance(shape, ColocatedShape)]
        booted = _boot(cluster, in_namespaces, parts)
        start_etcd(host, data)
        cluster.run(host, "kube-apiserver", _api_server_flags(host, cluster))
        load_images(booted, parts.images)
        start_controllers(host, cluster, plan, crds)
        elastic.wait_until_ready(cluster, plan)
        _drop_stale_endpoints(cluster)
        nodes.sync_nodes(cluster.api, map(vm.before_the_agent, plan.nodes))
        _join(cluster, booted)
        if parts.vm:
            _join_vms(cluster, vm.machines(plan.nodes), parts.vm, booted[0])
        if crds:
            operators.start(cluster, host, plan)
            operators.wait_until_ready(cluster)
        elif plan.operators:
            if parts.charts:
                charts.install(cluster, parts.programs["helm"], parts.charts)
            charts.wait_until_ready(cluster)
        host.processes.require_alive()


def real_nodes(cluster: Cluster) -> list[RealNode]:
    """The nodes that have booted and have not been cleaned up since."""
    folders = sorted(cluster.folder.glob("nodes/*"))
    return [RealNode(folder, cluster.processes) for folder in folders if cgroups.exists(folder)]


def load_images(targets: Iterable[RealNode], images: Mapping[str, BuiltImage]) -> None:
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda node: node.load(images), targets))


def clean_up(cluster: Cluster) -> None:
    """Removes the nodes' cgroups, the only thing that they make outside the sandbox's folder."""
    for node in real_nodes(cluster):
        cgroups.remove(node.folder)


def _boot(cluster: Cluster, shapes: Collection[NodeShape], parts: Parts) -> list[RealNode]:
    named = nodes.shapes_by_node(shapes)
    announce(f"Starting {', '.join(named)} with {len(parts.images)} images.")
    programs = [parts.programs[name] for name in _NODE_PROGRAMS]
    booted = [RealNode(cluster.folder / "nodes" / name, cluster.processes) for name in named]
    for index, node in enumerate(booted):
        files = config.node_files(index, named[node.name].allocatable)
        node.boot(
            parts.packages,
            programs,
            files | {path.lstrip("/"): text for path, text in _credentials(cluster).items()},
        )
        address = f"address add {network.node_address(index)}/24 dev {network.DEVICE}\n"
        node.run("ip", "-batch", "-", given=address if index else network.LINKS + address)
        node.run("mkdir", "-p", *addons.VOLUME_FOLDERS)
        node.spawn("containerd")
    for node in booted:
        node.wait_for_file(config.CONTAINERD_SOCKET, f"{node.name}.containerd")
    return booted


def _drop_stale_endpoints(cluster: Cluster) -> None:
    """After a restart they keep the API server's old port. It makes them anew if they are gone."""
    path = "/api/v1/namespaces/default/endpoints/kubernetes"
    subsets = (cluster.api.get(path) or {}).get("subsets", ())
    if any(subset["ports"][0]["port"] != cluster.port("kube-apiserver") for subset in subsets):
        cluster.api.delete(path)


def _join(cluster: Cluster, booted: list[RealNode]) -> None:
    for index, node in enumerate(booted):
        flags = {
            "config": config.KUBELET_CONFIG,
            "kubeconfig": config.KUBECONFIG,
            "node-ip": network.node_address(index),
        }
        node.spawn(*command_line(Path("kubelet"), flags))
    # The nodes share one network, so one of these serves them all.
    booted[0].spawn(*command_line(Path("kube-proxy"), config.KUBE_PROXY_FLAGS))
    for node in booted:
        machine_id = (node.folder / "etc" / "machine-id").read_text()
        cluster.processes.wait_until(
            partial(nodes.kubelet_is_ready, cluster.api, node.name, machine_id),
            f"{node.name}.kubelet",
        )
    addons.install(cluster, [node.name for node in booted])
    cluster.processes.wait_until(addons.dns_is_ready, "CoreDNS")


def _join_vms(
    cluster: Cluster, machines: list[Machine], parts: vm.VmParts, beside: RealNode
) -> None:
    announce(f"Booting {', '.join(one.name for one in machines)} in a VM, in about 2 minutes.")
    ids = {}
    for machine in machines:
        files = machine.files() | _credentials(cluster, network.API_SERVER_ADDRESS)
        ids[machine.name] = files["/etc/machine-id"]
        vm.boot(machine, cluster.folder / "vms" / machine.name, parts, files, cluster.processes)
        # qemu creates the device.
        cluster.processes.wait_until(partial(_has_device, machine.device), machine.name)
        beside.run("ip", "-batch", "-", given=machine.links)
    for name, machine_id in ids.items():
        is_ready = partial(nodes.kubelet_is_ready, cluster.api, name, machine_id)
        cluster.processes.wait_until(is_ready, name, vm.BOOT_SECONDS)


def _has_device(name: str) -> bool:
    return any(device == name for _, device in socket.if_nameindex())


def _credentials(cluster: Cluster, api_server: str = LOOPBACK) -> dict[str, str]:
    kubeconfig = cluster.kubeconfig.read_text()
    return {
        config.KUBECONFIG: kubeconfig.replace(f"//{LOOPBACK}:", f"//{api_server}:"),
        config.AUTHORITY: cluster.credentials.authority.read_text(),
    }


def _api_server_flags(host: Host, cluster: Cluster) -> Flags:
    return {
        **control_plane.api_server_flags(host, cluster.context, cluster.port("kube-apiserver")),
        # Every address of the private network.
        "bind-address": "0.0.0.0",
        "advertise-address": network.API_SERVER_ADDRESS,
        "endpoint-reconciler-type": "lease",
        "service-cluster-ip-range": network.SERVICE_RANGE,
        "kubelet-preferred-address-types": "InternalIP",
        "kubelet-client-certificate": host.credentials.certificate,
        "kubelet-client-key": host.credentials.key,
    }

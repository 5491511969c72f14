"""The configuration of a VM node: systemd's units, containerd and the kubelet."""

import json
import math
import uuid
from dataclasses import dataclass

from rayfleet.render.volcano.colocation import ColocatedShape
from rayfleet.sandbox.images.catalogue import PAUSE_IMAGE
from rayfleet.sandbox.real import config, network

IMAGE_ARCHIVE = "/images.tar"
TARGET = "node.target"

_MEBIBYTE = 2**20
_SYSTEM_MEBIBYTES = 512
# The kernel keeps the rest of those for itself.
_RESERVED_MEMORY = "320Mi"
# Where the agent looks for the cgroup driver, when it is to detect it.
_KUBELET_CONFIG = "/var/lib/kubelet/config.yaml"
_UNIT = """\
[Unit]
DefaultDependencies=no
{needs}
[Service]
Environment=PATH=/usr/local/bin:/usr/sbin:/usr/bin
StandardOutput=append:/dev/ttyS0
StandardError=inherit
{service}
"""


@dataclass(frozen=True)
class Machine:
    """One VM: its size, and its place in the sandbox's private network."""

    name: str
    index: int
    shape: ColocatedShape

    @property
    def cores(self) -> int:
        return math.ceil(self.shape.allocatable["cpu"])

    @property
    def mebibytes(self) -> int:
        return math.ceil(self.shape.allocatable["memory"] / _MEBIBYTE) + _SYSTEM_MEBIBYTES

    @property
    def device(self) -> str:
        return f"vm{self.index}"

    @property
    def gateway(self) -> str:
        return f"10.201.{self.index}.1"

    @property
    def address(self) -> str:
        return f"10.201.{self.index}.2"

    @property
    def links(self) -> str:
        """`ip -batch` lines for the network's side. Its kube-proxy also serves the VM."""
        return (
            f"address add {self.gateway}/24 dev {self.device}\n"
            f"link set {self.device} up\n"
            f"route add {network.pod_range(self.index)} via {self.address}\n"
        )

    def files(self) -> dict[str, str]:
        """By their paths in the VM."""
        driver = "cgroupfs" if self.shape.colocation.cgroup_driver == "cgroupfs" else "systemd"
        spare_millicores = math.ceil((self.cores - self.shape.allocatable["cpu"]) * 1000)
        kubelet = config.kubelet_config(self.address) | {
            "cgroupDriver": driver,
            "kubeReserved": {"cpu": f"{spare_millicores}m", "memory": _RESERVED_MEMORY},
        }
        pods = config.cni_config(network.pod_range(self.index))
        return {
            _KUBELET_CONFIG: json.dumps(kubelet),
            "/etc/containerd/config.toml": _containerd(driver),
            "/etc/cni/net.d/10-pods.conflist": json.dumps(pods),
            "/etc/machine-id": uuid.uuid4().hex,
            "/etc/hostname": self.name,
            "/etc/hosts": f"127.0.0.1 localhost {self.name}\n",
            "/etc/resolv.conf": "",
            "/etc/passwd": "root:x:0:0::/:/bin/sh\n",
            "/etc/group": "root:x:0:\n",
            # The agent's pod mounts these two.
            "/etc/localtime": "",
            "/opt/cni/bin/.keep": "",
            **{f"/etc/systemd/system/{name}": text for name, text in self._units().items()},
        }

    def _units(self) -> dict[str, str]:
        def unit(after: str, *service: str) -> str:
            needs = f"Requires={after}\nAfter={after}" if after else ""
            return _UNIT.format(needs=needs, service="\n".join(service))

        def once(after: str, *commands: str) -> str:
            lines = (f"ExecStart=/usr/bin/env {command}" for command in commands)
            return unit(after, "Type=oneshot", "RemainAfterExit=yes", *lines)

        kubelet = (
            f"ExecStart=/usr/local/bin/kubelet --config={_KUBELET_CONFIG} "
            f"--kubeconfig={config.KUBECONFIG} --node-ip={self.address}"
        )
        containerd = ("Type=notify", "Delegate=yes", "TimeoutStartSec=infinity")
        return {
            "network.service": once(
                "",
                "modprobe --all virtio_pci virtio_net overlay veth",
                "ip link set eth0 up",
                f"ip address add {self.address}/24 dev eth0",
                f"ip route add default via {self.gateway}",
            ),
            "containerd.service": unit(
                "network.service", *containerd, "ExecStart=/usr/bin/containerd --log-level=warn"
            ),
            "images.service": once(
                "containerd.service", f"ctr --namespace k8s.io images import {IMAGE_ARCHIVE}"
            ),
            "kubelet.service": unit("images.service", kubelet),
            TARGET: "[Unit]\nDefaultDependencies=no\nRequires=kubelet.service\n",
        }


def _containerd(driver: str) -> str:
    plugin = 'plugins."io.containerd.grpc.v1.cri"'
    return f"""\
version = 2
[{plugin}]
sandbox_image = "{PAUSE_IMAGE}"
disable_apparmor = true
[{plugin}.cni]
bin_dir = "/usr/lib/cni"
conf_dir = "/etc/cni/net.d"
[{plugin}.containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {{ SystemdCgroup = {json.dumps(driver == "systemd")} }}
"""

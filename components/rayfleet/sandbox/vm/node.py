"""Builds a VM node's disk, and runs it under qemu's software emulation."""

import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from rayfleet.render.bundle import NodeShape
from rayfleet.render.volcano.colocation import BATCH_RESOURCES, ColocatedShape
from rayfleet.sandbox import nodes
from rayfleet.sandbox.images.archive import BuiltImage, build_images, write_archive
from rayfleet.sandbox.images.catalogue import AGENT_IMAGE, PAUSE_IMAGE, SHELL_IMAGE
from rayfleet.sandbox.processes import Command, ProcessTable
from rayfleet.sandbox.programs.cache import run_logged
from rayfleet.sandbox.programs.debian import DebianPackages, unpacked_root
from rayfleet.sandbox.programs.locate import program_paths
from rayfleet.sandbox.vm.config import IMAGE_ARCHIVE, TARGET, Machine

BOOT_SECONDS = 900

_HOST_PACKAGES = DebianPackages(("qemu-system-x86", "e2fsprogs"))
_GUEST_PACKAGES = DebianPackages(
    (
        "linux-image-cloud-amd64",
        "systemd",
        "containerd",
        "runc",
        "containernetworking-plugins",
        "iproute2",
        "kmod",
        "busybox-static",
    )
)
_LIBRARIES = "usr/lib/x86_64-linux-gnu"
_DISK_SIZE = "4G"
# This kernel has the NVMe driver built in, so it needs no initial RAM disk.
_KERNEL_FLAGS = (
    "root=/dev/nvme0n1 rw console=ttyS0 quiet mitigations=off panic=-1 "
    f"init=/lib/systemd/systemd systemd.unit={TARGET}"
)
# What the packages' own scripts would have done.
_FINISH_ROOT = """
chroot "$0" /usr/bin/busybox --install -s /usr/bin || true
chroot "$0" /usr/sbin/depmod "$(ls "$0/usr/lib/modules")"
mkdir -p "$0/dev" "$0/proc" "$0/sys" "$0/run" "$0/tmp"
ln -sfn /run "$0/var/run"
"""


@dataclass(frozen=True)
class VmParts:
    """The packages, programs and images, fetched before entering the private network."""

    host: Path
    guest: Path
    kubelet: Path
    images: Mapping[str, BuiltImage]


def gather() -> VmParts:
    """Ray's image is left out: under emulation, Ray is too slow to start."""
    return VmParts(
        unpacked_root(_HOST_PACKAGES),
        unpacked_root(_GUEST_PACKAGES),
        program_paths(["kubelet"])["kubelet"],
        build_images([PAUSE_IMAGE, SHELL_IMAGE, AGENT_IMAGE]),
    )


def machines(shapes: Collection[NodeShape]) -> list[Machine]:
    """The nodes of pools with colocation. Their indexes follow those of all other nodes."""
    every = nodes.shapes_by_node(shapes)
    own = [(name, shape) for name, shape in every.items() if isinstance(shape, ColocatedShape)]
    return [Machine(name, i, shape) for i, (name, shape) in enumerate(own, len(every) - len(own))]


def before_the_agent(shape: NodeShape) -> NodeShape:
    """Without the batch resources, which are the agent's to offer."""
    offered = BATCH_RESOURCES.values()
    return replace(
        shape, allocatable={k: v for k, v in shape.allocatable.items() if k not in offered}
    )


def boot(
    machine: Machine,
    folder: Path,
    parts: VmParts,
    files: Mapping[str, str],
    processes: ProcessTable,
) -> None:
    """Starts it in the caller's network, on a new disk that holds `files`."""
    disk = _disk(folder, parts, files, processes.log(f"{machine.name}.disk"))
    (kernel,) = parts.guest.glob("boot/vmlinuz-*")
    firmware = (parts.host / "usr" / "share" / name for name in ("qemu", "seabios"))
    arguments = [
        *_from_packages(parts.host, "usr/bin/qemu-system-x86_64"),
        *(word for path in firmware for word in ("-L", path)),
        *("-accel", "tcg,thread=multi", "-cpu", "Nehalem", "-nodefaults", "-no-reboot"),
        *("-smp", machine.cores, "-m", machine.mebibytes, "-display", "none", "-serial", "stdio"),
        *("-kernel", kernel, "-append", _KERNEL_FLAGS),
        *("-drive", f"id=root,if=none,format=raw,cache=unsafe,file={str(disk).replace(',', ',,')}"),
        *("-device", "nvme,drive=root,serial=root"),
        *("-netdev", f"tap,id=net,ifname={machine.device},script=no,downscript=no"),
        *("-device", "virtio-net-pci,netdev=net,romfile="),
    ]
    modules = {"QEMU_MODULE_DIR": str(parts.host / _LIBRARIES / "qemu")}
    processes.start(Command(machine.name, list(map(str, arguments)), modules))


def _disk(folder: Path, parts: VmParts, files: Mapping[str, str], log: Path) -> Path:
    root, disk = folder / "root", folder / "disk"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(parts.guest, root, symlinks=True)
    for path, text in files.items():
        (root / path.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
        (root / path.lstrip("/")).write_text(text)
    (root / "usr" / "local" / "bin").mkdir(parents=True, exist_ok=True)
    shutil.copy(parts.kubelet, root / "usr" / "local" / "bin")
    with (root / IMAGE_ARCHIVE.lstrip("/")).open("wb") as archive:
        write_archive(parts.images, archive)
    failure = "Could not make the disk of a VM node."
    run_logged(["sh", "-euc", _FINISH_ROOT, root], log, failure)
    mke2fs = _from_packages(parts.host, "usr/sbin/mke2fs")
    run_logged([*mke2fs, "-t", "ext4", "-d", root, disk, _DISK_SIZE], log, failure)
    shutil.rmtree(root)
    return disk


def _from_packages(root: Path, program: str) -> list[str | Path]:
    """Runs an unpacked program with its own libraries."""
    libraries = root / _LIBRARIES
    return [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries, root / program]

"""Every image that real nodes can be given. To add one, add a line to `IMAGES`.

They carry upstream's names and hold upstream's programs, but are not upstream's images.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rayfleet import versions
from rayfleet.conventions.version_numbers import version_of
from rayfleet.sandbox.images.layers import (
    CONDA_PREFIX,
    Files,
    Layer,
    PipPackages,
    PrivilegedProgram,
    Programs,
)
from rayfleet.sandbox.programs.catalogue import CondaPackages
from rayfleet.sandbox.programs.debian import DebianPackages

PAUSE_IMAGE = "rayfleet.invalid/pause:1"
SHELL_IMAGE = "rayfleet.invalid/shell:1"
ENFORCER_IMAGE = "rayfleet.invalid/kube-router:1"
DNS_IMAGE = f"registry.k8s.io/coredns/coredns:v{versions.COREDNS}"
KUBERAY_IMAGE = f"quay.io/kuberay/operator:v{versions.KUBERAY_CHART.version}"
VOLCANO_IMAGE = f"docker.io/volcanosh/{{}}:v{versions.VOLCANO_CHART.version}"
AGENT_IMAGE = VOLCANO_IMAGE.format("vc-agent")

_RAY_IMAGE = re.compile(r"docker\.io/rayproject/ray:(\d+\.\d+\.\d+)(?:-py3(\d+))?(?:-\w+)*")
_RAYS_DEFAULT_PYTHON = "10"
# Older releases set no upper bound on these, and fail on import with the current ones.
_FOR_OLD_RAY = ("click<8.2", "setuptools<80", "numpy<2", "pyarrow<21")


@dataclass(frozen=True)
class Image:
    layers: tuple[Layer, ...] = ()
    """The layers above `BASE_LAYERS`."""
    entrypoint: tuple[str, ...] = ()
    user: str = "0"
    environment: Mapping[str, str] = field(default_factory=dict)
    working_folder: str = "/"


BASE_LAYERS: tuple[Layer, ...] = (
    DebianPackages(("bash", "busybox-static", "libstdc++6", "openssl", "wget")),
    Files(
        {
            "/etc/passwd": "root:x:0:0::/root:/bin/bash\nray:x:1000:100::/home/ray:/bin/bash\n",
            "/etc/group": "root:x:0:\nusers:x:100:\n",
            "/tmp/": "",
        }
    ),
)


def program_image(name: str, path: str, *more: Layer, user: str = "0") -> Image:
    """An image that runs a program of the sandbox's catalogue from `path`."""
    return Image((Programs({path: name}), *more), (path,), user)


def conda_image(package: str, version: str, *entrypoint: str, user: str = "0") -> Image:
    """An image with a conda-forge package's programs on its PATH."""
    return Image((CondaPackages((package,), version),), entrypoint, user)


_VALKEY = versions.VALKEY.pinned
_ADMISSION_HOOK = (
    Programs({"/usr/local/bin/kubectl": "kubectl"}),
    Files({"/gen-admission-secret.sh": Path(__file__).with_name("admission.sh").read_text()}),
)
_IPTABLES = (
    DebianPackages(("iptables", "ipset")),
    # The package's script would link these. The legacy tables leave kube-proxy's nftables alone.
    Files(
        {
            f"/usr/local/bin/iptables{tool}": f'#!/bin/sh\nexec iptables-legacy{tool} "$@"\n'
            for tool in ("", "-save", "-restore")
        }
    ),
)

_AGENT = (
    PrivilegedProgram("/vc-agent", "vc-agent"),
    # A stand-in for upstream's script, which also turns on two features of openEuler's kernel.
    Files({"/usr/local/bin/install.sh": "#!/bin/sh\nchown -R 1000 /var/log/volcano/agent\n"}),
)

_OPERATORS = f"quay.io/prometheus-operator/prometheus-{{}}:v{versions.PROMETHEUS_OPERATOR}"
ALERTMANAGER_TAG = "v0.25.0"
"""Debian's. The chart's is later, and its web pages are not in its Go module."""
MONITORING_IMAGES: Mapping[str, Image] = {
    _OPERATORS.format("operator"): program_image("prometheus-operator", "/usr/bin/operator"),
    _OPERATORS.format("config-reloader"): program_image(
        "prometheus-config-reloader", "/usr/bin/prometheus-config-reloader"
    ),
    "quay.io/prometheus/prometheus:v3.14.0-distroless": program_image(
        "current-prometheus", "/usr/bin/prometheus"
    ),
    f"quay.io/prometheus/alertmanager:{ALERTMANAGER_TAG}": Image(
        (DebianPackages(("prometheus-alertmanager",)),), ("/usr/bin/prometheus-alertmanager",)
    ),
    "registry.k8s.io/kube-state-metrics/kube-state-metrics:v2.20.0": program_image(
        "kube-state-metrics", "/kube-state-metrics"
    ),
}

IMAGES: Mapping[str, Image] = {
    **MONITORING_IMAGES,
    AGENT_IMAGE: Image(_AGENT),
    PAUSE_IMAGE: Image(entrypoint=("sleep", "inf"), user="65535"),
    SHELL_IMAGE: Image(entrypoint=("bash",)),
    DNS_IMAGE: program_image("coredns", "/coredns"),
    ENFORCER_IMAGE: program_image("kube-router", "/kube-router", *_IPTABLES),
    KUBERAY_IMAGE: program_image("kuberay-operator", "/manager", user="65532"),
    VOLCANO_IMAGE.format("vc-scheduler"): program_image("vc-scheduler", "/vc-scheduler"),
    VOLCANO_IMAGE.format("vc-controller-manager"): program_image(
        "vc-controller-manager", "/vc-controller-manager"
    ),
    VOLCANO_IMAGE.format("vc-webhook-manager"): program_image(
        "vc-webhook-manager", "/vc-webhook-manager", *_ADMISSION_HOOK
    ),
    f"docker.io/valkey/valkey:{_VALKEY}": conda_image("valkey-server", _VALKEY),
}

_RAY_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "AWS_EC2_METADATA_DISABLED": "true",
    # No cgroup tells Ray of its pod's limits, so it would size these for the whole machine.
    "RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES": str(256 * 2**20),
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    # All pods share the machine's cores, however many they were promised.
    "RAY_agent_register_timeout_ms": "300000",
    "RAY_health_check_failure_threshold": "30",
    "RAY_raylet_start_wait_time_s": "300",
    "RAY_worker_register_timeout_seconds": "300",
    "RAY_DASHBOARD_STARTUP_TIMEOUT_S": "300",
    "RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT": "300",
}
_RAY_FILES = Files(
    {
        "/usr/local/bin/ray": f"#!{CONDA_PREFIX}/bin/python\n"
        "import sys\nfrom ray.scripts.scripts import main\nsys.exit(main())\n",
        "/home/ray/": "",
        # Without it the dashboard asks each cloud's metadata service, even with statistics off.
        "/home/ray/ray_bootstrap_config.yaml": "{}",
    }
)


def find_image(name: str) -> Image | None:
    """The recipe for an image, if there is one. Ray's CUDA tags get the image without CUDA."""
    if not (tag := _RAY_IMAGE.fullmatch(full_name(name))):
        return IMAGES.get(full_name(name))
    python = CondaPackages(("python",), f"3.{tag[2] or _RAYS_DEFAULT_PYTHON}")
    # Ray fetches code from S3 with boto3.
    packages = (f"ray[default,client,data,serve,tune]=={tag[1]}", "boto3")
    ray = PipPackages(python, packages + _FOR_OLD_RAY * (version_of(tag[1]) < (2, 52, 0)))
    return Image((python, ray, _RAY_FILES), (), "1000", _RAY_SETTINGS, "/home/ray")


def images_in(data: object) -> set[str]:
    """The images of all containers anywhere in `data`."""
    if isinstance(data, list | tuple):
        return set().union(*map(images_in, data))
    if not isinstance(data, dict):
        return set()
    own = {data["image"]} if isinstance(data.get("image"), str) else set()
    return own | images_in(list(data.values()))


def full_name(name: str) -> str:
    """The image's name with its registry, as containerd stores it."""
    first, slash, _ = name.partition("/")
    if not slash:
        return f"docker.io/library/{name}"
    return name if re.search(r"[.:]|^localhost$", first) else f"docker.io/{name}"

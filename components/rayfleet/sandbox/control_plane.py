"""The command lines of etcd and of Kubernetes' own programs."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from rayfleet.sandbox.credentials import Credentials
from rayfleet.sandbox.ports import LOOPBACK, Ports
from rayfleet.sandbox.processes import Command, ProcessTable

PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kwok")
QPS = 500
KUEUE_WEBHOOK_HOST = "kueue-webhook-service.kueue-system.svc"

# Kubernetes and its operators call Service and pod addresses, so these stay on this machine.
_SERVICE_RANGE = "127.96.0.0/16"
_POD_RANGE = "127.244.0.1/16"

Flags = Mapping[str, object]


@dataclass(frozen=True)
class Host:
    """The programs, credentials, ports and processes that a sandbox's clusters share."""

    programs: Mapping[str, Path]
    credentials: Credentials
    ports: Ports
    processes: ProcessTable


def command_line(program: Path, flags: Flags) -> list[str]:
    return [str(program), *(f"--{flag}={value}" for flag, value in flags.items())]


def etcd(host: Host, data: Path) -> Command:
    clients, peers = (f"https://{LOOPBACK}:{host.ports[name]}" for name in ("etcd", "etcd-peer"))
    # Other users of the machine can reach loopback too.
    tls = {
        "cert-file": host.credentials.certificate,
        "key-file": host.credentials.key,
        "trusted-ca-file": host.credentials.authority,
        "client-cert-auth": "true",
    }
    flags = {
        "data-dir": data,
        "listen-client-urls": clients,
        "advertise-client-urls": clients,
        "listen-peer-urls": peers,
        "initial-advertise-peer-urls": peers,
        "initial-cluster": f"default={peers}",
        "heartbeat-interval": 50,
        "election-timeout": 250,
        "unsafe-no-fsync": "true",
        "logger": "zap",
        **tls,
        **{f"peer-{flag}": value for flag, value in tls.items()},
    }
    return Command("etcd", command_line(host.programs["etcd"], flags))


def api_server_flags(host: Host, cluster: str, port: int) -> Flags:
    credentials = host.credentials
    return {
        "bind-address": LOOPBACK,
        "advertise-address": LOOPBACK,
        "secure-port": port,
        "endpoint-reconciler-type": "none",
        "service-cluster-ip-range": _SERVICE_RANGE,
        "etcd-servers": f"https://{LOOPBACK}:{host.ports['etcd']}",
        "etcd-prefix": f"/{cluster}/registry",
        "etcd-cafile": credentials.authority,
        "etcd-certfile": credentials.certificate,
        "etcd-keyfile": credentials.key,
        "tls-cert-file": credentials.certificate,
        "tls-private-key-file": credentials.key,
        "token-auth-file": credentials.token_file,
        "authorization-mode": "RBAC",
        "service-account-issuer": "https://kubernetes.default.svc",
        "service-account-key-file": credentials.service_account_key,
        "service-account-signing-key-file": credentials.service_account_key,
        "allow-privileged": "true",
        "profiling": "false",
        # With etcd before 3.4.31, it would refuse every watch that names no resource version.
        "feature-gates": "WatchList=false",
        # Its not-ready taint is lifted by the node lifecycle controller, which is off.
        "disable-admission-plugins": "TaintNodesByCondition",
    }


def controller_manager_flags(host: Host, kubeconfig: Path) -> Flags:
    return {
        **scheduler_flags(kubeconfig),
        # Simulated nodes send no heartbeats, so they cost nothing and survive a suspend.
        "controllers": "*,-node-lifecycle-controller",
        "root-ca-file": host.credentials.authority,
        "service-account-private-key-file": host.credentials.service_account_key,
        "flex-volume-plugin-dir": kubeconfig.with_name("volume-plugins"),
    }


def scheduler_flags(kubeconfig: Path) -> Flags:
    return {**client_flags(kubeconfig), "leader-elect": "false", "secure-port": 0}


def client_flags(kubeconfig: Path) -> Flags:
    return {"kubeconfig": kubeconfig, "kube-api-qps": QPS, "kube-api-burst": 2 * QPS}


def kwok_flags(kubeconfig: Path) -> Flags:
    return {
        "kubeconfig": kubeconfig,
        "config": Path(__file__).with_name("stages.yaml"),
        "manage-all-nodes": "true",
        "node-lease-duration-seconds": 0,
        "node-ip": LOOPBACK,
        "cidr": _POD_RANGE,
    }

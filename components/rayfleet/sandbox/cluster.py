"""One API server of a sandbox, named by its kubeconfig context."""

import base64
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rayfleet.render.bundle import Data, NodeShape
from rayfleet.sandbox import nodes
from rayfleet.sandbox.api import Api
from rayfleet.sandbox.control_plane import KUEUE_WEBHOOK_HOST, Flags, Host, command_line
from rayfleet.sandbox.credentials import Credentials
from rayfleet.sandbox.folders import write_private
from rayfleet.sandbox.plan import CONTEXT
from rayfleet.sandbox.ports import LOOPBACK, Ports
from rayfleet.sandbox.processes import Command, ProcessTable, module_environment
from rayfleet.sandbox.real import network


@dataclass(frozen=True)
class Cluster:
    context: str
    folder: Path
    credentials: Credentials
    ports: Ports | Mapping[str, int]
    processes: ProcessTable
    has_real_nodes: bool = False

    @property
    def kubeconfig(self) -> Path:
        """A kubeconfig file for only this cluster."""
        return self.folder / "kubeconfig"

    @property
    def url(self) -> str:
        return f"https://{LOOPBACK}:{self.port('kube-apiserver')}"

    @property
    def dashboard_proxy_port(self) -> int:
        """The operators' HTTP proxy. Only a stand-in for Ray's dashboard ever listens there."""
        return self.port("dashboard-proxy")

    @cached_property
    def api(self) -> Api:
        return Api(self.url, self.credentials.authority, self.credentials.token())

    def port(self, name: str) -> int:
        return self.ports[self.qualified(name)]

    def qualified(self, name: str) -> str:
        """A process or port name with the cluster's prefix, so it is unique in the sandbox."""
        member = self.context.removeprefix(CONTEXT).removeprefix("-")
        return f"{member}.{name}" if member and not self.has_real_nodes else name

    def set_nodes(self, shapes: Iterable[NodeShape]) -> None:
        nodes.sync_nodes(self.api, shapes)
        self.processes.wait_until(lambda: nodes.all_ready(self.api), self.qualified("kwok"))

    def run(self, host: Host, program: str, flags: Flags, **environment: str) -> None:
        self.spawn(program, command_line(host.programs[program], flags), **environment)

    def spawn(self, name: str, arguments: Sequence[str | Path], **environment: str) -> None:
        confined = {"HOME": str(self.folder)}
        if not self.has_real_nodes:
            # Go sends all but loopback addresses to the proxy, so no Service name reaches DNS.
            proxy = f"http://{LOOPBACK}:{self.dashboard_proxy_port}"
            # The API server finds Kueue's webhook through its Service object, without DNS.
            confined |= {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": KUEUE_WEBHOOK_HOST}
        self.processes.start(Command(self.qualified(name), arguments, confined | environment))

    def spawn_module(self, name: str, module: str, *arguments: object) -> None:
        """Starts a module of this package, passing the cluster's URL and credentials first."""
        own = (self.url, self.credentials.authority, self.credentials.token_file)
        command = [sys.executable, "-m", module, *map(str, (*own, *arguments))]
        self.spawn(name, command, **module_environment())

    def runs(self, program: str) -> bool:
        return self.processes.find(self.qualified(program)) is not None

    @property
    def is_stopped(self) -> bool:
        return self.qualified("kube-apiserver") in self.processes.stopped()

    def stop_api_server(self) -> None:
        """Stops only the API server. The controllers keep running, and the objects are kept."""
        self.processes.stop(self.qualified("kube-apiserver"))

    def start_api_server(self) -> None:
        with network.entered(self.processes):
            self.processes.resume(self.qualified("kube-apiserver"))
        self.wait_for("/readyz", "kube-apiserver")

    def wait_for(self, path: str, process: str) -> None:
        self.processes.wait_until(lambda: self.api.answers(path), self.qualified(process))


def write_kubeconfig(path: Path, clusters: Sequence[Cluster]) -> None:
    """Writes a context for each cluster, with the first as the current one."""
    credentials = clusters[0].credentials
    trust = {"certificate-authority-data": authority_data(credentials)}
    config: Data = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": clusters[0].context,
        "users": [{"name": CONTEXT, "user": {"token": credentials.token()}}],
        "clusters": [
            {"name": cluster.context, "cluster": {"server": cluster.url, **trust}}
            for cluster in clusters
        ],
        "contexts": [
            {"name": cluster.context, "context": {"cluster": cluster.context, "user": CONTEXT}}
            for cluster in clusters
        ],
    }
    write_private(path, json.dumps(config, indent=2))


def authority_data(credentials: Credentials) -> str:
    return base64.b64encode(credentials.authority.read_bytes()).decode()

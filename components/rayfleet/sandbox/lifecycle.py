"""The Sandbox class, which starts, inspects and stops the sandbox in one folder."""

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path

from rayfleet.render.bundle import NodeShape
from rayfleet.sandbox import control_plane, elastic, environment, karmada, operators, startup
from rayfleet.sandbox.cluster import Cluster, write_kubeconfig
from rayfleet.sandbox.credentials import Credentials
from rayfleet.sandbox.errors import PortTakenError, SandboxError, announce
from rayfleet.sandbox.folders import (
    SANDBOX_VARIABLE,
    default_sandbox_folder,
    locked,
    unwritable,
    write_private,
)
from rayfleet.sandbox.images.archive import build_images
from rayfleet.sandbox.plan import (
    CONTEXT,
    REAL_CONTEXT,
    ClusterPlan,
    Plan,
    check_plan,
    karmada_contexts,
    real_cluster,
)
from rayfleet.sandbox.ports import Ports
from rayfleet.sandbox.processes import ProcessTable
from rayfleet.sandbox.programs.crds import crd_folder, karmada_crd_folder
from rayfleet.sandbox.programs.locate import program_paths
from rayfleet.sandbox.real import charts
from rayfleet.sandbox.real import startup as real
from rayfleet.sandbox.real.node import RealNode, require_suitable_machine
from rayfleet.sandbox.run_record import RunRecord

_PORT_ATTEMPTS = 3
_MARKER = ".rayfleet-sandbox"
_FILES = ("running.json", "kubeconfig")
_FOLDERS = ("pulumi", "etcd", "clusters", "credentials", "processes", "logs", "bin", "kubectl")


class Sandbox:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = (folder or default_sandbox_folder()).absolute()
        self.kubeconfig = self.folder / "kubeconfig"
        self.processes = ProcessTable(self.folder)
        self._credentials = Credentials(self.folder / "credentials")
        self._running_file = self.folder / "running.json"

    def up(self, plan: Plan | ClusterPlan) -> None:
        """Starts what is not running. The clusters' objects and Pulumi's state are kept."""
        if isinstance(plan, ClusterPlan):
            plan = {REAL_CONTEXT if plan.real else CONTEXT: plan}
        check_plan(plan)
        if real_cluster(plan):
            require_suitable_machine()
        self._claim_folder()
        with locked(self.folder / ".lock", SANDBOX_VARIABLE):
            running = self._running()
            if running and running.matches(plan) and not self.problem():
                for stopped in (cluster for cluster in self.clusters() if cluster.is_stopped):
                    stopped.start_api_server()
                for context, cluster in plan.items():
                    if cluster.real:
                        self.load_images(cluster.images)
                    else:
                        self.set_nodes(cluster.nodes, context)
                        elastic.update(self.cluster(context), cluster)
            else:
                self._restart(plan)

    def down(self) -> int:
        """Removes the clusters and Pulumi's state. Returns how many processes were running."""
        if not (self.folder / _MARKER).exists():
            return 0
        with locked(self.folder / ".lock", SANDBOX_VARIABLE):
            stopped = self.stop()
            for name in _FILES:
                (self.folder / name).unlink(missing_ok=True)
            for name in _FOLDERS:
                if (self.folder / name).exists():
                    shutil.rmtree(self.folder / name)
        return stopped

    def stop(self) -> int:
        """Keeps the clusters, Pulumi's state and the logs. Returns how many processes ended."""
        stopped = self.processes.stop_all()
        for cluster in self._clusters([path.name for path in self.folder.glob("clusters/*")], {}):
            real.clean_up(cluster)
        self._running_file.unlink(missing_ok=True)
        return stopped

    def problem(self) -> str | None:
        """Why the sandbox cannot be used, and what to do about it."""
        if not self._running() and self.processes.records():
            return (
                "The sandbox is still starting, or its start was cut short. "
                "`rayfleet sandbox up` completes it, and `rayfleet sandbox down` ends it."
            )
        if not self._running():
            return f"No sandbox is running in {self.folder}. Start it with `rayfleet sandbox up`."
        fix = f"Logs are in {self.processes.logs}. `rayfleet sandbox up` starts it again."
        if dead := self.processes.dead():
            return f"The sandbox is dead: {', '.join(dead)} no longer running. {fix}"
        for cluster in self.clusters():
            if not cluster.is_stopped and not cluster.api.answers("/livez/etcd"):
                return f"The sandbox is dead: {cluster.url} does not answer. {fix}"
        return None

    def require_running(self) -> None:
        if problem := self.problem():
            raise SandboxError(problem)

    def clusters(self) -> list[Cluster]:
        running = self._running()
        if not running:
            return []
        return self._clusters(running.operators, running.ports, bool(running.real_nodes))

    def cluster(self, context: str | None = None) -> Cluster:
        """Without a context: `rayfleet-sandbox`, or the only cluster."""
        clusters = self.clusters()
        context = context or (clusters[0].context if len(clusters) == 1 else CONTEXT)
        for cluster in clusters:
            if cluster.context == context:
                return cluster
        raise SandboxError(self.problem() or f"The sandbox has no cluster {context}.")

    def set_nodes(self, shapes: Iterable[NodeShape], context: str = CONTEXT) -> None:
        self.cluster(context).set_nodes(shapes)

    @property
    def has_real_nodes(self) -> bool:
        return any(cluster.has_real_nodes for cluster in self.clusters())

    def real_nodes(self) -> list[RealNode]:
        return [node for cluster in self.clusters() for node in real.real_nodes(cluster)]

    def load_images(self, names: Iterable[str]) -> None:
        """Builds them where needed, and gives them to every real node."""
        real.load_images(self.real_nodes(), build_images(names))

    def environment(self) -> dict[str, str]:
        """The complete environment for a subprocess such as kubectl or pulumi."""
        return environment.for_subprocess(self.folder, os.environ)

    def _restart(self, plan: Plan) -> None:
        self._refuse_to_drop_operators(plan)
        with_operators = any(cluster.operators for cluster in plan.values())
        names = [*control_plane.PROGRAMS, *environment.PROGRAMS]
        names += operators.PROGRAMS if with_operators else ()
        names += karmada.PROGRAMS if karmada_contexts(plan) else ()
        names += (name for cluster in plan.values() for name in elastic.programs(cluster))
        if self._running():
            announce("Restarting the sandbox. Its objects and Pulumi's state are kept.")
        self.stop()
        programs = program_paths(names)
        real_plan = real_cluster(plan)
        parts = real.gather(self._clusters(plan, {})[0], real_plan) if real_plan else None
        crds = crd_folder() if with_operators and not (parts and parts.operators_in_pods) else None
        if karmada_contexts(plan):
            karmada_crd_folder()
        for cluster in plan.values():
            elastic.crd_folders(cluster)
        self._credentials.ensure()
        environment.prepare(self.folder, programs)
        for attempts_left in reversed(range(_PORT_ATTEMPTS)):
            try:
                self._start(plan, programs, crds, parts)
                break
            except PortTakenError:
                if not attempts_left:
                    raise
                announce("Another program took one of the sandbox's ports. Picking others.")

    def _refuse_to_drop_operators(self, plan: Plan) -> None:
        for cluster in self._clusters(plan, {}):
            elastic.refuse_to_drop(cluster, plan[cluster.context])
            has_them = operators.ever_started(cluster) or charts.are_installed(cluster)
            if has_them and not plan[cluster.context].operators:
                raise SandboxError(
                    f"{cluster.context} holds the operators' CRDs and webhooks, so it cannot run "
                    "without them. Take the sandbox down first, or use another folder."
                )

    def _start(
        self, plan: Plan, programs: Mapping[str, Path], crds: Path | None, parts: real.Parts | None
    ) -> None:
        host = control_plane.Host(programs, self._credentials, Ports(), self.processes)
        clusters = self._clusters(plan, host.ports, bool(parts))
        try:
            if parts:
                (cluster,) = clusters
                real.start(host, self.folder / "etcd", cluster, plan[cluster.context], parts, crds)
            else:
                startup.start(host, self.folder / "etcd", clusters, plan, crds)
            write_kubeconfig(self.kubeconfig, clusters)
            running = RunRecord.of(plan, host.ports.picked)
            write_private(self._running_file, json.dumps(asdict(running), indent=2))
        except BaseException:
            self.stop()
            raise

    def _clusters(
        self, contexts: Iterable[str], ports: Ports | dict[str, int], has_real_nodes: bool = False
    ) -> list[Cluster]:
        folder = self.folder / "clusters"
        return [
            Cluster(
                context, folder / context, self._credentials, ports, self.processes, has_real_nodes
            )
            for context in contexts
        ]

    def _running(self) -> RunRecord | None:
        try:
            return RunRecord(**json.loads(self._running_file.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def _claim_folder(self) -> None:
        """Marks the folder as a sandbox's. It must hold nothing else, as `down` deletes in it."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            names = {entry.name for entry in self.folder.iterdir()}
            if names and _MARKER not in names:
                raise SandboxError(
                    f"{self.folder} holds files that are not a sandbox's. "
                    f"Set {SANDBOX_VARIABLE} to a new or empty folder."
                )
            self.folder.chmod(0o700)
            (self.folder / _MARKER).touch()
        except OSError as error:
            raise unwritable(self.folder, SANDBOX_VARIABLE, error) from None

"""Real Ray behind a workload in the sandbox: each pod that the operator makes is started here.

The operator reaches Ray's real dashboard, and Ray's autoscaler the real API server.
"""

import itertools
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rayfleet.graph.loaded import render_loaded
from rayfleet.render.ray.ports import HEAD_PORTS
from tests.support.real_ray.images import Image
from tests.support.real_ray.machine import base_environment
from tests.support.real_ray.network import LOOPBACK, Network, loopback_network, why_no_network
from tests.support.real_ray.pod import LocalPod
from tests.support.sandbox import eventually, kubectl

PATIENCE_SECONDS = 600
DASHBOARD = f"http://{LOOPBACK}:{HEAD_PORTS['dashboard']}"

why_ray_cannot_run = why_no_network

_WORKLOADS = {("ray", "clusters"), ("ray", "jobs"), ("ray", "services")}


@contextmanager
def deployed(sandbox, stack, *further):
    """Applies a stack's Ray workloads and what they need, but no operator; removes them after."""
    (bundle,) = render_loaded(stack).clusters.values()
    own = [m for m in bundle.manifests if m.origin[:2] in _WORKLOADS or "storage" in m.origin[:1]]
    namespaces = {manifest.namespace for manifest in own} - {"default"}
    shared = [
        manifest
        for manifest in bundle.manifests
        if (manifest.kind == "Namespace" and manifest.name in namespaces)
        or (manifest.kind in ("Queue", "PriorityClass") and not manifest.patch_only)
    ]
    first = [manifest.body for manifest in shared]
    then = [*further, *(manifest.body for manifest in own if manifest not in shared)]
    try:
        # The server validates. kubectl would first wait for the schemas of every CRD.
        flags = ["--server-side", "--validate=false", "--filename=-"]
        kubectl(sandbox, "apply", *flags, stdin=_listed([*first, *then]))
        yield own
    finally:
        for objects in filter(None, (then, first)):
            flags = ["--filename=-", "--ignore-not-found", "--cascade=foreground"]
            kubectl(sandbox, "delete", *flags, stdin=_listed(objects[::-1]))


def _listed(objects):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})


@contextmanager
def real_ray(sandbox, namespace, workload, folder, *, image=None, env=None):
    """One at a time in a sandbox."""
    cluster = sandbox.cluster()
    api_port = cluster.port("kube-apiserver")
    from_kubelet = {
        "KUBERNETES_SERVICE_HOST": LOOPBACK,
        "KUBERNETES_SERVICE_PORT_HTTPS": str(api_port),
    }
    image = image or Image()
    base = base_environment(image, folder / "home")
    with loopback_network() as network:
        network.admit(api_port)
        network.publish(HEAD_PORTS["dashboard"], at=cluster.dashboard_proxy_port)
        variables = base | from_kubelet | (env or {})
        host = _Host(sandbox, cluster.api, network, folder, image, variables)
        ray = RealRay(host, base, namespace, workload)
        with ray.following_the_operator():
            yield ray


@dataclass(frozen=True)
class _Host:
    sandbox: object
    api: object
    network: Network
    folder: Path
    image: Image
    env: dict

    def volume(self, claim):
        """A folder stands in for the file system behind a claim."""
        path = self.folder / "claims" / claim
        path.mkdir(parents=True, exist_ok=True)
        return path


class RealRay:
    def __init__(self, host, base, namespace, workload):
        self._host, self._base, self._namespace = host, base, namespace
        self._selector = f"rayfleet.io/workload={workload}"
        self.network, self.folder, self.volume = host.network, host.folder, host.volume
        self._started, self._present, self._tasks = {}, set(), []
        self._numbers = itertools.count(1)

    def pods(self, role=None):
        """Those that the operator has not deleted."""
        pods = [pod for name, pod in list(self._started.items()) if name in self._present]
        return [pod for pod in pods if role in (None, pod.role)]

    @property
    def head(self):
        return self.wait_for(lambda: self.pods("head"))[0]

    @property
    def token(self):
        return self.head.environment()["RAY_AUTH_TOKEN"]

    def wait_for(self, probe):
        """Like `eventually`, but a Ray pod that ends by itself fails the test at once."""

        def unless_broken():
            for task in self._tasks:
                if task.done() and (error := task.exception()):
                    raise RuntimeError("A pod could not be run.") from error
            for pod in self.pods():
                if pod.role != "submitter" and pod.exit_code is not None:
                    raise RuntimeError(f"{pod.name} ended ({pod.exit_code}):\n{pod.log()[-4000:]}")
            return probe()

        return eventually(unless_broken, timeout=PATIENCE_SECONDS)

    def wait_until_ready(self, workers):
        """Until the head and this many workers pass their own readiness probes."""

        def are_ready():
            nodes = [*self.pods("head"), *self.pods("worker")]
            return len(nodes) == 1 + workers and all(pod.has_been_ready() for pod in nodes)

        self.wait_for(are_ready)

    def run(self, command, *, env=None, with_token=True, **options):
        """As a user's machine would, behind `kubectl port-forward`."""
        token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": self.token} if with_token else {}
        return self.network.run(command, env=self._base | token | (env or {}), **options)

    def start(self, name, command, *, env=None):
        """A server beside the cluster."""
        log = self.folder / f"{name}.log"
        return self.network.start(command, env=self._base | (env or {}), cwd=self.folder, log=log)

    def submit(self, folder, entrypoint):
        """Runs a job with the folder as its working directory, and returns its log."""
        command = ["ray", "job", "submit", "--address", DASHBOARD, "--working-dir", "."]
        return self.run([*command, "--", *entrypoint.split()], cwd=folder).stdout

    @contextmanager
    def following_the_operator(self):
        is_over = threading.Event()

        def follow():
            while not is_over.is_set():
                self._follow_once(threads)
                time.sleep(0.5)

        with ThreadPoolExecutor(64) as threads:
            following = threads.submit(follow)
            self._tasks.append(following)
            try:
                yield
            finally:
                is_over.set()
                following.exception()
                self._present = set()
                for pod in self._started.values():
                    pod.stop()

    def _follow_once(self, threads):
        path = f"/api/v1/namespaces/{self._namespace}/pods?labelSelector={self._selector}"
        bodies = {
            body["metadata"]["name"]: body
            for body in self._host.api.items(path)
            if body["spec"].get("nodeName") and "deletionTimestamp" not in body["metadata"]
        }
        self._present = set(bodies)
        for name in self._started.keys() - self._present:
            self._started[name].stop()
        for name, body in bodies.items():
            role = body["metadata"]["labels"].get("ray.io/node-type")
            if name not in self._started and self._is_turn_of(role, bodies):
                number = next(self._numbers) if role == "worker" else 0
                pod = self._started[name] = LocalPod(body, number, self._host)
                self._tasks.append(threads.submit(self._run, pod))

    def _is_turn_of(self, role, bodies):
        """The sandbox calls every pod ready at once, so the operator holds nothing back."""
        if role == "head":
            return True
        if role == "worker":
            return any(head.has_been_ready() for head in self.pods("head"))
        nodes = [
            n for n, body in bodies.items() if "ray.io/node-type" in body["metadata"]["labels"]
        ]
        return all(name in self._started and self._started[name].has_been_ready() for name in nodes)

    def _run(self, pod):
        pod.run()
        if pod.role == "submitter" and pod.name in self._present:
            annotation = f"rayfleet.sandbox/exit-code={pod.exit_code}"
            target = [f"pod/{pod.name}", "--namespace", self._namespace]
            kubectl(self._host.sandbox, "annotate", *target, annotation)

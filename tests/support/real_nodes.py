"""For tests in which pods run in containers: a sandbox with real nodes, and a stack on it."""

import json
from contextlib import contextmanager

import pytest

from rayfleet.graph.loaded import render_loaded
from rayfleet.render.patch import merged
from rayfleet.sandbox.errors import SandboxError
from rayfleet.sandbox.images.catalogue import SHELL_IMAGE, find_image, images_in
from rayfleet.sandbox.plan import REAL_CONTEXT, plan_for
from rayfleet.sandbox.real import network
from rayfleet.sandbox.real.node import require_suitable_machine
from rayfleet.spec.stack import parse_stack
from rayfleet.versions import KUBERAY_CHART, VOLCANO_CHART
from tests.support.charts import real_chart
from tests.support.known_pods import OWN_LABEL, PodWatch, known_in, unknown_pods
from tests.support.pods import live_pods
from tests.support.pulumi_cli import PulumiProject
from tests.support.sandbox import apply, eventually, get_json, kubectl, running_sandbox
from tests.support.stacks import data, loaded

RAY_VERSION = "2.61.0"
RAY_IMAGE = f"rayproject/ray:{RAY_VERSION}-py312"
# The cores are often shared, and a Ray pod takes half a minute on idle ones.
PATIENCE_SECONDS = 600
OWN_ADDRESS = network.API_SERVER_ADDRESS
POOLS = {
    "system": {"instanceType": "m7i.8xlarge", "min": 1, "max": 1},
    "gpu": {"instanceType": "g6.12xlarge", "min": 1, "max": 1},
}
OWN_OPERATORS = {
    "ray": {"operator": {"install": False}},
    "volcano": {"operator": {"install": False, "manageConfig": True}},
}


def skip_without_real_nodes():
    try:
        require_suitable_machine()
    except SandboxError as error:
        pytest.skip(str(error))


def patiently(probe):
    return eventually(probe, timeout=PATIENCE_SECONDS, interval=1)


def operators_from_charts():
    """The sections with which a stack installs upstream's charts. Skips where there are none."""
    patient = {"leaderElectionEnabled": False, "livenessProbe": {"failureThreshold": 120}}
    return {
        "ray": {"operator": {"chart": {"path": str(real_chart(KUBERAY_CHART))}, "values": patient}},
        "volcano": {"operator": {"chart": {"path": str(real_chart(VOLCANO_CHART))}}},
    }


def operators_at_hand():
    """Upstream's charts, or else the sandbox's own processes."""
    try:
        return operators_from_charts()
    except pytest.skip.Exception:
        return OWN_OPERATORS


@contextmanager
def real_platform(folder, operators, pools=POOLS):
    skip_without_real_nodes()
    cluster = {"existing": {"context": REAL_CONTEXT}, "nodePools": pools}
    base = {"clusters": {"main": cluster}, **operators}
    with running_sandbox(folder / "sandbox", plan_for(parse_stack(base))) as sandbox:
        project = PulumiProject(folder / "project", sandbox.environment())
        watch = PodWatch(sandbox, folder)
        try:
            platform = Platform(sandbox, project, base, watch)
            yield platform
            platform.require_known_pods()
        finally:
            watch.stop()


class Platform:
    """One stack on real nodes. Each deploy replaces what the last added to `base`."""

    def __init__(self, sandbox, project, base, watch):
        self.sandbox, self.project, self._base = sandbox, project, base
        self._watch, self._known = watch, []

    def deploy(self, *, succeeds=True, **sections):
        """Runs `pulumi up`, and returns what it printed. Sections are data or YAML text."""
        added = {k: data(v) if isinstance(v, str) else v for k, v in sections.items()}
        sections = merged(self._base, added)
        (bundle,) = render_loaded(loaded(**sections, **self.project.secrets())).clusters.values()
        named = images_in([manifest.body for manifest in bundle.manifests])
        self.sandbox.load_images(filter(find_image, named))
        self.project.configure(**sections)
        self._known += known_in(bundle)
        output = self.project.up(succeeds=succeeds)
        self.require_known_pods()
        return output

    def require_known_pods(self):
        """Each pod since the last call is one that the fit rules knew, with the same requests."""
        unknown = unknown_pods(self._watch.take(), self._known)
        assert not unknown, f"The fit rules do not know these pods, with these requests: {unknown}"

    def inside(self):
        """A context in which this thread can call the addresses of pods and Services."""
        return network.entered(self.sandbox.processes)

    def expose(self, name, namespace, port):
        """A Service for a server of the test's own, started `inside()` on `OWN_ADDRESS`."""
        metadata = {"name": name, "namespace": namespace}
        ports = [{"name": "own", "port": port}]
        apply(
            self.sandbox,
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}},
            {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": ports}},
            {
                "apiVersion": "discovery.k8s.io/v1",
                "kind": "EndpointSlice",
                "metadata": metadata | {"labels": {"kubernetes.io/service-name": name}},
                "addressType": "IPv4",
                "endpoints": [{"addresses": [OWN_ADDRESS]}],
                "ports": ports,
            },
        )

    def get(self, *arguments):
        return get_json(self.sandbox, *arguments)

    def ray_pods(self, workload, role, namespace="default"):
        selector = f"rayfleet.io/workload={workload},ray.io/node-type={role}"
        return live_pods(self.sandbox, namespace, selector)

    def run_in(self, pod, *command, check=True, stdin=None):
        """`kubectl exec` in the first container."""
        metadata, container = pod["metadata"], pod["spec"]["containers"][0]["name"]
        target = [metadata["name"], "-n", metadata["namespace"], "-c", container]
        target += ["--stdin"] if stdin else []
        options = {"check": check, "stdin": stdin, "timeout": PATIENCE_SECONDS}
        return kubectl(self.sandbox, "exec", *target, "--", *command, **options)

    def copy_to(self, pod, folder, target):
        """Only the folder's own Python files."""
        self.run_in(pod, "mkdir", "-p", target)
        for file in folder.glob("*.py"):
            self.run_in(
                pod, "sh", "-c", 'cat > "$0"', f"{target}/{file.name}", stdin=file.read_text()
            )

    def python_in(self, pod, source):
        """Runs a script that prints its result as JSON, on its last line."""
        return json.loads(self.run_in(pod, "python", "-", stdin=source).stdout.splitlines()[-1])

    @contextmanager
    def idle_pod(self, name, namespace="default", *, image=SHELL_IMAGE, labels=None, **spec):
        """A pod of the test's own, to run commands in. It requests nothing."""
        self.sandbox.load_images([image])
        labels = {OWN_LABEL: "true", **(labels or {})}
        container = {"name": "idle", "image": image, "command": ["sleep", "inf"]}
        metadata = {"name": name, "namespace": namespace, "labels": labels}
        spec = {"containers": [container], "terminationGracePeriodSeconds": 0, **spec}
        apply(self.sandbox, {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        try:
            patiently(lambda: is_ready(self.get(f"pod/{name}", "-n", namespace)))
            yield self.get(f"pod/{name}", "-n", namespace)
        finally:
            kubectl(self.sandbox, "delete", f"pod/{name}", "-n", namespace, "--ignore-not-found")


def is_ready(pod):
    conditions = pod["status"].get("conditions", ())
    return any((c["type"], c["status"]) == ("Ready", "True") for c in conditions)

"""One pod that the operator made, as local processes: the part of a kubelet that Ray needs.

Commands, variables and files are the pod's own. Only addresses are rewritten: Service names and
0.0.0.0 become 127.0.0.1, and since all pods share that address, a worker's ports are moved.
"""

import base64
import re
import shlex
import threading
import time
from pathlib import Path

from rayfleet.spec.quantity import parse_quantity
from tests.support.real_ray.network import LOOPBACK, stop
from tests.support.sandbox import kubectl

_HOSTS = re.compile(r"[\w.-]+\.svc(\.cluster\.local)?\b|[\w-]+-head-svc\b|\b0\.0\.0\.0\b")
_PORTS_OF_EVERY_NODE = re.compile(r"(?:(?<=-port=)|(?<=localhost:))(8000|8080|52365)\b")
_STARTS = 5
_OWN_PROCESSES_AND_MOUNTS = ["unshare", "--pid", "--kill-child", "--mount-proc"]


class LocalPod:
    def __init__(self, body, number, host):
        """`number` is 0 for the head. `host` has the sandbox, network, folder and environment."""
        self.body, self._number, self._host = body, number, host
        self.name = body["metadata"]["name"]
        self.role = body["metadata"]["labels"].get("ray.io/node-type", "submitter")
        self.is_head = self.role == "head"
        self.exit_code = None
        self._folder = host.folder / "pods" / self.name
        self._folder.mkdir(parents=True)
        self._main = body["spec"]["containers"][0]
        self._processes, self._is_stopped, self._was_ready = [], False, False
        self._lock = threading.Lock()

    def port(self, declared):
        return declared + 100 * self._number

    def log(self, container=None):
        path = self._folder / f"{container or self._main['name']}.log"
        return path.read_text(errors="replace") if path.exists() else ""

    def run(self):
        """Returns once an init container has failed, or the first container has ended."""
        for container in self.body["spec"].get("initContainers", ()):
            process = self._start(container)
            if code := process.wait() if process else -1:
                self.exit_code = code
                return
        for _ in range(_STARTS):
            processes = [self._start(container) for container in self.body["spec"]["containers"]]
            if None in processes or not self._is_too_slow(processes[0]):
                break
            for process in processes:
                stop(process)
        self.exit_code = processes[0].wait() if processes[0] else -1

    def _is_too_slow(self, main):
        """A raylet gives its agents a fixed 15 s to start, which a busy machine can miss."""
        while not self._was_ready:
            has_ended = main.poll() is not None
            for log in self._folder.glob("**/session_2*/logs/raylet.err"):
                if b"Timed out waiting for file" in log.read_bytes():
                    log.rename(log.with_suffix(".slow"))
                    return True
            if has_ended:
                break
            time.sleep(1)
        return False

    def stop(self):
        with self._lock:
            self._is_stopped = True
            for process in self._processes:
                stop(process)

    def has_been_ready(self):
        """By the pod's own readiness probe."""
        self._was_ready = self._was_ready or self.passes(self._main["readinessProbe"])
        return self._was_ready

    def passes(self, probe):
        if request := probe.get("httpGet"):
            return self._host.network.answers(self.port(request["port"]), request["path"])
        command = [self._rewritten(word) for word in probe["exec"]["command"]]
        return self._host.network.run(command, env=self._host.env, check=False).returncode == 0

    def environment(self, container=None):
        variables = {}
        for variable in (container or self._main).get("env", ()):
            source = variable.get("valueFrom")
            value = (
                self._from(source) if source else _expanded(variable.get("value", ""), variables)
            )
            variables[variable["name"]] = value
        return {name: self._rewritten(value) for name, value in variables.items()}

    def _start(self, container):
        variables = self.environment(container)
        words = [*container.get("command", ()), *container.get("args", ())]
        command = [self._rewritten(_expanded(word, variables)) for word in words]
        if container is self._main and self.role == "worker":
            first = 30000 + 500 * self._number
            command[-1] += f" --min-worker-port={first} --max-worker-port={first + 499}"
        script = "\n".join([*self._mount_lines(container), 'exec "$@"'])
        with self._lock:
            if self._is_stopped:
                return None
            self._processes.append(
                self._host.network.start(
                    [*_OWN_PROCESSES_AND_MOUNTS, "sh", "-ec", script, "sh", *command],
                    env=self._host.env | variables,
                    cwd=self._host.image.working_folder or self._folder,
                    log=self._folder / f"{container['name']}.log",
                )
            )
            return self._processes[-1]

    def _rewritten(self, text):
        moved = _PORTS_OF_EVERY_NODE.sub(lambda port: str(self.port(int(port[0]))), text)
        return _HOSTS.sub(LOOPBACK, moved)

    def _from(self, source):
        if secret := source.get("secretKeyRef"):
            data = self._get("secrets", secret["name"])["data"]
            return base64.b64decode(data[secret["key"]]).decode()
        path, _, key = source["fieldRef"]["fieldPath"].removesuffix("']").partition("['")
        if path == "status.podIP":
            return LOOPBACK
        section, name = path.split(".")
        return self.body[section][name][key] if key else self.body[section][name]

    def _get(self, resource, name):
        namespace = self.body["metadata"]["namespace"]
        found = self._host.api.get(f"/api/v1/namespaces/{namespace}/{resource}/{name}")
        assert found, f"{self.name} needs {resource}/{name}, which does not exist"
        return found

    def _mount_lines(self, container):
        volumes = {volume["name"]: volume for volume in self.body["spec"].get("volumes", ())}
        own = self._folder / f"{container['name']}-tmp"
        own.mkdir(exist_ok=True)
        mounts = container.get("volumeMounts", ())
        for parent in ("/mnt/", "/var/run/"):
            if any(mount["mountPath"].startswith(parent) for mount in mounts):
                yield f"mount -t tmpfs none {parent}"
        yield _bind(own, "/tmp/ray")
        for mount in mounts:
            volume, path = volumes[mount["name"]], mount["mountPath"]
            if (scratch := volume.get("emptyDir", {})).get("medium") == "Memory":
                size = int(parse_quantity(scratch["sizeLimit"]))
                yield shlex.join(["mount", "-t", "tmpfs", "-o", f"size={size}", "none", path])
            else:
                yield _bind(self._source(volume), path, mount.get("readOnly"))

    def _source(self, volume):
        if claim := volume.get("persistentVolumeClaim"):
            self._get("persistentvolumeclaims", claim["claimName"])
            return self._host.volume(claim["claimName"])
        folder = self._folder / "volumes" / volume["name"]
        if not folder.exists():
            folder.mkdir(parents=True)
            for name, text in self._files(volume).items():
                (folder / name).write_text(text)
        return folder

    def _files(self, volume):
        if config_map := volume.get("configMap"):
            files = self._get("configmaps", config_map["name"])["data"]
            return {name: _HOSTS.sub(LOOPBACK, text) for name, text in files.items()}
        if volume["name"].startswith("kube-api-access-"):
            account, namespace = (
                self.body["spec"]["serviceAccountName"],
                self.body["metadata"]["namespace"],
            )
            token = kubectl(self._host.sandbox, "create", "token", account, "-n", namespace)
            authority = Path(self._host.sandbox.cluster().credentials.authority).read_text()
            return {"token": token.stdout.strip(), "ca.crt": authority, "namespace": namespace}
        assert "emptyDir" in volume, f"{self.name} has a kind of volume that is not run: {volume}"
        return {}


def _bind(source, path, read_only=False):
    assert path.startswith(("/mnt/", "/var/run/", "/tmp/")), f"{path} is this machine's"
    mount = ["mount", "--bind", *(["-o", "ro"] if read_only else []), str(source), path]
    return f"mkdir -p {shlex.quote(path)}\n{shlex.join(mount)}"


def _expanded(text, variables):
    """`$(NAME)` and `$$`, as the kubelet reads them."""
    return re.sub(
        r"\$\$|\$\((\w+)\)",
        lambda found: variables.get(found[1], found[0]) if found[1] else "$",
        text,
    )

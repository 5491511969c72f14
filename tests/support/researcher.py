"""A team's member at a terminal, on real nodes, behind a connection that a test can drop."""

import json
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.members import member
from tests.support.real_nodes import PATIENCE_SECONDS, RAY_IMAGE, RAY_VERSION, patiently

TEAM = "research"
SECTIONS = {
    "volcano": {"queues": {TEAM: {"capability": {"gpu": 4}}}},
    "ray": {"submit": {"version": RAY_VERSION, "env": {"SITE": "sandbox"}}},
    "teams": {
        TEAM: {"queues": [TEAM], "members": {"users": ["system:serviceaccount:default:ada"]}}
    },
}


class Line(socketserver.ThreadingTCPServer):
    """A relay to the API server. While `is_up` is false, it drops every connection."""

    daemon_threads = True

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), None)
        self.target, self.is_up, self.sockets = (server.hostname, server.port), True, []

    def finish_request(self, client, _):
        if self.is_up:
            with socket.create_connection(self.target) as server:
                self.sockets += (client, server)
                threading.Thread(target=self._copy, args=(client, server), daemon=True).start()
                self._copy(server, client)

    def _copy(self, source, sink):
        with suppress(OSError):
            while data := source.recv(2**16):
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def dropped(self):
        self.is_up = False
        while self.sockets:
            with suppress(OSError):
                self.sockets.pop().shutdown(socket.SHUT_RDWR)
        try:
            yield
        finally:
            self.is_up = True


class Command:
    def __init__(self, arguments, environment, folder):
        self._files = [Path(tempfile.mkstemp(dir=folder)[1]) for _ in range(2)]
        with self._files[0].open("wb") as out, self._files[1].open("wb") as err:
            command = [sys.executable, "-m", "rayfleet", *map(str, arguments)]
            # A shell's background job ignores Ctrl-C, and so would this child of it.
            hears = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
            self.process = subprocess.Popen(
                command, env=environment, stdout=out, stderr=err, preexec_fn=hears
            )

    @property
    def out(self):
        return self._files[0].read_text(errors="replace")

    @property
    def err(self):
        return self._files[1].read_text()

    def prints(self, text):
        def seen():
            has_ended = self.process.poll() is not None
            if text not in self.out + self.err and has_ended:
                raise RuntimeError(f"It ended without {text!r}:\n{self.out}\n{self.err}")
            return text in self.out + self.err

        return patiently(seen)

    def ends_with(self, status):
        assert self.process.wait(PATIENCE_SECONDS) == status, f"{self.out}\n{self.err}"
        assert "Traceback" not in self.err, self.err
        print(self.err)
        return self


class Researcher:
    def __init__(self, who, line, folder):
        self.who, self.line, self.folder, self.commands = who, line, folder, []

    def start(self, *arguments):
        environment = self.who.environment() | {"OWN_SECRET": "it's $mine"}
        self.commands.append(Command(arguments, environment, self.folder))
        return self.commands[-1]

    def run(self, *arguments, status=0):
        return self.start(*arguments).ends_with(status)

    def states(self):
        jobs = json.loads(self.run("jobs", "--format=json").out)["jobs"]
        return {job["name"]: job["state"] for job in jobs}


@contextmanager
def researcher_on(platform, folder):
    """Deploy `SECTIONS` first."""
    platform.sandbox.load_images([RAY_IMAGE, f"{RAY_IMAGE}-cu128"])
    who = member(platform.sandbox, folder, "default", "ada")
    file = Path(who.environment()["KUBECONFIG"])
    config = json.loads(file.read_text())
    cluster = config["clusters"][0]["cluster"]
    with Line(urlsplit(cluster["server"])) as line:
        threading.Thread(target=line.serve_forever, daemon=True).start()
        cluster["server"] = f"https://127.0.0.1:{line.server_address[1]}"
        config["contexts"][0]["context"]["namespace"] = TEAM
        file.write_text(json.dumps(config))
        researcher = Researcher(who, line, folder)
        try:
            yield researcher
        finally:
            for command in researcher.commands:
                command.process.kill()
                command.process.wait()
            line.shutdown()

"""Waits that fail early, on a real kubelet. The registry is a stand-in on the node's loopback."""

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.real_nodes import RAY_VERSION
from tests.support.sandbox import apply

pytestmark = pytest.mark.long

SECRET = "/hush-4f1c9a"
SMALL = {"version": RAY_VERSION, "head": {"cpu": "100m", "memory": "1Gi"}}
# Python cannot start with this, and says what it was given.
BROKEN = SMALL | {"env": {"PYTHONHOME": {"secret": "home", "key": "path"}}}
NEVER = {"spec": {"headGroupSpec": {"template": {"spec": {"restartPolicy": "Never"}}}}}


class Registry(BaseHTTPRequestHandler):
    """Answers with the status that the repository's name ends in."""

    def do_HEAD(self):
        self.send_response(int(re.search(r"answers-(\d+)", self.path)[1]))
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def output(platform):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "home"}}
    apply(platform.sandbox, secret | {"stringData": {"path": SECRET}})
    with platform.inside():
        registry = ThreadingHTTPServer(("127.0.0.1", 0), Registry)
    threading.Thread(target=registry.serve_forever, daemon=True).start()
    image = f"127.0.0.1:{registry.server_port}/answers-{{}}:1"
    clusters = {
        "restarted": BROKEN,
        "replaced": BROKEN | {"workers": {"cpu": {"min": 0, "max": 1}}},
        "deleted-at-once": BROKEN | {"patch": NEVER},
        "no-image": SMALL | {"image": image.format(404)},
        "busy-registry": SMALL | {"image": image.format(503), "timeoutSeconds": 200},
        "no-secret": SMALL | {"env": {"TOKEN": {"secret": "absent", "key": "token"}}},
    }
    try:
        with registry:
            output = platform.deploy(ray={"clusters": clusters}, succeeds=False)
            registry.shutdown()
        yield output
    finally:
        platform.deploy()


def failure_of(name, output):
    summary = output.partition("\nDiagnostics:")[2]
    return re.search(rf"RayCluster default/{name} has not .*?It stays in place", summary, re.S)[0]


@pytest.mark.parametrize("name", ["restarted", "replaced", "deleted-at-once"])
def test_a_head_that_keeps_dying_fails_with_its_exit_code_and_log(output, name):
    failure = failure_of(name, output)

    assert "waiting will not mend" in failure
    assert re.search(r"ray-head exited with code 1 \(Error\), and has died \d+ times", failure)
    assert "No module named 'encodings'" in failure
    assert "[secret]" in failure
    assert SECRET not in output


def test_an_image_that_does_not_exist_fails_early(output):
    assert re.search(
        r"will not mend.*answers-404:1: not found", failure_of("no-image", output), re.S
    )


def test_a_registry_that_is_down_is_waited_for(output):
    assert re.search(r"after 200 s.*503 Service", failure_of("busy-registry", output), re.S)
    assert re.search(r"Waiting for RayCluster default/busy-registry .*503 Service", output)


def test_a_missing_secret_fails_early(output):
    assert re.search(r'will not mend.*"absent" not found', failure_of("no-secret", output), re.S)

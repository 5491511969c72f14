"""For tests that talk to a running sandbox."""

import json
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from rayfleet.load.stack import load_stack
from rayfleet.sandbox.lifecycle import Sandbox
from rayfleet.sandbox.plan import plan_for

LOCAL_STACK = Path(__file__).parents[2] / "stacks" / "Pulumi.local.yaml"


def local_plan(*, operators=True):
    return plan_for(load_stack(LOCAL_STACK).spec, operators=operators)


@contextmanager
def running_sandbox(folder, plan):
    sandbox = Sandbox(folder)
    sandbox.up(plan)
    try:
        yield sandbox
    finally:
        # Not `down`, which would remove the logs that explain a failure.
        sandbox.stop()


def kubectl(sandbox, *arguments, stdin=None, check=True, timeout=120):
    result = subprocess.run(
        ["kubectl", *map(str, arguments)],
        env=sandbox.environment(),
        input=stdin,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert not check or result.returncode == 0, f"kubectl {arguments}: {result.stderr}"
    return result


def get_json(sandbox, *arguments):
    """`kubectl get`: a named object or None, or the items of a list."""
    output = kubectl(sandbox, "get", *arguments, "--output=json", "--ignore-not-found").stdout
    if not output:
        return None if _names_one_object(arguments) else []
    found = json.loads(output)
    return found["items"] if found["kind"].endswith("List") else found


def _names_one_object(arguments):
    return "/" in arguments[0] or (len(arguments) > 1 and not arguments[1].startswith("-"))


def apply(sandbox, *objects, check=True):
    manifest = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    return kubectl(sandbox, "apply", "--server-side", "--filename=-", stdin=manifest, check=check)


def eventually(probe, *, timeout=60, interval=0.5):
    """The first truthy result of `probe`, which may fail assertions until then."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            result = probe()
            assert result, f"still {result!r} after {timeout} s"
            return result
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(interval)

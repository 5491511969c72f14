"""`rayfleet sandbox`: starts, stops and inspects the local control plane."""

import argparse
import os
import signal
import sys
import time
from pathlib import Path

from rayfleet.cli.streams import set_output
from rayfleet.load.stack import load_stack
from rayfleet.sandbox import environment, status
from rayfleet.sandbox.cluster import Cluster
from rayfleet.sandbox.errors import SandboxError
from rayfleet.sandbox.lifecycle import Sandbox
from rayfleet.sandbox.plan import CONTEXT, plan_for
from rayfleet.spec.problems import choices


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    up = actions.add_parser("up", help="start it, with the nodes of a stack's pools")
    up.add_argument(
        "--stack",
        type=Path,
        default=Path("stacks/Pulumi.local.yaml"),
        metavar="FILE",
        help="the stack file (default: %(default)s)",
    )
    actions.add_parser("down", help="stop it, and remove its clusters and its Pulumi state")
    show = actions.add_parser("status", help="show its processes, and which pod is on which node")
    show.add_argument(
        "--wait",
        type=float,
        default=0,
        metavar="SECONDS",
        help="first wait up to this long for pods to be placed",
    )
    actions.add_parser("env", help="print the shell exports that point kubectl and pulumi at it")
    for verb in ("stop", "start"):
        one = actions.add_parser(verb, help=f"{verb} one cluster's API server")
        one.add_argument("cluster", help=f"its context, or what follows {CONTEXT}- there")


def run(arguments: argparse.Namespace) -> int:
    actions = {"up": _up, "down": _down, "status": _status, "env": _env}
    action = (actions | {"stop": _stop, "start": _start})[arguments.action]
    sandbox = Sandbox()
    try:
        action(sandbox, arguments)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SandboxError(f"The sandbox in {sandbox.folder} failed: {error}") from None
    return 0


def _up(sandbox: Sandbox, arguments: argparse.Namespace) -> None:
    plan = plan_for(load_stack(arguments.stack).spec)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, signal.default_int_handler)
    started = time.monotonic()
    sandbox.up(plan)
    nodes = sum(shape.max_count for cluster in plan.values() for shape in cluster.nodes)
    print(
        f"The sandbox is up after {time.monotonic() - started:.0f} s: "
        f"context {', '.join(plan)}, simulated nodes: {nodes}."
    )


def _down(sandbox: Sandbox, _: argparse.Namespace) -> None:
    print("The sandbox is down." if sandbox.down() else "No sandbox was running.")


def _status(sandbox: Sandbox, arguments: argparse.Namespace) -> None:
    if problem := sandbox.problem():
        if sandbox.processes.records():
            print(status.describe_processes(sandbox), flush=True)
        raise SandboxError(problem)
    status.wait_for_pods(sandbox, arguments.wait)
    print(status.describe(sandbox))


def _stop(sandbox: Sandbox, arguments: argparse.Namespace) -> None:
    cluster = _named(sandbox, arguments.cluster)
    cluster.stop_api_server()
    print(f"The API server of {cluster.context} is stopped.")


def _start(sandbox: Sandbox, arguments: argparse.Namespace) -> None:
    cluster = _named(sandbox, arguments.cluster)
    cluster.start_api_server()
    print(f"The API server of {cluster.context} is running.")


def _named(sandbox: Sandbox, name: str) -> Cluster:
    sandbox.require_running()
    clusters = {cluster.context: cluster for cluster in sandbox.clusters()}
    if found := clusters.get(name) or clusters.get(f"{CONTEXT}-{name}"):
        return found
    raise SandboxError(f"The sandbox has no cluster '{name}'. {choices(name, list(clusters))}")


def _env(sandbox: Sandbox, _: argparse.Namespace) -> None:
    sandbox.require_running()
    set_output(sys.getfilesystemencoding(), "surrogateescape")  # The shell needs exact paths.
    print(environment.shell_exports(sandbox.folder, os.environ))

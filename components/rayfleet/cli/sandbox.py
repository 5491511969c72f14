"""`rayfleet sandbox`: starts, stops and inspects the local control plane."""

import argparse
import os
import shutil
import signal
import sys
import time
from functools import partial
from pathlib import Path

from rayfleet.cli.streams import set_output
from rayfleet.errors import InputError
from rayfleet.load.stack import load_stack
from rayfleet.sandbox import environment, status
from rayfleet.sandbox.cluster import Cluster
from rayfleet.sandbox.errors import SandboxError
from rayfleet.sandbox.lifecycle import Sandbox
from rayfleet.sandbox.plan import CONTEXT
from rayfleet.sandbox.real.jobs import describe_job, has_succeeded, wait_for_jobs
from rayfleet.sandbox.real.plan import plan_with_images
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
    up.add_argument(
        "--charts",
        type=Path,
        metavar="FOLDER",
        help="for real nodes: where to look for the charts of KubeRay and Volcano",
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
    jobs = actions.add_parser("jobs", help="wait for the Ray jobs on real nodes, show their output")
    jobs.add_argument(
        "--wait",
        type=float,
        default=900,
        metavar="SECONDS",
        help="how long to wait for them to end (default: %(default)s)",
    )
    load = actions.add_parser("load", help="give the real nodes images of your own")
    load.add_argument("archive", type=Path, help="a file that `docker save` wrote")


def run(arguments: argparse.Namespace) -> int:
    actions = {"up": _up, "down": _down, "status": _status, "env": _env}
    actions |= {"stop": _stop, "start": _start, "jobs": _jobs, "load": _load}
    action = actions[arguments.action]
    sandbox = Sandbox()
    try:
        action(sandbox, arguments)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SandboxError(f"The sandbox in {sandbox.folder} failed: {error}") from None
    return 0


def _up(sandbox: Sandbox, arguments: argparse.Namespace) -> None:
    if arguments.charts and not arguments.charts.is_dir():
        raise InputError(f"--charts: {arguments.charts} is not a folder.")
    plan = plan_with_images(load_stack(arguments.stack), arguments.charts)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, signal.default_int_handler)
    started = time.monotonic()
    sandbox.up(plan)
    nodes = sum(shape.max_count for cluster in plan.values() for shape in cluster.nodes)
    kind = "real" if sandbox.has_real_nodes else "simulated"
    more = ", and what Karpenter buys" if any(one.karpenter for one in plan.values()) else ""
    print(
        f"The sandbox is up after {time.monotonic() - started:.0f} s: "
        f"context {', '.join(plan)}, {kind} nodes: {nodes}{more}."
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


def _jobs(sandbox: Sandbox, arguments: argparse.Namespace) -> None:
    _require_real_nodes(sandbox)
    api = sandbox.cluster().api
    jobs = wait_for_jobs(api, arguments.wait)
    print("\n\n".join(describe_job(api, job) for job in jobs) or "No Ray jobs.", flush=True)
    if not all(map(has_succeeded, jobs)):
        raise SandboxError("Not every job has succeeded. `rayfleet sandbox status` shows the pods.")


def _load(sandbox: Sandbox, arguments: argparse.Namespace) -> None:
    _require_real_nodes(sandbox)
    if not arguments.archive.is_file():
        raise InputError(f"{arguments.archive} is not a file. Write one with `docker save -o`.")
    for node in sandbox.real_nodes():
        with arguments.archive.open("rb") as archive:
            node.import_archive(partial(shutil.copyfileobj, archive))
        print(f"{node.name} has the images of {arguments.archive}.")


def _require_real_nodes(sandbox: Sandbox) -> None:
    sandbox.require_running()
    if not sandbox.has_real_nodes:
        raise SandboxError(
            "This sandbox's nodes are simulated, so no container runs. "
            "`make up STACK=local-real` starts real ones."
        )


def _env(sandbox: Sandbox, _: argparse.Namespace) -> None:
    sandbox.require_running()
    set_output(sys.getfilesystemencoding(), "surrogateescape")  # The shell needs exact paths.
    print(environment.shell_exports(sandbox.folder, os.environ))

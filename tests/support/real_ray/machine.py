"""What every process beside real Ray is given: its image's programs, and no reason to call out."""

import os
import shlex
from pathlib import Path

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Otherwise Ray swaps 127.0.0.1 for an address that it finds by probing a route to the internet.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "AWS_EC2_METADATA_DISABLED": "true",
}
# All the nodes share a few busy cores.
PATIENT = {
    "RAY_agent_register_timeout_ms": "300000",
    "RAY_health_check_failure_threshold": "100",
    "RAY_raylet_start_wait_time_s": "300",
    "RAY_DASHBOARD_STARTUP_TIMEOUT_S": "300",
    "RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT": "300",
    "RAY_worker_register_timeout_seconds": "300",
    # The client's proxy forks a server for each client, which can die in gRPC's fork handlers.
    "GRPC_ENABLE_FORK_SUPPORT": "0",
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
}


def base_environment(image, home):
    programs = home / "bin"
    programs.mkdir(parents=True)
    command = [image.python, "-P", Path(__file__).with_name("ray_command.py")]
    (programs / "ray").write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    (programs / "ray").chmod(0o755)
    # Without this file the dashboard asks each cloud's metadata service, even with statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    path = os.pathsep.join([str(programs), str(image.python.parent), os.environ["PATH"]])
    return {"PATH": path, "HOME": str(home), "LANG": "C.UTF-8"} | QUIET | PATIENT | image.env

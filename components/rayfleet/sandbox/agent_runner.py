"""Runs karmada-agent while a member has its Deployment, as a kubelet would.

The agent gets that Deployment's arguments, its Secret and its ServiceAccount's rights.
"""

import base64
import json
import subprocess
import sys
import time
from pathlib import Path

from rayfleet.render.karmada.names import AGENT, AGENT_NAMESPACE, KUBECONFIG_KEY
from rayfleet.sandbox.api import Api, ApiError
from rayfleet.sandbox.errors import announce
from rayfleet.sandbox.folders import write_private

_POLL_SECONDS = 2

_AgentConfig = tuple[list[str], str]
"""The agent's arguments, and its kubeconfig for the control plane."""


def _desired_config(api: Api) -> _AgentConfig | None:
    deployment = api.get(f"/apis/apps/v1/namespaces/{AGENT_NAMESPACE}/deployments/{AGENT}")
    secret = deployment and api.get(f"/api/v1/namespaces/{AGENT_NAMESPACE}/secrets/{AGENT}")
    if not secret:
        return None
    arguments = deployment["spec"]["template"]["spec"]["containers"][0]["command"][1:]
    return arguments, base64.b64decode(secret["data"][KUBECONFIG_KEY]).decode()


def _spawn(
    wanted: _AgentConfig, admin: Path, program: str, flags: list[str]
) -> subprocess.Popen[bytes]:
    arguments, kubeconfig = wanted
    member, control_plane = admin.with_name("agent-member"), admin.with_name("agent-karmada")
    config = json.loads(admin.read_bytes())
    config["users"][0]["user"]["as"] = f"system:serviceaccount:{AGENT_NAMESPACE}:{AGENT}"
    write_private(member, json.dumps(config))
    write_private(control_plane, kubeconfig)
    announce(f"Starting karmada-agent with {' '.join(arguments)}")
    files = [f"--kubeconfig={member}", f"--karmada-kubeconfig={control_plane}"]
    return subprocess.Popen([program, *arguments, *flags, *files])


def main(url: str, authority: str, token_file: str, admin: str, program: str, *flags: str) -> None:
    api = Api(url, Path(authority), Path(token_file).read_text().partition(",")[0])
    agent, running = None, None
    while True:
        try:
            wanted = _desired_config(api)
        except ApiError:
            wanted = running
        if agent and (wanted != running or agent.poll() is not None):
            agent.kill()
            agent.wait()
            agent = None
        if wanted and not agent:
            agent = _spawn(wanted, Path(admin), program, list(flags))
        running = wanted
        time.sleep(_POLL_SECONDS)


if __name__ == "__main__":
    main(*sys.argv[1:])

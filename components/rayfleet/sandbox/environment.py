"""The variables that point kubectl and pulumi at a sandbox, and at nothing of the user's."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from rayfleet.sandbox.folders import SANDBOX_VARIABLE, write_private
from rayfleet.sandbox.programs import published_plugin
from rayfleet.sandbox.programs.catalogue import PROVIDER

# Public, and for the sandbox alone: stacks/Pulumi.local.yaml holds the salt that goes with it.
PASSPHRASE = "rayfleet-sandbox"

_COMMANDS = ("kubectl", "pulumi")
PROGRAMS = (*_COMMANDS, PROVIDER)

_OVERRIDING = re.compile(r"(PULUMI_|HELM_KUBE|KUBE_|KUBERNETES_(MASTER|SERVICE_))\w*", re.ASCII)


def prepare(folder: Path, programs: Mapping[str, Path]) -> None:
    (folder / "pulumi" / "state").mkdir(parents=True, exist_ok=True)
    write_private(folder / "pulumi" / "passphrase", PASSPHRASE)
    for name in _COMMANDS:
        _link(folder / "bin" / name, programs[name])
    # Pulumi warns at every use of a plugin that it finds on PATH.
    _link(published_plugin.path_in(folder / "pulumi" / "home"), programs[PROVIDER])


def _link(link: Path, program: Path) -> None:
    target = program.resolve()
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(target)


def variables(folder: Path, ambient: Mapping[str, str]) -> dict[str, str]:
    tools = str(folder / "bin")
    others = [
        entry for entry in ambient.get("PATH", os.defpath).split(os.pathsep) if entry != tools
    ]
    return {
        SANDBOX_VARIABLE: str(folder),
        "PATH": os.pathsep.join([tools, *others]),
        "KUBECONFIG": str(folder / "kubeconfig"),
        "KUBECACHEDIR": str(folder / "kubectl"),
        "PULUMI_HOME": str(folder / "pulumi" / "home"),
        "PULUMI_BACKEND_URL": f"file://{folder / 'pulumi' / 'state'}",
        "PULUMI_CONFIG_PASSPHRASE_FILE": str(folder / "pulumi" / "passphrase"),
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        # The one plugin that is needed is there. Pulumi would fetch AWS's as well.
        published_plugin.NO_DOWNLOADS: "true",
    }


def for_subprocess(folder: Path, ambient: Mapping[str, str]) -> dict[str, str]:
    kept = {name: value for name, value in ambient.items() if not _OVERRIDING.fullmatch(name)}
    return kept | variables(folder, ambient)


def shell_exports(folder: Path, ambient: Mapping[str, str]) -> str:
    ours = variables(folder, ambient)
    overriding = sorted(filter(_OVERRIDING.fullmatch, ambient.keys() - ours.keys()))
    lines = [f"unset {name}" for name in overriding]
    lines += (f"export {name}={shlex.quote(value)}" for name, value in ours.items())
    return "\n".join(lines)

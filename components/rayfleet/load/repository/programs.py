"""Runs the user's own helm or kustomize, with no way to the network or to a cluster."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence

from rayfleet.errors import InputError

_LOG_LINE = re.compile(r'^E\d{4} .*? err=["<]?\s*', re.MULTILINE)
TIMEOUT_SECONDS = 60
# Nothing can listen on port 0.
_NOWHERE = "http://127.0.0.1:0"


def rendered_by(*commands: Sequence[str]) -> str:
    """The output of the first command whose program is installed. Raises InputError."""
    for name, *arguments in commands:
        if program := shutil.which(name):
            return _output(name, [program, *arguments])
    raise InputError(f"{commands[0][0]} is not installed.")


def _output(name: str, command: list[str]) -> str:
    with tempfile.TemporaryDirectory() as home:
        # Version managers' wrappers need the rest of the environment.
        environment = os.environ | {
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), _NOWHERE),
            **dict.fromkeys(("NO_PROXY", "no_proxy", "GIT_ALLOW_PROTOCOL"), ""),
            **dict.fromkeys(("HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"), home),
            "KUBECONFIG": os.devnull,
            "KUBERNETES_MASTER": _NOWHERE,
        }
        try:
            result = subprocess.run(
                command,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=TIMEOUT_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"{name} took over {TIMEOUT_SECONDS} s.") from None
        except OSError as error:
            raise InputError(f"{name} cannot be run: {error.strerror}.") from None
    if result.returncode:
        # A newer kubectl wraps its error in a log line, with the time and its process id.
        lines = _LOG_LINE.sub("", result.stderr).strip().splitlines() or ["nothing"]
        said = next((line for line in lines if line.lower().startswith("error")), lines[0]).strip(
            '"'
        )
        raise InputError(f"{name} says: {said[:300].rstrip('.')}.")
    return result.stdout

"""Free loopback ports."""

import random
import socket

from rayfleet.sandbox.errors import SandboxError

LOOPBACK = "127.0.0.1"

# Below the range from which systems number outgoing connections, which could take a port
# between its choice and its use.
_CANDIDATES = range(15000, 30000)
_TRIES = 200


class Ports:
    """Picks a port the first time that its name is asked for."""

    def __init__(self) -> None:
        self.picked: dict[str, int] = {}

    def __getitem__(self, name: str) -> int:
        if name not in self.picked:
            self.picked[name] = self._pick()
        return self.picked[name]

    def _pick(self) -> int:
        for port in random.SystemRandom().choices(_CANDIDATES, k=_TRIES):
            if port not in self.picked.values() and _is_free(port):
                return port
        raise SandboxError(
            f"Found no free port on {LOOPBACK} from {_CANDIDATES[0]} to {_CANDIDATES[-1]}. "
            "Stop what holds them, or allow this user to listen there."
        )


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind((LOOPBACK, port))
        except OSError:
            return False
    return True


def is_listening(port: int, address: str = LOOPBACK) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((address, port)) == 0

"""The private network of a sandbox with real nodes. No link leads out of it.

All of the sandbox's processes run in it. The relay holds it open, and is the only way in.
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rayfleet.sandbox.processes import Command, ProcessTable, module_environment

RELAY = "network-relay"
API_SERVER_ADDRESS = "10.200.0.1"
SERVICE_RANGE = "10.96.0.0/16"
API_SERVICE_ADDRESS = "10.96.0.1"
DNS_ADDRESS = "10.96.0.10"
POD_RANGE = "10.244.0.0/16"
DEVICE = "nodes"

# A veth pair with both ends inside. There is no default route, so other addresses fail at once.
LINKS = f"""\
link set lo up
link add {DEVICE} type veth peer name nowhere
link set {DEVICE} up
link set nowhere up
address add {API_SERVER_ADDRESS}/24 dev {DEVICE}
route add {SERVICE_RANGE} dev {DEVICE} src {API_SERVER_ADDRESS}
"""

_CLONE_NEWNET = 0x40000000
_OWN = Path("/proc/thread-self/ns/net")


def node_address(index: int) -> str:
    return f"10.200.0.{10 + index}"


def pod_range(index: int) -> str:
    return f"10.244.{index}.0/24"


def create(processes: ProcessTable, port: int) -> None:
    """Creates the network, and relays `port` on the machine's loopback to that port inside."""
    arguments = [sys.executable, "-m", f"{__package__}.relay", str(port)]
    processes.start(Command(RELAY, arguments, module_environment()))
    processes.wait_until(lambda: _namespace(processes), RELAY)


@contextmanager
def entered(processes: ProcessTable) -> Iterator[None]:
    """Moves this thread in, with the sockets, threads and processes that it makes meanwhile.

    It does nothing in a sandbox with simulated nodes, which has no network of its own.
    """
    if not (namespace := _namespace(processes)):
        yield
        return
    with _OWN.open("rb") as outside, namespace.open("rb") as inside:
        _call("setns", inside.fileno(), _CLONE_NEWNET)
        try:
            yield
        finally:
            _call("setns", outside.fileno(), _CLONE_NEWNET)


def leave_for_new_network() -> None:
    _call("unshare", _CLONE_NEWNET)


def _namespace(processes: ProcessTable) -> Path | None:
    """The network's namespace file, or None if there is none or this thread is in it."""
    if not (relay := processes.find(RELAY)):
        return None
    namespace = Path(f"/proc/{relay.pid}/ns/net")
    try:
        return None if namespace.samefile(_OWN) else namespace
    except FileNotFoundError:
        return None


def _call(function: str, *arguments: int) -> None:
    """Calls libc, because the os module has setns and unshare only from Python 3.12."""
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

"""Carries connections from a port on the machine's loopback into a new, private network."""

import socket
import sys
from contextlib import suppress
from threading import Thread

from rayfleet.sandbox.ports import LOOPBACK
from rayfleet.sandbox.real.network import leave_for_new_network


def main(port: int) -> None:
    # A socket stays in the network where it was made.
    listener = socket.create_server((LOOPBACK, port))
    leave_for_new_network()
    while True:
        Thread(target=_carry, args=(listener.accept()[0], port), daemon=True).start()


def _carry(client: socket.socket, port: int) -> None:
    with suppress(OSError), client, socket.create_connection((LOOPBACK, port)) as server:
        requests = Thread(target=_copy, args=(client, server), daemon=True)
        requests.start()
        _copy(server, client)
        requests.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(2**18):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    main(int(sys.argv[1]))

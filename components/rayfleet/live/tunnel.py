"""One TCP connection to a pod's port, through the API server's WebSocket."""

import io
from contextlib import suppress
from typing import Any

import websocket

_DATA, _ERRORS = 0, 1
_FRAME_BYTES = 2**16


class Tunnel:
    """It has as much of a socket's interface as HTTP and WebSocket clients use.

    Each frame starts with its channel's number, and the first of each channel names the port.
    """

    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._unopened = {_DATA, _ERRORS}
        self._received = b""

    def recv(self, size: int) -> bytes:
        while not self._received:
            try:
                opcode, frame = self._connection.recv_data()
            except websocket.WebSocketTimeoutException:
                raise TimeoutError from None
            except websocket.WebSocketException:
                return b""
            if opcode == websocket.ABNF.OPCODE_CLOSE:
                return b""
            if not frame:
                continue
            if frame[0] in self._unopened:
                self._unopened.remove(frame[0])
            elif frame[0] == _ERRORS:
                raise ConnectionResetError
            else:
                self._received = frame[1:]
        data, self._received = self._received[:size], self._received[size:]
        return data

    def send(self, data: bytes) -> int:
        try:
            for start in range(0, len(data), _FRAME_BYTES):
                self._connection.send_binary(bytes([_DATA]) + data[start : start + _FRAME_BYTES])
        except websocket.WebSocketException:
            raise ConnectionResetError from None
        return len(data)

    sendall = send

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(_Reader(self))

    def gettimeout(self) -> float | None:
        seconds: float | None = self._connection.gettimeout()
        return seconds

    def settimeout(self, seconds: float | None) -> None:
        self._connection.settimeout(seconds)

    def close(self) -> None:
        with suppress(OSError):
            self._connection.abort()
        self._connection.shutdown()


class _Reader(io.RawIOBase):
    def __init__(self, tunnel: Tunnel) -> None:
        self._tunnel = tunnel

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._tunnel.recv(len(buffer))
        buffer[: len(data)] = data
        return len(data)

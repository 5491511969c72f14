"""A loopback port that leads to a Ray dashboard, and signs a browser in.

A browser gets its address on a command line, so the address holds a code that works once, and
the token only arrives as the cookie that Ray reads. Other local programs and web pages have no
such cookie, and Ray refuses them.
"""

import secrets
import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import closing, suppress

from rayfleet.errors import RayfleetError
from rayfleet.live.dashboard import Dashboard
from rayfleet.live.tunnel import Tunnel

_SIGN_IN = "/rayfleet/sign-in/"
_COOKIE = "ray-authentication-token"
_BYTES = 2**16


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True
    request_queue_size = 64

    def __init__(
        self, port: int, dashboard: Dashboard, page: str, on_sign_in: Callable[[], None]
    ) -> None:
        super().__init__(("127.0.0.1", port), _Connection)
        self.dashboard, self._page, self._on_sign_in = dashboard, page, on_sign_in
        self._code, self._lock = secrets.token_urlsafe(), threading.Lock()

    @property
    def link(self) -> str:
        path = _SIGN_IN + self._code if self.dashboard.token else self._page
        return f"http://127.0.0.1:{self.server_address[1]}{path}"

    def sign_in(self, code: bytes) -> bytes:
        with self._lock:
            if not secrets.compare_digest(code, self._code.encode()):
                return _response("403 Forbidden", "This link is used up. Take the newest one.")
            self._code = secrets.token_urlsafe()
        self._on_sign_in()
        cookie = f"Set-Cookie: {_COOKIE}={self.dashboard.token}; Path=/; HttpOnly; SameSite=Strict"
        return _response("303 See Other", "", f"Location: {self._page}", cookie)


class _Connection(socketserver.BaseRequestHandler):
    server: Relay

    def handle(self) -> None:
        with suppress(OSError):
            first: bytes = self.request.recv(_BYTES)
            if (rest := first.removeprefix(f"GET {_SIGN_IN}".encode())) != first:
                self.request.sendall(self.server.sign_in(rest.partition(b" ")[0]))
            elif first:
                self._forward(first)

    def _forward(self, first: bytes) -> None:
        try:
            tunnel = self.server.dashboard.connect()
        except RayfleetError as error:
            self.request.sendall(_response("502 Bad Gateway", f"rayfleet: {error}"))
            return
        with closing(tunnel):
            tunnel.settimeout(None)
            tunnel.sendall(first)
            threading.Thread(target=self._return_answers, args=[tunnel], daemon=True).start()
            while data := self.request.recv(_BYTES):
                tunnel.sendall(data)

    def _return_answers(self, tunnel: Tunnel) -> None:
        with suppress(OSError):
            while data := tunnel.recv(_BYTES):
                self.request.sendall(data)
        with suppress(OSError):
            self.request.shutdown(socket.SHUT_RDWR)


def _response(status: str, text: str, *headers: str) -> bytes:
    usual = ("Content-Type: text/plain", "Cache-Control: no-store", "Connection: close")
    return "\r\n".join((f"HTTP/1.1 {status}", *usual, *headers, "", text)).encode()

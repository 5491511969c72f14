"""A Ray cluster's HTTP API, through a forwarded port, with the cluster's token."""

import base64
import http.client
import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

import websocket

from rayfleet.conventions.labels import RAY_CLUSTER_LABEL, RAY_NODE_TYPE_LABEL
from rayfleet.errors import RayfleetError
from rayfleet.live.api import UnreachableError
from rayfleet.live.observation import at, is_leaving
from rayfleet.live.redaction import MASK
from rayfleet.live.session import Session
from rayfleet.live.tunnel import Tunnel
from rayfleet.render.bundle import Data
from rayfleet.render.ray.ports import HEAD_PORTS

_TOKEN_VARIABLE = "RAY_AUTH_TOKEN"
_QUIET_SECONDS = 300


class RayApiError(RayfleetError):
    """Ray has answered, with a failure."""


@dataclass(frozen=True)
class Dashboard:
    session: Session
    pod: str
    port: int
    token: str | None = field(repr=False)

    @classmethod
    def of(cls, session: Session, cluster: str) -> Self | None:
        """None while the RayCluster has no head that runs."""
        selector = f"{RAY_CLUSTER_LABEL}={cluster},{RAY_NODE_TYPE_LABEL}=head"
        for pod in session.items("v1", "Pod", session.namespace, label_selector=selector):
            if at(pod, "status", "phase") == "Running" and not is_leaving(pod):
                ray = pod["spec"]["containers"][0]
                ports = {port.get("name"): port["containerPort"] for port in ray.get("ports", ())}
                port = ports.get("dashboard", HEAD_PORTS["dashboard"])
                return cls(session, pod["metadata"]["name"], port, _token(session, ray))
        return None

    def connect(self) -> Tunnel:
        return self.session.tunnel(self.pod, self.port)

    def get(self, path: str, seconds: float = 20) -> Any:
        """Its JSON, or None if there is no such thing."""
        return self.call("GET", path, seconds=seconds)

    def call(
        self, method: str, path: str, body: bytes | Data | None = None, seconds: float = 120
    ) -> Any:
        text = self.text(method, path, body, seconds)
        return None if text is None else json.loads(text or "{}")

    def text(
        self, method: str, path: str, body: bytes | Data | None = None, seconds: float = 120
    ) -> str | None:
        content = json.dumps(body).encode() if isinstance(body, dict) else body
        with self._tunnel(seconds) as tunnel:
            connection = http.client.HTTPConnection("localhost", self.port)
            connection.sock = tunnel
            connection.request(method, path, content, self._headers())
            # `getresponse` may close the socket early, which only a real one survives.
            response = http.client.HTTPResponse(tunnel, method=method)
            response.begin()
            text = response.read().decode(errors="replace")
        if response.status == 404:
            return None
        if response.status >= 300:
            last_line = self.masked(text).strip().rpartition("\n")[2]
            raise RayApiError(f"Ray on {self.pod} answered {response.status}: {last_line}")
        return text

    def messages(self, path: str) -> Iterator[str]:
        """Those of a WebSocket, until Ray closes it."""
        with self._tunnel(_QUIET_SECONDS) as tunnel:
            url = f"ws://localhost:{self.port}{path}"
            stream = websocket.create_connection(
                url, _QUIET_SECONDS, socket=tunnel, header=self._headers(), suppress_origin=True
            )
            while (message := stream.recv_data())[0] != websocket.ABNF.OPCODE_CLOSE:
                yield message[1].decode(errors="replace")

    def masked(self, text: str) -> str:
        return text.replace(self.token, MASK) if self.token else text

    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    @contextmanager
    def _tunnel(self, seconds: float) -> Iterator[Any]:
        with closing(self.connect()) as tunnel:
            tunnel.settimeout(seconds)
            try:
                yield tunnel
            except (OSError, http.client.HTTPException, websocket.WebSocketException) as error:
                cause = type(error).__name__
                raise UnreachableError(f"Ray on {self.pod} does not answer ({cause})") from None


def _token(session: Session, container: Data) -> str | None:
    for variable in container.get("env", ()):
        if variable["name"] != _TOKEN_VARIABLE:
            continue
        if not (source := at(variable, "valueFrom", "secretKeyRef")):
            return str(variable.get("value", "")).strip()
        secret = session.get("v1", "Secret", session.namespace, source["name"])
        return base64.b64decode(at(secret, "data", source["key"]) or "").decode().strip()
    return None

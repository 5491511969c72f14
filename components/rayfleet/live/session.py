"""A user's connection to one namespace: it also writes, streams logs and forwards ports."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

import urllib3
import websocket
from kubernetes.stream.ws_client import create_websocket

from rayfleet.errors import RayfleetError
from rayfleet.live.api import (
    ApiServer,
    ForbiddenError,
    UnreachableError,
    answer_in,
    explained,
    plural,
)
from rayfleet.live.kubeconfig import context_namespace
from rayfleet.live.observation import Target
from rayfleet.live.tunnel import Tunnel
from rayfleet.render.bundle import Data

_SECONDS = 20
# A connection that dies without a word is noticed after this much silence.
_QUIET_LOG_SECONDS = 30


class RefusedError(RayfleetError):
    """The API server will not take the object, or the request, as it is."""


class ConflictError(RefusedError):
    """The object is missing, or is there already, or has changed."""


class Session(ApiServer):
    def __init__(self, kubeconfig: str | None, context: str | None, namespace: str | None) -> None:
        super().__init__(kubeconfig, context)
        self.namespace = namespace or context_namespace(kubeconfig, context)
        self._client = self._core.api_client
        self.address: str = self._client.configuration.host
        # The library would wait for ever for a tunnel's handshake.
        websocket.setdefaulttimeout(_SECONDS)

    def create(self, body: Data) -> Data:
        target = Target.of(body)
        return self._write("create", "POST", target, _path(target).rpartition("/")[0], body)

    def apply(self, body: Data, manager: str) -> Data:
        """Server-side: it creates the object, or adds these fields to other managers'."""
        target = Target.of(body)
        path = f"{_path(target)}?{urlencode({'fieldManager': manager})}"
        return self._write("write", "PATCH", target, path, body, "application/apply-patch+yaml")

    def patch(self, body: Data, operations: list[Data]) -> Data:
        """A JSON Patch."""
        target, kind = Target.of(body), "application/json-patch+json"
        return self._write("patch", "PATCH", target, _path(target), operations, kind)

    def delete(self, body: Data, *, unless_changed: bool = False) -> None:
        """With all that it owns. Another object of the same name is left alone."""
        target = Target.of(body)
        keys = ("uid", "resourceVersion") if unless_changed else ("uid",)
        options = {
            "propagationPolicy": "Background",
            "preconditions": {key: body["metadata"][key] for key in keys},
        }
        with suppress(ConflictError):
            self._write("delete", "DELETE", target, _path(target), options)

    def user(self) -> str | None:
        review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
        with suppress(ForbiddenError, RefusedError):
            answer = self.create(review | {"metadata": {"name": ""}})
            return str(answer["status"]["userInfo"]["username"])
        return None

    def log_lines(self, pod: str, container: str, **options: str) -> Iterator[bytes]:
        """Each line starts with its time. Raises RefusedError if the log is not there."""
        query = urlencode({"container": container, "timestamps": "true", **options})
        path = f"{_path(Target('v1', 'Pod', self.namespace, pod))}/log?{query}"
        timeout = urllib3.Timeout(connect=_SECONDS, read=_QUIET_LOG_SECONDS)
        response = self._request("get pods/log", "GET", path, timeout=timeout)
        try:
            with explained("get pods/log"):
                yield from response
        finally:
            response.close()

    def tunnel(self, pod: str, port: int) -> Tunnel:
        path = f"{_path(Target('v1', 'Pod', self.namespace, pod))}/portforward?ports={port}"
        headers = self._credentials() | {"sec-websocket-protocol": "v4.channel.k8s.io"}
        url = self.address.replace("http", "ws", 1) + path
        try:
            return Tunnel(create_websocket(self._client.configuration, url, headers))
        except (websocket.WebSocketException, OSError) as error:
            if getattr(error, "status_code", None) == 403:
                raise ForbiddenError("These credentials may not use pods/portforward.") from None
            cause = getattr(error, "status_code", None) or type(error).__name__
            raise UnreachableError(f"no port of pod {pod} can be forwarded ({cause})") from None

    def _write(
        self,
        verb: str,
        method: str,
        target: Target,
        path: str,
        body: Data | list[Data],
        content_type: str = "application/json",
    ) -> Data:
        action = f"{verb} {plural(target.kind)}"
        options = {"body": json.dumps(body, ensure_ascii=False).encode(), "timeout": _SECONDS}
        response = self._request(action, method, path, content_type, **options)
        with explained(action):
            answer: Data = answer_in(response)
        return answer

    def _request(
        self, action: str, method: str, path: str, content_type: str = "*/*", **options: Any
    ) -> Any:
        """The library's generated methods differ between its releases in content types and
        streaming, and drop the server's reason for a refusal."""
        headers = self._credentials() | {"Content-Type": content_type}
        with explained(action):
            response = self._client.rest_client.pool_manager.request(
                method, self.address + path, headers=headers, preload_content=False, **options
            )
            if response.status < 300:
                return response
            reason = response.reason
            with suppress(ValueError, KeyError, TypeError):
                reason = json.loads(response.data)["message"]
        if response.status == 401:
            raise UnreachableError("the API server does not accept the credentials")
        if response.status == 403 and " cannot " in reason and reason.count("User "):
            raise ForbiddenError(f"These credentials may not {action}.")
        if response.status == 429 or response.status >= 500:
            raise UnreachableError(f"the API server answered {response.status}: {reason}")
        kind = ConflictError if response.status in (404, 409) else RefusedError
        raise kind(f"The cluster refused to {action}: {reason}")

    def _credentials(self) -> dict[str, str]:
        """Anew for each call, so that a credential plugin's token is renewed."""
        settings = self._client.configuration.auth_settings().values()
        return {one["key"]: one["value"] for one in settings if one["value"]}


def _path(target: Target) -> str:
    root = "apis" if "/" in target.api_version else "api"
    within = f"/namespaces/{quote(target.namespace, safe='')}" if target.namespace else ""
    name = quote(target.name, safe="")
    return f"/{root}/{target.api_version}{within}/{plural(target.kind)}/{name}"

"""Read-only calls to one API server, with objects as plain data and failures in plain words."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import urllib3
from kubernetes import client

from rayfleet.errors import RayfleetError
from rayfleet.live.kubeconfig import api_client
from rayfleet.render.bundle import Data

_REQUEST_SECONDS = 20
_UNAUTHORIZED, _FORBIDDEN, _NOT_FOUND = 401, 403, 404


class UnreachableError(RayfleetError):
    """A call failed for a reason that may pass."""


class UntrustedError(UnreachableError):
    """The server's certificate was refused."""


class ForbiddenError(RayfleetError):
    """The credentials may not make this call."""


class ApiServer:
    def __init__(self, kubeconfig: str | None, context: str | None) -> None:
        api = api_client(kubeconfig, context)
        self._core = client.CoreV1Api(api)
        # It serves every named group, the built-in ones too.
        self._grouped = client.CustomObjectsApi(api)

    def get(self, api_version: str, kind: str, namespace: str | None, name: str) -> Data | None:
        """None if there is no such object, or no such kind."""
        with explained(f"get {plural(kind)}"):
            return answer_in(self._call("get", api_version, kind, namespace, name))
        return None

    def items(
        self, api_version: str, kind: str, namespace: str | None, **selectors: str
    ) -> list[Data]:
        with explained(f"list {plural(kind)}"):
            found = answer_in(self._call("list", api_version, kind, namespace, **selectors))
            return [{"apiVersion": api_version, "kind": kind} | item for item in found["items"]]
        return []

    def watch_pods(self, namespace: str, selector: str, seconds: int) -> Iterator[Data]:
        """Each pod as it is now, and then every state that it passes through in `seconds`."""
        options = {"label_selector": selector, "watch": True, "timeout_seconds": seconds}
        with explained("watch pods"):
            for line in self._call("list", "v1", "Pod", namespace, **options):
                if (change := json.loads(line))["type"] != "ERROR":
                    yield change["object"]

    def log(self, namespace: str, pod: str, container: str, lines: int, *, previous: bool) -> str:
        """Its last lines. Empty if the pod is gone."""
        options = {"container": container, "tail_lines": lines, "previous": previous}
        with explained("get pods/log"):
            data: bytes = self._call("get", "v1", "PodLog", namespace, pod, **options).data
            return data.decode(errors="replace")
        return ""

    def _call(
        self,
        verb: str,
        api_version: str,
        kind: str,
        namespace: str | None,
        *name: str,
        **options: Any,
    ) -> Any:
        options |= {"_preload_content": False, "_request_timeout": _REQUEST_SECONDS}
        within = [namespace] if namespace else []
        group, _, version = api_version.rpartition("/")
        if group:
            scope = "namespaced" if namespace else "cluster"
            method = getattr(self._grouped, f"{verb}_{scope}_custom_object")
            return method(group, version, *within, plural(kind), *name, **options)
        noun = "namespaced" * bool(namespace) + re.sub("([A-Z])", r"_\1", kind).lower()
        call = f"{'read' if verb == 'get' else verb}_{noun.lstrip('_')}"
        method = getattr(self._core, call, None) or getattr(
            self._core, f"{call}_for_all_namespaces"
        )
        return method(*name, *within, **options)


@cache
def connect(kubeconfig: str | None, context: str | None) -> ApiServer:
    """One for each cluster: a kubeconfig's credential plugin takes a second to run."""
    return ApiServer(kubeconfig, context)


def answer_in(response: Any) -> Data:
    with suppress(ValueError):
        if isinstance(answer := json.loads(response.data), dict):
            return answer
    raise UnreachableError("what answers there is no API server, perhaps a proxy's login page")


def plural(kind: str) -> str:
    singular = kind.lower()
    return re.sub("(?<![aeiou])y$", "ie", singular) + ("es" if singular.endswith("s") else "s")


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Swallows "not found". The library's own errors print whole responses."""
    try:
        yield
    except client.ApiException as error:
        if error.status == _NOT_FOUND:
            return
        if error.status == _FORBIDDEN:
            raise ForbiddenError(f"These credentials may not {action}.") from None
        if error.status == _UNAUTHORIZED:
            raise UnreachableError("the API server does not accept the credentials") from None
        if not error.status:
            raise _connection_error(error.__context__ or error) from None
        raise UnreachableError(f"the API server answered {error.status} {error.reason}") from None
    except urllib3.exceptions.HTTPError as error:
        raise _connection_error(error) from None


def _connection_error(error: BaseException) -> UnreachableError:
    cause = getattr(error, "reason", None) or error
    if not isinstance(cause, urllib3.exceptions.SSLError):
        return UnreachableError(f"the API server does not answer ({type(cause).__name__})")
    kind = UntrustedError if "CERTIFICATE_VERIFY_FAILED" in str(cause) else UnreachableError
    return kind(f"TLS with the API server failed: {cause}")

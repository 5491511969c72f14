"""The few Kubernetes calls that the sandbox makes. The official client is slow to import."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import requests

from rayfleet.sandbox.errors import SandboxError

FIELD_MANAGER = "rayfleet-sandbox"
_TIMEOUT_SECONDS = 60
_PROBE_TIMEOUT_SECONDS = 10


class ApiError(SandboxError):
    """The API server did not answer, or refused."""


class Api:
    def __init__(self, url: str, authority: Path, token: str) -> None:
        self._url = url
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.verify = str(authority)
        self._session.headers["Authorization"] = f"Bearer {token}"

    def answers(self, path: str) -> bool:
        try:
            return self._session.get(self._url + path, timeout=_PROBE_TIMEOUT_SECONDS).ok
        except OSError:
            return False

    def get(self, path: str, headers: dict[str, str] | None = None) -> Any:
        """The object at `path`, or None if it does not exist."""
        response = self._send("GET", path, tolerated=404, headers=headers)
        return response.json() if response.ok else None

    def text(self, path: str) -> str:
        return self._send("GET", path).content.decode(errors="replace")

    def items(self, path: str) -> list[dict[str, Any]]:
        return list((self.get(path) or {}).get("items", ()))

    def create(self, collection: str, body: dict[str, Any] | bytes) -> None:
        """Creates the object, unless it exists."""
        self._send(
            "POST",
            f"{collection}?fieldManager={FIELD_MANAGER}",
            tolerated=409,
            data=body if isinstance(body, bytes) else json.dumps(body),
            headers={"Content-Type": "application/json"},
        )

    def admits(self, collection: str, body: dict[str, Any]) -> bool:
        """Whether the object could be created now. Nothing is stored."""
        try:
            self._send("POST", f"{collection}?dryRun=All", tolerated=409, json=body)
        except ApiError:
            return False
        return True

    def apply(self, collection: str, body: dict[str, Any]) -> None:
        self._send(
            "PATCH",
            f"{collection}/{body['metadata']['name']}?fieldManager={FIELD_MANAGER}&force=true",
            data=json.dumps(body),
            headers={"Content-Type": "application/apply-patch+yaml"},
        )

    def patch(self, path: str, changes: dict[str, Any]) -> None:
        headers = {"Content-Type": "application/merge-patch+json"}
        self._send("PATCH", path, data=json.dumps(changes), headers=headers)

    def delete(self, path: str) -> None:
        self._send("DELETE", f"{path}?gracePeriodSeconds=0", tolerated=404)

    def watch(self, collection: str, name: str) -> Iterator[dict[str, Any]]:
        """Events of one object, starting with its present state, for a limited time."""
        query = {
            "watch": "true",
            "fieldSelector": f"metadata.name={name}",
            "timeoutSeconds": str(_TIMEOUT_SECONDS - 10),
        }
        with self._send("GET", collection, params=query, stream=True) as response:
            yield from map(json.loads, filter(None, response.iter_lines(chunk_size=None)))

    def _send(
        self, method: str, path: str, tolerated: int | None = None, **options: Any
    ) -> requests.Response:
        try:
            response = self._session.request(
                method, self._url + path, timeout=_TIMEOUT_SECONDS, **options
            )
        except OSError:
            raise ApiError(
                f"The sandbox's API server at {self._url} does not answer. "
                "Run `rayfleet sandbox up` to start it again."
            ) from None
        if not response.ok and response.status_code != tolerated:
            raise ApiError(f"The sandbox's API server refused {method} {path}: {_why(response)}")
        return response


def _why(response: requests.Response) -> str:
    try:
        return str(response.json()["message"])
    except (ValueError, KeyError):
        return f"status {response.status_code}"

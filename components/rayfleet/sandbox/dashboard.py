"""A stand-in for Ray's job API, so that a RayJob on simulated nodes ends when its submitter does.

KubeRay reaches it as its HTTP proxy, so a request names the head's Service.
"""

import json
import sys
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from rayfleet.sandbox.api import Api, ApiError
from rayfleet.sandbox.ports import LOOPBACK

_JOBS = "/api/jobs/"


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, api: Api, names: dict[tuple[str, str], str], *arguments: Any) -> None:
        self._api, self._names = api, names
        super().__init__(*arguments)

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        namespace = (address.hostname or "").partition(".")[2].partition(".")[0]
        job_id = address.path.removeprefix(_JOBS)
        try:
            status = self._status(namespace, job_id) if address.path.startswith(_JOBS) else None
        except ApiError:
            return self._answer(503, {})
        return self._answer(200 if status else 404, {"submission_id": job_id, "status": status})

    def do_POST(self) -> None:
        """KubeRay stops a job before it deletes it."""
        self._answer(200 if self.path.endswith("/stop") else 404, {"stopped": True})

    def log_message(self, *_: Any) -> None:
        pass

    def _status(self, namespace: str, job_id: str) -> str | None:
        if (namespace, job_id) not in self._names:
            for job in self._api.items(f"/apis/ray.io/v1/namespaces/{namespace}/rayjobs"):
                self._names[namespace, job.get("status", {}).get("jobId")] = job["metadata"]["name"]
        if not (name := self._names.get((namespace, job_id))):
            return None
        submitter = self._api.get(f"/apis/batch/v1/namespaces/{namespace}/jobs/{name}") or {}
        counts = submitter.get("status", {})
        if counts.get("succeeded"):
            return "SUCCEEDED"
        return "FAILED" if counts.get("failed") else "RUNNING"

    def _answer(self, code: int, body: object) -> None:
        content = json.dumps(body).encode()
        self.send_response(code)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


def main(url: str, authority: str, token_file: str, port: str) -> None:
    api = Api(url, Path(authority), Path(token_file).read_text().partition(",")[0])
    HTTPServer((LOOPBACK, int(port)), partial(_Handler, api, {})).serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])

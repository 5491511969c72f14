"""Runs in a job's submitter pod, on Ray's image: uploads the folder, submits, prints the log.

It exits with 0 however the job ends. KubeRay then takes the outcome from Ray and deletes the
cluster, whereas a failure would only start this again.
"""

from __future__ import annotations

import asyncio
import json
import os
import re
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import aiohttp

ENDED = ("SUCCEEDED", "FAILED", "STOPPED")
SILENT_HEAD_SECONDS = 300
# Ray returns a whole log in one piece, which must fit in this pod's memory.
MOST_REREAD_CHARACTERS = 2**24


class GaveUpError(Exception):
    pass


class Submitter:
    def __init__(self, http: aiohttp.ClientSession, order: dict[str, Any], token: str) -> None:
        self.http, self.order, self.token = http, order, token
        self.id = os.environ["RAY_JOB_SUBMISSION_ID"]
        self.path = f"/api/jobs/{self.id}"
        self.printed = 0

    async def run(self) -> None:
        # A pod that replaces this one finds the job there.
        if await self.call("GET", self.path) is None:
            if "package" in self.order:
                await self.provide_folder(self.order["package"], Path(self.order["file"]))
            await self.submit()
        while True:
            await self.tail()
            has_ended = await self.status() in ENDED
            if self.printed < MOST_REREAD_CHARACTERS:
                with suppress(GaveUpError):
                    self.show(await self.whole_log(), 0)
            if has_ended:
                return
            await asyncio.sleep(5)

    async def provide_folder(self, package: str, file: Path) -> None:
        seconds = self.order["upload_seconds"]
        deadline = time.monotonic() + seconds
        while await self.call("GET", package) is None:
            if file.exists():
                await self.call("PUT", package, data=file.read_bytes())
                return
            if time.monotonic() > deadline:
                raise GaveUpError(
                    f"the folder did not arrive within {seconds} s. A large one is uploaded when "
                    "the cluster starts, and `rayfleet submit` must run until then."
                )
            await asyncio.sleep(0.5)

    async def submit(self) -> None:
        for attempts_left in range(10, -1, -1):
            try:
                await self.call(
                    "POST", "/api/jobs/", json={**self.order["body"], "submission_id": self.id}
                )
                return
            except GaveUpError:
                # An answer may have been lost, or the head's agent may not be up yet.
                if await self.call("GET", self.path) is not None:
                    return
                if not attempts_left:
                    raise
                await asyncio.sleep(1)

    async def status(self) -> str:
        if (job := await self.call("GET", self.path)) is None:
            raise GaveUpError("the head has restarted, and the job went with it.")
        return str(job["status"])

    async def tail(self) -> None:
        """Ray sends the log from its start."""
        position = 0
        try:
            async with self.http.ws_connect(
                f"{self.path}/logs/tail", max_msg_size=0, heartbeat=120
            ) as stream:
                async for message in stream:
                    if message.type == aiohttp.WSMsgType.TEXT:
                        self.show(message.data, position)
                        position += len(message.data)
        except (aiohttp.ClientError, asyncio.TimeoutError, OSError):  # noqa: UP041
            return

    async def whole_log(self) -> str:
        """At a byte that is no UTF-8, Ray's job API fails and its stream ends. Its file API reads
        on, but leaves the line ends as they are."""
        with suppress(GaveUpError):
            answer = await self.call("GET", f"{self.path}/logs", seconds=0) or {}
            return str(answer.get("logs", ""))
        node = (await self.call("GET", self.path) or {}).get("driver_node_id")
        path = f"/api/v0/logs/file?lines=-1&node_id={node}&submission_id={self.id}"
        return re.sub("\r\n?", "\n", await self.call("GET", path, seconds=0) or "")

    def show(self, text: str, position: int) -> None:
        new = text[max(self.printed - position, 0) :]
        self.printed += len(new)
        self.write(new)

    def write(self, text: str) -> None:
        masked = text.replace(self.token, "[secret]") if self.token else text
        sys.stdout.buffer.write(masked.encode(errors="replace"))
        sys.stdout.buffer.flush()

    async def call(
        self, method: str, path: str, seconds: int = SILENT_HEAD_SECONDS, **options: Any
    ) -> Any:
        """Ray's answer, or None if there is no such thing."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                async with self.http.request(method, path, **options) as response:
                    text = await response.text("utf-8", "replace")
                if response.status == 404:
                    return None
                if response.status < 300:
                    return json.loads(text) if "json" in response.content_type else text
                failure = f"Ray answered {response.status}: " + text.strip().rpartition("\n")[2]
                if response.status < 500 or method == "POST":
                    raise GaveUpError(failure)
            except (aiohttp.ClientError, asyncio.TimeoutError, OSError) as error:  # noqa: UP041
                failure = f"the head does not answer ({type(error).__name__})."
            if time.monotonic() > deadline:
                raise GaveUpError(failure)
            await asyncio.sleep(1)


async def main() -> None:
    token = os.environ.get("RAY_AUTH_TOKEN", "").strip()
    async with aiohttp.ClientSession(
        "http://" + os.environ["RAY_DASHBOARD_ADDRESS"],
        headers={"Authorization": f"Bearer {token}"} if token else {},
        timeout=aiohttp.ClientTimeout(sock_connect=10, sock_read=SILENT_HEAD_SECONDS),
    ) as http:
        submitter = Submitter(http, json.loads(os.environ["RAYFLEET_ORDER"]), token)
        try:
            await submitter.run()
        except GaveUpError as error:
            submitter.write(f"rayfleet: {error}\n")


if __name__ == "__main__":
    # A container's first process ignores TERM unless it has a handler.
    signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))
    asyncio.run(main())

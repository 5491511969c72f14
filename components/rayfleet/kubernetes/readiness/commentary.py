"""Says what the Kubernetes provider or Helm is waiting for, while it waits.

Their own waits end with "timed out" or "0/1 Pods ready". So the program looks at the cluster for as
long as such a resource is being deployed. This adds no resource, and never fails a deploy.
"""

import asyncio
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pulumi
from pulumi.runtime.mocks import MockMonitor
from pulumi.runtime.settings import get_monitor

from rayfleet.errors import RayfleetError
from rayfleet.kubernetes.connection import Connection, api_server_of
from rayfleet.live.observation import Target

if TYPE_CHECKING:
    from rayfleet.live.commentator import Commentator

_POLL_SECONDS = 10
# The event loop holds its tasks only weakly.
_running: set[asyncio.Task[None]] = set()


def explain_wait(
    resource: pulumi.Resource,
    subject: Target,
    connection: Connection,
    opts: pulumi.ResourceOptions,
    where: str = "",
) -> None:
    """`opts` are the resource's. `where` names the cluster, if it is not the resource's own."""
    if pulumi.runtime.is_dry_run() or isinstance(get_monitor(), MockMonitor):
        return

    async def comment() -> None:
        deployed = asyncio.ensure_future(resource.urn.future())
        needs = opts.depends_on if isinstance(opts.depends_on, list) else []
        urns = [need.urn for need in needs if isinstance(need, pulumi.Resource)]
        await pulumi.Output.all(*urns).future()
        settings: Any = await pulumi.Output.from_input(connection.props()).future()
        if settings["renderDirectory"]:
            return
        start = time.monotonic()
        commentator: Commentator | None = None
        while not (await asyncio.wait([deployed], timeout=_POLL_SECONDS))[0]:
            with suppress(RayfleetError):
                commentator = commentator or await asyncio.to_thread(
                    _commentator, settings, subject, where
                )
                for line in await asyncio.to_thread(commentator.news, time.monotonic() - start):
                    pulumi.log.info(line, opts.parent)

    task = asyncio.ensure_future(comment())
    _running.add(task)
    task.add_done_callback(_forget)


def _commentator(settings: dict[str, Any], subject: Target, where: str) -> "Commentator":
    # The client is slow to import, and most resources are done before the first poll.
    from rayfleet.live.commentator import Commentator

    return Commentator(api_server_of(settings), subject, where)


def _forget(task: asyncio.Task[None]) -> None:
    _running.discard(task)
    # The engine has already reported a failed dependency, which ends the task with its error.
    if not task.cancelled() and (error := task.exception()):
        pulumi.log.debug(f"No more is said about a wait: {type(error).__name__}")

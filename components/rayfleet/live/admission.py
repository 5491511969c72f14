"""Waits until an admission webhook answers, by dry runs of a write that it judges."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus

import urllib3
from kubernetes import client

from rayfleet.errors import RayfleetError
from rayfleet.live.diagnosis.obstacle import Obstacle
from rayfleet.live.kubeconfig import api_client
from rayfleet.live.progress import Progress
from rayfleet.render.bundle import Data

_POLL_SECONDS = 1
# After an upgrade, the webhook's old pod can answer for a moment before the new one listens.
_ANSWERS_IN_A_ROW = 3
# Longer than the 30 s for which the API server can wait for a webhook.
_REQUEST = {"_preload_content": False, "_request_timeout": 40}
_TOO_EARLY = (HTTPStatus.NOT_FOUND, HTTPStatus.TOO_MANY_REQUESTS)


def dry_run(kubeconfig: str | None, context: str | None, body: Data) -> Callable[[], str | None]:
    """A function that gives why the API server could not judge `body`, or None.

    A denial is a verdict too. And if this client cannot reach the API server, there is nothing to
    wait for: the provider may, and says why if it does not.
    """
    api = client.CustomObjectsApi(api_client(kubeconfig, context))
    group, version = body["apiVersion"].split("/")
    within = [namespace] if (namespace := body["metadata"].get("namespace")) else []
    create = api.create_namespaced_custom_object if within else api.create_cluster_custom_object
    plural = f"{body['kind'].lower()}s"

    def attempt() -> str | None:
        try:
            create(group, version, *within, plural, body, dry_run="All", **_REQUEST).read()
        except client.ApiException as error:
            if (
                error.status in _TOO_EARLY
                or (error.status or 0) >= HTTPStatus.INTERNAL_SERVER_ERROR
            ):
                return _message(error)
        except urllib3.exceptions.HTTPError:
            pass
        return None

    return attempt


def wait_for_webhook(
    obstacle: Callable[[], str | None],
    webhook: str,
    timeout: float,
    say: Callable[[str], None] = print,
) -> None:
    start, answers, progress = time.monotonic(), 0, Progress(webhook, int(timeout))
    while True:
        cause = obstacle()
        answers = 0 if cause else answers + 1
        if answers == _ANSWERS_IN_A_ROW:
            return
        elapsed = time.monotonic() - start
        if cause and elapsed >= timeout:
            raise RayfleetError(
                f"{webhook} is not ready after {timeout:.0f} s: {cause}\nRead its pod's log, and "
                "check that the API server can reach that pod. Then run `pulumi up` again."
            )
        if cause and (line := progress.line(elapsed, [Obstacle(cause)], str)):
            say(line)
        time.sleep(_POLL_SECONDS)


def _message(error: client.ApiException) -> str:
    with suppress(ValueError, TypeError, KeyError):
        return str(json.loads(error.body)["message"])
    return f"the API server answered {error.status} {error.reason}"

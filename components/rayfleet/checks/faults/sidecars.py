"""A container that keeps a job's pod from ending."""

import re
from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import known, script_of
from rayfleet.checks.rule import Fault, warning

RUNS_FOR_EVER = re.compile(r"sshd\s+-D|sleep\s+inf|tail\s+-f\s+/dev/null")
_DAEMON = re.compile(r"(^|/)(cloud-sql-proxy|gce-proxy|fluent-bit|fluentd|promtail|envoy)(:|@|$)")


def endless_sidecar(pod: Field, who: str) -> Iterator[Fault]:
    first, *others = [*pod["containers"]] or [pod]
    # The main container may stop the others.
    if not others or RUNS_FOR_EVER.search(script_of(first)) or "quit" in script_of(first):
        return
    for other in others:
        is_daemon = _DAEMON.search(known(other["image"])) and not pod["shareProcessNamespace"].raw
        if is_daemon or RUNS_FOR_EVER.search(script_of(other)):
            yield warning(
                other,
                f"A second container of {who} runs for ever, so its pods never complete.",
                "Move it to initContainers with restartPolicy: Always, which ends with the pod.",
            )
            return

"""`rayfleet why`: why a workload waits or fails, and what would change that."""

import argparse
import json
from collections.abc import Iterator

from rayfleet.cli.connection import add_cluster_options, cluster_session, say
from rayfleet.errors import InputError
from rayfleet.jobs.find import find_job
from rayfleet.jobs.ray_job import ClusterJob
from rayfleet.live.diagnosis.obstacle import Obstacle
from rayfleet.live.explanation import Explanation, explain, explain_submission
from rayfleet.live.progress import report
from rayfleet.live.workloads import KINDS, find_workload
from rayfleet.wording import listed

_MOST_UNREAD = 12


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a Ray or Volcano workload, or KIND/NAME")
    add_cluster_options(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")


def run(arguments: argparse.Namespace) -> int:
    with cluster_session(arguments) as session:
        found = find_job(session, arguments.name, say, tuple(KINDS))
        if isinstance(found, ClusterJob):
            cluster = find_workload(session, found.cluster, ["raycluster"])
            if not (details := found.details()):
                raise InputError(f"Job {found.id} has just been deleted.")
            answer = explain_submission(session, cluster, details)
        else:
            answer = explain(session, found)
    as_json = arguments.format == "json"
    print(json.dumps(_as_data(answer), indent=2) if as_json else "\n".join(_as_text(answer)))
    return 0


def _as_text(answer: Explanation) -> Iterator[str]:
    yield f"{answer.target} {answer.summary}."
    for index, one in enumerate(answer.causes):
        if index and one.cause:
            yield f"\nIt also {one.cause.value}."
        yield f"  {_sentence(one.text)}"
        yield from (f"    | {line}" for line in one.log)
        yield from [f"  {one.fix}"] if one.fix else []
    if answer.details:
        yield "\nThe cluster reports:"
        yield report([Obstacle(d.text, log=d.log, nested=d.nested) for d in answer.details], str)
    if answer.unread:
        yield f"\nNot read: {listed(answer.unread, _MOST_UNREAD, joint='; ')}."


def _sentence(text: str) -> str:
    """Names keep their case, so that they can be pasted."""
    first = text.partition(" ")[0]
    if first in ("it", "its", "there", "of", "queue", "task", "worker", "the"):
        text = text[0].upper() + text[1:]
    return text if text.endswith((".", "?")) else f"{text.removesuffix(':')}."


def _as_data(answer: Explanation) -> dict[str, object]:
    target = answer.target
    return {
        "object": f"{target.kind}/{target.namespace}/{target.name}",
        "state": answer.state,
        "summary": f"{target} {answer.summary}.",
        "causes": [
            {"cause": one.cause.id, "message": one.text, "fix": one.fix, "log": one.log}
            for one in answer.causes
            if one.cause
        ],
        "details": [one.text for one in answer.details],
        "unread": answer.unread,
    }

"""The command line of `python -m rayfleet.ci`, which runs in a GitHub Actions job."""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import Any

from rayfleet.ci.comments import update_comments
from rayfleet.ci.github import Repository
from rayfleet.ci.reviewers import require_reviewers
from rayfleet.cli.streams import exit_status
from rayfleet.errors import InputError, RayfleetError


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m rayfleet.ci")
    commands = parser.add_subparsers(dest="command", required=True)
    comment = commands.add_parser("comment", help="post a preview's reports to its pull request")
    comment.add_argument("reports", type=Path, help="the folder of the run's artifacts")
    reviewers = commands.add_parser("require-reviewers", help="fail unless a deploy needs approval")
    reviewers.add_argument("environment")
    options = parser.parse_args(arguments)
    try:
        names = ("GITHUB_API_URL", "GITHUB_REPOSITORY", "GITHUB_TOKEN")
        repository = Repository(*map(_variable, names))
        if options.command == "comment":
            for line in update_comments(repository, _preview_run(), options.reports):
                print(line)
        else:
            require_reviewers(repository, options.environment)
    except RayfleetError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0


def _variable(name: str) -> str:
    if not (value := os.getenv(name, "").strip()):
        raise InputError(f"{name} is not set. Run this in a GitHub Actions job, with its token.")
    return value


def _preview_run() -> dict[str, Any]:
    try:
        return dict(json.loads(Path(_variable("GITHUB_EVENT_PATH")).read_bytes())["workflow_run"])
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError("The job's event holds no run. Trigger it by `workflow_run`.") from None


if __name__ == "__main__":
    sys.exit(exit_status(main))

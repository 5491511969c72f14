"""The parts of `rayfleet check` that read stack files."""

import argparse
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from rayfleet.checks.review import Review
from rayfleet.checks.scope import Scope
from rayfleet.checks.stack import check_stack, stack_cluster, stack_team, stack_waivers
from rayfleet.checks.waivers import Waiver
from rayfleet.errors import InputError
from rayfleet.finding import Finding, FindingsError
from rayfleet.load.documents import Document
from rayfleet.load.inputs import unreadable
from rayfleet.load.loaded import CONFIG_PREFIX
from rayfleet.load.stack import Platforms, load_stack, stack_document, stack_from
from rayfleet.load.text import read_file


def stack_findings(
    stacks: Sequence[Document],
    review: Review,
    waivers: Sequence[Waiver],
    arguments: argparse.Namespace,
) -> Iterator[tuple[str, Finding]]:
    """Each after the stack file that has it."""
    platforms = _given_platform(arguments.stack)
    for document in stacks:
        try:
            found = check_stack(stack_from(document, platforms), review, waivers)
        except FindingsError as error:
            found = list(error.findings)
        except InputError as error:
            if document.file in map(os.path.normpath, arguments.paths):
                raise
            found = review.standing([unreadable(document.file, error)], waivers)
        yield from ((document.file, finding) for finding in found)


def given_stack(
    arguments: argparse.Namespace, has_manifests: bool
) -> tuple[list[Waiver], Scope, str | None]:
    """What --stack gives to manifests: its waivers, a cluster's objects, and a team's namespace."""
    stack, cluster = load_stack(arguments.stack), Scope([])
    team = stack.tenant.team if stack.tenant and arguments.team is None else arguments.team
    namespace = None if team is None else stack_team(stack, team).namespace_of(team)
    if arguments.cluster is not None or has_manifests:
        cluster = stack_cluster(stack, arguments.cluster, team)
    return stack_waivers(stack), cluster, namespace


def _given_platform(path: Path | None) -> Platforms | None:
    """--stack is also the platform of the teams' stacks among the inputs."""
    document = stack_document(read_file(path), str(path)) if path else None
    has_teams = document and f"{CONFIG_PREFIX}teams" in document.data["config"]
    return (lambda _: document) if has_teams else None

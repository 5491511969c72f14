"""The options and failures that the commands on a live cluster share."""

import argparse
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rayfleet.errors import InputError, RayfleetError
from rayfleet.live.api import ForbiddenError, UnreachableError
from rayfleet.live.session import Session


def add_cluster_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-n", "--namespace", help="left out, that of the kubeconfig's context")
    parser.add_argument("--context", help="left out, the kubeconfig's current one")
    parser.add_argument(
        "--kubeconfig", metavar="FILE", help="left out, KUBECONFIG or else ~/.kube/config"
    )


@contextmanager
def cluster_session(arguments: argparse.Namespace) -> Iterator[Session]:
    """Inside it, a cluster that is out of reach or refuses the credentials gives status 2."""
    namespace = arguments.namespace
    if arguments.kubeconfig and not Path(arguments.kubeconfig).expanduser().is_file():
        raise InputError(f"--kubeconfig: there is no file {arguments.kubeconfig}.")
    if namespace is not None and not re.fullmatch("[a-z0-9-]{1,63}", namespace):
        raise InputError(f"'{namespace}' is no namespace: use lower-case letters, digits and '-'.")
    try:
        session = Session(arguments.kubeconfig, arguments.context, namespace)
    except RayfleetError as error:
        raise InputError(str(error)) from None
    try:
        yield session
    except ForbiddenError as error:
        raise InputError(
            f"In namespace {session.namespace}: {error} Name your team's namespace with -n, or "
            "ask the platform's owners to add you to the team's members."
        ) from None
    except UnreachableError as error:
        raise InputError(
            f"The cluster at {session.address} is out of reach: {error}. Check your network and "
            "your login, or choose another --context."
        ) from None


def command_line(arguments: argparse.Namespace, session: Session, *words: str) -> str:
    """A rayfleet command for the user to paste, on the same cluster and namespace."""
    options = ["-n", session.namespace]
    for option in ("context", "kubeconfig"):
        if value := getattr(arguments, option):
            options += [f"--{option}", value]
    return shlex.join(["rayfleet", *words, *options])


def say(message: str) -> None:
    """Standard output is kept for what the job prints."""
    print(message, file=sys.stderr, flush=True)

"""What `submit` and `logs --follow` share: the job's output, its end, and being interrupted."""

import argparse
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rayfleet.cli.connection import command_line, say
from rayfleet.errors import RayfleetError
from rayfleet.jobs.ray_job import Outcome
from rayfleet.live.session import Session


def write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def report_end(name: str, outcome: Outcome) -> int:
    say(f"Job {name} {outcome.text}")
    return outcome.status


def next_steps(arguments: argparse.Namespace, session: Session, name: str) -> str:
    follow = command_line(arguments, session, "logs", name, "--follow")
    return f"  Follow it: {follow}\n  Stop it:   {command_line(arguments, session, 'cancel', name)}"


@contextmanager
def left_running(
    arguments: argparse.Namespace, session: Session, name: str, what: str
) -> Iterator[None]:
    """However the client is made to stop, it says that the job does not."""
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except (KeyboardInterrupt, RayfleetError, OSError):
        steps = next_steps(arguments, session, name)
        with suppress(OSError):
            say(f"\nJob {name} is still running or queued{what}.\n{steps}")
        raise
    finally:
        signal.signal(signal.SIGTERM, usual)

"""`rayfleet open`: forwards a Ray dashboard to a loopback port, and opens it signed in."""

import argparse
import threading
import time
import webbrowser
from contextlib import suppress
from urllib.parse import quote

from rayfleet.cli.connection import add_cluster_options, cluster_session, command_line, say
from rayfleet.errors import InputError, RayfleetError
from rayfleet.jobs.find import find_job
from rayfleet.jobs.outage import Outage
from rayfleet.jobs.ray_job import ClusterJob
from rayfleet.jobs.relay import Relay
from rayfleet.live.dashboard import Dashboard
from rayfleet.live.diagnosis import has_ended
from rayfleet.live.observation import at, ray_cluster_name
from rayfleet.live.session import Session


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a Ray job, cluster or service")
    parser.add_argument("--port", type=int, default=0, help="left out, a free one")
    parser.add_argument("--no-browser", action="store_true", help="only print the link")
    add_cluster_options(parser)


def run(arguments: argparse.Namespace) -> int:
    with cluster_session(arguments) as session:
        dashboard, page = _dashboard(arguments, session)
        dashboard.get("/api/version")
        try:
            relay = Relay(arguments.port, dashboard, page, lambda: print(relay.link, flush=True))
        except (OSError, OverflowError) as error:
            raise InputError(f"--port {arguments.port}: {error}. Choose another.") from None
        with relay, suppress(KeyboardInterrupt):
            threading.Thread(target=relay.serve_forever, daemon=True).start()
            once = " Each link signs in once, and then another follows." * bool(dashboard.token)
            say(f"The dashboard of {arguments.name} is here until Ctrl-C.{once}")
            print(relay.link, flush=True)
            if not arguments.no_browser:
                webbrowser.open(relay.link)
            _wait_while_the_head_lives(session, dashboard)
            say(f"The head of {arguments.name} has gone, and its dashboard with it.")
    return 0


def _dashboard(arguments: argparse.Namespace, session: Session) -> tuple[Dashboard, str]:
    """With the page to start on."""
    name = arguments.name
    found = find_job(session, name, say, ("rayjob", "rayservice", "raycluster"))
    if isinstance(found, ClusterJob):
        return found.dashboard, f"/#/jobs/{quote(found.id, safe='')}"
    serving = at(found, "status", "activeServiceStatus", "rayClusterName")
    cluster = serving or ray_cluster_name(found)
    if cluster and (dashboard := Dashboard.of(session, cluster)):
        return dashboard, "/"
    if has_ended(found):
        logs = command_line(arguments, session, "logs", name)
        raise RayfleetError(f"Job {name} has ended, and its cluster is gone. Try `{logs}`.")
    why = command_line(arguments, session, "why", name)
    raise RayfleetError(f"The head of {name} does not run yet. `{why}` says why.")


def _wait_while_the_head_lives(session: Session, dashboard: Dashboard) -> None:
    outage = Outage(say)
    while True:
        with outage.survived():
            if not session.get("v1", "Pod", session.namespace, dashboard.pod):
                return
            outage.is_over()
            time.sleep(5)

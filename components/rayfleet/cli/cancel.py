"""`rayfleet cancel`: stops jobs, and frees what they hold."""

import argparse

from rayfleet.cli.connection import add_cluster_options, cluster_session, say
from rayfleet.jobs.cancel import cancel, cancel_on_cluster
from rayfleet.jobs.find import find_job
from rayfleet.jobs.ray_job import ClusterJob


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="NAME")
    parser.add_argument("--delete", action="store_true", help="remove the job too, with its log")
    add_cluster_options(parser)


def run(arguments: argparse.Namespace) -> int:
    with cluster_session(arguments) as session:
        jobs = {name: find_job(session, name, say) for name in arguments.names}
        for name, job in jobs.items():
            if isinstance(job, ClusterJob):
                print(f"Job {name} {cancel_on_cluster(job, delete=arguments.delete)}", flush=True)
            else:
                print(f"Job {name} {cancel(session, job, delete=arguments.delete)}", flush=True)
    return 0

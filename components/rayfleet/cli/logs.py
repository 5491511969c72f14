"""`rayfleet logs`: prints a job's log, or follows it and exits with the job's status."""

import argparse

from rayfleet.cli.connection import add_cluster_options, cluster_session, command_line, say
from rayfleet.cli.following import left_running, report_end, write
from rayfleet.errors import InputError, RayfleetError
from rayfleet.jobs.find import find_job
from rayfleet.jobs.follow import Follower, has_log_pod
from rayfleet.jobs.pod_log import PodLog, container_state, pods_with_the_log
from rayfleet.jobs.ray_job import ClusterJob, on_its_cluster
from rayfleet.live.diagnosis import has_ended
from rayfleet.live.publication import read_publication
from rayfleet.live.session import Session
from rayfleet.render.bundle import Data
from rayfleet.spec.problems import choices
from rayfleet.wording import listed


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("-f", "--follow", action="store_true", help="and exit with its status")
    parser.add_argument("--pod", help="another of a Volcano Job's pods, or an earlier submitter")
    add_cluster_options(parser)


def run(arguments: argparse.Namespace) -> int:
    with cluster_session(arguments) as session:
        job = find_job(session, arguments.name, say)
        if isinstance(job, ClusterJob) and not arguments.follow:
            return _print_from_ray(job)
        if isinstance(job, ClusterJob):
            with left_running(arguments, session, job.id, f" on cluster {job.cluster}"):
                return report_end(job.id, job.follow(write, say))
        pod, name = _chosen_pod(session, job, arguments.pod), job["metadata"]["name"]
        if arguments.follow:
            with left_running(arguments, session, name, ""):
                outcome = Follower(session, job, write, say).run(pod=arguments.pod)
            assert outcome
            return report_end(name, outcome)
        if pod and container_state(pod) != "waiting":
            PodLog(session, pod, write).print_new_lines(follow=False)
            return 0
        if not has_log_pod(job) and (running := on_its_cluster(session, job)):
            return _print_from_ray(running)
        raise _no_log(arguments, session, job)


def _print_from_ray(job: ClusterJob) -> int:
    write(job.dashboard.masked(job.log()).encode(errors="replace"))
    return 0


def _chosen_pod(session: Session, job: Data, chosen: str | None) -> Data | None:
    pods = {pod["metadata"]["name"]: pod for pod in pods_with_the_log(session, job)}
    if chosen and chosen not in pods:
        raise InputError(f"--pod: the job has no pod '{chosen}'. {choices(chosen, list(pods))}")
    if not chosen and len(pods) > 1:
        first, *others = pods
        say(f"This is the log of {first}. --pod gives that of {listed(others)}.")
    return pods[chosen] if chosen else next(iter(pods.values()), None)


def _no_log(arguments: argparse.Namespace, session: Session, job: Data) -> RayfleetError:
    name = job["metadata"]["name"]
    why = command_line(arguments, session, "why", name)
    if not has_ended(job):
        return RayfleetError(f"Job {name} has not started. `{why}` says why; --follow waits.")
    logs = read_publication(session, session.namespace).publication.platform.logs
    copy = logs and f" Store {logs.store} has Ray's logs, under {logs.prefix}/{session.namespace}."
    return RayfleetError(
        f"Job {name} has ended, and no pod holds its log: it never started, or the pod has gone "
        f"with its node or cluster.{copy or ''} `{why}` says how it ended."
    )

"""`rayfleet submit`: runs local code as a job, follows its log, and exits with its status."""

import argparse
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from rayfleet.cli.connection import cluster_session, command_line, say
from rayfleet.cli.following import left_running, next_steps, report_end, write
from rayfleet.cli.submit_options import add_options, request_from, shape_from
from rayfleet.errors import InputError, RayfleetError
from rayfleet.finding import Finding, Severity
from rayfleet.jobs.fit import Limits, driver_findings
from rayfleet.jobs.folder import Folder, in_units
from rayfleet.jobs.follow import Follower, wait_for_teardown
from rayfleet.jobs.launch import delete_expired, hand_over, launch, release, reread
from rayfleet.jobs.listing import gpus_of
from rayfleet.jobs.ray_job import ClusterJob
from rayfleet.live.api import UnreachableError
from rayfleet.live.dashboard import Dashboard
from rayfleet.live.publication import read_publication
from rayfleet.live.session import Session
from rayfleet.live.workloads import find_workload
from rayfleet.render.bundle import Data
from rayfleet.render.submit.copied import copied_job
from rayfleet.render.submit.fresh import fresh_job
from rayfleet.render.submit.job import SubmittedJob, queue_of, submitted_job
from rayfleet.render.submit.request import Request, Shape
from rayfleet.render.yaml_text import to_yaml
from rayfleet.spec.quantity import parse_quantity
from rayfleet.wording import counted

configure = add_options


def run(arguments: argparse.Namespace) -> int:
    shape = shape_from(arguments)
    request, folder = request_from(arguments)
    with cluster_session(arguments) as session:
        request = replace(request, user=session.user(), time=int(time.time()))
        if arguments.on:
            return _on_standing_cluster(arguments, session, request, shape, folder)
        objects, summary = _checked_job(arguments, session, request, shape)
        if arguments.dry_run:
            say(f"It would submit {request.name}: {summary}{_with(folder)}.")
            print(to_yaml(objects.job), end="")
            return 0
        with _in_doubt(arguments, session, request.name):
            job = launch(session, objects)
        say(f"Submitted {request.name}: {summary}{_with(folder)}.")
        return _see_through(arguments, session, request, objects, job)


def _checked_job(
    arguments: argparse.Namespace, session: Session, request: Request, shape: Shape
) -> tuple[SubmittedJob, str]:
    # First, so that a user without rights here hears of that and nothing else.
    session.get("ray.io/v1", "RayJob", session.namespace, request.name)
    published = read_publication(session, session.namespace)
    if published.note:
        say(f"warning: {published.note}")
    publication = published.publication
    limits = Limits(session, publication)
    if arguments.like:
        original = find_workload(session, arguments.like, ("rayjob", "raycronjob"))
        base, prerequisites = copied_job(request.name, original, publication), []
        summary = f"a copy of {original['metadata']['name']} with {counted(gpus_of(base), 'GPU')}"
    else:
        fresh, size = fresh_job(request.name, session.namespace, shape, publication, limits.nodes)
        base, prerequisites = fresh.workload.body, [one.body for one in fresh.prerequisites]
        cpus = "1 CPU" if size.cpu == "1" else f"{size.cpu} CPUs"
        each = f"{counted(size.gpus, 'GPU')}, {cpus} and {size.memory}"
        pool = f" in pool {size.pool.pool}" if size.pool and publication.platform.pools else ""
        summary = f"{counted(size.pods, 'pod')} of {each}{pool}"
    objects = submitted_job(base, prerequisites, request, limits.nodes)
    _enforce(arguments, limits.findings(objects.job))
    queue = queue_of(objects.job)
    return objects, summary + (f", in queue {queue}" if queue else "")


def _see_through(
    arguments: argparse.Namespace,
    session: Session,
    request: Request,
    objects: SubmittedJob,
    job: Data,
) -> int:
    name, package = request.name, request.package
    to_upload = package if package and not package.is_carried else None
    if to_upload:
        say("The folder is too large to wait with the job. It is uploaded when the cluster starts.")
    follower = Follower(session, job, write, say, to_upload)
    holds = f" in namespace {session.namespace}, with {counted(gpus_of(job), 'GPU')}"
    outcome = None
    with left_running(arguments, session, name, holds):
        try:
            hand_over(session, objects.prerequisites, job)
            with suppress(RayfleetError):
                delete_expired(session)
            if to_upload or not arguments.detach:
                outcome = follower.run(until_uploaded=arguments.detach)
        except KeyboardInterrupt:
            if follower.has_uploaded:
                raise
            session.delete(job)
            say(f"\nJob {name} is deleted, since its folder was not uploaded. Nothing is running.")
            return 130
    if outcome is None:
        say(next_steps(arguments, session, name))
        print(name)
        return 0
    status = report_end(name, outcome)
    # The job's status is known, and nothing that fails from here on may change it.
    with suppress(RayfleetError, KeyboardInterrupt):
        if ended := reread(session, job):
            if wait_for_teardown(session, ended):
                release(session, objects.prerequisites, job)
            if not request.keep_seconds:
                session.delete(job)
    return status


def _on_standing_cluster(
    arguments: argparse.Namespace,
    session: Session,
    request: Request,
    shape: Shape,
    folder: Folder | None,
) -> int:
    cluster = find_workload(session, arguments.on, ("raycluster",))
    name, gpus = cluster["metadata"]["name"], shape.gpus or 0
    try:
        cpus = float(parse_quantity(shape.cpus or 0))
    except ValueError:
        raise InputError(f"--cpus: '{shape.cpus}' is no number of cores.") from None
    _enforce(arguments, driver_findings(cluster, gpus, cpus))
    if not (dashboard := Dashboard.of(session, name)):
        raise RayfleetError(f"The head of {name} does not run. `rayfleet why {name}` says why.")
    job = ClusterJob(dashboard, name, request.name)
    if job.details():
        raise InputError(f"Cluster {name} has a job {job.id} already. Choose another --name.")
    if arguments.dry_run:
        say(f"It would submit {job.id} to cluster {name}{_with(folder)}.")
        return 0
    with _in_doubt(arguments, session, job.id):
        job.submit(request, gpus, cpus)
    say(f"Submitted {job.id} to cluster {name}{_with(folder)}.")
    if arguments.detach:
        say(next_steps(arguments, session, job.id))
        print(job.id)
        return 0
    with left_running(arguments, session, job.id, f" on cluster {name}"):
        outcome = job.follow(write, say)
    return report_end(job.id, outcome)


@contextmanager
def _in_doubt(arguments: argparse.Namespace, session: Session, name: str) -> Iterator[None]:
    """Around a request that may have arrived though its answer did not."""
    try:
        yield
    except (UnreachableError, KeyboardInterrupt):
        listing = command_line(arguments, session, "jobs")
        say(f"Job {name} may have been submitted. `{listing}` tells.")
        raise


def _enforce(arguments: argparse.Namespace, findings: Sequence[Finding]) -> None:
    for finding in findings:
        say(f"{finding.severity} [{finding.rule}] {finding.message} {finding.fix}")
    if not arguments.no_check and any(one.severity is Severity.ERROR for one in findings):
        raise RayfleetError("It could never start, so nothing was submitted. Ask for less.")


def _with(folder: Folder | None) -> str:
    if folder is None:
        return ""
    return f", with {counted(len(folder.sizes), 'file')} ({in_units(sum(folder.sizes.values()))})"

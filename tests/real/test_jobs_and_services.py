"""The examples of a RayJob and a RayService in containers. moto stands in for S3."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import requests

from rayfleet.sandbox.ports import is_listening
from rayfleet.sandbox.real.jobs import describe_job, has_succeeded, wait_for_jobs
from tests.support import s3
from tests.support.ray_examples import EXAMPLES, result_in, sections_in, stack_file
from tests.support.real_nodes import OWN_ADDRESS, PATIENCE_SECONDS, patiently
from tests.support.sandbox import apply

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def bucket(platform):
    """At the address that the examples name. Use the client `inside()`."""
    command = [sys.executable, "-m", "moto.server", "-H", OWN_ADDRESS, "-p", str(s3.PORT)]
    # Otherwise moto would take the first part of the Service's name for a bucket's.
    settings = {"S3_IGNORE_SUBDOMAIN_BUCKETNAME": "true"}
    with platform.inside():
        server = subprocess.Popen(command, env=os.environ | settings, stderr=subprocess.DEVNULL)
    try:
        with platform.inside():
            patiently(lambda: is_listening(s3.PORT, OWN_ADDRESS))
            client = s3.client(f"http://{OWN_ADDRESS}:{s3.PORT}")
            client.create_bucket(Bucket=s3.BUCKET)
            for example in ("tune-search", "serve-app"):
                s3.upload_code(client, EXAMPLES / example)
        platform.expose("minio", "storage", s3.PORT)
        apply(platform.sandbox, s3.KEYS)
        yield client
    finally:
        server.kill()
        server.wait()


def test_the_tune_job_finds_the_best_step_and_its_submitter_keeps_the_output(platform, bucket):
    api = platform.sandbox.cluster().api
    platform.deploy(**sections_in(stack_file("tune-search")))
    (job,) = wait_for_jobs(api, PATIENCE_SECONDS)
    assert has_succeeded(job), describe_job(api, job)
    patiently(lambda: not platform.get("rayclusters"))

    output = "\n".join(map(str.strip, describe_job(api, job).splitlines()))
    assert result_in(output) == {"trials": 4, "best": {"step": 0.5}, "x": 3}
    with platform.inside():
        assert sum(key.endswith("/result.json") for key in s3.keys(bucket, "tune/")) == 4


@pytest.fixture(scope="module")
def ask(platform, bucket):
    """One request to the service's Service, on a new connection and with no retry."""
    platform.deploy(**sections_in(stack_file("serve-app")))
    address = platform.get("service/reviews-serve-svc")["spec"]["clusterIP"]

    def ask(**query):
        with platform.inside(), requests.Session() as session:
            session.trust_env = False
            return session.get(f"http://{address}:8000/reviews", params=query, timeout=60)

    return ask


def test_the_service_answers_with_the_stack_files_settings(platform, ask):
    assert ask(text="Great, and good").json() == {"score": 3, "positive": True}
    # Positive by the code's own threshold, but not by the stack file's.
    assert ask(text="good").json() == {"score": 1, "positive": False}
    assert ask().status_code == 400

    address = platform.project.outputs()["ray"]["services"]["reviews"]["serveAddress"]
    with platform.idle_pod("caller") as pod:
        answer = platform.run_in(pod, "wget", "-qO-", f"{address}/reviews?text=slow").stdout
    assert answer == '{"score":-1,"positive":false}'


@contextmanager
def steady_requests(ask):
    """Gives a list of outcomes, each with its time: a status, or the error."""
    outcomes, is_over = [], threading.Event()

    def send():
        while not is_over.wait(0.1):
            try:
                outcome = ask(text="good").status_code
            except requests.RequestException as error:
                outcome = repr(error)
            outcomes.append((time.strftime("%T"), outcome))

    with ThreadPoolExecutor() as pool:
        sending = pool.submit(send)
        try:
            yield outcomes
        finally:
            is_over.set()
        sending.result()


def test_no_request_fails_during_an_upgrade(platform, ask):
    def clusters_with_pods():
        pods = platform.get("pods", "--selector=rayfleet.io/workload=reviews")
        return {pod["metadata"]["labels"]["ray.io/cluster"] for pod in pods}

    old = clusters_with_pods()
    sections = sections_in(stack_file("serve-app"))
    sections["ray"]["services"]["reviews"]["env"] = {"RELEASE": "2"}

    with steady_requests(ask) as outcomes:
        platform.deploy(**sections)
        patiently(lambda: clusters_with_pods().isdisjoint(old))
        with_old_pods = len(outcomes)
        patiently(lambda: len(outcomes) > with_old_pods + 20)

    failed = [each for each in outcomes if each[1] != 200]
    print(f"{len(failed)} of {len(outcomes)} requests failed")
    assert failed == []
    assert with_old_pods > 100

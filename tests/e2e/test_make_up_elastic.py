"""`make up STACK=local-elastic`, as a user runs it."""

import re

import pytest

from rayfleet.conventions.labels import NODE_POOL_LABEL
from rayfleet.sandbox.nodes import NODES
from tests.support.checkout import Checkout
from tests.support.elastic import Scene

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("make"), "local-elastic")
    try:
        checkout.output = checkout.make("up")
        yield checkout
    finally:
        checkout.make("down")


@pytest.fixture(scope="module")
def scene(checkout):
    return Scene(checkout.sandbox.cluster(), "gpu", "research")


def test_it_shows_8_gpus_bought_and_two_jobs_waiting(checkout):
    assert "holds 2 nodes with 8 GPUs in pool gpu, of the 24 that it allows" in checkout.output
    assert len(re.findall("RayJob research/train-. waits in queue research", checkout.output)) == 2


def test_it_listens_only_on_loopback(checkout):
    processes = [record.find() for record in checkout.sandbox.processes.records()]
    sockets = [one for process in processes for one in process.net_connections()]

    assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {"127.0.0.1"}


def test_the_printed_command_ends_a_job_and_the_next_takes_its_nodes(checkout, scene):
    first, nodes = scene.only_one_runs(8), scene.claims().keys()
    (line,) = re.findall(r"kubectl annotate .*", checkout.output)
    checkout.shell(line.replace("NAMESPACE", "research").replace("RAYJOB", first))

    scene.only_one_runs(8, besides=[first])
    assert scene.claims().keys() == nodes


def test_a_restart_and_a_second_up_keep_the_job_and_its_nodes(checkout, scene):
    before = scene.gpus_in_use(), scene.claims().keys()
    checkout.sandbox.stop()
    checkout.make("up")
    checkout.shell("pulumi preview --expect-no-changes")

    scene.cluster = checkout.sandbox.cluster()
    assert (scene.gpus_in_use(), scene.claims().keys()) == before


def test_a_destroy_under_a_running_job_leaves_no_node(checkout, scene):
    assert scene.gpus() == 8
    checkout.shell("pulumi destroy --yes --skip-preview")

    assert not scene.claims()
    assert not scene.cluster.api.items(f"{NODES}?labelSelector={NODE_POOL_LABEL}")

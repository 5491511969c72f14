"""Ray clusters in containers, deployed with `pulumi up` from the examples' stack files."""

import subprocess

import pytest
import requests

from tests.support.pods import uids
from tests.support.ray_examples import (
    DESCRIBE_CLUSTER,
    EXAMPLES,
    declared_resources,
    resources_in,
    result_in,
    sections_in,
    stack_file,
)
from tests.support.real_nodes import RAY_IMAGE, RAY_VERSION, is_ready, patiently
from tests.support.sandbox import kubectl

pytestmark = pytest.mark.long

GI = 2**30
SUM = {"sum_of_squares": 385, "ran_in_groups": ["cpu"]}


def submitted(platform, cluster, example):
    (head,) = platform.ray_pods(cluster, "head")
    platform.copy_to(head, EXAMPLES / example, "/tmp/code")
    submit = ["ray", "job", "submit", "--working-dir", "/tmp/code", "--", "python", "main.py"]
    return result_in(platform.run_in(head, *submit).stdout)


class TestTasksAndActors:
    EXAMPLE = "tasks-and-actors"

    @pytest.fixture(scope="class")
    @classmethod
    def access(cls, platform):
        """The stack's outputs, and the token that its command prints."""
        platform.deploy(**sections_in(stack_file(cls.EXAMPLE)))
        access = platform.project.outputs()["ray"]["clusters"]["basics"]
        environment = platform.sandbox.environment()
        token = subprocess.check_output(access["tokenCommand"], shell=True, env=environment)
        return access | {"token": token.decode()}

    @pytest.fixture(scope="class")
    @classmethod
    def client(cls, platform, access):
        """Runs the example in a pod of its own, with these variables."""
        with platform.idle_pod("client", image=RAY_IMAGE) as pod:
            platform.copy_to(pod, EXAMPLES / cls.EXAMPLE, "/tmp/code")
            address = f"RAY_ADDRESS={access['clientAddress']}"
            yield lambda *variables: platform.run_in(
                pod, "env", address, *variables, "python", "/tmp/code/main.py", check=False
            )

    def test_it_runs_as_a_job_and_the_head_takes_no_work(self, platform, access):
        assert submitted(platform, "basics", self.EXAMPLE) == SUM

    def test_it_runs_over_the_client(self, client, access):
        # Ray's proxy sometimes loses the server that it forks for a client.
        for _ in range(3):
            run = client("RAY_AUTH_MODE=token", f"RAY_AUTH_TOKEN={access['token']}")
            if "Starting Ray client server failed" not in run.stderr:
                break

        assert run.returncode == 0, run.stderr
        assert result_in(run.stdout) == SUM

    # In token mode a client without one stops by itself, which would say nothing of the cluster.
    @pytest.mark.parametrize(
        "variables",
        [("RAY_AUTH_MODE=disabled",), ("RAY_AUTH_MODE=token", "RAY_AUTH_TOKEN=another")],
        ids=["none", "wrong"],
    )
    def test_a_client_without_the_token_is_refused(self, client, variables):
        run = client(*variables)

        assert run.returncode != 0
        assert "Invalid or missing authentication token" in run.stderr

    def test_the_job_api_takes_only_the_clusters_token(self, platform, access):
        address = platform.ray_pods("basics", "head")[0]["status"]["podIP"]

        def status(token):
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            with platform.inside(), requests.Session() as session:
                session.trust_env = False
                return session.get(f"http://{address}:8265/api/jobs/", headers=headers).status_code

        assert [status(None), status("another"), status(access["token"])] == [401, 403, 200]


def test_ray_has_what_the_stack_file_declares_and_work_goes_where_it_is_sent(platform):
    path = stack_file("scheduling")
    platform.deploy(**sections_in(path))
    (head,) = platform.ray_pods("mixed", "head")

    total = resources_in(platform.python_in(head, DESCRIBE_CLUSTER))
    assert total == declared_resources(path) == {"CPU": 6, "GPU": 1, "memory": 24 * GI, "ssd": 2}
    assert submitted(platform, "mixed", "scheduling") == {
        "pods_used": {"PACK": 1, "STRICT_PACK": 1, "SPREAD": 2, "STRICT_SPREAD": 2},
        "custom_resource": "ssd",
        "label": "ssd",
        "node_affinity": "gpu",
        "half_gpus": ["gpu:0", "gpu:0"],
    }


def counter(action):
    """A script that finds or starts one lasting actor, and prints the value of `action`."""
    return f"""
import json, ray, socket

@ray.remote(num_cpus=1)
class Counter:
    count = 0

    def add(self):
        self.count += 1
        return [self.count, socket.gethostname()]

ray.init(namespace="test")
actor = Counter.options(name="counter", lifetime="detached", get_if_exists=True).remote()
print(json.dumps({action}))
"""


ADD = counter("ray.get(actor.add.remote())")


def test_the_autoscaler_adds_and_removes_a_worker_and_an_unrelated_up_kills_none(platform):
    sections = sections_in(stack_file("parallel-data"))
    platform.deploy(**sections)
    (head,) = platform.ray_pods("data", "head")
    assert platform.ray_pods("data", "worker") == []

    count, host = platform.python_in(head, ADD)
    (worker,) = platform.ray_pods("data", "worker")
    assert (count, host) == (1, worker["metadata"]["name"])
    assert worker["spec"]["schedulerName"] == "volcano"

    # One edit beside the cluster, and one that writes the list that the autoscaler has patched.
    sections["volcano"] = {"queues": {"other": {}}}
    sections["ray"]["clusters"]["data"]["workers"]["cpu"]["max"] = 3
    platform.deploy(**sections)
    assert platform.get("raycluster/data")["spec"]["workerGroupSpecs"][0]["maxReplicas"] == 3
    assert platform.python_in(head, ADD) == [2, host]
    assert uids(platform.ray_pods("data", "worker")) == uids([worker])

    platform.python_in(head, counter("ray.kill(actor)"))
    patiently(lambda: not platform.ray_pods("data", "worker"))
    assert uids(platform.ray_pods("data", "head")) == uids([head])

    assert submitted(platform, "data", "parallel-data") == {
        "primes": 78498,
        "by_last_digit": {"1": 19617, "2": 1, "3": 19665, "5": 1, "7": 19621, "9": 19593},
    }


def test_with_fault_tolerance_an_actor_survives_the_loss_of_its_head(platform):
    cluster = {"version": RAY_VERSION, "faultTolerance": {}, "workers": {"cpu": {}}}
    platform.deploy(ray={"clusters": {"safe": cluster}})
    (head,), (worker,) = (platform.ray_pods("safe", role) for role in ("head", "worker"))
    assert platform.python_in(head, ADD) == [1, worker["metadata"]["name"]]

    kubectl(platform.sandbox, "delete", "pod", head["metadata"]["name"], "--grace-period=1")
    (new_head,) = patiently(lambda: list(filter(is_ready, platform.ray_pods("safe", "head"))))

    assert uids([new_head]) != uids([head])
    assert platform.python_in(new_head, ADD) == [2, worker["metadata"]["name"]]

    platform.deploy()
    assert platform.get("rayclusters,statefulsets,pvc") == []

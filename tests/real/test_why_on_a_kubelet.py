"""`rayfleet why` with a team member's credentials, on a real kubelet and real Ray."""

import shlex
import time

import pytest

from rayfleet.sandbox.images.catalogue import SHELL_IMAGE
from tests.support.known_pods import OWN_LABEL
from tests.support.members import member
from tests.support.real_nodes import PATIENCE_SECONDS, RAY_VERSION
from tests.support.sandbox import apply, kubectl
from tests.support.teams import named
from tests.support.why import require_answer
from tests.support.why_situations import job, small

pytestmark = pytest.mark.long

SECRET = "hush-4f1c9a"
TEAM = {
    "volcano": {"queues": {"lab": {}}},
    "teams": {
        "lab": {"queues": ["lab"], "members": {"users": ["system:serviceaccount:default:a"]}}
    },
}
_FROM_SECRET = [{"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "key", "key": "value"}}}]
_ABSENT = [{"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "absent", "key": "value"}}}]
CONTAINERS = {
    "exits": (
        {"command": ["sh", "-c", "echo using $KEY; echo loss is nan; exit 3"], "env": _FROM_SECRET},
        "crash",
        r"main exited with code 3.*\| using \[secret].*\| loss is nan",
    ),
    "no-program": ({"command": ["/absent"]}, "cannot-run", "/absent.* no such file"),
    "no-secret": ({"env": _ABSENT}, "missing-reference", 'secret "absent" not found'),
    "no-image": ({"image": "127.0.0.1:1/absent:1"}, "image", "connection refused"),
    "unready": ({"readinessProbe": {"exec": {"command": ["false"]}}}, "probe", "probe failed"),
}
# It holds each demand until the test asks for the next.
DEMANDS = """
import os, time, ray
from ray.util.placement_group import placement_group, remove_placement_group

def until(name):
    while not os.path.exists(name):
        time.sleep(1)

@ray.remote(resources={"slot": 1}, num_cpus=0)
class Scorer: pass

@ray.remote(num_gpus=8)
def train(): pass

ray.init()
until("/tmp/actors")
scorers = [Scorer.remote() for _ in range(3)]
until("/tmp/group")
for scorer in scorers:
    ray.kill(scorer)
group = placement_group([{"slot": 2}] * 2, name="ranks")
until("/tmp/task")
remove_placement_group(group)
ray.get(train.remote())
"""
FAILS = "import os; raise ValueError('nan with ' + os.environ['KEY'])"
KILLED = """
import ray, time
ray.get(ray.remote(max_retries=0, num_cpus=0)(time.sleep).remote(600))
"""


def python(source):
    return shlex.join(["python", "-c", source])


# On busy cores, KubeRay's own probe would kill a head that is still starting.
_HEAD = {"cpu": 1, "memory": "2Gi", "livenessProbe": {"exec": {"command": ["true"]}}}
_COMMON = {"version": RAY_VERSION, "namespace": "lab"}
RAY = {
    "clusters": {
        "shared": _COMMON
        | {
            "head": _HEAD | {"resources": {"slot": 2}},
            "env": {"KEY": {"secret": "key", "key": "value"}},
            "wait": False,
        }
    },
    "jobs": {
        "waits": {"rayCluster": "shared", "entrypoint": python(DEMANDS)},
        "beside": {"rayCluster": "shared", "entrypoint": "sleep inf"},
        "fails": {"rayCluster": "shared", "entrypoint": python(FAILS)},
        "no-code": {
            "rayCluster": "shared",
            "entrypoint": "true",
            "runtimeEnv": {"workingDir": "https://127.0.0.1:1/code.zip"},
        },
        "killed": _COMMON
        | {
            "head": _HEAD,
            "env": {"RAY_memory_usage_threshold": "0.01"},
            "entrypoint": python(KILLED),
            "teardown": False,
        },
    },
}


@pytest.fixture(scope="module")
def asker(platform, tmp_path_factory):
    """Every situation is started at once."""
    platform.deploy(**TEAM, ray=RAY)
    who = member(platform.sandbox, tmp_path_factory.mktemp("member"), "default", "a")
    kubectl(who, "create", "secret", "generic", "key", f"--from-literal=value={SECRET}", "-nlab")
    platform.sandbox.load_images([SHELL_IMAGE])
    idle = {"image": SHELL_IMAGE, "command": ["sleep", "inf"]}
    pod = {"metadata": {"labels": {OWN_LABEL: "true"}}, "restartPolicy": "Never"}
    for name, (container, *_) in CONTAINERS.items():
        task = small(container=idle | container, terminationGracePeriodSeconds=0, **pod)
        apply(who, named(name, job(task, "lab"), "lab"))
    yield who
    platform.deploy()


def require(asker, name, state, *words):
    until = time.monotonic() + PATIENCE_SECONDS
    text = require_answer(asker, name, "lab", state, *words, until=until)
    assert SECRET not in text
    return text


@pytest.mark.parametrize("name", CONTAINERS)
def test_a_container_that_does_not_run(asker, name):
    require(asker, name, *CONTAINERS[name][1:])


def test_a_program_that_fails(asker):
    require(asker, "fails", "program-failed", "exit code 1", r"ValueError: nan with \[secret]")


def test_a_runtime_environment_that_cannot_be_fetched(asker):
    require(asker, "no-code", "runtime-env", "runtime_env setup failed")


def test_demands_that_wait_inside_ray(platform, asker):
    texts = [require(asker, "waits", "running")]
    (head,) = platform.ray_pods("shared", "head", "lab")
    for step, state, words in (
        ("actors", "demand-exceeds-cluster", r"3 x \(1 slot\) for actor Scorer.* at most 2"),
        ("group", "demand-exceeds-cluster", "placement group ranks.* 4 slot.* at most 2"),
        ("task", "demand-too-large", "Task train asks for 8 GPU.* no Ray pod offers any"),
    ):
        platform.run_in(head, "touch", f"/tmp/{step}")
        texts.append(require(asker, "waits", state, words))

    require(asker, "shared", "demand-too-large", "Task train")
    require(asker, "beside", "running")
    token = platform.python_in(
        head, "import json, os; print(json.dumps(os.environ['RAY_AUTH_TOKEN']))"
    )
    assert token not in "".join(texts)


def test_a_kill_by_rays_memory_monitor(asker):
    require(asker, "killed", "ray-oom", r"has killed \d+ worker.* was using [\d.]+GB of")

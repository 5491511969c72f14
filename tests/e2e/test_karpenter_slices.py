"""Real Karpenter buys for slices of GPUs. The simulated nodes offer what the overlays say."""

import time
from dataclasses import replace

import pytest

from rayfleet.conventions.labels import INSTANCE_TYPE_LABEL
from rayfleet.sandbox.plan import CONTEXT, plan_for
from tests.e2e.test_elastic import EC2, LONG_ENOUGH_TO_BUY, deployed, ray_job
from tests.support.elastic import soon
from tests.support.sandbox import running_sandbox
from tests.support.side_by_side import HEADS, elastic_stack

pytestmark = pytest.mark.long

G6 = {"instanceTypes": ["g6.4xlarge", "g6.12xlarge"], "limits": {"gpu": 1}}
POOLS = {
    "renamed": {"timeSlicing": {"replicas": 4}, "karpenter": G6},
    "unrenamed": {"timeSlicing": {"replicas": 4, "rename": False}, "karpenter": G6},
    "cut": {"mig": {"profile": "1g.10gb"}, "karpenter": {"families": ["p5"], "limits": {"gpu": 1}}},
}


def stack_of(name, slices):
    jobs = {
        job: ray_job(name, cpu=1, memory="2Gi", gpu=1, replicas=replicas)
        for job, replicas in (("all", slices), ("one-more", 1))
    }
    pools = {"heads": HEADS, name: {"max": 4, **POOLS[name]}}
    return elastic_stack(pools, {name: {}}, kueue=False, jobs=jobs)


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    plan = plan_for(stack_of("cut", 1).spec)[CONTEXT]
    plan = replace(plan, karpenter=replace(EC2, overlays=plan.karpenter.overlays))
    with running_sandbox(tmp_path_factory.mktemp("slices"), plan) as running:
        yield running


@pytest.mark.parametrize(
    ("name", "slices", "machine"),
    [("renamed", 4, "g6.4xlarge"), ("unrenamed", 4, "g6.4xlarge"), ("cut", 7, "p5.4xlarge")],
)
def test_one_gpu_holds_all_its_slices_and_the_limit_holds(sandbox, name, slices, machine):
    with deployed(sandbox, stack_of(name, slices), name, name) as scene:

        def workers():
            pods = (pod for pod in scene.pods() if "-worker-" in pod["metadata"]["name"])
            return sorted(pod["status"]["phase"] for pod in pods)

        scene.start("all")
        soon(lambda: workers() == ["Running"] * slices)
        scene.start("one-more")
        soon(lambda: "Pending" in workers())
        time.sleep(LONG_ENOUGH_TO_BUY)

        labels = [claim["metadata"]["labels"] for claim in scene.claims().values()]
        assert [one[INSTANCE_TYPE_LABEL] for one in labels] == [machine]
        assert workers() == ["Pending"] + ["Running"] * slices

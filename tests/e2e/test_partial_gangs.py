"""A gang of two nodes gets both from Karpenter, whatever Volcano could do for one of its pods.

Each scene also runs with the scheduler that leaves the gang short.
"""

import time

import pytest

from tests.e2e.test_elastic import LONG_ENOUGH_TO_BUY, ray_job, sandbox, scene_named  # noqa: F401
from tests.support.elastic import soon

pytestmark = pytest.mark.long


def expect(scene, starts):
    scene.start("gang")
    if starts:
        soon(lambda: scene.gpus_in_use().get("gang") == 8)
        return

    def marked():
        pods = [pod["status"] for pod in scene.pods() if "gang-" in pod["metadata"]["name"]]
        reasons = [one.get("reason") for pod in pods for one in pod.get("conditions", ())]
        return "Schedulable" in reasons or any("nominatedNodeName" in pod for pod in pods)

    soon(marked)
    time.sleep(1.5 * LONG_ENOUGH_TO_BUY)
    assert "gang" not in scene.gpus_in_use()


@pytest.mark.parametrize(("name", "patch"), [("free", {}), ("free-short", {"actions": "allocate"})])
def test_one_node_is_free(sandbox, name, patch):  # noqa: F811
    jobs = {"small": ray_job(name, replicas=1), "gang": ray_job(name)}
    pool = {"karpenter": {"consolidateAfter": "Never"}}
    with scene_named(sandbox, name, pool=pool, jobs=jobs, scheduler={"patch": patch}) as scene:
        scene.start("small")
        scene.only_one_runs(4)
        scene.end_ray_job("small")
        soon(lambda: not scene.gpus_in_use())

        expect(scene, starts=not patch)


@pytest.mark.parametrize(("name", "kueue"), [("lent", True), ("lent-short", False)])
def test_one_node_could_be_reclaimed(sandbox, name, kueue):  # noqa: F811
    queues = {name: {"deserved": {"gpu": 8}}, f"{name}-busy": {"deserved": {"gpu": 4}}}
    jobs = {"busy": ray_job(name, f"{name}-busy"), "gang": ray_job(name)}
    with scene_named(sandbox, name, queues=queues, jobs=jobs, kueue=kueue) as scene:
        scene.start("busy")
        scene.only_one_runs(8)

        expect(scene, starts=kueue)
        assert scene.gpus_in_use()["busy"] == 8


@pytest.mark.parametrize(("name", "kueue"), [("urgent", True), ("urgent-short", False)])
def test_one_node_could_be_preempted(sandbox, name, kueue):  # noqa: F811
    jobs = {"usual": ray_job(name, replicas=1), "gang": ray_job(name) | {"priorityClass": name}}
    queues, classes = {name: {"deserved": {"gpu": 16}}}, {name: {"value": 1000}}
    options = {"queues": queues, "jobs": jobs, "priority_classes": classes, "kueue": kueue}
    with scene_named(sandbox, name, **options) as scene:
        scene.start("usual")
        scene.only_one_runs(4)

        expect(scene, starts=kueue)
        assert scene.gpus_in_use()["usual"] == 4

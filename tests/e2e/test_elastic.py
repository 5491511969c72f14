"""Pools that start at zero, under real Karpenter, Kueue, KubeRay and Volcano."""

import time
from contextlib import contextmanager
from dataclasses import replace

import pytest

from rayfleet.conventions.labels import KARPENTER_CAPACITY_LABEL, POOL_LABEL
from rayfleet.sandbox import karpenter, status
from rayfleet.sandbox.plan import CONTEXT, plan_for
from rayfleet.sandbox.simulated_ec2 import SimulatedEc2, ec2_for
from tests.support.elastic import Scene, soon
from tests.support.fit.elastic_mixes import elastic_mix
from tests.support.fit.real_karpenter import outcomes
from tests.support.pods import uids
from tests.support.sandbox import running_sandbox
from tests.support.side_by_side import (
    HEADS,
    Objects,
    apply_platforms,
    elastic_stack,
    path_of,
    remove,
    submit,
)

EC2 = SimulatedEc2(boot_seconds=2, time_lapse=10)
FIT_SEEDS = (0, 2, 4, 6, 8, 10)
QUEUE_OF_8 = {"deserved": {"gpu": 8}, "capability": {"gpu": 8}}
WORKER = {"cpu": 40, "memory": "160Gi", "gpu": 4}
# Karpenter looks at a waiting pod again every 10 s.
LONG_ENOUGH_TO_BUY = 15


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    plan = replace(plan_for(stack_named("any").spec)[CONTEXT], karpenter=EC2)
    with running_sandbox(tmp_path_factory.mktemp("elastic"), plan) as running:
        yield running


@contextmanager
def deployed(sandbox, stack, pool, namespace, ec2=EC2):
    """All but the workloads, which `scene.start` submits."""
    cluster, objects = sandbox.cluster(), Objects(stack, namespace)
    karpenter.configure(cluster, ec2)
    apply_platforms(cluster, [objects])
    scene = Scene(cluster, pool, namespace)
    scene.workloads = objects.workloads
    scene.start = lambda *names: [submit(cluster, objects.workloads[name]) for name in names]
    try:
        yield scene
    finally:
        remove(cluster, [objects])


def stack_named(name, queues=None, pool=None, **sections):
    """Its GPU pool and its queue have that name."""
    pools = {
        "heads": HEADS,
        name: {"instanceType": "g6.12xlarge", "max": 6, "karpenter": {"consolidateAfter": "20s"}}
        | (pool or {}),
    }
    return elastic_stack(pools, queues or {name: QUEUE_OF_8}, **sections)


def scene_named(sandbox, name, ec2=EC2, **options):
    return deployed(sandbox, stack_named(name, **options), name, name, ec2)


def ray(name, queue=None, **worker):
    workers = {"gpu": {"pool": name, **WORKER, **(worker or {"replicas": 2})}}
    common = {"version": "2.58.0", "auth": "none", "head": {"cpu": 1, "memory": "4Gi"}}
    return {**common, "namespace": name, "queue": queue or name, "workers": workers}


def ray_job(name, queue=None, **worker):
    return ray(name, queue, **worker) | {"entrypoint": "python train.py"}


def test_three_jobs_in_a_queue_of_8_take_turns_on_8_gpus(sandbox):
    jobs = {name: ray_job("turns") for name in "abc"}
    with scene_named(sandbox, "turns", jobs=jobs) as scene, scene.purchases() as bought:
        scene.start(*jobs)
        ended = []
        for _ in jobs:
            ended.append(scene.only_one_runs(8, besides=ended))
            if len(ended) == 1:
                status.wait_for_pods(sandbox, 60)
                shown = status.describe(sandbox)
            scene.end_ray_job(ended[-1])
        soon(lambda: not scene.claims())

        states = [scene.cluster.api.get(path_of(job))["status"] for job in scene.workloads.values()]
    assert list(bought.values()) == [4, 4]
    assert [state["jobStatus"] for state in states] == ["SUCCEEDED"] * 3
    assert "Karpenter holds 2 nodes with 8 GPUs in pool turns, of the 24 that it allows." in shown
    assert all(f"RayJob turns/{name} waits in queue turns: " in shown for name in ended[1:])


def test_the_check_agrees_with_karpenter_and_kueue(sandbox):
    """A few of the seeds that benchmarks/fit_elastic.py runs by the hundred."""
    mixes = list(map(elastic_mix, FIT_SEEDS))
    try:
        causes = outcomes(sandbox.cluster(), mixes)
    finally:
        remove(sandbox.cluster(), [Objects(mix.stack, mix.name) for mix in mixes])

    found = {(mix.verdict(), (causes[mix.seed] or "started").partition(":")[0]) for mix in mixes}
    assert found == {("passes", "started"), ("never", "quota"), ("never", "nodes")}, causes


@pytest.mark.long
def test_without_kueue_the_same_jobs_buy_24_gpus(sandbox):
    jobs = {name: ray_job("waste") for name in "abc"}
    with scene_named(sandbox, "waste", jobs=jobs, kueue=False) as scene:
        scene.start(*jobs)

        scene.only_one_runs(8)
        soon(lambda: scene.gpus() == 24)


@pytest.mark.long
def test_an_idle_queues_share_is_lent_and_comes_back(sandbox):
    queues = {name: {"deserved": {"gpu": 8}} for name in ("lend-busy", "lend-owner")}
    jobs = {name: ray_job("lend", "lend-busy") for name in "ab"}
    jobs["owner"] = ray_job("lend", "lend-owner")
    with (
        scene_named(sandbox, "lend", queues=queues, pool={"max": 4}, jobs=jobs) as scene,
        scene.purchases() as bought,
    ):
        scene.start("a", "b")
        soon(lambda: scene.gpus_in_use() == {"a": 8, "b": 8})

        scene.start("owner")
        soon(lambda: scene.gpus_in_use() in ({"a": 8, "owner": 8}, {"b": 8, "owner": 8}))

        scene.end_ray_job("owner")
        soon(lambda: scene.gpus_in_use() == {"a": 8, "b": 8})
    assert sum(bought.values()) == 16


def capacity_types(scene):
    claims = scene.claims().values()
    return sorted(claim["metadata"]["labels"][KARPENTER_CAPACITY_LABEL] for claim in claims)


@pytest.mark.long
def test_on_demand_is_used_when_spot_is_unavailable(sandbox):
    jobs = {name: ray_job("spot", replicas=1) for name in "ab"}
    with scene_named(sandbox, "spot", pool={"spot": True}, jobs=jobs) as scene:
        scene.start("a")
        scene.only_one_runs(4)
        assert capacity_types(scene) == ["spot"]

        karpenter.configure(scene.cluster, replace(EC2, sold_out=["spot"]))
        scene.start("b")
        soon(lambda: scene.gpus_in_use() == {"a": 4, "b": 4})
        assert capacity_types(scene) == ["on-demand", "spot"]


@pytest.mark.long
def test_a_reservation_is_filled_before_its_fallback(sandbox):
    reservation = "cr-0123456789abcdef0"
    pool = {"reservation": reservation, "zones": ["use1-az4"]}
    pool["karpenter"] = {"onDemandFallback": True}
    stack = stack_named("reserved", pool=pool, jobs={"a": ray_job("reserved")})
    whole = ec2_for(stack.spec.clusters["main"].node_pools.values()).reservations[reservation]
    ec2 = replace(EC2, reservations={reservation: whole | {"count": 1}})
    with deployed(sandbox, stack, "reserved", "reserved", ec2) as scene:
        scene.start("a")

        scene.only_one_runs(8)
        assert capacity_types(scene) == ["on-demand", "reserved"]


@contextmanager
def alone_on_a_large_node(sandbox, name, *, protected):
    """A job of 1 GPU is left on a node of 4, where a cheaper one would do."""
    eager = {"consolidation": "WhenEmptyOrUnderutilized", "consolidateAfter": "0s"}
    pool = {"karpenter": {"instanceTypes": ["g6.2xlarge"], **eager}}
    small = {"cpu": 4, "memory": "16Gi", "replicas": 1}
    jobs = {"big": ray_job(name, gpu=3, **small), "gang": ray_job(name, gpu=1, **small)}
    with scene_named(sandbox, name, pool=pool, jobs=jobs) as scene:
        if not protected:
            (group,) = scene.workloads["gang"]["spec"]["rayClusterSpec"]["workerGroupSpecs"]
            del group["template"]["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"]
        scene.start("big")
        scene.only_one_runs(3)
        scene.start("gang")
        soon(lambda: scene.gpus_in_use() == {"big": 3, "gang": 1})
        (node,) = scene.claims()
        scene.end_ray_job("big")
        yield scene, node


@pytest.mark.long
def test_a_running_gang_outlives_consolidation_and_expiry(sandbox):
    with alone_on_a_large_node(sandbox, "safe", protected=True) as (scene, node):
        scene.only_one_runs(1)
        (worker,) = (pod for pod in scene.pods() if pod["spec"].get("nodeName") == node)
        time.sleep(2 * LONG_ENOUGH_TO_BUY)
        assert list(scene.claims()) == [node]

        # Expiry does no more than this.
        scene.cluster.api.delete(f"{karpenter.NODE_CLAIMS}/{node}")
        time.sleep(LONG_ENOUGH_TO_BUY)
        assert worker["metadata"]["uid"] in uids(scene.pods())

        scene.end_ray_job("gang")
        soon(lambda: not scene.claims())


@pytest.mark.long
def test_consolidation_moves_the_same_gang_without_its_protection(sandbox):
    with alone_on_a_large_node(sandbox, "bare", protected=False) as (scene, node):
        soon(lambda: node not in scene.claims() and scene.gpus() == 1)


@pytest.mark.long
def test_an_autoscaled_cluster_buys_up_to_its_queue_and_gives_back(sandbox):
    clusters = {"lab": ray("grow", min=0, max=6)}
    with scene_named(sandbox, "grow", clusters=clusters) as scene, scene.purchases() as bought:

        def scale(replicas):
            """As Ray's autoscaler does, which names the workers that it removes."""
            path = path_of(scene.workloads["lab"])
            (group,) = scene.cluster.api.get(path)["spec"]["workerGroupSpecs"]
            workers = [p for p in scene.pods() if POOL_LABEL in p["spec"].get("nodeSelector", {})]
            leaving = [pod["metadata"]["name"] for pod in workers[replicas:]]
            group |= {"replicas": replicas, "scaleStrategy": {"workersToDelete": leaving}}
            scene.cluster.api.patch(path, {"spec": {"workerGroupSpecs": [group]}})

        scene.start("lab")
        soon(lambda: [pod["status"]["phase"] for pod in scene.pods()] == ["Running"])
        assert not scene.claims()

        scale(6)
        scene.only_one_runs(8)
        time.sleep(LONG_ENOUGH_TO_BUY)
        assert sum(bool(pod["spec"].get("schedulingGates")) for pod in scene.pods()) == 4

        scale(0)
        soon(lambda: not scene.claims())
    assert sum(bought.values()) == 8


@pytest.mark.long
def test_a_service_waits_for_its_queue_and_buys_nothing_meanwhile(sandbox):
    service = ray("serve") | {"applications": {"chat": {"importPath": "chat:app"}}}
    sections = {"jobs": {"train": ray_job("serve")}, "services": {"chat": service}}
    with scene_named(sandbox, "serve", **sections) as scene, scene.purchases() as bought:
        scene.start("train")
        scene.only_one_runs(8)
        scene.start("chat")
        soon(lambda: sum(bool(pod["spec"].get("schedulingGates")) for pod in scene.pods()) == 2)
        time.sleep(LONG_ENOUGH_TO_BUY)

        scene.end_ray_job("train")
        soon(lambda: scene.gpus_in_use() == {"chat": 8})
    assert sum(bought.values()) == 8


@pytest.mark.long
def test_three_volcano_jobs_take_turns_on_8_gpus(sandbox):
    tasks = {"worker": {"pool": "batch", "replicas": 2, **WORKER}}
    job = {"namespace": "batch", "queue": "batch", "image": "trainer:1", "tasks": tasks}
    jobs = dict.fromkeys("abc", job)
    with scene_named(sandbox, "batch", volcano_jobs=jobs) as scene, scene.purchases() as bought:
        scene.start(*jobs)
        ended = []
        for _ in jobs:
            ended.append(scene.only_one_runs(8, besides=ended))
            time.sleep(LONG_ENOUGH_TO_BUY if len(ended) == 1 else 0)
            scene.end_volcano_job(ended[-1])
        soon(lambda: not scene.claims())
    assert sum(bought.values()) == 8

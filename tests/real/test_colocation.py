"""Volcano's agent on a VM node, with rayfleet's configuration and a real kernel's cgroups."""

import pytest

from rayfleet.sandbox.images.catalogue import SHELL_IMAGE
from rayfleet.sandbox.real.charts import IMAGES
from tests.support.pods import live_pods
from tests.support.real_nodes import (
    POOLS,
    is_ready,
    operators_from_charts,
    patiently,
    real_platform,
)

pytestmark = pytest.mark.long

NODE = "node/vm-0"
BATCH_CPU, BATCH_MEMORY = "kubernetes.io/batch-cpu", "kubernetes.io/batch-memory"
# Busy for 40 ms, which is more than one period's quota of 25 ms and less than two. It forks
# nothing, since a fork takes longer than that under emulation.
SPIKES = """
exec 3<> <(:)
read -t 1 -u 3
for _ in {1..60}; do
    end=$(( ${EPOCHREALTIME/./} + 40000 ))
    while (( ${EPOCHREALTIME/./} < end )); do :; done
    read -t 0.4 -u 3
done
true
"""


def job(qos, cpu, memory):
    task = {"pool": "vm", "cpu": cpu, "memory": memory, "command": ["sleep", "inf"]}
    return {"image": SHELL_IMAGE, "qos": qos, "tasks": {"main": task}}


JOBS = {
    "offline": job("offline", "200m", "64Mi"),
    "steady": job("online", "250m", "64Mi"),
    "bursting": job({"mode": "online", "cpuBurst": True}, "250m", "64Mi"),
    "server": job("online", "1300m", "64Mi"),
}


@pytest.fixture(scope="module", params=["systemd", "cgroupfs"])
def platform(request, tmp_path_factory):
    colocation = {
        "os": "linux",
        "kernel": "6.1",
        "cgroupVersion": 2,
        "cgroupDriver": request.param,
        "cpuBurst": True,
        "eviction": {"cpu": {"low": 40, "high": 55}},
    }
    pool = {
        "cpu": 2,
        "memory": "2Gi",
        "max": 1,
        "labels": {"volcano.sh/colocation": "true", "volcano.sh/oversubscription": "true"},
        "taints": [{"key": "vm", "value": "true", "effect": "NoSchedule"}],
        "colocation": colocation,
    }
    operators = {"volcano": operators_from_charts()["volcano"]}
    operators["volcano"]["operator"]["values"] = {"basic": {"image_pull_policy": "IfNotPresent"}}
    pools = {"system": POOLS["system"], "vm": pool}
    with real_platform(tmp_path_factory.mktemp("vm"), operators, pools) as running:
        assert BATCH_CPU not in running.get(NODE)["status"]["allocatable"]
        running.sandbox.load_images(IMAGES)
        running.deploy(volcano={"jobs": JOBS})
        running.driver = request.param
        yield running


def ready_pod(platform, name):
    def find():
        pods = live_pods(platform.sandbox, "default", f"volcano.sh/job-name={name}")
        return next(filter(is_ready, pods), None)

    return patiently(find)


def cgroup_file(platform, pod, name):
    return platform.run_in(pod, "cat", f"/sys/fs/cgroup/{name}").stdout.strip()


def test_the_node_offers_batch_resources_under_the_pool_s_cgroup_driver(platform):
    def offered():
        amounts = platform.get(NODE)["status"]["allocatable"]
        return amounts.get(BATCH_CPU, "0") != "0" and amounts

    amounts = patiently(offered)
    print(
        f"{platform.driver}: {amounts[BATCH_CPU]} batch-cpu, {amounts[BATCH_MEMORY]} batch-memory"
    )
    assert int(amounts[BATCH_CPU]) <= 1200
    assert amounts[BATCH_MEMORY] != "0"
    (agent,) = live_pods(platform.sandbox, "volcano-system", "name=volcano-agent")
    cgroups = platform.run_in(agent, "ls", "/host/sys/fs/cgroup").stdout.split()
    assert {"systemd": "kubepods.slice", "cgroupfs": "kubepods"}[platform.driver] in cgroups


def test_an_offline_pod_is_held_to_its_batch_limits(platform):
    pod = ready_pod(platform, "offline")
    assert pod["status"]["qosClass"] == "BestEffort"
    patiently(lambda: cgroup_file(platform, pod, "cpu.max") == "20000 100000")
    assert cgroup_file(platform, pod, "memory.max") == str(64 * 2**20)

    platform.run_in(pod, "bash", "-c", "while (( SECONDS < 5 )); do :; done")
    assert throttling(platform, pod)["nr_throttled"] > 10


def throttling(platform, pod):
    lines = cgroup_file(platform, pod, "cpu.stat").splitlines()
    return {name: int(value) for name, value in map(str.split, lines)}


def test_cpu_burst_lowers_an_online_pod_s_throttling(platform):
    pods = {name: ready_pod(platform, name) for name in ("steady", "bursting")}
    patiently(lambda: cgroup_file(platform, pods["bursting"], "cpu.max.burst") == "25000")
    assert cgroup_file(platform, pods["steady"], "cpu.max.burst") == "0"

    throttled = {}
    for name, pod in pods.items():
        before = throttling(platform, pod)
        platform.run_in(pod, "bash", "-c", SPIKES)
        after = throttling(platform, pod)
        throttled[name] = {
            key: after[key] - before[key] for key in ("nr_throttled", "throttled_usec")
        }
    print(f"{platform.driver}: in 60 spikes, {throttled}")
    assert throttled["bursting"]["nr_throttled"] < throttled["steady"]["nr_throttled"]


def test_an_offline_pod_is_evicted_when_an_online_pod_loads_the_node(platform):
    offline, server = ready_pod(platform, "offline"), ready_pod(platform, "server")

    def uids():
        return {pod["metadata"]["uid"] for pod in live_pods(platform.sandbox, "default", "")}

    def is_evicting():
        taints = platform.get(NODE)["spec"].get("taints", ())
        return any(taint["key"] == "volcano.sh/offline-job-evicting" for taint in taints)

    assert offline["metadata"]["uid"] in uids()
    assert not is_evicting()
    load = "for _ in 1 2; do (while :; do :; done) > /dev/null 2>&1 & done"
    platform.run_in(server, "bash", "-c", load)

    patiently(lambda: offline["metadata"]["uid"] not in uids())
    patiently(is_evicting)
    assert server["metadata"]["uid"] in uids()

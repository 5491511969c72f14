"""GPU-hours paid for each one used, from zero nodes: python -m benchmarks.elastic [SEED...]"""

import argparse
import os
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import mean

from benchmarks.elastic_lane import Lane
from benchmarks.elastic_replay import replay
from benchmarks.elastic_trace import DESERVED_GPUS, POOL_GPUS, QUEUE_GPUS, QUEUES, trace
from rayfleet.sandbox.plan import CONTEXT, plan_for
from rayfleet.sandbox.simulated_ec2 import SimulatedEc2
from rayfleet.spec.karpenter import KarpenterPoolSpec
from tests.support.sandbox import running_sandbox
from tests.support.side_by_side import HEADS, Objects, apply_platforms, elastic_stack

SETUPS = {
    # The pools hold all queues, so there is nothing to reclaim. Trying to would stall gangs.
    "volcano": {"volcano": True, "kueue": False, "scheduler": {"reclaim": False}},
    "kueue": {"volcano": False, "kueue": True},
    "both": {"volcano": True, "kueue": True},
}
EC2 = SimulatedEc2(boot_seconds=180, time_lapse=5)
_TYPE_BY_GPUS = {1: "g6.4xlarge", 4: "g6.12xlarge"}
# By the GPUs of a worker, its pool: one with both types, or one for each.
POOLS = {"one": {1: "any", 4: "any"}, "sized": {1: "small", 4: "large"}}


def stack_of(setup, lane, jobs, layout, idle_minutes):
    pools, types = {"heads": HEADS}, defaultdict(list)
    for gpus, pool in POOLS[layout].items():
        types[f"{lane}-{pool}"].append(_TYPE_BY_GPUS[gpus])
    for pool, names in types.items():
        karpenter = {"limits": {"gpu": POOL_GPUS}, "consolidateAfter": f"{idle_minutes}m"}
        pools[pool] = {"max": POOL_GPUS, "karpenter": {"instanceTypes": names, **karpenter}}
    quota = {"deserved": {"gpu": DESERVED_GPUS}, "capability": {"gpu": QUEUE_GPUS}}
    return elastic_stack(
        pools,
        {f"{lane}-{name}": quota for name in QUEUES},
        context=f"{CONTEXT}-{setup}",
        jobs={job.name: _ray_job(lane, job, POOLS[layout][job.gpus_each]) for job in jobs},
        **SETUPS[setup],
    )


def _ray_job(lane, job, pool):
    size = {"gpu": job.gpus_each, "cpu": 10 * job.gpus_each, "memory": f"{40 * job.gpus_each}Gi"}
    return {
        "version": "2.58.0",
        "namespace": lane,
        "queue": f"{lane}-{job.queue}",
        "entrypoint": "python train.py",
        "auth": "none",
        "head": {"pool": "heads"},
        "workers": {"gpu": {"pool": f"{lane}-{pool}", "replicas": job.workers, **size}},
    }


def measure(runs, folder):
    """Each run is (set-up, pools, idle minutes, seed). A set-up's runs share a cluster."""
    plan, lanes = {}, defaultdict(dict)
    for run in runs:
        setup, layout, minutes, seed = run
        name, jobs = f"{layout}{minutes}seed{seed}", trace(seed)
        stack = stack_of(setup, name, jobs, layout, minutes)
        lanes[setup][run] = Lane(name, jobs, Objects(stack, name), minutes)
        plan |= {key: replace(one, karpenter=EC2) for key, one in plan_for(stack.spec).items()}
    # The sandbox goes down first, which ends the replays if this is interrupted.
    with ThreadPoolExecutor() as threads, running_sandbox(folder, plan) as sandbox:
        clusters = [sandbox.cluster(f"{CONTEXT}-{setup}") for setup in lanes]
        for cluster, own in zip(clusters, lanes.values(), strict=True):
            apply_platforms(cluster, [lane.objects for lane in own.values()])
        list(threads.map(replay, clusters, ([*own.values()] for own in lanes.values())))
    return {run: lane.record.figures() for own in lanes.values() for run, lane in own.items()}


def report(results):
    print("set-up, pools, idle minutes, seed:", "; ".join(next(iter(results.values()))))
    groups = defaultdict(list)
    for run, figures in results.items():
        groups[run[:-1]].append(figures)
        _print_row(run, figures.values())
    for group, each in groups.items():
        _print_row((*group, "mean"), (mean(one[name] for one in each) for name in each[0]))
    print(f"Load average over the last 5 minutes: {os.getloadavg()[1]:.1f}")


def _print_row(run, values):
    print(*(f"{part:<9}" for part in run), *(f"{value:8.2f}" for value in values))


def main():
    default_idle = int(KarpenterPoolSpec().consolidate_after.removesuffix("m"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="*", default=[101, 102, 103])
    parser.add_argument("--setups", nargs="+", choices=SETUPS, default=list(SETUPS))
    parser.add_argument("--pools", nargs="+", choices=POOLS, default=["sized"])
    parser.add_argument(
        "--idle-minutes", type=int, nargs="+", default=[default_idle], help="consolidateAfter"
    )
    options = parser.parse_args()
    runs = product(options.setups, options.pools, options.idle_minutes, options.seeds)
    with tempfile.TemporaryDirectory() as folder:
        report(measure(runs, Path(folder)))


if __name__ == "__main__":
    main()

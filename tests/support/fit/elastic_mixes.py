"""Seeded stacks of Karpenter pools, Kueue quotas and one gang, most at the check's limit."""

import random
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cache, cached_property

from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from rayfleet.finding import FindingsError
from rayfleet.load.loaded import LoadedStack
from rayfleet.spec.node_pool import NodePoolSpec
from tests.support.side_by_side import HEADS, elastic_stack

_GPU_TYPES = [
    {"instanceTypes": ["g6.12xlarge"]},
    {"instanceTypes": ["g5.2xlarge"]},
    {"instanceTypes": ["p4d.24xlarge"]},
    {"instanceTypes": ["g6.2xlarge", "g6.12xlarge"]},
    {"instanceTypes": ["g5.16xlarge", "g4dn.12xlarge"]},
    {"instanceTypes": ["g6e.12xlarge", "g6e.48xlarge"]},
    {"families": ["g6"]},
    {
        "families": ["g5", "g4dn"],
        "requirements": [
            {"key": "karpenter.k8s.aws/instance-cpu", "operator": "Lt", "values": [20]}
        ],
    },
    {
        "families": ["g5", "g6"],
        "requirements": [{"key": "karpenter.k8s.aws/instance-gpu-count", "values": [4]}],
    },
]
_SELECTORS = [
    {"karpenter.sh/capacity-type": "spot"},
    {"karpenter.k8s.aws/instance-family": "g6"},
    {"karpenter.k8s.aws/instance-gpu-count": "1"},
    {"node.kubernetes.io/instance-type": "g6.12xlarge"},
]
_RAY = {"version": "2.58.0", "auth": "none"}


@dataclass(frozen=True)
class ElasticMix:
    seed: int
    kind: str
    with_volcano: bool
    varied: str
    """What was raised until the check refused."""
    stack: LoadedStack
    pods: int
    at_limit: bool = False

    @property
    def name(self):
        """Of its namespace, and part of the names of its pools and queues."""
        return f"m{self.seed}x"

    @cached_property
    def findings(self):
        found = check_stack(self.stack, Review())
        return [f for f in found if "gang" in f.object]

    def verdict(self):
        """`never`, `doubt` (a warning that it may not start) or `passes`."""
        if any(finding.severity == "error" for finding in self.findings):
            return "never"
        about_start = (f.rule.startswith(("fit/", "kueue/", "karpenter/")) for f in self.findings)
        return "doubt" if any(about_start) else "passes"


def elastic_mix(seed):
    """Even seeds have Volcano behind Kueue, and odd ones Kueue alone."""
    rng = random.Random(seed)
    while True:
        try:
            build, values = _family(rng, seed)
            limit = bisect_left(values, True, key=lambda v, b=build: b(v).verdict() == "never")
            if 0 < limit < len(values):
                return replace(build(values[limit - (rng.random() < 0.6)]), at_limit=True)
            if rng.random() < 0.25:
                return build(values[0])
        except FindingsError:
            continue  # The stack file is refused, as for a quota that no pool can serve.


def _family(rng, seed):
    name, with_volcano = f"m{seed}x", seed % 2 == 0
    gpu_pools = {f"{name}-{letter}": _pool(rng) for letter in "ab"[: rng.choice([1, 1, 1, 2])]}
    machine = rng.choice(NodePoolSpec.model_validate(gpu_pools[f"{name}-a"]).machines)
    gpu = rng.choice([n for n in (1, 1, 2, 4, 8) if n <= machine.accelerator_count])
    on_one_node = rng.choice([machine.accelerator_count // gpu, 1])
    worker = {"gpu": gpu, "cpu": rng.randint(1, 3), "memory": "4Gi", "replicas": rng.randint(1, 4)}
    several = len(gpu_pools) > 1 and rng.random() < 0.6
    worker |= {"pools": list(gpu_pools)} if several else {"pool": f"{name}-a"}
    if rng.random() < 0.15:
        worker["nodeSelector"] = rng.choice(_SELECTORS)
    varied, values = rng.choice(_ranges(machine, on_one_node))
    kind = rng.choice(["RayJob", "RayJob", "RayCluster", "Job" if with_volcano else "RayJob"])
    queues = _queues(rng, name, with_volcano)

    @cache
    def build(value):
        change = {"requests": {varied: value}} if varied == "ephemeral-storage" else {varied: value}
        section, pods = _workload(kind, name, worker | change)
        pools = {"heads": HEADS, **gpu_pools}
        stack = elastic_stack(pools, queues, volcano=with_volcano, **section)
        return ElasticMix(seed, kind, with_volcano, varied, stack, pods)

    return build, values


def _pool(rng):
    limits = rng.choice([{}, {}, {"gpu": rng.randint(4, 14)}, {"cpu": rng.randint(48, 200)}])
    disk = rng.choice([{}, {}, {"localNvme": False, "diskSize": f"{rng.choice([100, 300])}Gi"}])
    karpenter = rng.choice(_GPU_TYPES) | {"limits": limits}
    return {"max": rng.randint(1, 4), "spot": rng.random() < 0.4, "karpenter": karpenter, **disk}


def _ranges(machine, on_one_node):
    """Each holds the point at which a pod, or the last one on a node, no longer fits."""
    cpu = [1000 * machine.vcpus - spare for spare in (2000, 500, 320, 200, 120, 80, 40, -1000)]
    memory = [machine.memory_mib * part // 1000 for part in (800, *range(885, 935, 5), 1100)]
    return [
        *[("replicas", range(1, 13))] * 5,
        ("cpu", [f"{amount // on_one_node}m" for amount in cpu]),
        *[("memory", [f"{amount // on_one_node}Mi" for amount in memory])] * 2,
        ("ephemeral-storage", [f"{n}Gi" for n in (20, 60, 80, 95, 200, 250, 280, 600, 3000, 9000)]),
    ]


def _queues(rng, name, with_volcano):
    own, other, parent = name, f"{name}-other", f"{name}-parent"
    share, cap = {"gpu": 1}, {"gpu": rng.randint(2, 10)}
    choices = [
        {own: {"deserved": share}},
        {own: {"deserved": share, "capability": cap}},
        {own: {"deserved": share}, other: {"deserved": {"gpu": 2}}},
        {own: {"deserved": share, "capability": {"cpu": rng.randint(8, 40)}}},
        {own: {"deserved": share, "capability": {"memory": f"{rng.randint(24, 90)}Gi"}}},
        {parent: {"deserved": share, "capability": cap}, own: {"parent": parent}},
    ]
    # Volcano's weights and guarantees divide the whole cluster, in which other mixes run too.
    alone = [
        {own: {}, other: {"weight": 3}},
        {own: {"deserved": share}, other: {"guarantee": {"gpu": rng.randint(1, 4)}}},
        {own: {"deserved": {"gpu": rng.randint(1, 6)}, "reclaimable": False}},
    ]
    return rng.choice(choices if with_volcano else choices + alone)


def _workload(kind, name, worker):
    """Its section, and how many pods run once it has started."""
    common, workers = {"namespace": name, "queue": name}, worker["replicas"]
    if kind == "Job":
        job = {**common, "image": "trainer:1", "tasks": {"w": worker}}
        return {"volcano_jobs": {"gang": job}}, workers
    ray = {**common, **_RAY, "head": {"pool": "heads"}, "workers": {"w": worker}}
    if kind == "RayJob":
        return {"jobs": {"gang": ray | {"entrypoint": "python job.py"}}}, workers + 2
    return {"clusters": {"gang": ray}}, workers + 1

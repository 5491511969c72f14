"""Seeded traces of Ray jobs in three queues, and the figures of one replay. Times are in hours."""

import random
from dataclasses import dataclass, field
from statistics import mean, quantiles

QUEUES = ("a", "b", "c")
DESERVED_GPUS, QUEUE_GPUS, POOL_GPUS = 8, 16, 64
JOBS, LAST_ARRIVAL, SHORTEST, LONGEST = 16, 3.0, 1.0, 3.0

# (workers, GPUs of each), and how common that gang is.
_GANGS = {(1, 1): 0.2, (2, 1): 0.2, (1, 4): 0.25, (2, 4): 0.3, (4, 4): 0.05}
_BUSYNESS = (3, 2, 1)
_SWEEP_SIZES = (1, 1, 2, 3)


@dataclass(frozen=True)
class Job:
    name: str
    queue: str
    arrival: float
    hours: float
    workers: int
    gpus_each: int

    @property
    def gpus(self):
        return self.workers * self.gpus_each


def trace(seed):
    """People submit one job, or a sweep of two or three alike. The queues differ in load."""
    rng = random.Random(seed)
    drawn = []
    while len(drawn) < JOBS:
        (queue,) = rng.choices(QUEUES, _BUSYNESS)
        (gang,) = rng.choices(list(_GANGS), list(_GANGS.values()))
        arrival = rng.uniform(0, LAST_ARRIVAL) if drawn else 0.0
        for _ in range(rng.choice(_SWEEP_SIZES)):
            drawn.append((arrival, queue, rng.uniform(SHORTEST, LONGEST), gang))
    return [
        Job(f"job-{index:02}", queue, arrival, hours, *gang)
        for index, (arrival, queue, hours, gang) in enumerate(sorted(drawn[:JOBS]))
    ]


@dataclass
class Record:
    ends: dict = field(default_factory=dict)
    """By job, when its work was done."""
    paid: float = 0.0
    """GPU-hours, from each node's launch until Karpenter gives it up."""
    interruptions: int = 0
    forced_skips: int = 0
    """How often the clock went on although a controller had yet to act."""

    def figures(self):
        waits = [60 * (end - job.arrival - job.hours) for job, end in self.ends.items()]
        return {
            "paid for each used": self.paid / sum(job.gpus * job.hours for job in self.ends),
            "mean wait, min": mean(waits),
            "90th percentile wait, min": quantiles(waits, n=10, method="inclusive")[-1],
            "jobs interrupted": self.interruptions,
            "forced skips": self.forced_skips,
        }

"""A Deployment's rolling update."""

import math

from rayfleet.checks.field import Field


def only_surges(strategy: Field, replicas: int) -> bool:
    """Whether it starts a pod before it stops one."""
    update = strategy["rollingUpdate"]
    if not replicas or strategy["type"].text() == "Recreate":
        return False
    # Kubernetes takes one pod down when both come to 0.
    surge, unavailable = (_pods(update[key], replicas) for key in ("maxSurge", "maxUnavailable"))
    return surge > 0 and math.floor(unavailable) == 0


def _pods(amount: Field, replicas: int) -> float:
    if (count := amount.integer()) is not None:
        return count
    percent = (amount.text() or "").removesuffix("%")
    return replicas * (int(percent) if percent.isdecimal() and len(percent) < 4 else 25) / 100

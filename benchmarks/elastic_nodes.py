"""The NodeClaims of one trace: what they cost, and the two timers that a skip has to advance."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from benchmarks.elastic_trace import POOL_GPUS
from rayfleet.conventions.labels import NODE_POOL_LABEL, POOL_LABEL
from rayfleet.sandbox.karpenter import NODE_CLAIMS
from rayfleet.spec.quantity import GPU
from tests.support.elastic import gpus_of
from tests.support.side_by_side import holds

_BOOTS_AT = "rayfleet.sandbox/boots-at"


class Nodes:
    def __init__(self, idle_minutes):
        self.claims = {}
        self._idle = timedelta(minutes=idle_minutes)
        self._launches, self._outdated = {}, set()

    def take(self, claim, is_deleted, now):
        """Returns the GPU-hours of a node that Karpenter has just given up, and otherwise 0."""
        name = claim["metadata"]["name"]
        self._outdated.discard(name)
        if is_deleted or "deletionTimestamp" in claim["metadata"]:
            self.claims.pop(name, None)
            return gpus_of(claim) * (now - self._launches.pop(name, now))
        self.claims[name] = claim
        if gpus_of(claim):
            self._launches.setdefault(name, now)
        return 0

    def hours_left(self, workers):
        return [left / timedelta(hours=1) for left in self._timers(workers).values()]

    def age(self, api, workers, hours):
        """Moves the end of each boot, and each empty node's last pod event, that far back."""
        for name in self._timers(workers):
            claim, path = self.claims[name], f"{NODE_CLAIMS}/{name}"
            earlier = self._end_of_timer(claim) - timedelta(hours=hours)
            if holds(claim, "Initialized"):
                last_event = (earlier - self._idle).isoformat(timespec="seconds")
                api.patch(f"{path}/status", {"status": {"lastPodEventTime": last_event}})
            else:
                api.patch(path, {"metadata": {"annotations": {_BOOTS_AT: earlier.isoformat()}}})
            self._outdated.add(name)

    def have_room(self, gang, workers):
        """Whether the nodes that have booted can hold these pods, which are alike."""
        free = Counter(
            {
                name: gpus_of(claim)
                for name, claim in self.claims.items()
                if _pool_of(claim) == _pool_asked(gang[0]) and holds(claim, "Initialized")
            }
        )
        for pod in workers:
            free[node_of(pod)] -= gpus_asked(pod)
        slots = sum(gpus // gpus_asked(gang[0]) for gpus in (+free).values())
        return slots >= sum(not node_of(pod) for pod in gang)

    def await_karpenter(self, workers):
        """Whether it is yet to launch, register or remove a node."""
        if self._outdated or not all(map(gpus_of, self.claims.values())):
            return True
        timers, busy = self._timers(workers), set(map(node_of, workers))
        spare, timed = Counter(), Counter()
        for name, claim in self.claims.items():
            spare[_pool_of(claim)] += gpus_of(claim)
            timed[_pool_of(claim)] += gpus_of(claim) if name in timers else 0
        wanted = Counter()
        for pod in workers:
            wanted[_pool_asked(pod)] += gpus_asked(pod)
        spare.subtract({pool: min(gpus, POOL_GPUS) for pool, gpus in wanted.items()})
        overdue = (one for name, one in self.claims.items() if name not in busy | timers.keys())
        # An empty node stays while a pending pod may need it.
        return any(gpus < 0 for gpus in spare.values()) or any(
            not holds(one, "Initialized")
            or spare[_pool_of(one)] - timed[_pool_of(one)] >= gpus_of(one)
            for one in overdue
        )

    def _timers(self, workers):
        """By node that boots or is empty, the time that it has left, if any."""
        busy, now = set(map(node_of, workers)), datetime.now(UTC)
        unused = {name: one for name, one in self.claims.items() if name not in busy}
        left = {name: self._end_of_timer(one) - now for name, one in unused.items() if gpus_of(one)}
        return {name: time for name, time in left.items() if time > timedelta()}

    def _end_of_timer(self, claim):
        if not holds(claim, "Initialized"):
            return datetime.fromisoformat(claim["metadata"]["annotations"][_BOOTS_AT])
        status = claim["status"]
        (ready,) = (one for one in status["conditions"] if one["type"] == "Initialized")
        since = status.get("lastPodEventTime") or ready["lastTransitionTime"]
        return datetime.fromisoformat(since) + self._idle


def _pool_of(claim):
    return claim["metadata"]["labels"][NODE_POOL_LABEL]


def _pool_asked(pod):
    return pod["spec"]["nodeSelector"][POOL_LABEL]


def gpus_asked(pod):
    return int(pod["spec"]["containers"][0]["resources"]["limits"][GPU])


def node_of(pod):
    return pod["spec"].get("nodeName")

"""The effect of a workload's `qos` on its pods' resources, annotations and placement."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from rayfleet.conventions.labels import BURST, QOS_LEVEL, SAFE_TO_EVICT
from rayfleet.render.bundle import Data, NodeShape
from rayfleet.render.node_terms import on_any_of, tolerations_for
from rayfleet.render.objects import kubernetes_object
from rayfleet.render.volcano.colocation import (
    BATCH_RESOURCES,
    EVICTING_TAINT,
    ColocatedShape,
    colocated,
    in_batch_units,
)
from rayfleet.spec.problems import Problem
from rayfleet.spec.quantity import canonical_quantity, parse_quantity
from rayfleet.spec.scheduling import MemoryQosSpec, QosSpec


@dataclass(frozen=True)
class PodQos:
    spec: QosSpec
    pool: NodeShape | None
    pools: Collection[NodeShape]
    is_coordinator: bool = False
    """A Ray head or job submitter. Evicting it ends the workload, so it is never offline."""

    @property
    def is_offline(self) -> bool:
        return self.spec.mode == "offline" and not self.is_coordinator

    def problems(self) -> Iterator[Problem]:
        """Paths are relative to `qos`. Nothing is checked if no pools are described."""
        if not self.pools or self.is_coordinator:
            return
        specs = [pool.colocation for pool in self._colocated]
        where = f"Pool {self.pool.pool} does not have" if self.pool else "No pool has"
        for key, asked, feature, served in (
            ("mode", self.is_offline, "oversubscription", any(s.oversubscription for s in specs)),
            ("cpuBurst", self.spec.cpu_burst, "cpuBurst", any(s.cpu_burst for s in specs)),
            ("memory", self.spec.memory, "memoryQosV2", any(s.memory_qos_v2 for s in specs)),
        ):
            if asked and not served:
                fix = "Turn it on under the pool's colocation, or name another pool."
                yield Problem((key,), f"{where} {feature}, which this needs.", fix)

    def amounts(self, ordinary: Mapping[str, str]) -> dict[str, str]:
        """Turns the cpu and memory of `ordinary` into batch resources, for an offline pod."""
        oversold = self._oversold() if self.is_offline else set()
        amounts = {name: amount for name, amount in ordinary.items() if name not in oversold}
        for name in sorted(oversold):
            count = int(in_batch_units(name, parse_quantity(ordinary[name])))
            text = canonical_quantity(count) if name == "cpu" else ordinary[name]
            amounts[BATCH_RESOURCES[name]] = text
        return amounts

    def annotations(self) -> dict[str, str]:
        if self.is_offline:
            # Spare capacity is no reason to keep a node.
            return {QOS_LEVEL: "BE", SAFE_TO_EVICT: "true"}
        if self.spec.mode == "offline":
            return {}
        return {QOS_LEVEL: self.spec.level} | ({BURST: "true"} if self.spec.cpu_burst else {})

    def placement(self, usual: Data) -> Data:
        if not self.is_offline:
            # The taint is meant for offline pods, but repels all that do not tolerate it.
            tolerations = [*usual.get("tolerations", ()), *tolerations_for([EVICTING_TAINT])]
            return usual | {"tolerations": tolerations}
        if self.pool or not (offering := self._offering):
            return usual
        taints = (taint for pool in offering for taint in pool.taints)
        return {"affinity": on_any_of(offering), "tolerations": tolerations_for(taints)}

    @property
    def _colocated(self) -> list[ColocatedShape]:
        return colocated([self.pool] if self.pool else self.pools)

    @property
    def _offering(self) -> list[ColocatedShape]:
        return [pool for pool in self._colocated if pool.colocation.oversubscription]

    def _oversold(self) -> set[str]:
        offered = {name for pool in self._offering for name in pool.colocation.oversubscription}
        return {*offered} or {*BATCH_RESOURCES}


def memory_qos(name: str, namespace: str, pods: Mapping[str, str], spec: MemoryQosSpec) -> Data:
    return kubernetes_object(
        "config.volcano.sh/v1alpha1",
        "ColocationConfiguration",
        name,
        namespace,
        spec={"selector": {"matchLabels": dict(pods)}, "memoryQos": spec.model_dump(by_alias=True)},
    )

"""Builds the sections of a stack from the objects that were read."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rayfleet.conventions.labels import NODE_POOL_LABEL, RAY_CLUSTER_LABEL
from rayfleet.fieldpath import FieldPath
from rayfleet.importing import volcano
from rayfleet.importing.fitting import Fitting, drop_key
from rayfleet.importing.inputs import Found, Inputs
from rayfleet.importing.karpenter import node_pool_keys
from rayfleet.importing.nodes import as_name, pools_of, unused_name
from rayfleet.importing.notes import Notes
from rayfleet.importing.ray import guest_job_keys, ray_keys
from rayfleet.render.bundle import Data, NodeShape
from rayfleet.render.nodes import node_shapes
from rayfleet.render.objects import present
from rayfleet.render.platform import Platform
from rayfleet.render.pod_specs import map_at, pod_templates
from rayfleet.render.ray.workloads import render_ray_workload
from rayfleet.render.volcano.job import render_volcano_job
from rayfleet.render.volcano.queues import render_priority_class, render_queue
from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import leaves
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.ray.cluster import RayClusterSpec
from rayfleet.spec.ray.job import RayJobSpec
from rayfleet.spec.ray.service import RayServiceSpec
from rayfleet.spec.references import BUILT_IN_PRIORITY_CLASSES, BUILT_IN_QUEUES
from rayfleet.spec.volcano.job import VolcanoJobSpec
from rayfleet.spec.volcano.queue import PriorityClassSpec, QueueSpec

MANIFESTS = "manifests"
_NODE_POOL = "karpenter.sh/NodePool"

Pools = Mapping[str, NodeShape]


@dataclass(frozen=True)
class _Section:
    path: tuple[str, str]
    model: type[Spec]
    guess: Callable[[Data, Pools], Data]
    render: Callable[[str, Any, Platform], Data]


def _ray(key: str, model: type[Spec]) -> _Section:
    return _Section(("ray", key), model, ray_keys, lambda *a: render_ray_workload(*a).workload.body)


_SECTIONS = {
    "ray.io/RayCluster": _ray("clusters", RayClusterSpec),
    "ray.io/RayJob": _ray("jobs", RayJobSpec),
    "ray.io/RayCronJob": _ray("jobs", RayJobSpec),
    "ray.io/RayService": _ray("services", RayServiceSpec),
    "batch.volcano.sh/Job": _Section(
        ("volcano", "jobs"),
        VolcanoJobSpec,
        volcano.job_keys,
        lambda *args: render_volcano_job(*args).workload.body,
    ),
    "scheduling.volcano.sh/Queue": _Section(
        ("volcano", "queues"),
        QueueSpec,
        lambda body, _: volcano.queue_keys(body),
        lambda name, spec, _: render_queue(name, spec).body,
    ),
    "scheduling.k8s.io/PriorityClass": _Section(
        ("volcano", "priorityClasses"),
        PriorityClassSpec,
        lambda body, _: volcano.priority_class_keys(body),
        lambda name, spec, _: render_priority_class(name, spec).body,
    ),
}
# As text in the patch, it would override every key of the applications.
_NO_PATCH = "serveConfigV2"


@dataclass
class Entry:
    """One object's place in the stack file."""

    found: Found
    path: tuple[str, ...] = ()
    keys: Data = field(default_factory=dict)
    guess: Data | None = None
    """None once the object is kept whole."""


class ImportedStack:
    def __init__(self, inputs: Inputs, cluster: str, context: str, notes: Notes) -> None:
        self._cluster, self._context = cluster, context
        node_pools = {one.name: one for one in inputs.objects if one.kind == _NODE_POOL}
        elastic = {name: node_pool_keys(name, one.body) for name, one in node_pools.items()}
        self._elastic = {name: keys for name, keys in elastic.items() if keys}
        self._pools = self._described(inputs, node_pools.keys(), notes)
        pools = (self._pools | self._elastic).items()
        self._platform = Platform(
            node_shapes({n: NodePoolSpec.model_validate(p) for n, p in pools})
        )
        self._has_volcano = any("volcano.sh" in str(found.body) for found in inputs.objects)
        hosts = (one for one in inputs.objects if one.kind == "ray.io/RayCluster")
        self._hosts = {(one.namespace, one.name): one.body for one in hosts}
        self.entries: list[Entry] = []
        self._taken: set[tuple[str, ...]] = set()
        for found in inputs.objects:
            self.entries.append(entry := Entry(found, guess=self._guess(found)))
            self._fit(entry)

    def give_up(self, entry: Entry, refused: FieldPath = ()) -> bool:
        """Moves a refused key into the patch, or else the object to `manifests`.

        False if it is there already.
        """
        if entry.guess is None:
            return False
        if entry.found.kind == _NODE_POOL or not drop_key(entry.guess, refused):
            entry.guess = None
        self._taken.discard(entry.path)
        self._fit(entry)
        return True

    def sections(self) -> Data:
        sections: Data = {"clusters": {self._cluster: self._cluster_keys()}}
        groups = {entry.found.kind.partition("/")[0] for entry in self.entries}
        typed = [entry for entry in self.entries if entry.guess is not None]
        named = [one.keys.keys() & {"queue", "priorityClass"} for one in typed]
        if any(named) or any(one.path[0] == "volcano" for one in typed):
            sections["volcano"] = {"operator": {"install": False}, **self._existing(typed)}
        if "ray.io" in groups:
            sections["ray"] = {"operator": {"install": False}}
        for entry in sorted(self.entries, key=_reading_order):
            parent = sections
            for step in entry.path[:-1]:
                parent = parent.setdefault(step, {})
            parent[entry.path[-1]] = entry.keys
        return sections

    @staticmethod
    def _described(inputs: Inputs, node_pools: Collection[str], notes: Notes) -> Data:
        """The pools of the nodes that none of `node_pools` stands for."""
        nodes = [
            node
            for node in inputs.nodes
            if str(map_at(node, "metadata", "labels").get(NODE_POOL_LABEL)) not in node_pools
        ]
        pools: Data = {}
        for name, pool in pools_of(nodes, _selected_labels(inputs.objects)):
            if pool is None:
                notes.add("Left out, since their status does not give their CPU and memory", name)
            else:
                pools[name := unused_name(name, [*pools, *node_pools])] = pool
                notes.add("Correct min and max, which are today's count of nodes, in pools", name)
        return pools

    def _guess(self, found: Found) -> Data | None:
        if found.kind == _NODE_POOL:
            return self._elastic.get(found.name)
        section = _SECTIONS.get(found.kind)
        if section is None or (section.model is PriorityClassSpec and not self._has_volcano):
            return None
        selected = map_at(found.body, "spec", "clusterSelector").get(RAY_CLUSTER_LABEL)
        if host := self._hosts.get((found.namespace, str(selected))):
            keys = guest_job_keys(found.body, host)
        else:
            keys = section.guess(found.body, self._platform.pools)
        return {"adopted": True, **present(namespace=found.namespace), **keys}

    def _fit(self, entry: Entry) -> None:
        found = entry.found
        if entry.guess is not None and found.kind == _NODE_POOL:
            entry.path = ("clusters", self._cluster, "nodePools", found.name)
            entry.keys = entry.guess
        elif entry.guess is not None:
            section = _SECTIONS[found.kind]
            entry.path = (*section.path, found.name)
            fitting = Fitting(
                section.model,
                lambda spec: section.render(found.name, spec, self._platform),
                found.body,
            )
            keys = None if entry.path in self._taken else fitting.entry(entry.guess)
            if keys is None or _NO_PATCH in map_at(keys, "patch", "spec"):
                entry.guess = None
            else:
                entry.keys = keys
        if entry.guess is None:
            names = [path[1] for path in self._taken if path[0] == MANIFESTS]
            name = unused_name(as_name(f"{found.body['kind']}-{found.name}"), names)
            entry.path = (MANIFESTS, name)
            entry.keys = {"adopted": True, "objects": [found.body]}
        self._taken.add(entry.path)

    def _cluster_keys(self) -> Data:
        used = sorted({entry.found.namespace or "default" for entry in self.entries})
        theirs = [name for name in used if name != "default" and not name.startswith("kube-")]
        return present(
            existing={"context": self._context},
            namespaces={name: {"create": False} for name in theirs},
            nodePools=dict(self._pools),
        )

    def _existing(self, typed: Sequence[Entry]) -> Data:
        def unowned(section: str, built_in: Sequence[str], *keys: str) -> list[str]:
            named = {str(one.keys[key]) for one in typed for key in keys if key in one.keys}
            owned = {one.path[2] for one in typed if one.path[1] == section}
            return sorted(named - owned - {*built_in})

        return present(
            existingQueues=unowned("queues", (*BUILT_IN_QUEUES, "root"), "queue", "parent"),
            existingPriorityClasses=unowned(
                "priorityClasses", BUILT_IN_PRIORITY_CLASSES, "priorityClass"
            ),
        )


def _reading_order(entry: Entry) -> tuple[int, tuple[str, ...]]:
    first = ("queues", "priorityClasses")
    return 0 if entry.path[1] in first else 1, entry.path


def _selected_labels(objects: Sequence[Found]) -> set[str]:
    """The node labels that any pod or ResourceFlavor selects by."""

    def keys(body: Data) -> Iterator[str]:
        yield from map_at(body, "spec", "nodeLabels")
        for template in pod_templates(body):
            yield from map_at(template, "spec", "nodeSelector")
            terms = leaves(map_at(template, "spec", "affinity", "nodeAffinity"))
            yield from (str(value) for path, value in terms if path[-1] == "key")

    return {key for found in objects for key in keys(found.body)}

"""Builds the sections of a stack from the objects that were read."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from rayfleet.conventions.labels import (
    KUEUE_QUEUE_LABEL,
    NODE_POOL_LABEL,
    RAY_CLUSTER_LABEL,
    RAY_PRIORITY_LABEL,
)
from rayfleet.conventions.names import is_dns_label
from rayfleet.fieldpath import FieldPath
from rayfleet.importing.fitting import Fitting, UnfitError, drop_key
from rayfleet.importing.inputs import Found, Inputs, Options
from rayfleet.importing.karpenter import node_pool_keys
from rayfleet.importing.nodes import as_name, pools_of, unused_name
from rayfleet.importing.notes import Notes
from rayfleet.importing.ray import guest_job_keys
from rayfleet.importing.sections import SECTIONS
from rayfleet.render.bundle import Data
from rayfleet.render.kueue.admission import Admission
from rayfleet.render.nodes import node_shapes
from rayfleet.render.objects import present
from rayfleet.render.platform import Platform
from rayfleet.render.pod_specs import map_at, pod_templates
from rayfleet.spec.freeform import leaves
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.references import BUILT_IN_PRIORITY_CLASSES, BUILT_IN_QUEUES
from rayfleet.spec.volcano.queue import PriorityClassSpec

MANIFESTS = "manifests"
_NODE_POOL = "karpenter.sh/NodePool"
_LOCAL_QUEUE = "kueue.x-k8s.io/LocalQueue"

# In the patch, each of these would override all the keys that give it.
_NO_PATCH = {"serveConfigV2", "resourceGroups"}


@dataclass
class Entry:
    """One object's place in the stack file."""

    found: Found
    path: tuple[str, ...] = ()
    keys: Data = field(default_factory=dict)
    guess: Data | None = None
    """None once the object is kept whole."""
    why_whole: str = ""
    """If a section has keys for its kind."""


class ImportedStack:
    def __init__(self, inputs: Inputs, options: Options, notes: Notes) -> None:
        self._options = options
        self.entries = [Entry(found) for found in inputs.objects]
        node_pools = {one.found.name: one for one in self.entries if one.found.kind == _NODE_POOL}
        for name, entry in node_pools.items():
            try:
                entry.guess = node_pool_keys(name, entry.found.body)
            except UnfitError as error:
                entry.why_whole = str(error)
        self._pools = self._described(inputs, node_pools.keys(), notes)
        pools = self._pools | {name: one.guess for name, one in node_pools.items() if one.guess}
        texts = [str(found.body) for found in inputs.objects]
        self._has_volcano = any("volcano.sh" in one or RAY_PRIORITY_LABEL in one for one in texts)
        self._platform = Platform(
            node_shapes({name: NodePoolSpec.model_validate(one) for name, one in pools.items()}),
            kueue=None if self._has_volcano else Admission({}),
        )
        hosts = (one for one in inputs.objects if one.kind == "ray.io/RayCluster")
        self._hosts = {(one.namespace, one.name): one.body for one in hosts}
        self._taken: set[tuple[str, ...]] = set()
        for entry in self.entries:
            entry.guess = entry.guess or self._guess(entry.found)
            self._fit(entry)

    def give_up(self, entry: Entry, refused: FieldPath, why: str) -> bool:
        """Moves a refused key into the patch, or else the object to `manifests`.

        False if it is there already.
        """
        if entry.guess is None:
            return False
        if entry.found.kind == _NODE_POOL or not drop_key(entry.guess, refused):
            entry.guess, entry.why_whole = None, why
        self._taken.discard(entry.path)
        self._fit(entry)
        return True

    def sections(self) -> Data:
        sections: Data = {"clusters": {self._options.cluster: self._cluster_keys()}}
        groups = {entry.found.kind.partition("/")[0] for entry in self.entries}
        typed = [entry for entry in self.entries if entry.guess is not None]
        named = any(one.keys.keys() & {"queue", "priorityClass"} for one in typed)
        if any(one.path[0] == "kueue" for one in typed) or (named and not self._has_volcano):
            sections["kueue"] = self._kueue_keys(typed)
        if self._has_volcano and (named or any(one.path[0] == "volcano" for one in typed)):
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
        section = SECTIONS.get(found.kind)
        if section is None or (section.model is PriorityClassSpec and not self._has_volcano):
            return None
        selected = map_at(found.body, "spec", "clusterSelector").get(RAY_CLUSTER_LABEL)
        if host := self._hosts.get((found.namespace, str(selected))):
            keys = guest_job_keys(found.body, host)
        else:
            keys = section.guess(found.body, self._platform.pools)
        if found.kind.startswith("ray.io/"):
            keys = present(version=self._options.ray_version) | keys
            labels = map_at(keys, "labels")
            if not self._has_volcano and (queue := labels.pop(KUEUE_QUEUE_LABEL, None)):
                keys = present(**{"version": keys.get("version"), "queue": queue} | keys)
        return {"adopted": True, **present(namespace=found.namespace), **keys}

    def _fit(self, entry: Entry) -> None:
        found = entry.found
        if entry.guess is not None and found.kind == _NODE_POOL:
            entry.path = ("clusters", self._options.cluster, "nodePools", found.name)
            entry.keys = entry.guess
        elif entry.guess is not None:
            entry.path = (*SECTIONS[found.kind].path, found.name)
            try:
                entry.keys = self._fitted(entry, entry.guess)
            except UnfitError as error:
                entry.guess, entry.why_whole = None, str(error)
        if entry.guess is None:
            names = [path[1] for path in self._taken if path[0] == MANIFESTS]
            name = unused_name(as_name(f"{found.body['kind']}-{found.name}"), names)
            entry.path = (MANIFESTS, name)
            entry.keys = {"adopted": True, "objects": [found.body]}
        self._taken.add(entry.path)

    def _fitted(self, entry: Entry, guess: Data) -> Data:
        found, section = entry.found, SECTIONS[entry.found.kind]
        if entry.path in self._taken:
            raise UnfitError("Another entry has its name.")
        if found.kind.startswith("ray.io/") and "version" not in guess:
            raise UnfitError("It states no Ray version. Give --ray-version.")
        keys = Fitting(
            section.model, lambda spec: section.render(found.name, spec, self._platform), found.body
        ).entry(guess)
        if overridden := _NO_PATCH & map_at(keys, "patch", "spec").keys():
            raise UnfitError(f"No keys give its {min(overridden)}.")
        return keys

    def _kueue_keys(self, typed: Sequence[Entry]) -> Data:
        """With Volcano, `queue` names one of Volcano's, and a label the LocalQueue."""
        local = {one.found.name for one in self.entries if one.found.kind == _LOCAL_QUEUE}
        local |= {one.keys["queue"] for one in typed if "queue" in one.keys}
        names = [] if self._has_volcano else sorted(filter(is_dns_label, local))
        return present(operator={"install": False}, existingQueues=names)

    def _cluster_keys(self) -> Data:
        used = sorted({entry.found.namespace or "default" for entry in self.entries})
        theirs = [name for name in used if name != "default" and not name.startswith("kube-")]
        return present(
            existing={"context": self._options.context},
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
    first = ("queues", "priorityClasses", "flavors")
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

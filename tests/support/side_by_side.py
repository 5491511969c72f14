"""Puts what several stacks render into one sandbox cluster, without Pulumi.

Each stack needs pools, queues and a namespace with names of its own.
"""

import json
from collections import defaultdict

from rayfleet.graph.loaded import render_loaded
from rayfleet.render.publication import is_publication
from rayfleet.sandbox import operators
from rayfleet.sandbox.api import ApiError
from rayfleet.sandbox.config_mirror import KEY as SCHEDULER_KEY
from rayfleet.sandbox.karpenter import NODE_CLAIMS
from rayfleet.sandbox.plan import CONTEXT
from tests.support.sandbox import eventually
from tests.support.stacks import loaded

WORKLOAD_KINDS = ("RayJob", "RayCluster", "RayService", "Job")
HEADS = {"instanceType": "m7i.48xlarge", "min": 4, "max": 4}
"""A fixed pool that the stacks share."""

_OPERATOR = {"install": False, "manageConfig": True}
_KARPENTER = {"nodeRole": "sandbox", "discoveryTags": {"karpenter.sh/discovery": "sandbox"}}
_KUEUE_NAMES = ("ResourceFlavor", "Cohort", "ClusterQueue")


def elastic_stack(pools, queues, *, volcano=True, kueue=True, context=CONTEXT, jobs=None, **ray):
    """`jobs` are Ray's. Volcano takes `volcano_jobs`, `scheduler` and `priority_classes`."""
    cluster = {"existing": {"context": context}, "karpenter": _KARPENTER, "nodePools": pools}
    volcanos = {"jobs": ray.pop("volcano_jobs", {}), "scheduler": ray.pop("scheduler", {})}
    volcanos["priorityClasses"] = ray.pop("priority_classes", {})
    sections = {"ray": {"operator": {"install": False}, "jobs": jobs or {}, **ray}}
    if volcano:
        sections["volcano"] = {"operator": _OPERATOR, "queues": queues, **volcanos}
    if kueue:
        sections["kueue"] = {"operator": _OPERATOR, **({} if volcano else {"queues": queues})}
    # Through JSON, since YAML would write an object that is used twice as an alias.
    return loaded(**json.loads(json.dumps({"clusters": {"main": cluster}, **sections})))


class Objects:
    """A stack's objects. `tag` is added to the names that every stack gives Kueue's."""

    def __init__(self, stack, tag):
        (bundle,) = render_loaded(stack).clusters.values()
        manifests = [
            one
            for one in bundle.manifests
            if one.kind != "NetworkPolicy" and not is_publication(one.kind, one.name)
        ]
        shared = {one.name for one in manifests if one.kind in _KUEUE_NAMES and tag not in one.name}
        bodies = [_renamed(one.body, shared, tag) for one in manifests]
        self.workloads = {
            body["metadata"]["name"]: body for body in bodies if body["kind"] in WORKLOAD_KINDS
        }
        self.platform = [body for body in bodies if body["kind"] not in WORKLOAD_KINDS]
        configs = (body.get("data", {}).get(SCHEDULER_KEY) for body in self.platform)
        self.scheduler_config = next(filter(None, configs), None)


def _renamed(body, names, tag):
    text = json.dumps(body)
    for name in names if body["apiVersion"].startswith("kueue.") else ():
        text = text.replace(f'"{name}"', f'"{name}-{tag}"')
    return json.loads(text)


def collection(body):
    kind, version = body["kind"].lower(), body["apiVersion"]
    namespace = body["metadata"].get("namespace")
    scope = f"namespaces/{namespace}/" if namespace else ""
    plural = kind + ("es" if kind.endswith("s") else "s")
    return f"/{'apis' if '/' in version else 'api'}/{version}/{scope}{plural}"


def path_of(body):
    return f"{collection(body)}/{body['metadata']['name']}"


def apply_platforms(cluster, stacks):
    """Returns once the NodePools and queues are ready. The last stack configures Volcano."""
    by_kind = defaultdict(list)
    for body in (body for objects in stacks for body in objects.platform):
        by_kind[body["kind"]].append(body)
        _when_admitted(cluster.api.apply, collection(body), body)
    for kind, ready in (
        ("NodeOverlay", "Ready"),
        ("NodePool", "Ready"),
        ("ClusterQueue", "Active"),
    ):
        for body in by_kind[kind]:
            eventually(lambda b=body, c=ready: holds(cluster.api.get(path_of(b)), c), timeout=120)
    if config := stacks[-1].scheduler_config:
        eventually(lambda: operators.scheduler_config(cluster).read_text() == config)


def submit(cluster, workload):
    _when_admitted(cluster.api.create, collection(workload), workload)


def remove(cluster, stacks):
    """Their workloads and pools. Returns once Karpenter holds no node."""
    bodies = [body for one in stacks for body in (*one.workloads.values(), *one.platform)]
    for body in bodies:
        if body["kind"] in (*WORKLOAD_KINDS, "NodePool", "NodeOverlay", "EC2NodeClass"):
            cluster.api.delete(path_of(body))
    eventually(lambda: not cluster.api.items(NODE_CLAIMS), timeout=300, interval=2)


def holds(body, condition):
    conditions = body.get("status", {}).get("conditions", ())
    return any((one["type"], one["status"]) == (condition, "True") for one in conditions)


def _when_admitted(call, *arguments):
    """Volcano's webhook reads a cache, so it may refuse what follows its queue closely."""

    def attempt():
        try:
            call(*arguments)
        except ApiError as refusal:
            raise AssertionError(refusal) from None
        return True

    eventually(attempt, timeout=30)

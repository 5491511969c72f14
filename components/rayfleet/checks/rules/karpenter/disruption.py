"""Karpenter's disruption of nodes, against the pods that do not survive a move."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import mapping
from rayfleet.checks.model.karpenter.node_pool import NodePool, is_forbidden, node_pools
from rayfleet.checks.model.llm.containers import gpus_of
from rayfleet.checks.model.node_matching import can_schedule
from rayfleet.checks.model.nodes import Pool, known_pools
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS, PodTemplate, pod_templates
from rayfleet.conventions.labels import DO_NOT_DISRUPT, NODE_POOL_LABEL, SAFE_TO_EVICT
from rayfleet.wording import capital

_JOBS = (kinds.RAY_JOB, kinds.RAY_CRON_JOB, *kinds.VOLCANO_JOB_KINDS)
_OTHER_JOBS = [
    kind for kind in WORKLOAD_KINDS if kind.startswith(("batch/", "kubeflow.", "jobset."))
]
_LIKE_THE_ANNOTATION = re.compile(
    r"karpenter\.[\w.]+/do.?not.?(disrupt|evict|consolidate)\w*", re.I
)
_DEFAULT_EXPIRY = "720h"
_ANNOTATE = f'Annotate the pod template with {DO_NOT_DISRUPT}: "true".'


@rule(
    "karpenter/workload-disrupted",
    *kinds.RAY_KINDS,
    *kinds.VOLCANO_JOB_KINDS,
    *_OTHER_JOBS,
    needs_others=True,
)
def workload_disrupted(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Ray head, and the pods of a job, should be safe from consolidation, expiry and drift.

    By default Karpenter repacks nodes at once and replaces each after 720 hours. Moving a head
    ends its cluster, and moving one pod of a gang ends the job. `karpenter.sh/do-not-disrupt`
    prevents both, until a NodePool's `terminationGracePeriod` runs out.
    """
    pools = scope.derived(_karpenters_pools)
    for pod in pod_templates(subject) if pools else ():
        # A job of another kind is short, unless it has GPUs.
        trains = subject.kind in _OTHER_JOBS and any(map(gpus_of, pod.containers()))
        if trains or pod.role == "head" or (subject.kind in _JOBS and pod.role != "submitter"):
            reached = (pair for pair in pools if can_schedule(pod.spec, pair[0]))
            if fault := next(filter(None, (_fault(subject, pod, *pair) for pair in reached)), None):
                yield fault


@rule("karpenter/annotation-ignored", *WORKLOAD_KINDS, needs_others=True)
def annotation_ignored(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """`karpenter.sh/do-not-disrupt` is an annotation of the pod template.

    Karpenter looks only at pods, and since 1.0 no longer reads `do-not-evict`. Cluster
    Autoscaler's `safe-to-evict` means nothing to it.
    """
    pods = [pod.template["metadata"] for pod in pod_templates(subject)]
    if any(DO_NOT_DISRUPT in mapping(pod["annotations"]) for pod in pods):
        return
    holders = [pod[key] for pod in pods for key in ("labels", "annotations")]
    if subject.kind != "Pod":
        holders.append(subject.body["metadata"]["annotations"])
    for holder in holders:
        for key in filter(_LIKE_THE_ANNOTATION.fullmatch, map(str, mapping(holder))):
            yield warning(holder[key], f"Karpenter does not read {key} here.", _ANNOTATE)
    for pod in pod_templates(subject):
        at = pod.template["metadata"]["annotations"][SAFE_TO_EVICT]
        # Ray's heads and the jobs have a rule of their own.
        if at.raw == "false" and pod.role == "pod" and not subject.implied:
            pools = [pool for pool in known_pools(scope) if can_schedule(pod.spec, pool)]
            if pools and all(NODE_POOL_LABEL in pool.labels for pool in pools):
                yield warning(at, f"Karpenter does not read {SAFE_TO_EVICT}.", _ANNOTATE)


def _karpenters_pools(scope: Scope) -> list[tuple[Pool, NodePool | None]]:
    """With those that a stack describes as plain nodes, by the label of their NodePool."""
    objects = {subject.name: pool for subject, pool in scope.derived(node_pools).items()}
    return [
        (pool, objects.get(pool.labels[NODE_POOL_LABEL]))
        for pool in known_pools(scope)
        if NODE_POOL_LABEL in pool.labels and not pool.node_names
    ]


def _fault(
    subject: Subject, pod: PodTemplate, pool: Pool, node_pool: NodePool | None
) -> Fault | None:
    annotations = pod.template["metadata"]["annotations"]
    who = capital(
        "the head"
        if pod.role == "head"
        else f"a pod of {subject.name if pod.role == 'pod' else pod.name}"
    )
    if annotations[DO_NOT_DISRUPT].text() not in (None, "false"):
        grace = node_pool and node_pool.node["terminationGracePeriod"].text()
        cause = node_pool and (_expiry(node_pool) or _drift(node_pool))
        if not (grace and cause):
            return None
        return warning(
            annotations[DO_NOT_DISRUPT],
            f"{who} can run on {pool}, which {cause} and then ends its pods within {grace}, "
            "also those with do-not-disrupt.",
            "Remove the NodePool's terminationGracePeriod, or make it longer than any run.",
        )
    if node_pool is None:
        message = f"{who} can run on {pool}, whose nodes Karpenter repacks by default."
        fix = "Give the pool `karpenter: {existing: true}`, which annotates its pods."
        return warning(annotations, message, _ANNOTATE if pool.node_pool else fix)
    cause = _consolidation(node_pool) or _expiry(node_pool) or _drift(node_pool)
    return (
        warning(annotations, f"{who} can run on {pool}, which {cause}.", _ANNOTATE)
        if cause
        else None
    )


def _consolidation(pool: NodePool) -> str | None:
    disruption = pool.spec["disruption"]
    is_off = (
        disruption["consolidationPolicy"].text() == "WhenEmpty"
        or disruption["consolidateAfter"].text() == "Never"
        or pool.spec["replicas"]
        or is_forbidden(disruption, "Underutilized")
    )
    return None if is_off else "moves pods to pack its nodes"


def _expiry(pool: NodePool) -> str | None:
    age = pool.node["expireAfter"].text() or _DEFAULT_EXPIRY
    return None if age == "Never" else f"drains each node after {age}"


def _drift(pool: NodePool) -> str | None:
    terms = pool.node_class.spec["amiSelectorTerms"] if pool.node_class else ()
    follows = any((term["alias"].text() or "").endswith("@latest") for term in terms)
    if not follows or is_forbidden(pool.spec["disruption"], "Drifted"):
        return None
    return "drains its nodes at each new release of their image"

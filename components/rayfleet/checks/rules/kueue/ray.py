"""What Kueue's webhook asks of a Ray workload."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.fit.workloads import workload_of
from rayfleet.checks.model.accessors import labels_of
from rayfleet.checks.model.kueue.config import kueue_config
from rayfleet.checks.model.kueue.entries import (
    ON_THE_PODS,
    own_entry,
)
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import ray_cluster_spec, ray_groups
from rayfleet.conventions.labels import (
    KUEUE_ELASTIC_ANNOTATION,
)
from rayfleet.conventions.operators import ELASTIC_GATE
from rayfleet.render.objects import MANAGED_BY

_RAY_KINDS = (kinds.RAY_CLUSTER, kinds.RAY_JOB, kinds.RAY_SERVICE)
_MOST_SETS = 8


def _otherwise(subject: Subject) -> str:
    if MANAGED_BY.items() <= labels_of(subject).items():
        return "name the LocalQueue with `queue` and rayfleet:kueue, instead of a label"
    return ON_THE_PODS


@rule("kueue/autoscaling-not-elastic", *_RAY_KINDS, needs_others=True)
def autoscaling_not_elastic(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Ray workload that Kueue manages autoscales only as an elastic job.

    That takes the annotation `kueue.x-k8s.io/elastic-job: "true"`, and Kueue's feature gate
    `ElasticJobsViaWorkloadSlices`. The webhook refuses it otherwise.
    """
    at = ray_cluster_spec(subject)["enableInTreeAutoscaling"]
    if not (at.flag() and own_entry(subject, scope)):
        return
    config = scope.derived(kueue_config)
    if subject.body["metadata"]["annotations"][KUEUE_ELASTIC_ANNOTATION].text() != "true":
        yield error(
            at,
            "Kueue refuses enableInTreeAutoscaling on what is not marked as an elastic job.",
            f'Add the annotation {KUEUE_ELASTIC_ANNOTATION}: "true", use a fixed size, or '
            f"{_otherwise(subject)}.",
        )
    elif config and config.has_gate(ELASTIC_GATE) is False:
        message = f"Kueue refuses an elastic job, since its gate {ELASTIC_GATE} is off."
        yield error(at, message, f"Turn it on in {config.subject}, or use a fixed size.")


@rule("kueue/refused-ray-spec", *_RAY_KINDS, needs_others=True)
def refused_ray_spec(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Ray workload that Kueue manages has a shape that Kueue can count.

    A job deletes its own cluster when it ends. No worker group is named `head`, and with the head
    and a job's submitter there are at most 8 sets of pods.
    """
    if not own_entry(subject, scope):
        return
    spec, groups = subject.body["spec"], ray_groups(subject)
    if subject.kind == kinds.RAY_JOB and spec["clusterSelector"].raw:
        message = "Kueue refuses a job with both clusterSelector and rayClusterSpec."
        yield error(spec["clusterSelector"], message, "Keep one.")
    elif subject.kind == kinds.RAY_JOB and not spec["shutdownAfterJobFinishes"].flag():
        yield error(
            spec["shutdownAfterJobFinishes"],
            "Kueue refuses a job that keeps its cluster, as it frees the quota when a job ends.",
            f"Set shutdownAfterJobFinishes: true, or {_otherwise(subject)}.",
        )
    for group in groups:
        if group.role == "worker" and group.name == "head":
            yield error(group.owner["groupName"], "Kueue reserves this name.", "Rename the group.")
    if (count := len(workload_of(subject, scope).sets)) > _MOST_SETS:
        yield error(
            ray_cluster_spec(subject)["workerGroupSpecs"],
            f"Kueue admits at most {_MOST_SETS} sets of pods, and with the head this has {count}.",
            f"Use fewer worker groups, or {_otherwise(subject)}.",
        )


@rule("kueue/missing-ray-start-params", *_RAY_KINDS, needs_others=True)
def missing_ray_start_params(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Every group of a Ray workload that Kueue manages states `rayStartParams`, if only as `{}`.

    The webhook of Kueue 0.17 turns a missing one into null, which the API server then refuses. It
    is a warning where Kueue itself is not in the input, since other versions may differ.
    """
    is_known = scope.derived(kueue_config) is not None
    for group in ray_groups(subject) if own_entry(subject, scope) else ():
        if not (at := group.owner["rayStartParams"]):
            message = "Kueue 0.17's webhook makes this null, and the API server refuses that."
            yield (error if is_known else warning)(at, message, "Write rayStartParams: {}.")

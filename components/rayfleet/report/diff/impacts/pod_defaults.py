"""The impact of choosing pod defaults that both sides may be rendered with anyway."""

from collections.abc import Iterator

from rayfleet.fieldpath import format_path
from rayfleet.report.diff.impact import Effect, Impact, impact
from rayfleet.report.diff.impacts.context import DiffContext
from rayfleet.spec.karmada.section import CONTROL_PLANE
from rayfleet.spec.ray.cluster import LongRunningSpec


def chosen_pod_defaults(context: DiffContext) -> Iterator[Impact]:
    old, new = context.old.spec, context.new.spec
    if not (old and new):
        return
    unchosen = {path for path, spec in old.workloads() if spec.pod_defaults is None}
    for path, spec in new.workloads():
        if path not in unchosen or not spec.pod_defaults:
            continue
        is_cluster = isinstance(spec, LongRunningSpec)
        effect = Effect.RESTARTS_RAY_CLUSTER if is_cluster else Effect.RERUNS_JOB
        cluster = CONTROL_PLANE if spec.placement else new.cluster_of(spec)
        unless = f"Unless its pods have edition {spec.pod_defaults} of the pod defaults already."
        yield impact(effect, format_path(path), cluster, unless)

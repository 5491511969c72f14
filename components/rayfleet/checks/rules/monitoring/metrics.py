"""PromQL that parses, but misreads a series: its name, unit, type or labels."""

import re
from collections.abc import Iterator
from typing import Any

from rayfleet.checks.model.accessors import did_you_mean, items, known, releases
from rayfleet.checks.model.gpu.agents import EXPORTER_CHART
from rayfleet.checks.model.gpu.exporter import custom_counters, has_no_profiling
from rayfleet.checks.model.kueue.config import kueue_config
from rayfleet.checks.model.monitoring import series
from rayfleet.checks.model.monitoring.prometheuses import RULE
from rayfleet.checks.model.monitoring.promql import (
    QUERYING_KINDS,
    expressions,
    node_type,
    nodes_under,
    selectors_in,
    unwrapped,
)
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject

_CLOSED_FAMILIES = {
    "kuberay_": ("KubeRay", series.KUBERAY),
    "volcano_": ("Volcano", series.VOLCANO),
    "karmada_": ("Karmada", series.KARMADA),
    "karpenter_": ("Karpenter", series.KARPENTER),
    "kueue_": ("Kueue", series.KUEUE),
}
# Other components of these projects, whose series are not listed.
_OTHER_COMPONENTS = (
    "volcano_vgpu_",
    "volcano_agent_",
    "karmada_operator_",
    "karmada_scheduler_est",
)
_RENAMED_IN_VLLM = {
    "vllm:gpu_cache_usage_perc": "vllm:kv_cache_usage_perc",
    "vllm:gpu_prefix_cache_hit_rate": "vllm:prefix_cache_hits_total",
    "vllm:avg_generation_throughput_toks_per_s": "rate() of vllm:generation_tokens_total",
    "vllm:avg_prompt_throughput_toks_per_s": "rate() of vllm:prompt_tokens_total",
    "vllm:time_per_output_token_seconds": "vllm:inter_token_latency_seconds",
    "vllm:num_requests_swapped": "vllm:num_preemptions_total",
}
_OF_VLLM = re.compile(r"vllm_(num_requests_|(kv|gpu)_cache_usage|time_to_first_token|e2e_request_)")
_OF_QUEUE_RESOURCES = re.compile(r"kueue_cluster_queue_(resource_\w+|nominal_quota|\w+_limit)")
_HISTOGRAM_PART = re.compile(r"_(?:bucket|sum|count)$")
_GAUGES = re.compile(
    r"DCGM_FI_DEV_(?:XID_ERRORS|GPU_UTIL|GPU_TEMP|POWER_USAGE|FB_\w+)|DCGM_FI_PROF_\w+"
    r"|vllm:(?:num_requests_(?:running|waiting)|\w+_cache_usage_perc)"
    r"|ray_(?:tasks|actors|resources|placement_groups)|volcano_(?:unschedule|queue)_\w+"
)
_FAILURES = re.compile(r"[\w:]*(error|fail|restart|evict|preempt)\w*_total")
_RATIOS = re.compile(r"DCGM_FI_PROF_\w+_(?:ACTIVE|OCCUPANCY)|vllm:\w+_cache_usage_perc")
_SCALE_KEEPERS = ("avg", "min", "max", "avg_over_time", "min_over_time", "max_over_time")
_COMPARISONS = (">", ">=", "<", "<=", "==", "!=")


def _recorded(scope: Scope) -> set[str]:
    groups = (g for each in scope.of_kind(RULE) for g in items(each.body["spec"]["groups"]))
    return {known(each["record"]) for group in groups for each in items(group["rules"])}


def _absence(name: str, scope: Scope) -> tuple[str, str] | None:
    """Why no series has this name, and the fix."""
    if name.startswith("DCGM_"):
        counters = scope.derived(custom_counters) or series.DCGM_DEFAULT
        if name.startswith("DCGM_FI_PROF_") and (card := scope.derived(has_no_profiling)):
            return f"a {card} has no profiling counters", "Use DCGM_FI_DEV_GPU_UTIL."
        if name in counters:
            return None
        whose = "its counters in the input" if scope.derived(custom_counters) else "its defaults"
        fix = f"{did_you_mean(name, counters)}A counter is turned on in customMetrics."
        return f"dcgm-exporter does not export it with {whose}", fix
    if successor := _RENAMED_IN_VLLM.get(_HISTOGRAM_PART.sub("", name)):
        return "recent releases of vLLM do not export it", f"Use {successor}."
    if name.startswith("vllm_") and _OF_VLLM.match(name):
        return "vLLM's series have a colon after vllm", f"Write vllm:{name[5:]}."
    if name.startswith("ray_gcs_update_resource_usage_time"):
        return "current Ray does not export it", "Alert on `up` for the head instead."
    if name.startswith("ray_autoscaler_"):
        return "the autoscaler's series have no ray_ prefix", f"Write {name[4:]}."
    if name == "volcano_schedule_attempts_total":
        return "Volcano declares it and never updates it", "Use volcano_unschedule_job_count."
    config = scope.derived(kueue_config) if _OF_QUEUE_RESOURCES.fullmatch(name) else None
    if config and not config.root["metrics"]["enableClusterQueueResources"].flag():
        return "Kueue exports it only on request", "Set metrics.enableClusterQueueResources."
    for prefix, (project, names) in _CLOSED_FAMILIES.items():
        exported = {name, _HISTOGRAM_PART.sub("", name)} & names
        if name.startswith(prefix) and not exported and not name.startswith(_OTHER_COMPONENTS):
            return f"{project} does not export it", f"{did_you_mean(name, names)}Use one it does."
    return None


@rule("monitoring/metric-not-exported", *QUERYING_KINDS, needs_others=True)
def metric_not_exported(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The series of the operators, vLLM and DCGM in a rule or a KEDA trigger exist and are on.

    A rule on a series that does not exist never fires, or with absent() always does. Ray's
    series are open-ended, since applications add their own, so only known mistakes are reported.
    """
    for each in expressions(subject):
        for name in dict.fromkeys(selector.name for selector in selectors_in(each.nodes)):
            is_recorded = name and ":" in name and not name.startswith("vllm:")
            if not name or is_recorded or name in scope.derived(_recorded):
                continue
            if absence := _absence(name, scope):
                yield warning(each.at, f"expr uses {name}, but {absence[0]}.", absence[1])


@rule("monitoring/rate-of-gauge", *QUERYING_KINDS)
def rate_of_gauge(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """rate, irate and increase are applied to counters, and not to gauges.

    DCGM_FI_DEV_XID_ERRORS holds the last error's code, not a count of errors. An alert on the bare
    value of a counter fires until its program restarts.
    """
    for each in expressions(subject):
        top = unwrapped(each.tree)
        if each.rule["alert"] and node_type(top) == "BinaryExpr" and str(top.op) in (">", ">="):
            name = _unscaled_name(top.lhs, ("sum", "max"))
            if _FAILURES.fullmatch(name) and node_type(unwrapped(top.rhs)) == "NumberLiteral":
                message = f"expr compares {name}, which only grows, so the alert never ends."
                yield warning(each.at, message, "Compare its increase() over a range.")
        for node in each.nodes:
            if node_type(node) != "Call" or node.func.name not in ("rate", "irate", "increase"):
                continue
            if node_type(argument := node.args[0]) != "MatrixSelector":
                continue
            name = argument.vector_selector.name or ""
            if _GAUGES.fullmatch(name) and not name.endswith("_BYTES"):
                message = f"expr takes {node.func.name}() of {name}, which is a gauge."
                yield warning(each.at, message, "Compare it, or use changes() or max_over_time().")


def _unscaled_name(node: Any, through: tuple[str, ...]) -> str:
    """The series whose values the node gives in their own unit, or ""."""
    node = unwrapped(node)
    if node_type(node) == "AggregateExpr" and str(node.op) in through:
        return _unscaled_name(node.expr, through)
    if node_type(node) == "Call" and node.func.name in through:
        return _unscaled_name(node.args[0], through)
    if node_type(node) in ("VectorSelector", "MatrixSelector"):
        return selectors_in(nodes_under(node))[0].name or ""
    return ""


@rule("monitoring/threshold-in-wrong-unit", *QUERYING_KINDS)
def threshold_in_wrong_unit(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A threshold is in its series' unit.

    Volcano counts GPUs in thousandths. DCGM's profiling series go from 0 to 1, and its
    DCGM_FI_DEV_GPU_UTIL from 0 to 100.
    """
    for each in expressions(subject):
        at = each.rule["threshold"]
        if (target := at.quantity()) and (unit := _mismatch(each.tree, float(target))):
            yield warning(at, f"The query gives {unit[0]} and the threshold is {at.raw}.", unit[1])
        for node in each.nodes:
            if node_type(node) != "BinaryExpr" or str(node.op) not in _COMPARISONS:
                continue
            limit = getattr(unwrapped(node.rhs), "val", None)
            if isinstance(limit, float) and (unit := _mismatch(node.lhs, limit)):
                yield warning(each.at, f"expr compares {unit[0]} with {limit:g}.", unit[1])


def _mismatch(node: Any, limit: float) -> tuple[str, str] | None:
    name, summed = (_unscaled_name(node, (*_SCALE_KEEPERS, *more)) for more in ((), ("sum",)))
    if summed.startswith("volcano_") and summed.endswith("_scalar_resources") and 0 < limit < 1000:
        return f"{summed}, in which one GPU is 1000,", "Divide the series by 1000."
    if _RATIOS.fullmatch(name) and limit > 1:
        return f"{name}, which goes from 0 to 1,", f"Write {limit / 100:g}."
    if name == "DCGM_FI_DEV_GPU_UTIL" and 0 < limit < 1:
        return f"{name}, which goes from 0 to 100,", f"Write {limit * 100:g}."
    return None


def _exporter_renames_labels(scope: Scope) -> bool:
    monitors = (each.body["values"]["serviceMonitor"] for each in releases(scope, EXPORTER_CHART))
    return any(m["enabled"].raw is not False and m["honorLabels"].raw is not True for m in monitors)


@rule("monitoring/exporter-label-renamed", RULE, needs_others=True)
def exporter_label_renamed(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Without honorLabels, DCGM series are matched by `exported_pod` and `exported_namespace`.

    By default `pod` and `namespace` are those of the exporter, not of the GPU's user.
    """
    for each in expressions(subject) if scope.derived(_exporter_renames_labels) else ():
        dcgm = [s for s in selectors_in(each.nodes) if (s.name or "").startswith("DCGM_")]
        used = {matcher.name for selector in dcgm for matcher in selector.matchers.matchers}
        for label in sorted(used & {"pod", "namespace", "container"}):
            yield warning(
                each.at,
                f"expr matches DCGM series by {label}, which is the exporter's own.",
                f"Use exported_{label}, or set the exporter's serviceMonitor.honorLabels.",
            )

"""The DCGM exporter's list of counters."""

import re

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import is_chart, known, known_texts
from rayfleet.checks.model.gpu.agents import EXPORTER_CHART, is_gpu_pool, operator_settings
from rayfleet.checks.model.gpu.cards import VOLTA, gpu_in
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject

_COUNTER_LINE = re.compile(r"^[ \t]*(DCGM_\w+)[ \t]*,", re.MULTILINE)


def counter_files(subject: Subject) -> list[Field]:
    if subject.kind == "ConfigMap":
        data = subject.body["data"]
        texts = known_texts(data).items()
        return [data[key] for key, text in texts if "{" not in text and _COUNTER_LINE.search(text)]
    if is_chart(subject, EXPORTER_CHART):
        return [subject.body["values"]["customMetrics"]]
    operator = operator_settings(subject)
    return [] if operator is None else [operator["dcgmExporter"]["config"]["data"]]


def custom_counters(scope: Scope) -> set[str]:
    """The counters of a custom list, which replaces the default one. Empty if there is none."""
    files = (at for each in scope.of_kind("ConfigMap", HELM_RELEASE) for at in counter_files(each))
    return {name for at in files for name in _COUNTER_LINE.findall(known(at))}


def has_no_profiling(scope: Scope) -> str | None:
    """The model of the nodes' GPUs, if none of them has DCGM's profiling counters."""
    models = []
    for pool in filter(is_gpu_pool, known_pools(scope)):
        product, gpu = pool.labels.get("nvidia.com/gpu.product", ""), gpu_in(pool)
        is_old = gpu is not None and (gpu.capability or VOLTA) < VOLTA
        models.append(
            product if "geforce" in product.lower() else gpu.model if gpu and is_old else ""
        )
    return models[0] if models and all(models) else None

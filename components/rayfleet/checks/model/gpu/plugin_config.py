"""The NVIDIA device plugin's configuration files."""

import re

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import is_chart, known_texts
from rayfleet.checks.model.gpu.agents import PLUGIN_CHART, operator_settings
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.spec.quantity import GPU

MIG_STRATEGIES = ("none", "single", "mixed")
_LOOKS_LIKE_ONE = re.compile(r"""(?:^|[{"'])(?:sharing|timeSlicing|flags)["']?:""", re.MULTILINE)
_MENTIONS_GPUS = re.compile(r"time.?slicing|migStrategy|nvidia\.com/", re.IGNORECASE)


def plugin_settings(subject: Subject) -> Field | None:
    """The `config` block by which a chart or ClusterPolicy gives the plugin its files."""
    if is_chart(subject, PLUGIN_CHART):
        return subject.body["values"]["config"]
    operator = operator_settings(subject)
    return None if operator is None else operator["devicePlugin"]["config"]


def config_files(subject: Subject) -> dict[str, Field]:
    """By key; each is a string. A ConfigMap's are told by their content."""
    if subject.kind == "ConfigMap":
        data = subject.body["data"]
        texts = known_texts(data).items()
        return {
            k: data[k] for k, t in texts if _LOOKS_LIKE_ONE.search(t) and _MENTIONS_GPUS.search(t)
        }
    settings = plugin_settings(subject)
    if settings is None:
        return {}
    files = settings["map" if is_chart(subject, PLUGIN_CHART) else "data"]
    return {key: files[key] for key in known_texts(files)}


def shares_gpus(scope: Scope) -> bool:
    """Whether `nvidia.com/gpu` is only a time slice of a GPU, on every node that is known."""
    pools = [pool for pool in known_pools(scope) if pool.allocatable.get(GPU)]
    if {pool.labels.get("nvidia.com/gpu.sharing-strategy") for pool in pools} == {"time-slicing"}:
        return True
    files = [
        at.raw
        for one in scope.of_kind("ConfigMap", HELM_RELEASE)
        for at in config_files(one).values()
    ]
    return bool(files) and all(
        "timeSlicing" in text and "renameByDefault: true" not in text for text in files
    )

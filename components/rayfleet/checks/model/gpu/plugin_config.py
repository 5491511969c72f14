"""The NVIDIA device plugin's configuration files."""

import re

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import is_chart, known_texts
from rayfleet.checks.model.gpu.agents import PLUGIN_CHART, operator_settings
from rayfleet.checks.scope import Subject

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

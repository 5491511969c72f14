"""Says which version of an operator a finding on a manifest assumes."""

import re
from dataclasses import replace

from rayfleet import versions
from rayfleet.checks.scope import Subject
from rayfleet.finding import Finding, Severity

_OPERATORS = {
    "ray.io": ("KubeRay", versions.KUBERAY_CHART.version),
    "volcano.sh": ("Volcano", versions.VOLCANO_CHART.version),
    "kueue.x-k8s.io": ("Kueue", versions.KUEUE_CHART.version),
    "karmada.io": ("Karmada", versions.KARMADA_MODULE_VERSION),
    "karpenter.k8s.aws": ("Karpenter", versions.KARPENTER_CHART.version),
    "karpenter.sh": ("Karpenter", versions.KARPENTER_CHART.version),
    "monitoring.coreos.com": ("Prometheus Operator", versions.PROMETHEUS_OPERATOR),
}
_FROM_ITS_TYPES = ("schema/unknown-", "schema/missing-field", "schema/invalid-value")


def with_operator_version(subject: Subject, finding: Finding) -> Finding:
    """Applies to what follows from the operator's own types or rules, or from what it does."""
    group = subject.kind.rpartition("/")[0]
    family = finding.rule.partition("/")[0]
    for domain, (name, version) in _OPERATORS.items():
        is_own_kind = group.endswith(domain) and finding.rule.startswith(_FROM_ITS_TYPES)
        acts = family == name.lower() or re.search(rf"\b{name}\b", finding.message)
        says_which = re.search(rf"{name} v?\d", finding.message)
        if (is_own_kind or acts) and not says_which and finding.severity is not Severity.UNCHECKED:
            return replace(finding, message=f"{finding.message} (As of {name} {version}.)")
    return finding

"""The edits and new objects that are known to be harmless. Nothing else is ever called safe.

A field that is listed here can still get a graver impact from its kind's assessor, or from the
comparison of access.
"""

from collections.abc import Callable, Mapping
from typing import Any

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.scope import HELM_RELEASE
from rayfleet.conventions.labels import DEMANDS_ANNOTATION, WAIVERS_ANNOTATION
from rayfleet.render.aws import types
from rayfleet.report.diff.access.aws import POLICY_FIELDS
from rayfleet.report.diff.access.fields import is_source_list
from rayfleet.report.diff.fields import FieldChange
from rayfleet.report.diff.items import DiffItem, ItemType

Test = Callable[[FieldChange], bool]


def always(_: FieldChange) -> bool:
    return True


def added(field: FieldChange) -> bool:
    """A new field, or a list that keeps all its items."""
    both_lists = isinstance(field.old, list) and isinstance(field.new, list)
    return field.old is None or (both_lists and all(item in field.new for item in field.old))


def only_adds_or_removes(field: FieldChange) -> bool:
    return added(field) or added(FieldChange(field.path, field.new, field.old))


def stays_closed(field: FieldChange) -> bool:
    """A list of source ranges that does not come to admit every address."""
    return bool(field.new) and "/0" not in str(field.new)


def is_own_tag(field: FieldChange) -> bool:
    """Kubernetes' controllers find resources by tags with a domain, so those must stay."""
    return field.new is not None or "/" not in str(field.path[-1])


def grows(field: FieldChange) -> bool:
    """An amount, where none means 0."""
    old, new = (_amount(side or 0) for side in (field.old, field.new))
    return old is not None and new is not None and new >= old


def loosens(field: FieldChange) -> bool:
    """A limit, where none means that there is no limit."""
    return field.new is None or (field.old is not None and grows(field))


def turns_on(field: FieldChange) -> bool:
    return field.new is True


def turns_off(field: FieldChange) -> bool:
    return not field.new


def _amount(value: Any) -> Any:
    return Field(value).quantity()


_RBAC, _MONITORING = "rbac.authorization.k8s.io", "monitoring.coreos.com"
_SIZES = ("replicas", "minReplicas", "maxReplicas")
_MONITOR = {
    "spec.namespaceSelector.matchNames": only_adds_or_removes,
    "spec.selector.matchExpressions": added,
}
_EDITS: Mapping[str, Mapping[str, Test]] = {
    kinds.RAY_CLUSTER: {
        "spec.suspend": turns_off,
        **{f"spec.workerGroupSpecs.{size}": always for size in _SIZES},
    },
    kinds.RAY_SERVICE: {
        "spec.serveConfigV2": always,
        **{f"spec.rayClusterConfig.workerGroupSpecs.{size}": always for size in _SIZES},
    },
    kinds.RAY_CRON_JOB: {f"spec.{key}": always for key in ("jobTemplate", "schedule", "timeZone")},
    kinds.QUEUE: {
        "spec.capability": loosens,
        "spec.deserved": grows,
    },
    kinds.CLUSTER_QUEUE: {"spec.resourceGroups": always},
    kinds.COHORT: {"spec.resourceGroups": always},
    kinds.NODE_POOL: {"spec.limits": loosens},
    kinds.PRIORITY_CLASS: {"description": always},
    kinds.DEPLOYMENT: {"spec.replicas": grows},
    "ResourceQuota": {"spec.hard": loosens},
    "networking.k8s.io/NetworkPolicy": {f"spec.{key}": always for key in ("ingress", "egress")},
    "networking.k8s.io/Ingress": {"spec.rules": added, "spec.tls": added},
    f"{_RBAC}/Role": {"rules": always},
    f"{_RBAC}/ClusterRole": {"rules": always},
    f"{_RBAC}/RoleBinding": {"subjects": always},
    f"{_RBAC}/ClusterRoleBinding": {"subjects": always},
    f"{_MONITORING}/PrometheusRule": {"spec.groups": added},
    f"{_MONITORING}/PodMonitor": _MONITOR,
    f"{_MONITORING}/ServiceMonitor": _MONITOR,
    HELM_RELEASE: {"deleteCrds": turns_off},
    types.CLUSTER: {
        "vpcConfig.publicAccessCidrs": stays_closed,
        "enabledClusterLogTypes": added,
        "deletionProtection": turns_on,
    },
    types.NODE_GROUP: dict.fromkeys(
        ("scalingConfig.minSize", "scalingConfig.maxSize", "labels", "taints"), always
    ),
    types.LOG_GROUP: {"retentionInDays": loosens},
    types.ACCESS_ENTRY: {"kubernetesGroups": always},
    types.BUCKET: {"forceDestroy": turns_off},
}
_OF_EVERY_AWS_TYPE: Mapping[str, Test] = {
    "tags": is_own_tag,
    "protect": turns_on,
    "retainOnDelete": turns_on,
    **dict.fromkeys(POLICY_FIELDS, always),
}
# Only the checks, or Pulumi's own wait, read these.
_NOTES = (
    DEMANDS_ANNOTATION,
    WAIVERS_ANNOTATION,
    "rayfleet.io/capacity",
    "pulumi.com/timeoutSeconds",
)

_INERT_KINDS = {
    *kinds.RAY_KINDS,
    kinds.VOLCANO_JOB,
    kinds.QUEUE,
    *(kinds.CLUSTER_QUEUE, kinds.COHORT, kinds.LOCAL_QUEUE, kinds.RESOURCE_FLAVOR),
    kinds.PRIORITY_CLASS,
    kinds.CLAIM,
    *(kinds.NODE_POOL, kinds.NODE_OVERLAY, kinds.EC2_NODE_CLASS, types.INSTANCE_PROFILE),
    *(types.SQS_QUEUE, types.SQS_QUEUE_POLICY, types.EVENT_RULE, types.EVENT_TARGET),
    *("Namespace", "ServiceAccount", "Secret", "ConfigMap", "Service", "PersistentVolume"),
    *("apps/StatefulSet", "batch/Job", "batch/CronJob", "networking.k8s.io/Ingress"),
    "networking.k8s.io/NetworkPolicy",
    "apiextensions.k8s.io/CustomResourceDefinition",
    "admissionregistration.k8s.io/ValidatingAdmissionPolicy",
    "cluster.karmada.io/Cluster",
    *(f"{_RBAC}/{kind}" for kind in ("Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding")),
    *(f"{_MONITORING}/{kind}" for kind in ("PrometheusRule", "PodMonitor", "ServiceMonitor")),
    *(types.CLUSTER, types.NODE_GROUP, types.LAUNCH_TEMPLATE, types.PLACEMENT_GROUP),
    *(types.VPC, types.SUBNET, types.ELASTIC_IP, types.NAT_GATEWAY, types.ROUTE_TABLE),
    *(types.SECURITY_GROUP, types.INGRESS_RULE, types.EGRESS_RULE),
    *(types.PEERING, types.PEERING_ACCEPTER, types.KEY, types.LOG_GROUP, types.OIDC_PROVIDER),
    *(types.ROLE, types.ROLE_POLICY, types.POLICY, types.POLICY_ATTACHMENT),
    *(types.ACCESS_ENTRY, types.ACCESS_POLICY, types.POD_IDENTITY),
    *(types.BUCKET, types.LUSTRE, types.EFS, types.EFS_ACCESS_POINT, types.EFS_MOUNT_TARGET),
}
_INERT_NAMES = {
    HELM_RELEASE: (
        "chart",
        "kuberay-operator volcano karmada kube-prometheus-stack dcgm-exporter "
        "karpenter nvidia-device-plugin aws-efa-k8s-device-plugin aws-load-balancer-controller",
    ),
    types.ADDON: (
        "addonName",
        "aws-ebs-csi-driver aws-efs-csi-driver aws-fsx-csi-driver metrics-server",
    ),
}
_ACTING_KINDS = {
    HELM_RELEASE,
    kinds.DAEMON_SET,
    kinds.DEPLOYMENT,
    *("ResourceQuota", "LimitRange", "policy/PodDisruptionBudget", "storage.k8s.io/StorageClass"),
    "admissionregistration.k8s.io/ValidatingAdmissionPolicyBinding",
    "gateway.envoyproxy.io/BackendTrafficPolicy",
    "config.karmada.io/ResourceInterpreterCustomization",
    *(
        f"policy.karmada.io/{kind}Policy"
        for kind in ("Propagation", "ClusterPropagation", "Override", "ClusterTaint")
    ),
    *(types.ADDON, types.ROUTE, types.ROUTE_TABLE_ASSOCIATION),
    *(types.INTERNET_GATEWAY, types.VPC_ENDPOINT),
    *(types.BUCKET_POLICY, types.BUCKET_ACCESS_BLOCK, types.BUCKET_ENCRYPTION),
    *(types.BUCKET_LIFECYCLE, types.BUCKET_VERSIONING),
}


def is_harmless_edit(item: DiffItem, field: FieldChange) -> bool:
    if field.is_revision_hash:
        return True
    if is_source_list(field):
        return stays_closed(field)
    match field.path:
        # By Kubernetes' convention, a key with a domain is addressed to some controller.
        case ("metadata", "annotations", str(key)):
            return "/" not in key or key in _NOTES
        case ("metadata", "labels", str(key)):
            return "/" not in key and added(field)
    tests = {
        **_EDITS.get(item.kind, {}),
        **(_OF_EVERY_AWS_TYPE if item.type is ItemType.AWS else {}),
    }
    return any(field.is_at(path) and test(field) for path, test in tests.items())


def is_inert(item: DiffItem) -> bool:
    """Whether making it leaves alone all that is there, as far as it denies no access."""
    if item.type is ItemType.PATCH or item.body["globalDefault"].raw:
        return False
    if item.kind == kinds.DEPLOYMENT:  # With a token it may be a controller, such as a descheduler.
        return item.body["spec"]["template"]["spec"]["automountServiceAccountToken"].raw is False
    key, names = _INERT_NAMES.get(item.kind, ("", ""))
    return item.kind in _INERT_KINDS or item.body[key].raw in names.split()


def is_known_kind(item: DiffItem) -> bool:
    """A known kind that is not inert is harmless where all that it acts on is new too."""
    return item.kind in _INERT_KINDS or item.kind in _ACTING_KINDS

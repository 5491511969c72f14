"""The fields whose edit makes a provider replace a resource."""

from rayfleet.render.aws import types
from rayfleet.render.aws.replacement import REPLACING_INPUTS
from rayfleet.report.diff.fields import FieldChange
from rayfleet.report.diff.items import DiffItem, ItemType

_KUBERNETES = {
    "apps/Deployment": "spec.selector",
    "apps/DaemonSet": "spec.selector",
    "apps/StatefulSet": (
        "spec.selector spec.serviceName spec.podManagementPolicy spec.revisionHistoryLimit "
        "spec.volumeClaimTemplates"
    ),
    "batch/Job": "spec.selector spec.template spec.completions spec.parallelism",
    "PersistentVolume": "spec.csi spec.nfs",
    "PersistentVolumeClaim": (
        "spec.accessModes spec.selector spec.storageClassName spec.volumeName"
    ),
    "ResourceQuota": "spec.scopes",
    "Secret": "type",
    "Service": "spec.clusterIP",
    "rbac.authorization.k8s.io/RoleBinding": "roleRef",
    "rbac.authorization.k8s.io/ClusterRoleBinding": "roleRef",
    "storage.k8s.io/StorageClass": "parameters provisioner",
}
REPLACING_FIELDS = REPLACING_INPUTS | {
    kind: tuple(text.split()) for kind, text in _KUBERNETES.items()
}


def replaces(item: DiffItem, field: FieldChange) -> bool:
    if item.type is ItemType.AWS and field.path == ("region",):
        return True
    if item.kind == types.LUSTRE and field.path == ("storageCapacity",):
        sizes = (field.old, field.new)
        return all(isinstance(size, int) for size in sizes) and bool(field.new < field.old)
    return field.is_at(*item.replace_on, *REPLACING_FIELDS.get(item.kind, ()))


def is_understood(item: DiffItem) -> bool:
    """False for an AWS type that is not in the table, so that any edit may be a replacement."""
    return item.type is not ItemType.AWS or item.kind in REPLACING_FIELDS

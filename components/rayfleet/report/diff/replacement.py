"""The fields whose edit makes a provider replace a resource."""

from rayfleet.render.aws import types
from rayfleet.report.diff.fields import FieldChange
from rayfleet.report.diff.items import DiffItem, ItemType

_NAMES = "name namePrefix"
_AWS = {
    types.VPC: "cidrBlock",
    types.SUBNET: "vpcId cidrBlock availabilityZoneId",
    types.INTERNET_GATEWAY: "",
    types.ELASTIC_IP: "domain",
    types.NAT_GATEWAY: "allocationId subnetId",
    types.ROUTE_TABLE: "vpcId",
    types.ROUTE: "routeTableId destinationCidrBlock",
    types.ROUTE_TABLE_ASSOCIATION: "subnetId",
    types.VPC_ENDPOINT: "vpcId serviceName vpcEndpointType",
    types.PEERING: "vpcId peerVpcId peerRegion peerOwnerId",
    types.PEERING_ACCEPTER: "vpcPeeringConnectionId",
    types.SECURITY_GROUP: f"{_NAMES} description vpcId",
    types.INGRESS_RULE: "securityGroupId",
    types.EGRESS_RULE: "securityGroupId",
    types.LAUNCH_TEMPLATE: _NAMES,
    types.PLACEMENT_GROUP: "name strategy",
    types.ROLE: f"{_NAMES} path",
    types.ROLE_POLICY: f"{_NAMES} role",
    types.POLICY_ATTACHMENT: "role policyArn",
    types.POLICY: f"{_NAMES} path description",
    types.OIDC_PROVIDER: "url",
    types.KEY: "",
    types.LOG_GROUP: _NAMES,
    types.CLUSTER: (
        "name roleArn bootstrapSelfManagedAddons kubernetesNetworkConfig.serviceIpv4Cidr "
        "kubernetesNetworkConfig.ipFamily accessConfig.bootstrapClusterCreatorAdminPermissions "
        "encryptionConfig.provider.keyArn"
    ),
    types.ACCESS_ENTRY: "clusterName principalArn type",
    types.ACCESS_POLICY: "clusterName principalArn policyArn accessScope",
    types.ADDON: "clusterName addonName",
    types.NODE_GROUP: (
        "clusterName nodeGroupName nodeGroupNamePrefix nodeRoleArn subnetIds amiType capacityType "
        "instanceTypes diskSize remoteAccess launchTemplate.id launchTemplate.name"
    ),
    types.POD_IDENTITY: "clusterName namespace serviceAccount",
    types.BUCKET: "bucket bucketPrefix objectLockEnabled",
    types.BUCKET_ACCESS_BLOCK: "bucket",
    types.BUCKET_ENCRYPTION: "bucket",
    types.BUCKET_LIFECYCLE: "bucket",
    types.BUCKET_POLICY: "bucket",
    types.BUCKET_VERSIONING: "bucket",
    types.EFS: "creationToken encrypted kmsKeyId performanceMode availabilityZoneName",
    types.EFS_ACCESS_POINT: "fileSystemId posixUser rootDirectory",
    types.EFS_MOUNT_TARGET: "fileSystemId subnetId ipAddress",
    types.LUSTRE: (
        "subnetIds securityGroupIds deploymentType fileSystemTypeVersion storageType kmsKeyId "
        "backupId importPath exportPath importedFileChunkSize driveCacheType efaEnabled "
        "copyTagsToBackups"
    ),
}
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
REPLACING_FIELDS = {kind: tuple(text.split()) for kind, text in (_AWS | _KUBERNETES).items()}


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

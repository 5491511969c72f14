"""The inputs of each AWS resource type whose edit makes the provider replace the resource."""

from rayfleet.render.aws import types

_NAMES = "name namePrefix"
_INPUTS = {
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
    types.INSTANCE_PROFILE: f"{_NAMES} path",
    types.SQS_QUEUE: f"{_NAMES} fifoQueue",
    types.SQS_QUEUE_POLICY: "queueUrl",
    types.EVENT_RULE: f"{_NAMES} eventBusName",
    types.EVENT_TARGET: "rule targetId eventBusName",
    types.OIDC_PROVIDER: "url",
    types.KEY: "",
    types.LOG_GROUP: _NAMES,
    types.CLUSTER: (
        "name roleArn bootstrapSelfManagedAddons kubernetesNetworkConfig.serviceIpv4Cidr "
        "kubernetesNetworkConfig.ipFamily accessConfig.bootstrapClusterCreatorAdminPermissions"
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
REPLACING_INPUTS = {kind: tuple(text.split()) for kind, text in _INPUTS.items()}

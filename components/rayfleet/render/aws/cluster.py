"""The EKS control plane, its access entries, the node role and the add-ons that nodes need."""

from dataclasses import dataclass, replace
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws import types
from rayfleet.render.aws.addons import BEFORE_NODES, add_addon
from rayfleet.render.aws.handles import ClusterHandle, NetworkHandle, cluster_handle
from rayfleet.render.aws.iam import add_role, allow
from rayfleet.render.aws.layout import service_range, vpc_range
from rayfleet.render.aws.resources import Resources, digest
from rayfleet.render.aws.viewers import VIEWERS_GROUP
from rayfleet.render.bundle import AwsResource, Data
from rayfleet.render.late import Json
from rayfleet.render.objects import present
from rayfleet.spec.aws.eks import EksSpec
from rayfleet.spec.aws.zones import partition_of

_NODE_POLICIES = (
    "AmazonEC2ContainerRegistryPullOnly",
    "AmazonEKSWorkerNodePolicy",
    "AmazonEKS_CNI_Policy",
)
# The first pull of an image through a cache creates its repository.
_PULL_THROUGH_ACTIONS = ("ecr:BatchImportUpstreamImage", "ecr:CreateRepository")
_KEY_ACTIONS = ("kms:Encrypt", "kms:Decrypt", "kms:ListGrants", "kms:DescribeKey")


@dataclass(frozen=True)
class RenderedCluster:
    resources: list[AwsResource]
    handle: ClusterHandle
    kubeconfig: Json


def render_cluster(
    name: str, spec: EksSpec, network: NetworkHandle, origin: FieldPath = ()
) -> RenderedCluster:
    resources = Resources(name, spec.tags, origin)
    partition = partition_of(spec.region)
    cluster = _control_plane(resources, spec, network)
    security_group = cluster.ref("vpcConfig.clusterSecurityGroupId")
    handle = replace(
        cluster_handle(name, spec),
        name_output=cluster.ref("name"),
        vpc_id=network.vpc_id,
        security_group_id=security_group,
        ready=[cluster.whole],
    )
    cached = spec.pull_through_repositories
    node_role = add_role(
        resources,
        "node-role",
        "ec2.amazonaws.com",
        partition,
        boundary=spec.permissions_boundary,
        managed=_NODE_POLICIES,
        statements=[allow(_PULL_THROUGH_ACTIONS, cached)] if cached else [],
    )
    ready = [cluster, *node_role, *_access(resources, spec, cluster)]
    for cidr in sorted(set(spec.endpoint.private_from)):
        rule = {"ipProtocol": "tcp", "fromPort": 443, "toPort": 443, "cidrIpv4": cidr}
        rule["securityGroupId"] = security_group
        ready.append(resources.add(types.INGRESS_RULE, f"api-from.{cidr}", rule))
    for addon in BEFORE_NODES:
        ready += add_addon(resources, addon, spec, handle)
    handle = replace(
        handle,
        node_role_arn=node_role[0].ref("arn"),
        node_role_name=node_role[0].ref("name"),
        ready=[item.whole for item in ready],
    )
    return RenderedCluster(resources.made, handle, _kubeconfig(handle, cluster))


def cluster_identifier(name: str, spec: EksSpec) -> str:
    """The Kubernetes provider's `cluster_identifier`. It changes only with the settings that
    replace the cluster, so that no other edit replaces the provider."""
    vpc = spec.network.existing.id if spec.network.existing else vpc_range(name, spec)
    return f"eks/{spec.region}/{spec.name or name}/{vpc}/{service_range(name, spec)}"


def _control_plane(resources: Resources, spec: EksSpec, network: NetworkHandle) -> AwsResource:
    name = spec.name or resources.instance
    key = spec.kms_key_arn or _key(resources, spec).ref("arn")
    role = add_role(
        resources,
        "cluster-role",
        "eks.amazonaws.com",
        partition_of(spec.region),
        boundary=spec.permissions_boundary,
        managed=["AmazonEKSClusterPolicy"],
        statements=[allow(_KEY_ACTIONS, [key])],
    )
    # Created before the cluster. Otherwise EKS creates the group, with no retention limit.
    logs = resources.add(
        types.LOG_GROUP,
        "logs",
        {"name": f"/aws/eks/{name}/cluster", "retentionInDays": spec.log_retention_days},
    )
    inputs = {
        "name": name,
        "version": spec.version,
        "roleArn": role[0].ref("arn"),
        "accessConfig": {
            "authenticationMode": "API",
            # Otherwise the admin is whoever happened to run the first deploy.
            "bootstrapClusterCreatorAdminPermissions": False,
        },
        "bootstrapSelfManagedAddons": False,
        "deletionProtection": spec.protect,
        "enabledClusterLogTypes": sorted(set(spec.logs)),
        "encryptionConfig": {"provider": {"keyArn": key}, "resources": ["secrets"]},
        "kubernetesNetworkConfig": {"serviceIpv4Cidr": service_range(resources.instance, spec)},
        "vpcConfig": _vpc_config(spec, network),
    }
    return resources.add(
        types.CLUSTER,
        "cluster",
        inputs,
        after=[*role, logs],
        patch=spec.patch,
        protect=spec.protect,
        # EKS refuses a change of the control plane's zones, and nodes may use others.
        ignore_changes=("vpcConfig.subnetIds",),
        delete_before_replace=True,
    )


def _key(resources: Resources, spec: EksSpec) -> AwsResource:
    inputs = {
        "description": f"Kubernetes data of EKS cluster {spec.name or resources.instance}",
        "enableKeyRotation": True,
        "deletionWindowInDays": 30,
    }
    return resources.add(types.KEY, "key", inputs, protect=spec.protect)


def _vpc_config(spec: EksSpec, network: NetworkHandle) -> Data:
    subnets = network.control_plane_subnet_ids or [
        network.subnet_ids[zone] for zone in sorted(network.subnet_ids)
    ]
    # Spelt out, because the provider keeps the old ranges when the list is left out.
    ranges = sorted(set(spec.endpoint.public_from)) or ["0.0.0.0/0"]
    return present(
        subnetIds=list(subnets),
        endpointPrivateAccess=True,
        endpointPublicAccess=spec.endpoint.public,
        publicAccessCidrs=ranges if spec.endpoint.public else None,
    )


def _access(resources: Resources, spec: EksSpec, cluster: AwsResource) -> list[AwsResource]:
    policies = dict.fromkeys(spec.admin_roles, "AmazonEKSClusterAdminPolicy")
    policies |= dict.fromkeys(spec.viewer_roles, "AmazonEKSViewPolicy")
    policies |= dict.fromkeys(spec.preview_roles, "AmazonEKSAdminViewPolicy")
    prefix = f"arn:{partition_of(spec.region)}:eks::aws:cluster-access-policy"
    associations = []
    for arn, policy in sorted(policies.items()):
        role = f"access.{arn.rpartition('/')[2]}-{digest(arn, 6)}"
        principal: Data = {"clusterName": cluster.ref("name"), "principalArn": arn}
        groups = {"kubernetesGroups": [VIEWERS_GROUP]} if arn in spec.viewer_roles else {}
        entry = resources.add(
            types.ACCESS_ENTRY, role, principal | groups, delete_before_replace=True
        )
        inputs = principal | {"policyArn": f"{prefix}/{policy}", "accessScope": {"type": "cluster"}}
        associations.append(
            resources.add(types.ACCESS_POLICY, f"{role}.{policy}", inputs, after=[entry])
        )
    return associations


def _kubeconfig(handle: ClusterHandle, cluster: AwsResource) -> Json:
    """A kubeconfig that calls the AWS CLI. A token would reach state, and expire mid-deploy."""
    name = handle.name
    server: dict[str, Any] = {
        "server": cluster.ref("endpoint"),
        "certificate-authority-data": cluster.ref("certificateAuthority.data"),
    }
    of_cluster = ["--cluster-name", name, "--output", "json"]
    command = {
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "command": "aws",
        "args": ["--region", handle.region, "eks", "get-token", *of_cluster],
    }
    return Json(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": server}],
            "users": [{"name": name, "user": {"exec": command}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "current-context": name,
        }
    )

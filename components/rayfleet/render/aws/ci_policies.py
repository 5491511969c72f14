"""IAM policies for the preview and deploy roles of GitHub's workflows.

A test compares them with the API calls that the AWS provider really makes.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from rayfleet.render.aws.addons import addon_roles
from rayfleet.render.aws.iam import POD_SERVICE, actions, allow, role_patterns
from rayfleet.render.bundle import Data
from rayfleet.render.karpenter import ci_policies as karpenter
from rayfleet.spec.aws.bootstrap import BootstrapSpec
from rayfleet.spec.aws.zones import partition_of

_EFS = "elasticfilesystem"
_BUCKET_SETTINGS = "EncryptionConfiguration LifecycleConfiguration"
_LINKED_SERVICES = f"autoscaling eks eks-nodegroup {_EFS} fsx spot"
_VIA_EKS = "eks.*.amazonaws.com"


@dataclass(frozen=True)
class CiPolicies:
    spec: BootstrapSpec
    key_arn: Any

    def preview(self) -> list[Data]:
        names = sorted(self.spec.environments)
        return [
            *self._reading(names),
            allow(["s3:GetObject"], [self._state(name) for name in names]),
            allow(["kms:Decrypt"], [self.key_arn], _for_secrets_of(names)),
        ]

    def deploy(self, environment: str, boundary_arn: Any) -> list[Data]:
        secrets = actions("kms", "Decrypt Encrypt")
        return [
            *self._reading([environment]),
            allow(actions("s3", "DeleteObject GetObject PutObject"), [self._state(environment)]),
            allow(secrets, [self.key_arn], _for_secrets_of([environment])),
            # The secrets key has the managed-by tag too, which would let the role manage it.
            {"Effect": "Deny", "NotAction": secrets, "Resource": [self.key_arn]},
            allow([*_NETWORK, *_FILE_SYSTEMS, "eks:CreateCluster", "kms:CreateKey"], ["*"]),
            *self._clusters(environment),
            *self._roles(environment, boundary_arn),
            *karpenter.deploying(self.spec, environment),
            *self._on_buckets(_BUCKET_CHANGES, [environment], objects=True),
            *self.spec.environments[environment].deploy_statements,
        ]

    def boundary(self, environment: str) -> list[Data]:
        """The permissions boundary of the roles of clusters, nodes, controllers and workloads."""
        state = self._arn("s3", self.spec.state_bucket)
        return [
            allow(_CLUSTER_RUNTIME_ACTIONS, ["*"]),
            allow(
                actions("s3", "GetBucketLocation GetObject ListBucket"),
                ["*"],
                {"Bool": {"aws:SecureTransport": "true"}},
            ),
            *self._on_buckets(_OBJECT_CHANGES, [environment], objects=True),
            *karpenter.running(self.spec, environment),
            allow(_KEY_USES, [self._arn("kms", "key/*")]),
            {"Effect": "Deny", "Action": "*", "Resource": [state, f"{state}/*", self.key_arn]},
            *self.spec.environments[environment].boundary_statements,
        ]

    def _reading(self, environments: list[str]) -> list[Data]:
        return [
            allow(_DESCRIPTIONS, ["*"]),
            # Without ListBucket, S3 answers 403 instead of 404 for a missing object.
            allow(["s3:ListBucket"], [self._arn("s3", self.spec.state_bucket)]),
            *self._on_buckets(_BUCKET_DESCRIPTIONS, environments),
            *karpenter.reading(self.spec, environments),
        ]

    def _clusters(self, environment: str) -> list[Data]:
        names = self.spec.clusters_of(environment)
        kinds = ("access-entry", "addon", "nodegroup", "podidentityassociation")
        parts = [
            part
            for name in names
            for part in (f"cluster/{name}", *(f"{k}/{name}/*" for k in kinds))
        ]
        logs = [f"log-group:/aws/eks/{name}/cluster*" for name in names]
        keys = [self._arn("kms", "key/*")]
        return [
            allow(_CLUSTER_CHANGES, [self._arn("eks", part) for part in parts]),
            allow(_LOG_CHANGES, [self._arn("logs", group) for group in logs]),
            allow(["kms:TagResource"], keys, _tagged_rayfleet("Request")),
            allow(_KEY_CHANGES, keys, _tagged_rayfleet("Resource")),
            # A new key needs these two at once, and its tags can take five minutes to count.
            allow(["kms:EnableKeyRotation"], keys),
            allow(["kms:CreateGrant"], keys, {"StringLike": {"kms:ViaService": _VIA_EKS}}),
        ]

    def _roles(self, environment: str, boundary_arn: Any) -> list[Data]:
        """Lets the deploy role manage only roles that carry the permissions boundary. Otherwise it
        could give itself any right, by writing a role's policy."""
        own = ["cluster-role", "node-role", *addon_roles()]
        patterns = (p for c in self.spec.clusters_of(environment) for p in role_patterns(c, own))
        roles = [self._arn("iam", f"role/{pattern}") for pattern in sorted(set(patterns))]
        users = [
            "ec2.amazonaws.com",
            "eks.amazonaws.com",
            "eks-nodegroup.amazonaws.com",
            POD_SERVICE,
        ]
        linked = [f"{service}.amazonaws.com" for service in _LINKED_SERVICES.split()]
        return [
            allow(
                _ROLE_CHANGES, roles, {"StringEquals": {"iam:PermissionsBoundary": boundary_arn}}
            ),
            allow(actions("iam", "TagRole UntagRole"), roles),
            allow(["iam:PassRole"], roles, {"StringEquals": {"iam:PassedToService": users}}),
            allow(
                ["iam:CreateServiceLinkedRole"],
                [self._arn("iam", "role/aws-service-role/*")],
                {"StringEquals": {"iam:AWSServiceName": linked}},
            ),
        ]

    def _on_buckets(
        self, names: Iterable[str], environments: list[str], *, objects: bool = False
    ) -> list[Data]:
        buckets = {b for name in environments for b in self.spec.environments[name].buckets}
        if objects:
            buckets |= {f"{bucket}/*" for bucket in buckets if not bucket.endswith("*")}
        return [allow(names, [self._arn("s3", b) for b in sorted(buckets)])] if buckets else []

    def _state(self, environment: str) -> str:
        return self._arn("s3", f"{self.spec.state_bucket}/{environment}/*")

    def _arn(self, service: str, resource: str) -> str:
        where = {"s3": ":", "iam": ":*"}.get(service, "*:*")
        return f"arn:{partition_of(self.spec.region)}:{service}:{where}:{resource}"


def _for_secrets_of(environments: list[str]) -> Data:
    return {"StringEquals": {"kms:EncryptionContext:environment": environments}}


def _tagged_rayfleet(where: str) -> Data:
    return {"StringEquals": {f"aws:{where}Tag/managed-by": "rayfleet"}}


_DESCRIPTIONS = (
    *(f"{service}:Describe*" for service in ("ec2", "eks", _EFS, "fsx")),
    "eks:List*",
    *(f"{service}:ListTagsForResource" for service in (_EFS, "fsx", "logs")),
    *actions("iam", "GetRole GetRolePolicy ListAttachedRolePolicies ListInstanceProfilesForRole"),
    "iam:ListRolePolicies",
    *actions("kms", "DescribeKey GetKeyPolicy GetKeyRotationStatus ListResourceTags"),
    "logs:DescribeLogGroups",
)
_BUCKET_DESCRIPTIONS = (
    *actions("s3", f"{_BUCKET_SETTINGS} AccelerateConfiguration ReplicationConfiguration", "Get"),
    *actions("s3", "GetBucket* ListBucket ListTagsForResource"),
)
_OBJECT_CHANGES = actions(
    "s3", "AbortMultipartUpload DeleteObject ListMultipartUploadParts PutObject"
)
_BUCKET_CHANGES = (
    *actions("s3", "CreateBucket DeleteBucket DeleteBucketPolicy TagResource UntagResource"),
    *actions("s3", "Policy PublicAccessBlock Tagging Versioning", "PutBucket"),
    *actions("s3", _BUCKET_SETTINGS, "Put"),
    *actions("s3", "DeleteObject DeleteObjectVersion ListBucketVersions"),
)
_NETWORK_PARTS = (
    "InternetGateway LaunchTemplate NatGateway PlacementGroup Route RouteTable SecurityGroup "
    "Subnet Tags Vpc VpcPeeringConnection"
)
_NETWORK = (
    *actions("ec2", f"{_NETWORK_PARTS} LaunchTemplateVersion VpcEndpoint", "Create"),
    *actions("ec2", f"{_NETWORK_PARTS} NetworkInterface VpcEndpoints", "Delete"),
    *actions("ec2", "LaunchTemplate SecurityGroupRules SubnetAttribute VpcAttribute", "Modify"),
    *actions("ec2", "ModifyVpcEndpoint ModifyVpcPeeringConnectionOptions"),
    *actions("ec2", "AcceptVpcPeeringConnection AttachInternetGateway DetachInternetGateway"),
    *actions("ec2", "AllocateAddress DisassociateAddress ReleaseAddress"),
    *actions("ec2", "AssociateRouteTable DisassociateRouteTable"),
    *actions("ec2", "ReplaceRoute ReplaceRouteTableAssociation"),
    *actions("ec2", "SecurityGroupEgress SecurityGroupIngress", "Authorize"),
    *actions("ec2", "SecurityGroupEgress SecurityGroupIngress", "Revoke"),
    # EKS and EFS check that their caller could do these itself.
    *actions("ec2", "CreateNetworkInterface GetSecurityGroupsForVpc RunInstances"),
)
_FILE_SYSTEMS = (
    *actions(_EFS, "AccessPoint FileSystem MountTarget", "Create"),
    *actions(_EFS, "AccessPoint FileSystem MountTarget", "Delete"),
    *actions(_EFS, "ModifyMountTargetSecurityGroups TagResource UntagResource UpdateFileSystem"),
    *actions("fsx", "CreateFileSystem DeleteFileSystem TagResource UntagResource UpdateFileSystem"),
)
_CLUSTER_PARTS = "AccessEntry Addon Nodegroup PodIdentityAssociation"
_CLUSTER_CHANGES = (
    *actions("eks", _CLUSTER_PARTS, "Create"),
    *actions("eks", f"{_CLUSTER_PARTS} Cluster", "Delete"),
    *actions("eks", "AssociateAccessPolicy DisassociateAccessPolicy TagResource UntagResource"),
    "eks:Update*",
)
_LOG_CHANGES = actions(
    "logs", "CreateLogGroup DeleteLogGroup PutRetentionPolicy TagResource UntagResource"
)
_KEY_CHANGES = actions(
    "kms", "CreateGrant ScheduleKeyDeletion TagResource UntagResource UpdateKeyDescription"
)
_KEY_USES = actions(
    "kms", "CreateGrant Decrypt DescribeKey Encrypt GenerateDataKey* ListGrants ReEncrypt*"
)
_ROLE_CHANGES = actions(
    "iam",
    "AttachRolePolicy CreateRole DeleteRole DeleteRolePolicy DetachRolePolicy "
    "PutRolePermissionsBoundary PutRolePolicy UpdateAssumeRolePolicy",
)
# With wildcards, because AWS adds to the managed policies of clusters, nodes and add-ons.
_CLUSTER_RUNTIME_ACTIONS = (
    *actions("autoscaling", "Describe* SetDesiredCapacity TerminateInstanceInAutoScalingGroup"),
    "autoscaling:UpdateAutoScalingGroup",
    *actions("ec2", "*NetworkInterface* *PrivateIpAddresses *SecurityGroup* *Snapshot* *Tags"),
    *actions("ec2", "*Volume* CreateRoute DeleteRoute Describe* GetInstanceTypesFrom*"),
    "ec2:ModifyInstanceAttribute",
    *actions("elasticloadbalancing", "*Listener* *LoadBalancer* *Rule* *Tags *Target* Describe*"),
    *actions("elasticloadbalancing", "ConfigureHealthCheck Modify* Set*"),
    *actions("acm", "DescribeCertificate ListCertificates"),
    *actions("ecr", "BatchGetImage BatchImportUpstreamImage GetAuthorizationToken"),
    *("ecr:CreateRepository", "ecr:GetDownloadUrlForLayer", "signin:CreateBearerToken"),
    *("eks:Describe*", "eks-auth:AssumeRoleForPodIdentity", "fsx:DescribeFileSystems"),
    *("aps:RemoteWrite", "iam:CreateServiceLinkedRole"),
)

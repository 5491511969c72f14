"""Each AWS rule fires on one edit of a clean program, and not on a near miss."""
# ruff: noqa: E501

import base64
import copy
import datetime
import json

import pytest

from rayfleet.checks.bundles import aws_scope
from rayfleet.checks.catalogue import catalogue
from rayfleet.checks.field import Field
from rayfleet.checks.model.aws import support
from rayfleet.checks.scope import HELM_RELEASE, Subject
from rayfleet.graph.loaded import render_loaded
from rayfleet.render.aws import types
from rayfleet.render.aws.node_group_terms import RESOURCE_TAG
from rayfleet.render.late import Late, Ref
from tests.support.aws.stacks import ADMIN, ALL_STACKS, load_config, stack_config
from tests.support.rules import findings_in

PEERING = "aws:ec2/vpcPeeringConnection:VpcPeeringConnection"
TAGS = {"environment": "prod", "owner": "us"}
RAID = base64.b64encode(b"localStorage:\n  strategy: RAID0").decode()
RESERVED = {"capacityReservationTarget": {"capacityReservationId": "cr-1"}}


def ref(name):
    return Ref(name, "id")


def allows(**statement):
    return json.dumps({"Statement": {"Effect": "Allow", **statement}})


def from_github(subject):
    return allows(Condition={"StringLike": {"token.actions.githubusercontent.com:sub": subject}})


def group(name, instance_type, image, least, subnets, **more):
    return types.NODE_GROUP, {
        "clusterName": "prod",
        "instanceTypes": [instance_type],
        "amiType": image,
        "subnetIds": list(map(ref, subnets)),
        "launchTemplate": {"id": ref(f"{name}-template")},
        "scalingConfig": {"minSize": least, "desiredSize": least, "maxSize": 4},
        "tags": TAGS | {RESOURCE_TAG + "vpc.amazonaws.com/efa": "1"},
        **more,
    }


def template(**more):
    return types.LAUNCH_TEMPLATE, {
        "metadataOptions": {"httpTokens": "required"},
        "blockDeviceMappings": [{"ebs": {"encrypted": "true", "volumeSize": 200}}],
        "tagSpecifications": [{"resourceType": "instance", "tags": TAGS}],
        **more,
    }


def subnet(zone, cidr):
    return types.SUBNET, {"vpcId": ref("vpc"), "availabilityZoneId": zone, "cidrBlock": cidr}


def workload(kind, api_version, pod_count):
    pod = {"nodeSelector": {"pool": "gpu"}, "containers": [{"resources": {"requests": {}}}]}
    pod["tolerations"] = [{"operator": "Exists"}]
    task = {"name": "t", "replicas": pod_count, "template": {"spec": pod}}
    return f"{api_version}/{kind}", {"spec": {"tasks": [task]}}


TOLERANT = json.dumps({"dcgmAgent": {"tolerations": [{"operator": "Exists"}]}})
API_RULE = {"securityGroupId": "sg-1", "ipProtocol": "tcp", "fromPort": 443, "toPort": 443}
ITSELF = [{"protocol": "-1", "self": True}]
# Written as a program that uses none of rayfleet's components would register it.
CLEAN = {
    "vpc": (types.VPC, {"cidrBlock": "10.0.0.0/16", "tags": TAGS}),
    "far": (types.VPC, {"cidrBlock": "10.1.0.0/16", "tagsAll": TAGS}),
    "peering": (PEERING, {"vpcId": ref("vpc"), "peerVpcId": ref("far")}),
    "a": subnet("use1-az2", "10.0.0.0/20"),
    "b": subnet("use1-az4", "10.0.16.0/20"),
    "c": subnet("use1-az6", "10.0.32.0/20"),
    "cluster": (
        types.CLUSTER,
        {
            "name": "prod",
            "version": "1.35",
            "tags": TAGS,
            "enabledClusterLogTypes": ["audit"],
            "accessConfig": {"bootstrapClusterCreatorAdminPermissions": False},
            "kubernetesNetworkConfig": {"serviceIpv4Cidr": "172.20.0.0/16"},
            "vpcConfig": {
                "subnetIds": [ref("a"), ref("b"), ref("c")],
                "endpointPrivateAccess": True,
                "publicAccessCidrs": ["203.0.113.0/24"],
            },
        },
    ),
    "entry": (types.ACCESS_ENTRY, {"clusterName": "prod", "principalArn": ADMIN}),
    "entry2": (types.ACCESS_ENTRY, {"clusterName": "prod", "principalArn": ADMIN + "2"}),
    "admin": (types.ACCESS_POLICY, {"clusterName": ref("cluster"), "policyArn": "a/AmazonEKSClusterAdminPolicy"}),
    "system": group("system", "m7i.xlarge", "AL2023_x86_64_STANDARD", 2, "abc"),
    "system-template": template(),
    "gpu": group(
        "gpu", "p5en.48xlarge", "AL2023_x86_64_NVIDIA", 0, "a",
        labels={"pool": "gpu"},
        taints=[{"key": "nvidia.com/gpu", "value": "true", "effect": "NO_SCHEDULE"}],
        updateConfig={"updateStrategy": "MINIMAL"},
    ),
    "gpu-template": template(networkInterfaces=[{"interfaceType": "efa", "securityGroups": [ref("efa")]}]),
    "efa": (types.SECURITY_GROUP, {"ingress": ITSELF, "egress": ITSELF}),
    "placement": (types.PLACEMENT_GROUP, {"name": "new"}),
    "lustre": (types.LUSTRE, {"deploymentType": "PERSISTENT_2", "storageCapacity": 1200, "subnetIds": ref("a"), "tags": TAGS}),
    "efs": (types.EFS, {"encrypted": True, "tags": TAGS}),
    "role": (types.ROLE, {"assumeRolePolicy": allows(Principal={"Service": "a"})}),
    "policy": (types.ROLE_POLICY, {"policy": allows(Action="ec2:Describe*", Resource="*")}),
    "attached": (types.POLICY_ATTACHMENT, {"policyArn": "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"}),
    "provider": ("pulumi:providers:kubernetes", {"kubeconfig": '{"args": ["get-token"]}'}),
    "scaler": (HELM_RELEASE, {"chart": "cluster-autoscaler", "values": {"image": {"tag": "v1.35.2"}}}),
    "job": workload("Job", "batch.volcano.sh", 2),
    "agent": (types.ADDON, {"clusterName": "prod", "addonName": "eks-node-monitoring-agent", "configurationValues": TOLERANT}),
    "dns": (types.ADDON, {"clusterName": "prod", "addonName": "coredns"}),
    "api": (types.INGRESS_RULE, API_RULE | {"cidrIpv4": "10.1.0.0/16"}),
    "api2": (types.INGRESS_RULE, API_RULE | {"cidrIpv4": "10.2.0.0/16"}),
    "karmada": ("Service", {"metadata": {"annotations": {}}, "spec": {"selector": {"app": "karmada-apiserver"}}}),
    "class": ("storage.k8s.io/StorageClass", {"provisioner": "ebs.csi.aws.com"}),
    "set": ("apps/StatefulSet", {"spec": {"volumeClaimTemplates": [{"spec": {"storageClassName": "other"}}]}}),
    "queue": ("scheduling.volcano.sh/Queue", {"spec": {"capability": {"nvidia.com/gpu": 32}}}),
}  # fmt: skip

REQUESTS = "job.spec.tasks.0.template.spec.containers.0.resources.requests"
POD = "job.spec.tasks.0.template.spec"
LIMITS, IMAGE = f"{POD}.containers.0.resources.limits", f"{POD}.containers.0.image"
EFA_POD = {LIMITS: {"nvidia.com/gpu": 8, "vpc.amazonaws.com/efa": 1}}
ZONE_ID = {"topology.k8s.aws/zone-id": "use1-az2"}
IN_ZONE = {f"{POD}.nodeSelector": {"pool": "gpu"} | ZONE_ID}
ON_EBS = {"set.spec.volumeClaimTemplates.0.spec.storageClassName": "class"}
INTERNAL = {
    "karmada.metadata.annotations": {
        "service.beta.kubernetes.io/aws-load-balancer-scheme": "internal"
    }
}
REPAIRED = {"gpu.nodeRepairConfig": {"enabled": True}}
UNSET = {"agent.configurationValues": None}
IN_RESERVATION = {"gpu-template.capacityReservationSpecification": RESERVED}
BLOCK = IN_RESERVATION | {
    "gpu.capacityType": "CAPACITY_BLOCK",
    "gpu.instanceTypes": [],
    "gpu-template.instanceType": "p5en.48xlarge",
}
PRIVATE = {"cluster.vpcConfig.endpointPublicAccess": False}

# The rule, what it gives, the edits that cause it, and the nearest edits that do not.
CASES = [
    ("cluster-in-one-zone", "error", {"b.availabilityZoneId": "use1-az2", "c.availabilityZoneId": "use1-az2"}, {"b.availabilityZoneId": "use1-az2"}),
    ("cluster-in-one-zone", "error", {"cluster.vpcConfig.subnetIds": ["subnet-1"]}, {"cluster.vpcConfig.subnetIds": ["subnet-1", "subnet-2"]}),
    ("refused-zone", "error", {"c.availabilityZoneId": "use1-az3"}, {"c.availabilityZoneId": "use1-az5"}),
    ("invalid-service-range", "error", {"cluster.kubernetesNetworkConfig.serviceIpv4Cidr": "172.20.0.0/25"}, {"cluster.kubernetesNetworkConfig.serviceIpv4Cidr": "172.20.0.0/24"}),
    ("overlapping-ranges", "error", {"c.cidrBlock": "10.0.15.0/24"}, {"c.cidrBlock": "10.0.48.0/24"}),
    ("overlapping-ranges", "error", {"far.cidrBlock": "10.0.128.0/17"}, {"far.cidrBlock": "10.0.128.0/17", "peering.peerVpcId": "vpc-9"}),
    ("overlapping-ranges", "error", {"far.cidrBlock": "172.20.0.0/20"}, {"far.cidrBlock": "172.21.0.0/20"}),
    ("subnet-too-small", "error", {"a.cidrBlock": "10.0.0.0/24"}, {"a.cidrBlock": "10.0.0.0/22"}),
    ("subnet-too-small", "warning", {"a.cidrBlock": "10.0.0.0/23"}, {"a.cidrBlock": "10.0.0.0/23", "gpu.scalingConfig.maxSize": 3}),
    ("type-not-offered", "warning", {"gpu.subnetIds": [ref("b")]}, {"gpu.subnetIds": [ref("c")]}),
    ("unsupported-version", "error", {"cluster.version": "1.31"}, {"cluster.version": "1.40"}),
    ("unsupported-version", "warning", {"cluster.version": "1.34"}, {"cluster.version": "1.36"}),
    ("unsupported-version", "unchecked", {"cluster.version": Late()}, {}),
    ("retired-image", "error", {"gpu.amiType": "AL2_x86_64_GPU"}, {"gpu.amiType": "BOTTLEROCKET_x86_64_NVIDIA"}),
    ("autoscaler-version", "warning", {"scaler.values.image.tag": "v1.34.5"}, {"scaler.values.image.tag": "v1.35.0"}),
    ("no-admin", "error", {"admin.policyArn": "a/AmazonEKSViewPolicy"}, {"admin.clusterName": Late()}),
    ("invalid-principal", "error", {"entry2.principalArn": ADMIN}, {"entry2.principalArn": ADMIN, "entry2.clusterName": "other"}),
    ("invalid-principal", "error", {"entry.principalArn": "arn:aws:sts::1:assumed-role/a/b"}, {"entry.principalArn": "arn:aws:iam::1:role/aws-reserved/a"}),
    ("nodes-locked-out", "error", {"cluster.vpcConfig.endpointPrivateAccess": False}, {"cluster.vpcConfig": {"subnetIds": []}}),
    ("endpoint-open", "warning", {"cluster.vpcConfig.publicAccessCidrs": ["0.0.0.0/0"]}, PRIVATE | {"cluster.vpcConfig.publicAccessCidrs": []}),
    ("endpoint-out-of-reach", "warning", PRIVATE, {}),
    ("no-audit-log", "warning", {"cluster.enabledClusterLogTypes": ["api"]}, {}),
    ("token-in-kubeconfig", "error", {"provider.kubeconfig": '{"token": "k8s-aws-v1.abc"}'}, {"provider.kubeconfig": Late()}),
    ("wrong-image", "error", {"gpu.amiType": None}, {"gpu.amiType": None, "gpu-template.imageId": "ami-1"}),
    ("wrong-image", "error", {"system.instanceTypes": ["m7g.xlarge"]}, {"system.instanceTypes": ["m7g.xlarge"], "system.amiType": "BOTTLEROCKET_ARM_64"}),
    ("mixed-shapes", "error", {"system.instanceTypes": ["m7i.xlarge", "m7i.2xlarge"]}, {"system.instanceTypes": ["m7i.xlarge", "m6a.xlarge"]}),
    ("invalid-size", "error", {"system.scalingConfig.desiredSize": 1}, {"system.scalingConfig.desiredSize": 4}),
    ("template-conflict", "error", {"system.diskSize": 50}, {"system.diskSize": 50, "system.launchTemplate": None}),
    ("template-conflict", "error", {"gpu-template.vpcSecurityGroupIds": ["sg-1"]}, {"system-template.vpcSecurityGroupIds": ["sg-1"]}),
    ("small-gpu-disk", "warning", {"gpu-template.blockDeviceMappings": []}, {"gpu-template.blockDeviceMappings": [], "gpu-template.userData": RAID}),
    ("raid-without-disks", "warning", {"system-template.userData": RAID}, {"gpu-template.userData": RAID}),
    ("no-system-pool", "error", {"system.scalingConfig.minSize": 0}, {"system.taints": [{"key": "CriticalAddonsOnly", "effect": "NO_SCHEDULE"}]}),
    ("no-system-pool", "warning", {"system.capacityType": "SPOT"}, {"gpu.capacityType": "SPOT"}),
    ("invalid-node-label", "error", {"system.labels": {"node-role.kubernetes.io/a": "b"}}, {"system.labels": {"node.kubernetes.io/lifecycle": "b"}}),
    ("invalid-node-label", "error", {"system.labels": {"a": ""}}, {"system.labels": {"a": Late()}}),
    ("invalid-node-taint", "error", {"gpu.taints.0.effect": "NoSchedule"}, {"gpu.taints.0.effect": "NO_EXECUTE"}),
    ("invalid-node-taint", "warning", {"gpu.taints.0.value": None}, {"gpu.taints.0.value": None, "gpu.scalingConfig.minSize": 1}),
    ("untainted-gpu-pool", "warning", {"gpu.taints": []}, {"system.taints": []}),
    ("efa-unsupported", "error", {"gpu.instanceTypes": ["g6.xlarge"]}, {"gpu.instanceTypes": ["g6.8xlarge"]}),
    ("efa-unsupported", "error", {"gpu.instanceTypes": ["p6-b300.48xlarge"]}, {"gpu.instanceTypes": ["p99.large"]}),
    ("efa-group-not-uniform", "error", {"gpu.subnetIds": [ref("a"), ref("c")]}, {"gpu.subnetIds": [ref("a"), "subnet-1"]}),
    ("efa-blocked", "error", {"efa.egress": [{"protocol": "-1", "cidrBlocks": ["0.0.0.0/0"]}]}, {"efa.egress": [], "gpu-template.networkInterfaces.0.securityGroups": [ref("efa"), "sg-1"]}),
    ("reservation-mismatch", "error", IN_RESERVATION | {"gpu.capacityType": "SPOT"}, IN_RESERVATION),
    ("invalid-capacity-block", "error", BLOCK, BLOCK | {"gpu-template.instanceMarketOptions": {"marketType": "capacity-block"}}),
    ("placement-on-reservation", "warning", IN_RESERVATION | {"gpu-template.placement": {"groupName": "new"}}, IN_RESERVATION | {"gpu-template.placement": {"groupName": "theirs"}}),
    ("reserved-pool-surges", "warning", IN_RESERVATION | {"gpu.updateConfig": None}, {"gpu.updateConfig": None}),
    ("imds-v1", "error", {"gpu-template.metadataOptions": None}, {"gpu-template.metadataOptions": {"httpEndpoint": "disabled"}}),
    ("imds-reaches-pods", "warning", {"gpu-template.metadataOptions.httpPutResponseHopLimit": 2}, {"gpu-template.metadataOptions.httpPutResponseHopLimit": 1}),
    ("unencrypted", "error", {"gpu-template.blockDeviceMappings.0.ebs.encrypted": "false"}, {"gpu-template.blockDeviceMappings": [{"virtualName": "a"}]}),
    ("unencrypted", "error", {"efs.encrypted": None}, {}),
    ("default-disk", "warning", {"system.launchTemplate": None}, {"system.launchTemplate": {"id": "lt-1"}}),
    ("iam-wildcard", "error", {"policy.policy": allows(Action="s3:*", Resource="*")}, {"policy.policy": allows(Action="s3:*", Resource="*", Effect="Deny")}),
    ("iam-wildcard", "error", {"policy.policy": allows(Action=["S3:Get*"], Resource="arn:aws:s3:::*")}, {"policy.policy": allows(Action=["s3:Get*"], Resource="arn:aws:s3:::a/*")}),
    ("iam-wildcard", "warning", {"role.inlinePolicies": [{"policy": allows(Action="s3:*", Resource="arn:aws:s3:::a")}]}, {"policy.policy": "not JSON"}),
    ("iam-wildcard", "unchecked", {"policy.policy": Late()}, {}),
    ("open-to-anyone", "error", {"role.assumeRolePolicy": allows(Principal={"AWS": "*"})}, {"role.assumeRolePolicy": allows(Principal="*", Condition={"a": {}})}),
    ("loose-github-trust", "error", {"role.assumeRolePolicy": from_github("repo:*")}, {"role.assumeRolePolicy": from_github("repo:a/b:environment:prod")}),
    ("admin-policy", "error", {"attached.policyArn": "arn:aws:iam::aws:policy/AdministratorAccess"}, {"attached.policyArn": Late()}),
    ("missing-resource-tag", "warning", {"gpu.tags": TAGS}, {"gpu.tags": TAGS, "gpu.scalingConfig.minSize": 1}),
    ("pool-never-wakes", "error", {REQUESTS: {"ephemeral-storage": "1Gi"}}, {REQUESTS: {"vpc.amazonaws.com/efa": 1}}),
    ("label-unknown-at-zero", "warning", IN_ZONE, IN_ZONE | {"gpu.labels": {"pool": "gpu"} | ZONE_ID}),
    ("label-unknown-at-zero", "warning", {f"{POD}.nodeSelector": {"pool": "gpu", "nvidia.com/gpu.product": "a"}}, IN_ZONE | {"gpu.scalingConfig.minSize": 1}),
    ("gpu-nodes-declared-broken", "error", UNSET | REPAIRED, REPAIRED),
    ("gpu-nodes-declared-broken", "error", REPAIRED | {"agent.configurationValues": "dcgmAgent:\n  tolerations: [{key: other, operator: Exists}]"}, UNSET | REPAIRED | {"agent.clusterName": "other"}),
    ("gpu-nodes-declared-broken", "warning", UNSET, UNSET | {"gpu.instanceTypes": ["g5g.xlarge"]}),
    ("gpu-nodes-declared-broken", "warning", {"scaler.chart": "eks-node-monitoring-agent"}, {"scaler.chart": "eks-node-monitoring-agent", "scaler.values": json.loads(TOLERANT)}),
    ("hugepages-overstated", "warning", {"gpu.tags": {RESOURCE_TAG + "hugepages-2Mi": "42244Mi"}}, {"gpu.tags": {RESOURCE_TAG + "hugepages-2Mi": "42242Mi"}}),
    ("efa-not-requested", "warning", {LIMITS: {"nvidia.com/gpu": 8}}, EFA_POD),
    ("efa-not-requested", "warning", {LIMITS: {"nvidia.com/gpu": "8"}}, {LIMITS: {"nvidia.com/gpu": 8}, "job.spec.tasks.0.replicas": 1}),
    ("efa-on-plain-image", "warning", EFA_POD | {IMAGE: "rayproject/ray:2.58.0-gpu"}, EFA_POD | {IMAGE: "rayproject/ray:2.58.0-extra-gpu"}),
    ("volume-may-be-stranded", "warning", ON_EBS, ON_EBS | {"system.scalingConfig.minSize": 3}),
    ("no-route-to-endpoint", "warning", PRIVATE, PRIVATE | {"peering.peerVpcId": "vpc-9"}),
    ("no-route-to-karmada", "warning", INTERNAL, INTERNAL | {"peering.peerVpcId": "vpc-9"}),
    ("over-default-quota", "warning", {"system.scalingConfig.maxSize": 451}, {"system.scalingConfig.maxSize": 450}),
    ("over-default-quota", "warning", {"lustre.storageCapacity": 103200}, {"lustre.storageCapacity": 100800}),
    ("duplicate-resource", "error", {"api2.cidrIpv4": "10.1.0.0/16", "api2.toPort": 443.0}, {"api2.cidrIpv4": "10.1.0.0/16", "api2.toPort": 444}),
    ("duplicate-resource", "error", {"dns.addonName": "eks-node-monitoring-agent"}, {"dns.addonName": "eks-node-monitoring-agent", "dns.clusterName": "other"}),
    ("invalid-security-group-name", "error", {"efa.namePrefix": "sg-a"}, {"efa.namePrefix": "sga"}),
    ("gang-on-spot", "warning", {"gpu.capacityType": "SPOT"}, {"gpu.capacityType": "SPOT", "job.spec.tasks.0.minAvailable": 1}),
    ("pools-outgrow-queues", "warning", {"queue.spec.capability": {"nvidia.com/gpu": 7}}, {"queue.spec.capability": {"nvidia.com/gpu": 8}}),
    ("invalid-lustre-size", "error", {"lustre.storageCapacity": 3600}, {"lustre.storageCapacity": 3600, "lustre.deploymentType": "SCRATCH_1"}),
    ("lustre-far-from-gpus", "warning", {"lustre.subnetIds": ref("b")}, {"lustre.subnetIds": "subnet-1"}),
    ("unprotected", "error", {"efs.protect": False}, {"vpc.protect": False}),
    ("too-few-zones", "error", {"c.availabilityZoneId": "use1-az2"}, {}),
    ("too-few-zones", "error", {"system.subnetIds": [ref("a")]}, {"system.subnetIds": [ref("a"), ref("b")]}),
    ("too-few-zones", "unchecked", {"c.availabilityZoneId": Late()}, {}),
    ("missing-tag", "error", {"gpu-template.tagSpecifications": [], "gpu-template.tags": TAGS}, {"a.tags": {}}),
    ("instance-type-not-allowed", "error", {"system.instanceTypes": ["t3.large"]}, {"system.instanceTypes": ["trn1.2xlarge"]}),
    ("too-many-gpus", "error", {"gpu.scalingConfig.maxSize": 33}, {"gpu.scalingConfig.maxSize": 32}),
    ("cost-above-ceiling", "error", {"gpu.scalingConfig.maxSize": 6}, {"gpu.scalingConfig.maxSize": 5}),
    ("cost-above-ceiling", "unchecked", {"gpu.instanceTypes": ["p5e.48xlarge"]}, {}),
]  # fmt: skip


@pytest.fixture(autouse=True)
def fixed_date(monkeypatch):
    monkeypatch.setattr(support, "today", lambda: datetime.date(2026, 12, 25))


def findings(edits, only):
    bodies = {name: copy.deepcopy(body) for name, (_, body) in CLEAN.items()}
    for path, value in edits.items():
        *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
        holder = bodies
        for step in steps:
            holder = holder[step]
        holder[last] = value
    subjects = [
        Subject(CLEAN[name][0], name, None, Field(body), protected=body.get("protect", True))
        for name, body in bodies.items()
    ]
    return findings_in(subjects, only, settings={"aws/endpoint-out-of-reach": {"hostedCi": True}})


def test_the_program_is_clean_and_every_rule_has_a_case():
    assert list(map(str, findings({}, "aws/"))) == []
    assert {f"aws/{case[0]}" for case in CASES} == {i for i in catalogue() if i.startswith("aws/")}


@pytest.mark.parametrize(
    ("rule", "severity", "fault", "near_miss"), CASES, ids=[c[0] for c in CASES]
)
def test_a_rule_fires_on_its_fault_alone(rule, severity, fault, near_miss):
    assert {finding.severity for finding in findings(fault, f"aws/{rule}")} == {severity}
    assert list(map(str, findings(near_miss, f"aws/{rule}"))) == []


def paths(data, path):
    yield path
    items = (
        data.items()
        if isinstance(data, dict)
        else enumerate(data)
        if isinstance(data, list)
        else ()
    )
    for key, value in items:
        if "." not in str(key):
            yield from paths(value, f"{path}.{key}")


@pytest.mark.parametrize(
    "junk", [Late(), "", -1, [None], {"a": []}], ids=lambda junk: type(junk).__name__
)
def test_no_rule_crashes_and_an_unknown_is_never_an_error(junk):
    for name, (_, body) in CLEAN.items():
        for path in list(paths(body, name))[1:]:
            errors = [str(f) for f in findings({path: junk}, "aws/") if f.severity == "error"]
            assert not (errors and isinstance(junk, Late)), (path, errors)


@pytest.mark.parametrize("name", ALL_STACKS)
def test_what_rayfleet_renders_gets_no_finding(name):
    (region,) = render_loaded(load_config(stack_config(name))).aws.values()
    subjects = aws_scope(region, lambda *_: lambda _: None).subjects
    assert list(map(str, findings_in(subjects, production=name == "prod"))) == []

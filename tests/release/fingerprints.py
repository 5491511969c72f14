"""The inputs of a resource whose change would replace it, or restart a Ray pod."""

import hashlib
import json
from collections import defaultdict

from pulumi.runtime import rpc

_LONGEST_PLAIN = 24

# A Kubernetes object is updated in place, except for its name and these. The workloads are here
# whole, with the policies that place and edit them, because an edit reaches their pods.
_KUBERNETES = {
    "RayCluster": ["spec"],
    "RayJob": ["spec"],
    "RayService": ["spec"],
    "RayCronJob": ["spec"],
    "Job": ["spec"],
    "PropagationPolicy": ["spec"],
    "OverridePolicy": ["spec"],
    "Deployment": ["spec.selector"],
    "DaemonSet": ["spec.selector"],
    "StatefulSet": ["spec.selector", "spec.serviceName", "spec.volumeClaimTemplates"],
    "Service": ["spec.clusterIP", "spec.loadBalancerClass"],
    "PersistentVolume": ["spec.csi", "spec.nfs"],
    "PersistentVolumeClaim": ["spec.accessModes", "spec.storageClassName", "spec.volumeName"],
    "StorageClass": ["provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"],
    "PriorityClass": ["value", "preemptionPolicy"],
    "RoleBinding": ["roleRef"],
    "ClusterRoleBinding": ["roleRef"],
    "Secret": ["type", "immutable"],
}
_OTHERS = {
    "kubernetes:helm.sh/v3:Release": ["name", "namespace"],
    "pulumi:providers:kubernetes": ["clusterIdentifier"],
    "pulumi:providers:aws": ["region"],
    "pulumi-python:dynamic/rayfleet:Revision": ["wanted"],
}

# Every input of an AWS resource is pinned. These are the ones that the provider updates in place
# and that leave the nodes running. Check both before adding one: any edit of a launch template
# makes a new version of it, which replaces its group's nodes.
_AWS_IN_PLACE = {
    "aws:iam/role:Role": {"assumeRolePolicy", "maxSessionDuration", "permissionsBoundary", "tags"},
    "aws:iam/policy:Policy": {"policy", "tags"},
    "aws:iam/rolePolicy:RolePolicy": {"policy"},
    "aws:s3/bucketPolicy:BucketPolicy": {"policy"},
    "aws:kms/key:Key": {"policy", "tags"},
    "aws:eks/accessEntry:AccessEntry": {"kubernetesGroups", "tags"},
    "aws:eks/addon:Addon": {"configurationValues", "tags"},
    "aws:eks/nodeGroup:NodeGroup": {
        "labels",
        "nodeRepairConfig",
        "scalingConfig",
        "updateConfig",
        "tags",
    },
}


def revealed(value):
    value = rpc.unwrap_rpc_secret(value)
    if isinstance(value, dict):
        return {key: revealed(item) for key, item in value.items()}
    return [revealed(item) for item in value] if isinstance(value, list) else value


def shortened(value):
    text = value if isinstance(value, str) else json.dumps(value, sort_keys=True)
    if len(text) <= _LONGEST_PLAIN:
        return text
    return "#" + hashlib.sha256(text.encode()).hexdigest()[:8]


def _at(inputs, path):
    for key in path.split("."):
        inputs = inputs.get(key) if isinstance(inputs, dict) else None
    return inputs


def _pinned_paths(resource):
    if resource.type.startswith("aws:"):
        return list(resource.inputs)
    if resource.type in _OTHERS or not resource.type.startswith("kubernetes:"):
        return _OTHERS.get(resource.type, [])
    fixed = _KUBERNETES.get(resource.type.rpartition(":")[2], [])
    return ["metadata.name", "metadata.namespace", *fixed, *resource.request.replaceOnChanges]


def fingerprint(resource):
    inputs, request = revealed(resource.inputs), resource.request
    values = {path: _at(inputs, path) for path in _pinned_paths(resource)} | {
        "(provider)": request.provider.split("::")[3] if request.provider else None,
        "(protect)": request.protect or None,
        "(retain)": request.retainOnDelete or None,
    }
    return {key: shortened(value) for key, value in sorted(values.items()) if value is not None}


def fingerprints(resources):
    """By the URN's types, then by its name."""
    found = defaultdict(dict)
    for urn, resource in resources.items():
        _, _, types, name = urn.split("::", 3)
        found[types][name] = fingerprint(resource)
    return dict(found)


def harmful_changes(pinned, current):
    for types, by_name in pinned.items():
        in_place = _AWS_IN_PLACE.get(types.rpartition("$")[2], {"tags"})
        if types.endswith(":LaunchTemplate"):
            in_place = set()
        for name, old in by_name.items():
            new = current.get(types, {}).get(name)
            if new is None:
                yield f"{types}::{name} would be deleted"
                continue
            guards = {"(protect)", "(retain)"} - old.keys()
            for key in sorted((old.keys() | new.keys()) - in_place - guards):
                if old.get(key) != new.get(key):
                    yield f"{types}::{name}: {key} was {old.get(key)}, is {new.get(key)}"

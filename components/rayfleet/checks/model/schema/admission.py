"""What the API server, the webhooks and the operators ask of a field beyond its Go type's markers.

They check these in code, so no generator can find them. On a list or a map, the constraints in
OF_CONTAINERS hold for the whole and the others for each item. What a rule of its own reports, such
as a container's name, is left out. A key may name several types, or several fields.
"""

from typing import Any

OF_CONTAINERS = ("minItems", "maxItems", "keys", "unique")

_NOT_NEGATIVE, _POSITIVE = {"minimum": 0}, {"minimum": 1}
_FILLED, _DISTINCT = {"minItems": 1}, {"unique": ()}
_PORT = {"minimum": 1, "maximum": 65535}
_PORT_OR_NONE = _PORT | _NOT_NEGATIVE
_ID, _MODE = {"minimum": 0, "maximum": 2**31 - 1}, {"minimum": 0, "maximum": 0o777}
_LABEL, _NAME = {"format": "DNS label"}, {"format": "name"}
_KEY, _VALUE = {"format": "label key"}, {"format": "label value"}
_LABELS = _VALUE | {"keys": "label key"}
_IP, _CIDR, _PATH = {"format": "IP address"}, {"format": "CIDR"}, {"format": "relative path"}
_SHARE = _NOT_NEGATIVE | {"format": "percentage"}
_FILE, _PORT_NAME = {"format": "file name"}, {"format": "port name"}
_SIGNALS, _TAINTS = {"keys": "eviction signal"}, {"unique": ("key", "effect")}


def _one_of(*values: str) -> dict[str, Any]:
    return {"enum": ["", *values]}


_CORE: dict[str, dict[str, dict[str, Any]]] = {
    "ClientIPConfig": {"timeoutSeconds": {"minimum": 1, "maximum": 86400}},
    "ConfigMap": {"data binaryData": {"keys": "file name"}},
    "ConfigMapEnvSource SecretEnvSource": {"name": _NAME},
    "ConfigMapKeySelector SecretKeySelector": {"name": _NAME, "key": _FILE},
    "ConfigMapVolumeSource SecretVolumeSource DownwardAPIVolumeSource ProjectedVolumeSource": {
        "defaultMode": _MODE
    },
    "Container": {"restartPolicy": _one_of("Always", "Never", "OnFailure")},
    "ContainerPort": {"hostPort": _PORT_OR_NONE},
    "EmptyDirVolumeSource": {"sizeLimit": _NOT_NEGATIVE},
    "EnvFromSource": {"prefix": {"format": "variable name"}},
    "EnvVar": {"name": {"format": "variable name"}},
    "GRPCAction": {"port": _PORT},
    "HTTPGetAction TCPSocketAction": {"port": _PORT},
    "HostAlias": {"ip": _IP, "hostnames": _NAME},
    "KeyToPath DownwardAPIVolumeFile": {"path": _PATH, "mode": _MODE},
    "LimitRangeItem": {
        "type": {"format": "type of limit"},
        "min max default defaultRequest maxLimitRequestRatio": {"keys": "resource name"},
    },
    "LimitRangeSpec": {"limits": {"unique": ("type",)}},
    "NFSVolumeSource": {"path": {"format": "absolute path"}},
    "NodeSelector": {"nodeSelectorTerms": _FILLED},
    "NodeSelectorRequirement": {"key": _KEY},
    "PersistentVolumeClaimSpec": {"storageClassName": _NAME},
    "PersistentVolumeSpec": {
        "storageClassName": _NAME,
        "capacity": {"keys": "capacity"},
    },
    "PodAffinityTerm": {"topologyKey": _KEY, "namespaces": _LABEL},
    "PodDNSConfig": {
        "nameservers": _IP | {"maxItems": 3},
        "searches": {"format": "search domain", "maxItems": 32},
    },
    "PodSecurityContext": {
        "runAsUser runAsGroup fsGroup supplementalGroups": _ID,
        "sysctls": {"unique": ("name",)},
    },
    "PodSpec": {
        "activeDeadlineSeconds": _ID | _POSITIVE,
        "hostname subdomain": _LABEL,
        "nodeName priorityClassName runtimeClassName serviceAccountName": _NAME,
        "topologySpreadConstraints": {"unique": ("topologyKey", "whenUnsatisfiable")},
    },
    "Probe": {
        "initialDelaySeconds timeoutSeconds periodSeconds": _NOT_NEGATIVE,
        "successThreshold failureThreshold": _NOT_NEGATIVE,
        "terminationGracePeriodSeconds": _POSITIVE,
    },
    "ResourceQuotaSpec": {"hard": _NOT_NEGATIVE | {"keys": "quota name"}},
    "Secret": {"data stringData": {"keys": "file name"}},
    "SecurityContext": {"runAsUser runAsGroup": _ID},
    "ServiceAccountTokenProjection": {"expirationSeconds": {"minimum": 600}, "path": _PATH},
    "ServicePort": {"name": _LABEL, "port": _PORT, "targetPort": _PORT_OR_NONE | _PORT_NAME},
    "ServiceSpec": {
        "clusterIP": {"format": "cluster IP"},
        "externalIPs": _IP,
        "selector": _LABELS,
    },
    "Taint": {"key": _KEY, "value": _VALUE},
    "Toleration": {"key": _KEY, "value": _VALUE},
    "TopologySpreadConstraint": {"maxSkew minDomains": _POSITIVE},
}
_BY_PACKAGE: dict[str, dict[str, dict[str, dict[str, Any]]]] = {
    "core/v1": _CORE,
    "meta/v1": {
        "LabelSelector": {"matchLabels": _LABELS},
        "LabelSelectorRequirement": {"key": _KEY, "values": _VALUE},
    },
    "apps/v1": {
        "DeploymentSpec ReplicaSetSpec StatefulSetSpec": {
            "replicas minReadySeconds": _NOT_NEGATIVE
        },
        "DaemonSetSpec DeploymentSpec": {"minReadySeconds revisionHistoryLimit": _NOT_NEGATIVE},
        "RollingUpdateDaemonSet RollingUpdateDeployment": {"maxSurge maxUnavailable": _SHARE},
        "RollingUpdateStatefulSetStrategy": {"partition": _NOT_NEGATIVE},
        "StatefulSetPersistentVolumeClaimRetentionPolicy": {
            "whenDeleted whenScaled": _one_of("Retain", "Delete")
        },
        "StatefulSetSpec": {"serviceName": _LABEL},
    },
    "batch/v1": {
        "CronJobSpec": {
            "startingDeadlineSeconds": _NOT_NEGATIVE,
            "failedJobsHistoryLimit successfulJobsHistoryLimit": _NOT_NEGATIVE,
        },
        "JobSpec": {
            "parallelism completions ttlSecondsAfterFinished": _NOT_NEGATIVE,
            # With 0 the Job is accepted, and fails at once.
            "activeDeadlineSeconds": _POSITIVE,
            "completionMode podReplacementPolicy": {"minLength": 1},
            "backoffLimit backoffLimitPerIndex maxFailedIndexes": _NOT_NEGATIVE,
        },
        "PodFailurePolicyOnExitCodesRequirement": {"values": _FILLED | _DISTINCT},
    },
    "policy/v1": {"PodDisruptionBudgetSpec": {"minAvailable maxUnavailable": _SHARE}},
    "autoscaling/v1": {"HorizontalPodAutoscalerSpec": {"maxReplicas": _POSITIVE}},
    "autoscaling/v2": {
        "HorizontalPodAutoscalerSpec": {"maxReplicas": _POSITIVE},
        "HPAScalingPolicy": {
            "type": _one_of("Pods", "Percent"),
            "value": _POSITIVE,
            "periodSeconds": {"minimum": 1, "maximum": 1800},
        },
        "HPAScalingRules": {
            "selectPolicy": _one_of("Max", "Min", "Disabled"),
            "stabilizationWindowSeconds": {"minimum": 0, "maximum": 3600},
        },
        "MetricSpec": {
            "type": _one_of("Resource", "ContainerResource", "Pods", "Object", "External")
        },
        "MetricTarget": {"type": _one_of("Utilization", "Value", "AverageValue")},
    },
    "networking/v1": {
        "HTTPIngressRuleValue": {"paths": _FILLED},
        "IPBlock": {"cidr except": _CIDR},
        "NetworkPolicyPort": {"port": _PORT | _PORT_NAME, "endPort": _PORT},
        "ServiceBackendPort": {"name": _PORT_NAME, "number": _PORT_OR_NONE},
    },
    # Volcano's webhook names a task whose name is empty.
    "batch/v1alpha1": {"TaskSpec": {"name": {}}},
    "ray/v1": {"SubmitterConfig": {"backoffLimit": _NOT_NEGATIVE}},
    "kueue/v1beta2": {
        "FairSharing": {"weight": _NOT_NEGATIVE},
        "ResourceFlavorSpec": {"nodeLabels": _LABELS, "nodeTaints": _TAINTS},
        "ResourceGroup": {"coveredResources": _KEY},
    },
    # Karpenter's.
    "apis/v1": {
        "AMISelectorTerm SecurityGroupSelectorTerm SubnetSelectorTerm": {"tags": {"minLength": 1}},
        "NodeClassReference": {"group kind name": {"minLength": 1}},
        "EC2NodeClassSpec": {"role instanceProfile": {"minLength": 1}},
        "KubeletConfiguration": {
            "kubeReserved systemReserved": {"keys": "reserved resource", "format": "amount"},
            "evictionHard evictionSoft": _SIGNALS | {"format": "amount or percentage"},
            "evictionSoftGracePeriod": _SIGNALS,
        },
        "NodeClaimTemplateSpec": {"taints startupTaints": _TAINTS},
        "NodeSelectorRequirementWithMinValues": {"key": _KEY | {"minLength": 1}, "values": _VALUE},
        "ObjectMeta": {"labels": _LABELS},
    },
}


def constraints_of(package: str, name: str) -> dict[str, dict[str, Any]]:
    """By field."""
    return {
        field: constraints
        for names, fields in _BY_PACKAGE.get(package, {}).items()
        if name in names.split()
        for keys, constraints in fields.items()
        for field in keys.split()
    }

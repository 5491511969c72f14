"""The kinds of object that have no namespace."""

CLUSTER_SCOPED = frozenset({
    "Namespace", "Node", "PersistentVolume",
    "admissionregistration.k8s.io/MutatingWebhookConfiguration",
    "admissionregistration.k8s.io/ValidatingAdmissionPolicy",
    "admissionregistration.k8s.io/ValidatingAdmissionPolicyBinding",
    "admissionregistration.k8s.io/ValidatingWebhookConfiguration",
    "apiextensions.k8s.io/CustomResourceDefinition", "apiregistration.k8s.io/APIService",
    "cert-manager.io/ClusterIssuer", "external-secrets.io/ClusterSecretStore",
    "flowcontrol.apiserver.k8s.io/FlowSchema",
    "flowcontrol.apiserver.k8s.io/PriorityLevelConfiguration",
    "gateway.networking.k8s.io/GatewayClass",
    "karpenter.k8s.aws/EC2NodeClass", "karpenter.sh/NodePool",
    "kueue.x-k8s.io/AdmissionCheck", "kueue.x-k8s.io/ClusterQueue", "kueue.x-k8s.io/Cohort",
    "kueue.x-k8s.io/ProvisioningRequestConfig", "kueue.x-k8s.io/ResourceFlavor",
    "kueue.x-k8s.io/Topology", "kueue.x-k8s.io/WorkloadPriorityClass",
    "networking.k8s.io/IngressClass", "node.k8s.io/RuntimeClass", "nvidia.com/ClusterPolicy",
    "rbac.authorization.k8s.io/ClusterRole", "rbac.authorization.k8s.io/ClusterRoleBinding",
    "resource.k8s.io/DeviceClass", "scheduling.k8s.io/PriorityClass",
    "scheduling.volcano.sh/Queue", "snapshot.storage.k8s.io/VolumeSnapshotClass",
    "storage.k8s.io/CSIDriver", "storage.k8s.io/StorageClass", "topology.volcano.sh/HyperNode",
})  # fmt: skip
"""As `GROUP/Kind`, and the core group's as `Kind`."""

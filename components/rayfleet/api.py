"""The public names, which `rayfleet` re-exports."""

from rayfleet.aws.bootstrap import Bootstrap
from rayfleet.aws.eks import EksAddons, EksCluster, EksNetwork, EksNodePool, PodIdentity
from rayfleet.aws.karpenter import EksKarpenter
from rayfleet.aws.peering import FleetPeering
from rayfleet.aws.storage import AwsStore
from rayfleet.aws.team_access import TeamAccess
from rayfleet.errors import RayfleetError
from rayfleet.kubernetes.aws_controllers import ClusterAutoscaler, LoadBalancerController
from rayfleet.kubernetes.gateway import EnvoyGateway
from rayfleet.kubernetes.gpu import EfaDevicePlugin, NvidiaDevicePlugin
from rayfleet.kubernetes.ingress import DashboardIngress
from rayfleet.kubernetes.karmada.backup import KarmadaBackup
from rayfleet.kubernetes.karmada.control_plane import KarmadaControlPlane, VolcanoGlobal
from rayfleet.kubernetes.karmada.member import KarmadaMember
from rayfleet.kubernetes.karmada.propagation import (
    FleetQueues,
    KarmadaKinds,
    PlacedWorkload,
)
from rayfleet.kubernetes.karpenter import Karpenter, KarpenterPool
from rayfleet.kubernetes.kueue import Kueue, LocalQueues
from rayfleet.kubernetes.manifests import Manifests, PlacedManifests
from rayfleet.kubernetes.monitoring import Monitoring
from rayfleet.kubernetes.ray import KubeRayOperator, RayCluster, RayJob, RayService
from rayfleet.kubernetes.storage import StoreVolumes
from rayfleet.kubernetes.teams import FleetTeam, Team
from rayfleet.kubernetes.volcano import HyperNodes, NodeLoad, Volcano, VolcanoJob
from rayfleet.program import deploy
from rayfleet.render.aws.controllers import autoscaler_identity, load_balancer_identity
from rayfleet.render.aws.handles import ClusterHandle, NetworkHandle
from rayfleet.render.aws.iam import Identity
from rayfleet.render.ingress.backends import DashboardTargets
from rayfleet.render.karmada.peering import PeerSide
from rayfleet.render.karmada.workloads import Destination
from rayfleet.render.karpenter.pool import KarpenterHandle
from rayfleet.render.kueue.queues import admission_of
from rayfleet.render.monitoring.watched import Watched
from rayfleet.render.nodes import node_shapes
from rayfleet.render.platform import Platform
from rayfleet.spec.aws.bootstrap import BootstrapSpec
from rayfleet.spec.aws.eks import EksSpec
from rayfleet.spec.image_mirror import ImageMirrorSpec
from rayfleet.spec.ingress import IngressSpec
from rayfleet.spec.karmada.backup import BackupSpec
from rayfleet.spec.karmada.placement import PlacementSpec
from rayfleet.spec.karmada.section import ControlPlaneSpec, MemberSpec, VolcanoGlobalSpec
from rayfleet.spec.kueue import KueueSpec
from rayfleet.spec.manifests import ManifestsSpec
from rayfleet.spec.monitoring.section import MonitoringSpec
from rayfleet.spec.node_pool import NodePoolSpec
from rayfleet.spec.operator import ChartSpec
from rayfleet.spec.ray.cluster import RayClusterSpec
from rayfleet.spec.ray.job import RayJobSpec
from rayfleet.spec.ray.section import KubeRayOperatorSpec
from rayfleet.spec.ray.service import RayServiceSpec
from rayfleet.spec.storage import StoreSpec
from rayfleet.spec.teams.team import TeamSpec
from rayfleet.spec.volcano.job import VolcanoJobSpec
from rayfleet.spec.volcano.load import LoadAwareSpec
from rayfleet.spec.volcano.section import VolcanoSpec
from rayfleet.spec.volcano.topology import TopologySpec

__all__ = [
    "AwsStore",
    "BackupSpec",
    "Bootstrap",
    "BootstrapSpec",
    "ChartSpec",
    "ClusterAutoscaler",
    "ClusterHandle",
    "ControlPlaneSpec",
    "DashboardIngress",
    "DashboardTargets",
    "Destination",
    "EfaDevicePlugin",
    "EksAddons",
    "EksCluster",
    "EksKarpenter",
    "EksNetwork",
    "EksNodePool",
    "EksSpec",
    "EnvoyGateway",
    "FleetPeering",
    "FleetQueues",
    "FleetTeam",
    "HyperNodes",
    "Identity",
    "ImageMirrorSpec",
    "IngressSpec",
    "KarmadaBackup",
    "KarmadaControlPlane",
    "KarmadaKinds",
    "KarmadaMember",
    "Karpenter",
    "KarpenterHandle",
    "KarpenterPool",
    "KubeRayOperator",
    "KubeRayOperatorSpec",
    "Kueue",
    "KueueSpec",
    "LoadAwareSpec",
    "LoadBalancerController",
    "LocalQueues",
    "Manifests",
    "ManifestsSpec",
    "MemberSpec",
    "Monitoring",
    "MonitoringSpec",
    "NetworkHandle",
    "NodeLoad",
    "NodePoolSpec",
    "NvidiaDevicePlugin",
    "PeerSide",
    "PlacedManifests",
    "PlacedWorkload",
    "PlacementSpec",
    "Platform",
    "PodIdentity",
    "RayCluster",
    "RayClusterSpec",
    "RayJob",
    "RayJobSpec",
    "RayService",
    "RayServiceSpec",
    "RayfleetError",
    "StoreSpec",
    "StoreVolumes",
    "Team",
    "TeamAccess",
    "TeamSpec",
    "TopologySpec",
    "Volcano",
    "VolcanoGlobal",
    "VolcanoGlobalSpec",
    "VolcanoJob",
    "VolcanoJobSpec",
    "VolcanoSpec",
    "Watched",
    "admission_of",
    "autoscaler_identity",
    "deploy",
    "load_balancer_identity",
    "node_shapes",
]

"""EKS add-ons, with their configuration and their IAM roles."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws import types
from rayfleet.render.aws.handles import ClusterHandle
from rayfleet.render.aws.iam import POD_SERVICE, add_role, allow
from rayfleet.render.aws.node_health import MONITORING_AGENT, dcgm_server_placement
from rayfleet.render.aws.resources import Resources
from rayfleet.render.bundle import Addon, AwsResource, Data
from rayfleet.render.late import Json
from rayfleet.render.patch import merged
from rayfleet.spec.aws.eks import AddonSpec, EksSpec
from rayfleet.spec.storage import StoreSpec

# A node that starts before the CNI is there never turns Ready.
BEFORE_NODES = ("eks-pod-identity-agent", "kube-proxy", "vpc-cni")
EBS_DRIVER = "aws-ebs-csi-driver"
_EFS_DRIVER, _LUSTRE_DRIVER = "aws-efs-csi-driver", "aws-fsx-csi-driver"
_AFTER_NODES = (EBS_DRIVER, "coredns", MONITORING_AGENT, "metrics-server")


@dataclass(frozen=True)
class _Addon:
    configuration: Data = field(default_factory=dict)
    service_account: str | None = None
    managed_policies: tuple[str, ...] = ()
    statements: tuple[Data, ...] = ()


_KNOWN = {
    # Without the setting, the CNI accepts network policies and enforces none.
    "vpc-cni": _Addon({"enableNetworkPolicy": "true"}),
    EBS_DRIVER: _Addon(
        service_account="ebs-csi-controller-sa",
        managed_policies=("service-role/AmazonEBSCSIDriverPolicy",),
    ),
    _LUSTRE_DRIVER: _Addon(
        service_account="fsx-csi-controller-sa",
        statements=(allow(["fsx:DescribeFileSystems"], ["*"]),),
    ),
}


def addon_roles() -> list[str]:
    return [f"{name}-role" for name, known in _KNOWN.items() if known.service_account]


def later_addons(spec: EksSpec, stores: Collection[StoreSpec] = ()) -> list[str]:
    """The add-ons that are installed after the system pool, because they need a node to run on."""
    names = {*_AFTER_NODES, *spec.addons} - set(BEFORE_NODES)
    names |= {_EFS_DRIVER for store in stores if store.efs}
    names |= {_LUSTRE_DRIVER for store in stores if store.lustre}
    return sorted(name for name in names if _settings(spec, name).install)


def render_addons(
    name: str,
    spec: EksSpec,
    cluster: ClusterHandle,
    stores: Collection[StoreSpec] = (),
    origin: FieldPath = (),
) -> list[AwsResource]:
    resources = Resources(name, spec.tags, origin)
    for addon in later_addons(spec, stores):
        add_addon(resources, addon, spec, cluster)
    return resources.made


def add_addon(
    resources: Resources, name: str, spec: EksSpec, cluster: ClusterHandle
) -> list[AwsResource]:
    """Adds an add-on and its IAM role. Returns the add-on, or nothing under `install: false`."""
    settings, known = _settings(spec, name), _KNOWN.get(name, _Addon())
    if not settings.install:
        return []
    configuration = _configuration(name, settings)
    inputs: Data = {
        "clusterName": cluster.name_input,
        "addonName": name,
        "addonVersion": settings.version,
        "configurationValues": Json(configuration) if configuration else None,
        "resolveConflictsOnCreate": "OVERWRITE",
        "resolveConflictsOnUpdate": "OVERWRITE",
    }
    after: list[Any] = list(cluster.ready)
    if known.service_account:
        role = add_role(
            resources,
            f"{name}-role",
            POD_SERVICE,
            cluster.partition,
            boundary=cluster.permissions_boundary,
            managed=known.managed_policies,
            statements=known.statements,
        )
        association = {"serviceAccount": known.service_account, "roleArn": role[0].ref("arn")}
        inputs["podIdentityAssociations"] = [association]
        after += role
    origin = (*resources.origin, "addons", name)
    return [
        resources.add(
            types.ADDON,
            f"addon.{name}",
            inputs,
            after=after,
            origin=origin,
            delete_before_replace=True,
        )
    ]


def installed_addons(
    spec: EksSpec | None, stores: Collection[StoreSpec], cluster: FieldPath
) -> tuple[Addon, ...]:
    """Without `spec`, as for a cluster of another stack, the default add-ons."""
    if spec is None:
        names = (*BEFORE_NODES, *_AFTER_NODES)
        return tuple(Addon(name, _configuration(name, AddonSpec()), cluster) for name in names)
    early = (name for name in BEFORE_NODES if _settings(spec, name).install)
    return tuple(
        Addon(name, _configuration(name, _settings(spec, name)), (*cluster, "eks", "addons", name))
        for name in (*early, *later_addons(spec, stores))
    )


def _configuration(name: str, settings: AddonSpec) -> Data:
    ours = _KNOWN.get(name, _Addon()).configuration
    if name == MONITORING_AGENT:
        ours = {"dcgmAgent": dcgm_server_placement(settings.version)}
    configuration: Data = merged(ours, settings.configuration)
    return configuration


def _settings(spec: EksSpec, name: str) -> AddonSpec:
    return spec.addons.get(name) or AddonSpec()

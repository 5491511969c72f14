"""The S3 buckets and the EFS and Lustre file systems that rayfleet creates."""

from collections.abc import Iterable, Mapping
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws import types
from rayfleet.render.aws.buckets import add_bucket_settings
from rayfleet.render.aws.handles import ClusterHandle, NetworkHandle
from rayfleet.render.aws.resources import Resources, security_group_prefix
from rayfleet.render.bundle import AwsResource, Data
from rayfleet.spec.problems import Problem, SpecError
from rayfleet.spec.quantity import GI, parse_quantity
from rayfleet.spec.storage import EfsSpec, LustreSpec, S3Spec, StoreSpec

StoreIds = Mapping[str, Any]
"""A new file system's ids, under the keys by which a spec describes an existing one."""

_NFS_PORTS = ((2049, 2049),)
_LUSTRE_PORTS = ((988, 988), (1018, 1023))


def kept_zones(stores: Iterable[StoreSpec], default_zone: str) -> set[str]:
    """The zones of the Lustre file systems that are retained on destroy."""
    return {
        store.lustre.zone or default_zone
        for store in stores
        if store.lustre and store.is_created and not store.delete_data
    }


def render_store(
    name: str,
    store: StoreSpec,
    cluster: ClusterHandle,
    network: NetworkHandle | None,
    origin: FieldPath = (),
) -> tuple[list[AwsResource], StoreIds]:
    if not store.is_created:
        return [], {}
    new = _NewStore(Resources(name, cluster.tags, origin), store, cluster)
    ids: StoreIds = {}
    if store.s3:
        new.bucket(store.s3)
    elif network is None:
        raise SpecError([Problem(origin, "A new file system needs a VPC.", "Pass `network`.")])
    elif store.efs:
        ids = new.efs(store.efs, network)
    elif store.lustre:
        ids = new.lustre(store.lustre, network)
    return new.resources.made, ids


class _NewStore:
    def __init__(self, resources: Resources, store: StoreSpec, cluster: ClusterHandle) -> None:
        self.resources, self._store, self._cluster = resources, store, cluster
        self._retain = not store.delete_data

    def bucket(self, spec: S3Spec) -> None:
        bucket = self._store_resource(
            types.BUCKET, "bucket", {"bucket": spec.bucket, "forceDestroy": not self._retain}
        )
        add_bucket_settings(self.resources, bucket, self._cluster.partition, spec.kms_key_arn)

    def efs(self, spec: EfsSpec, network: NetworkHandle) -> StoreIds:
        add = self.resources.add
        system = self._store_resource(
            types.EFS, "file-system", {"encrypted": True, "throughputMode": "elastic"}
        )
        # Only root can write to the file system's top folder, so pods mount a folder of their own.
        owner = {"ownerUid": spec.uid, "ownerGid": spec.gid, "permissions": "0775"}
        inputs = {
            "fileSystemId": system.ref(),
            "posixUser": {"uid": spec.uid, "gid": spec.gid},
            "rootDirectory": {"path": "/data", "creationInfo": owner},
        }
        access_point = add(types.EFS_ACCESS_POINT, "access-point", inputs, retain=self._retain)
        group = self._security_group(network, retain=False)
        nodes = {"referencedSecurityGroupId": self._cluster.security_group_id}
        rules = self._ingress("from-nodes", group.ref(), nodes, _NFS_PORTS)
        for zone, subnet in sorted(network.subnet_ids.items()):
            target = {
                "fileSystemId": system.ref(),
                "subnetId": subnet,
                "securityGroups": [group.ref()],
            }
            add(
                types.EFS_MOUNT_TARGET,
                f"mount.{zone}",
                target,
                after=rules,
                delete_before_replace=True,
            )
        return {"id": system.ref(), "accessPoint": access_point.ref()}

    def lustre(self, spec: LustreSpec, network: NetworkHandle) -> StoreIds:
        # The file system has interfaces in the group, so both are retained or neither is.
        group = self._security_group(network, retain=self._retain)
        itself = {"referencedSecurityGroupId": group.ref()}
        nodes = self._cluster.security_group_id
        rules = self._ingress(
            "from-itself", group.ref(), itself, _LUSTRE_PORTS, retain=self._retain
        )
        outward = {"securityGroupId": group.ref(), "ipProtocol": "-1", "cidrIpv4": network.cidr}
        rules.append(self.resources.add(types.EGRESS_RULE, "egress", outward, retain=self._retain))
        self._ingress(
            "from-nodes", group.ref(), {"referencedSecurityGroupId": nodes}, _LUSTRE_PORTS
        )
        self._ingress("to-nodes", nodes, itself, _LUSTRE_PORTS)
        inputs = {
            "deploymentType": "PERSISTENT_2",
            "fileSystemTypeVersion": "2.15",
            "storageCapacity": int(parse_quantity(spec.size) / GI),
            "perUnitStorageThroughput": spec.throughput,
            "dataCompressionType": "LZ4",
            "subnetIds": network.subnet_ids[spec.zone or next(iter(network.subnet_ids))],
            "securityGroupIds": [group.ref()],
        }
        system = self._store_resource(types.LUSTRE, "file-system", inputs, after=rules)
        return {key: system.ref(key) for key in ("id", "dnsName", "mountName")}

    def _store_resource(
        self, kind: str, role: str, inputs: Data, after: Iterable[Any] = ()
    ) -> AwsResource:
        return self.resources.add(
            kind,
            role,
            inputs,
            after=after,
            patch=self._store.patch,
            protect=self._cluster.protect,
            retain=self._retain,
        )

    def _security_group(self, network: NetworkHandle, *, retain: bool) -> AwsResource:
        inputs = {
            "namePrefix": security_group_prefix(self.resources.instance),
            "description": "Clients of one file system",
            "vpcId": network.vpc_id,
        }
        return self.resources.add(types.SECURITY_GROUP, "clients", inputs, retain=retain)

    def _ingress(
        self,
        role: str,
        group: Any,
        peer: Data,
        ports: Iterable[tuple[int, int]],
        retain: bool = False,
    ) -> list[AwsResource]:
        return [
            self.resources.add(
                types.INGRESS_RULE,
                f"{role}.{low}",
                {"securityGroupId": group, "ipProtocol": "tcp", "fromPort": low, "toPort": high}
                | peer,
                retain=retain,
            )
            for low, high in ports
        ]

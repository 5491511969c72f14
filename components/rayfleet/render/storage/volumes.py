"""Volumes and claims for shared file systems, and the default storage class."""

from collections.abc import Collection
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws.stores import StoreIds
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.late import Concat
from rayfleet.render.objects import kubernetes_object
from rayfleet.render.storage.attachments import claim_name
from rayfleet.spec.problems import Problem, SpecError
from rayfleet.spec.storage import StoreSpec

# Required, though nothing enforces it on a shared file system.
_NOMINAL_SIZE = "1Ti"
_SHARED = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}


def render_volumes(
    name: str,
    store: StoreSpec,
    namespaces: Collection[str],
    ids: StoreIds,
    origin: FieldPath = (),
    read_only_in: Collection[str] = (),
) -> list[Manifest]:
    """A volume and a claim per namespace, since a volume binds one claim. Both retain data."""
    if not store.is_file_system or not namespaces:
        return []
    if store.is_created and not ids:
        message = "The new file system's id is not known."
        raise SpecError([Problem(origin, message, "Pass an AwsStore's `ids`.")])
    own_name = claim_name(name, store)
    manifests = []
    for namespace in sorted(set(namespaces)):
        volume_name = f"{own_name}.{namespace}"
        volume = {
            **_SHARED,
            "capacity": {"storage": _NOMINAL_SIZE},
            "persistentVolumeReclaimPolicy": "Retain",
            "claimRef": {"namespace": namespace, "name": own_name},
            **_source(store, ids),
        }
        if namespace in read_only_in:
            # Unlike the source's readOnly, an option can change on a volume that is in use.
            volume["mountOptions"] = [*volume.get("mountOptions", ()), "ro"]
        claim = {
            **_SHARED,
            "volumeName": volume_name,
            "resources": {"requests": {"storage": _NOMINAL_SIZE}},
        }
        manifests += [
            Manifest(kubernetes_object("v1", "PersistentVolume", volume_name, spec=volume), origin),
            Manifest(
                kubernetes_object("v1", "PersistentVolumeClaim", own_name, namespace, spec=claim),
                origin,
            ),
        ]
    return manifests


def _source(store: StoreSpec, ids: StoreIds) -> Data:
    if store.nfs:
        nfs = {"server": store.nfs.server, "path": store.nfs.path}
        return {"nfs": nfs, "mountOptions": list(store.nfs.mount_options)}
    given: dict[str, Any] = {
        **(store.efs or store.lustre or store).model_dump(by_alias=True),
        **ids,
    }
    if store.efs:
        access_point = given["accessPoint"]
        handle = given["id"] if access_point is None else _joined(given["id"], "::", access_point)
        return {"csi": {"driver": "efs.csi.aws.com", "volumeHandle": handle}}
    attributes = {"dnsname": given["dnsName"], "mountname": given["mountName"]}
    csi = {"driver": "fsx.csi.aws.com", "volumeHandle": given["id"], "volumeAttributes": attributes}
    return {"csi": csi, "mountOptions": ["flock"]}


def _joined(*parts: Any) -> Any:
    return "".join(parts) if all(isinstance(part, str) for part in parts) else Concat(parts)


def default_storage_class(origin: FieldPath = ()) -> Manifest:
    """A default gp3 storage class, which EKS does not create."""
    body = kubernetes_object(
        "storage.k8s.io/v1",
        "StorageClass",
        "gp3",
        annotations={"storageclass.kubernetes.io/is-default-class": "true"},
        provisioner="ebs.csi.aws.com",
        parameters={"type": "gp3", "encrypted": "true"},
        volumeBindingMode="WaitForFirstConsumer",
        allowVolumeExpansion=True,
    )
    return Manifest(body, origin)

"""A fleet's namespaces. Each may exist already, in which case it must not be created."""

from rayfleet.conventions.labels import SKIP_PROPAGATION_LABEL
from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Manifest
from rayfleet.render.karmada.names import CREDENTIALS_NAMESPACE, GLOBAL_NAMESPACE, SYSTEM_NAMESPACE
from rayfleet.render.objects import kubernetes_object
from rayfleet.render.patch import patched_object
from rayfleet.spec.cluster import NamespaceSpec
from rayfleet.spec.karmada.section import KarmadaSpec

_ON_EVERY_CONTROL_PLANE = ("default", CREDENTIALS_NAMESPACE, SYSTEM_NAMESPACE)


def fleet_namespaces(fleet: KarmadaSpec | None, cluster: str) -> frozenset[str]:
    """Those that the fleet's components need on one of the stack's clusters."""
    if fleet is None:
        return frozenset()
    needed = {
        CREDENTIALS_NAMESPACE: cluster in fleet.members,
        SYSTEM_NAMESPACE: cluster == fleet.host,
        GLOBAL_NAMESPACE: cluster == fleet.host and fleet.volcano_global is not None,
    }
    return frozenset(name for name, is_needed in needed.items() if is_needed)


def own_namespace(name: str, origin: FieldPath, *, create: bool) -> Manifest:
    return Manifest(kubernetes_object("v1", "Namespace", name), origin, external=not create)


def control_plane_namespaces(name: str, spec: NamespaceSpec | None) -> list[Manifest]:
    """A namespace of workloads. One that exists is read, and patched with the label."""
    if name in _ON_EVERY_CONTROL_PLANE or name.startswith("kube-"):
        return []
    origin = ("karmada", "namespaces", name) if spec else ("karmada",)
    spec = spec or NamespaceSpec()
    # Each member has its own, and a copy would take it along when the member leaves.
    labels = {SKIP_PROPAGATION_LABEL: "true"} | spec.labels
    body = kubernetes_object("v1", "Namespace", name, labels=labels)
    if spec.create:
        return [Manifest(patched_object(body, spec.patch, origin), origin)]
    patch = patched_object(
        body | {"metadata": {"name": name, "labels": labels}}, spec.patch, origin
    )
    return [own_namespace(name, origin, create=False), Manifest(patch, origin, patch_only=True)]

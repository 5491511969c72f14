"""Sorts what was read into the objects to take over, the nodes, and what stays its owner's."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rayfleet.conventions.names import is_dns_label
from rayfleet.conventions.scopes import CLUSTER_SCOPED
from rayfleet.errors import InputError, Location
from rayfleet.fieldpath import format_path
from rayfleet.importing.notes import Notes
from rayfleet.importing.patches import is_same
from rayfleet.importing.secrets import MASK, Redaction, secret_values
from rayfleet.load.documents import Document
from rayfleet.render.adopted.meaning import meaning
from rayfleet.render.adopted.stored import as_authored, is_live
from rayfleet.render.bundle import Data
from rayfleet.render.objects import present
from rayfleet.render.pod_specs import map_at, maps_in
from rayfleet.spec.problems import shown
from rayfleet.wording import listed

_OWNERS = "Left out, since they stay their owner's"
_MADE = "Left out, since Kubernetes or an operator makes them"
_LEFT_OUT = {
    "Secret": "Left out, so that no secret's value is written. They stay on the cluster",
    "Namespace": _OWNERS,
    "apiextensions.k8s.io/CustomResourceDefinition": _OWNERS,
    **dict.fromkeys(("Event", "events.k8s.io/Event", "coordination.k8s.io/Lease"), _MADE),
}
_BUILT_IN = {
    ("ConfigMap", "kube-root-ca.crt"),
    ("ServiceAccount", "default"),
    ("Service", "kubernetes"),
    ("scheduling.volcano.sh/Queue", "root"),
    ("scheduling.k8s.io/PriorityClass", "system-cluster-critical"),
    ("scheduling.k8s.io/PriorityClass", "system-node-critical"),
}
_OTHER_TOOLS = ("meta.helm.sh/", "argocd.argoproj.io/", "kustomize.toolkit.fluxcd.io/")


@dataclass(frozen=True)
class Options:
    cluster: str
    context: str
    namespace: str
    """For objects that name none."""
    ray_version: str | None = None
    """For Ray objects that state none."""


@dataclass(frozen=True)
class Found:
    body: Data
    where: Location | None = None

    @property
    def kind(self) -> str:
        """With its group, as `ray.io/RayCluster`."""
        group = self.body["apiVersion"].rpartition("/")[0]
        return "/".join(filter(None, (group, self.body["kind"])))

    @property
    def name(self) -> str:
        return str(self.body["metadata"]["name"])

    @property
    def namespace(self) -> str | None:
        namespace: str | None = map_at(self.body, "metadata").get("namespace")
        return namespace

    def __str__(self) -> str:
        return "/".join(filter(None, (self.body["kind"], self.namespace, self.name)))


@dataclass
class Inputs:
    objects: list[Found] = field(default_factory=list)
    nodes: list[Data] = field(default_factory=list)


def sorted_inputs(documents: Sequence[Document], namespace: str, notes: Notes) -> Inputs:
    """Raises InputError."""
    secrets = (one.data for one in documents if one.data.get("kind") == "Secret")
    values = sorted({v for secret in secrets for v in secret_values(secret)}, key=len, reverse=True)
    inputs, seen = Inputs(), dict[tuple[str, str], Found]()
    for document in documents:
        found = _identified(document, namespace, notes)
        if reason := _reason_to_leave(found, document.data):
            notes.add(reason, found)
        elif (first := seen.setdefault((found.kind, str(found)), found)) is not found:
            if not is_same(first.body, found.body):
                raise InputError(
                    f"{found.where}: {found} is also at {first.where}, with other fields. A "
                    "cluster has only one: import that."
                )
        elif found.kind == "Node":
            inputs.nodes.append(found.body | {"status": map_at(document.data, "status")})
        else:
            inputs.objects.append(_redacted(found, values, notes))
            _note_other_tools(found, notes)
    return inputs


def _identified(document: Document, namespace: str, notes: Notes) -> Found:
    body, where = as_authored(document.data), document.locate(())
    metadata = map_at(body, "metadata")
    given = {key: body.get(key) for key in ("apiVersion", "kind")}
    given["metadata.name"] = metadata.get("name", metadata.get("generateName"))
    given["metadata.namespace"] = metadata.get("namespace") or namespace
    for field_name, value in given.items():
        if not (isinstance(value, str) and value):
            raise InputError(f"{where}: the object's {field_name} is missing, or not text. Add it.")
    if not is_dns_label(str(given["metadata.namespace"])):
        raise InputError(
            f"{where}: {shown(given['metadata.namespace'])} is not a namespace's name. If the file "
            "is a template, import what it gives."
        )
    if "name" not in metadata:
        metadata["name"] = metadata.pop("generateName").rstrip("-.")
        why = "These had only a generateName. They are named after it, and a deploy creates them"
        notes.add(why, f"{body['kind']}/{metadata['name']}")
    found = Found(body, where)
    metadata.pop("namespace", None)
    if found.kind not in CLUSTER_SCOPED:
        name = metadata.pop("name")
        body["metadata"] = {"name": name, "namespace": given["metadata.namespace"], **metadata}
    # kubectl sorts the fields by name, and leaves empty what held only its own annotation.
    first = {key: body[key] for key in ("apiVersion", "kind")}
    first["metadata"] = present(**body["metadata"])
    return Found(first | body | first, where)


def _reason_to_leave(found: Found, raw: Data) -> str | None:
    metadata = map_at(raw, "metadata")
    if found.kind == "Node":
        return None
    if is_live(raw) and found.namespace and "namespace" not in metadata:
        return "Left out, since rayfleet does not know these kinds to have no namespace"
    if "deletionTimestamp" in metadata:
        return "Left out, since they are being deleted"
    is_stock_queue = (
        is_live(raw)
        and (found.kind, found.name) == ("scheduling.volcano.sh/Queue", "default")
        and not meaning(found.body.get("spec"))
    )
    has_owner = any(owner.get("controller") for owner in maps_in(metadata.get("ownerReferences")))
    is_made = is_stock_queue or has_owner or (found.kind, found.name) in _BUILT_IN
    is_made = is_made or (is_live(raw) and found.kind == "Endpoints")
    return _MADE if is_made else _LEFT_OUT.get(found.kind)


def _redacted(found: Found, values: Sequence[str], notes: Notes) -> Found:
    redaction = Redaction(values, f"{found.name}-credentials")
    body = redaction.of(found.body)
    if redaction.places:
        notes.add(
            "These hold credentials in plain text. A variable now points at the Secret "
            f"NAME-credentials, and any other value reads {MASK}. So they differ from what runs, "
            "and cannot be adopted until that uses a Secret too",
            f"{found} ({listed(map(format_path, redaction.places), 3)})",
            is_loss=True,
        )
    return Found(body, found.where)


def _note_other_tools(found: Found, notes: Notes) -> None:
    marks = (
        key for part in ("labels", "annotations") for key in map_at(found.body, "metadata", part)
    )
    if any(key.startswith(_OTHER_TOOLS) for key in marks):
        notes.add(
            "Helm, Argo CD or Flux manages these. Make it let go of them first, or it will undo "
            "the stack's edits and may delete them",
            found,
        )

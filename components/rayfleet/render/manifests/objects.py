"""An entry's objects as they are deployed, and the order in which they are."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rayfleet.conventions.scopes import CLUSTER_SCOPED
from rayfleet.fieldpath import FieldPath
from rayfleet.render.adopted.ownership import with_ownership
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.late import config_secret
from rayfleet.render.manifests.pods import with_pod_settings
from rayfleet.render.manifests.saved import as_saved, is_built_in
from rayfleet.render.objects import FORCE_APPLY, NO_WAIT, present
from rayfleet.render.patch import merged, patched_object
from rayfleet.render.platform import Platform
from rayfleet.render.pod_specs import map_at
from rayfleet.spec.manifests import FROM_CONFIG, ManifestsSpec, secret_problems
from rayfleet.spec.problems import Problem, SpecError, choices

DEFINITION = "apiextensions.k8s.io/CustomResourceDefinition"
PREREQUISITE_STEPS = 2
"""The first steps hold what pods refer to, and make no pods."""

_SET_BY_SERVER = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "uid")
_RAY_WAIT_SECONDS = 1200
# A Service is ready only once it has pods, so those two come together, in the step after these.
_STEPS = {
    **dict.fromkeys(("Namespace", "CustomResourceDefinition", "StorageClass"), 0),
    **dict.fromkeys(
        (
            *("ConfigMap", "Secret", "ServiceAccount", "PersistentVolume", "PersistentVolumeClaim"),
            *("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "NetworkPolicy"),
            *("LimitRange", "ResourceQuota", "PriorityClass", "RuntimeClass", "IngressClass"),
            *("Queue", "ResourceFlavor", "ClusterQueue", "LocalQueue", "WorkloadPriorityClass"),
        ),
        1,
    ),
    # While its server is not running, one of these would refuse the objects before it.
    **dict.fromkeys(
        ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "APIService"), 3
    ),
}
_USUAL_STEP, _OWN_KINDS_STEP = 2, 4


def kind_of(body: Data) -> str:
    """With its group, as in `apps/Deployment`."""
    return f"{body['apiVersion'].rpartition('/')[0]}/{body['kind']}".lstrip("/")


def defined_kinds(bodies: list[Data]) -> dict[str, Any]:
    """The scope of each kind that a CRD among them defines."""
    specs = (map_at(body, "spec") for body in bodies if kind_of(body) == DEFINITION)
    return {f"{s.get('group')}/{map_at(s, 'names').get('kind')}": s.get("scope") for s in specs}


def namespaces_of(spec: ManifestsSpec) -> list[str]:
    """Those that its objects are, or are in."""
    scopes = defined_kinds(spec.objects)
    names = (
        body["metadata"]["name"] if kind_of(body) == "Namespace" else _namespace(body, spec, scopes)
        for body in spec.objects
    )
    return sorted(set(filter(None, names)))


def _namespace(body: Data, spec: ManifestsSpec, scopes: dict[str, Any]) -> str | None:
    if kind_of(body) in CLUSTER_SCOPED or scopes.get(kind_of(body)) == "Cluster":
        return None
    return str(body["metadata"].get("namespace") or spec.namespace)


def written_objects(spec: ManifestsSpec, origin: FieldPath = ()) -> list[Manifest]:
    """Each with its namespace and its patch. Raises SpecError."""
    scopes = defined_kinds(spec.objects)
    found: dict[tuple[str, ...], Manifest] = {}
    problems = list(_unused_patches(spec, origin))
    for index, written in enumerate(spec.objects):
        body, at = _applied(written), (*origin, "objects", index)
        body["metadata"].pop("namespace", None)
        body["metadata"] |= present(namespace=_namespace(written, spec, scopes))
        if patch := spec.patches.get(key := _patch_key(body)):
            body = patched_object(body, patch, at)
            problems += (one.under(*origin, "patches", key) for one in secret_problems(body))
        manifest = Manifest(body, at)
        if found.setdefault((kind_of(body), manifest.identity), manifest) is not manifest:
            problems.append(Problem(at, f"{manifest.identity} is there twice.", "Keep one."))
    if problems:
        raise SpecError(problems)
    return list(found.values())


def render_manifests(
    spec: ManifestsSpec, platform: Platform, origin: FieldPath = (), *, namespaces: bool = True
) -> list[list[Manifest]]:
    """Steps, each of which is ready before the next. A stack creates the `namespaces` itself."""
    own_kinds = defined_kinds(spec.objects)
    steps: dict[int, list[Manifest]] = defaultdict(list)
    for written in written_objects(spec, origin):
        for manifest in with_pod_settings(written, spec, platform, origin):
            kind = kind_of(manifest.body)
            step = _OWN_KINDS_STEP if kind in own_kinds else _STEPS.get(manifest.kind, _USUAL_STEP)
            if namespaces or kind != "Namespace":
                steps[step].append(_finished(manifest, spec))
    return [steps[step] for step in range(_OWN_KINDS_STEP + 1)]


def _patch_key(body: Data) -> str:
    return f"{body['kind']}/{body['metadata']['name']}"


def _unused_patches(spec: ManifestsSpec, origin: FieldPath) -> Iterator[Problem]:
    keys = list(map(_patch_key, spec.objects))
    for key in spec.patches.keys() - set(keys):
        yield Problem((*origin, "patches", key), "There is no such object.", choices(key, keys))


def _applied(body: Data) -> Data:
    """A copy without what `kubectl get` adds."""
    copy: Data = _without_nulls({key: value for key, value in body.items() if key != "status"})
    copy["metadata"] = {k: v for k, v in copy["metadata"].items() if k not in _SET_BY_SERVER}
    return copy


def _without_nulls(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _without_nulls(value) for key, value in data.items() if value is not None}
    return list(map(_without_nulls, data)) if isinstance(data, list) else data


def _finished(manifest: Manifest, spec: ManifestsSpec) -> Manifest:
    body, kind = as_saved(manifest.body), kind_of(manifest.body)
    for field in ("data", "stringData") if kind == "Secret" else ():
        for key, value in map_at(body, field).items():
            body[field][key] = config_secret(value[FROM_CONFIG]) if value else ""
    for_pulumi: dict[str, str] = {}
    if spec.placement or not spec.wait:
        for_pulumi = NO_WAIT
    elif kind in ("ray.io/RayCluster", "ray.io/RayService") and not spec.adopted:
        manifest = replace(manifest, wait_seconds=spec.timeout_seconds or _RAY_WAIT_SECONDS)
    elif spec.timeout_seconds:
        for_pulumi = {"pulumi.com/timeoutSeconds": str(spec.timeout_seconds)}
    if not is_built_in(body):
        # An operator that saves its object becomes the owner of its lists, such as the worker
        # groups, and any later edit of them would be a conflict.
        for_pulumi = for_pulumi | FORCE_APPLY
    if for_pulumi and not spec.adopted:
        body = merged(body, {"metadata": {"annotations": for_pulumi}})
    return with_ownership(replace(manifest, body=body, for_pulumi=for_pulumi), spec)

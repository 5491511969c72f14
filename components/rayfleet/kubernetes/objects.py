"""Registers rendered objects."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

import pulumi
from pydantic import TypeAdapter, ValidationError

from rayfleet.conventions.labels import KUEUE_QUEUE_LABEL
from rayfleet.errors import RayfleetError
from rayfleet.kubernetes.adoption import adopted
from rayfleet.kubernetes.connection import connection_of
from rayfleet.kubernetes.readiness.commentary import explain_wait
from rayfleet.kubernetes.readiness.resource import Readiness
from rayfleet.kubernetes.revision import Revision
from rayfleet.live.observation import Target
from rayfleet.render.bundle import Manifest, WorkloadObjects
from rayfleet.render.objects import NO_WAIT, REVISION_ANNOTATION
from rayfleet.resolve import Sources, resolve
from rayfleet.spec.problems import problems_in

Secrets = Mapping[str, pulumi.Input[str]]

# The provider waits for these by itself, and for any object with `pulumi.com/waitFor`.
_AWAITED_GROUPS = ("apps/", "batch/")
_AWAITED_KINDS = ("Service", "Ingress", "PersistentVolumeClaim")
_GROUPS_WITH_WEBHOOKS = (".volcano.sh", "kueue.x-k8s.io")


@cache
def _plugin_version() -> str:
    return version("pulumi-kubernetes")


def checked_name(name: str, name_type: object) -> str:
    """Holds a name given in Python to what a stack file would allow."""
    try:
        _adapter(name_type).validate_python(name)
    except ValidationError as error:
        raise RayfleetError(f"{problems_in(error)[0]} Or pass an object_name.") from None
    return name


@cache
def _adapter(name_type: Any) -> TypeAdapter[str]:
    return TypeAdapter(name_type)


def type_token(manifest: Manifest) -> str:
    api_version = manifest.body["apiVersion"]
    group_version = api_version if "/" in api_version else f"core/{api_version}"
    return f"kubernetes:{group_version}:{manifest.kind}{'Patch' * manifest.patch_only}"


def register_object(
    instance: str,
    manifest: Manifest,
    opts: pulumi.ResourceOptions,
    sources: Sources | None = None,
) -> pulumi.CustomResource:
    """One untyped class serves every kind: the SDK's CustomResource takes only `spec`, and its
    typed classes are slow to import."""
    name = f"{instance}.{manifest.name}"
    if manifest.external:
        identity = "/".join(filter(None, (manifest.namespace, manifest.name)))
        read = opts.merge(pulumi.ResourceOptions(id=identity, version=_plugin_version()))
        return pulumi.CustomResource(type_token(manifest), name, {"metadata": None}, read)
    if manifest.adopted:
        manifest, opts = adopted(instance, manifest, opts)
    own = pulumi.ResourceOptions(
        version=_plugin_version(),
        replace_on_changes=list(manifest.replace_on),
        delete_before_replace=bool(manifest.replace_on) or None,
        additional_secret_outputs=["data", "stringData"] if manifest.kind == "Secret" else None,
    )
    body = resolve(manifest.body, sources or {})
    annotations = body["metadata"].get("annotations", {})
    connection = connection_of(opts.provider or opts.parent)
    if (revision := annotations.get(REVISION_ANNOTATION)) is not None and not manifest.adopted:
        guard_name = f"{name}.{manifest.kind.lower()}"
        guard = Revision(guard_name, revision, manifest, connection, opts.parent)
        annotations[REVISION_ANNOTATION] = guard.unless_kept("revision", guard.value)
        if "spec" in body:
            body["spec"] = guard.unless_kept("spec", body["spec"])
        if KUEUE_QUEUE_LABEL in (labels := body["metadata"].get("labels", {})):
            # Kueue's webhook refuses the label on a job that has already run without it.
            labels[KUEUE_QUEUE_LABEL] = guard.unless_kept("queue", labels[KUEUE_QUEUE_LABEL])
    group = manifest.body["apiVersion"].partition("/")[0]
    if REVISION_ANNOTATION in annotations or group.endswith(_GROUPS_WITH_WEBHOOKS):
        # After an `up` that was cut short, the dry run of a creation can meet the object that it
        # replaces, or a webhook that is not running, and then no preview would pass. An unknown
        # input prevents the dry run. The engine applies `ignore_changes` only to updates.
        own.ignore_changes = ["status"]
        if pulumi.runtime.is_dry_run():
            body["status"] = pulumi.UNKNOWN
    options = pulumi.ResourceOptions.merge(own, opts)
    resource = pulumi.CustomResource(type_token(manifest), name, body, options)
    if _provider_waits_for(manifest):
        explain_wait(resource, Target.of(manifest.body), connection, opts)
    return resource


def _provider_waits_for(manifest: Manifest) -> bool:
    api_version = manifest.body["apiVersion"]
    annotations = manifest.body["metadata"].get("annotations", {})
    # A Ray object has `waitFor` only on Karmada, and its pods are then on the members.
    if NO_WAIT.items() <= annotations.items() or api_version.startswith("ray.io/"):
        return False
    built_in = api_version.startswith(_AWAITED_GROUPS) or manifest.kind in _AWAITED_KINDS
    return built_in or "pulumi.com/waitFor" in annotations


class KubernetesComponent(pulumi.ComponentResource):
    """Its children inherit the provider, and wait for what the component depends on."""

    def __init__(self, name: str, opts: pulumi.ResourceOptions | None) -> None:
        kind = next(c for c in type(self).__mro__ if c.__module__.startswith("rayfleet."))
        super().__init__(f"rayfleet:index:{kind.__name__}", name, None, opts)
        self._instance = name
        # The engine orders deletes by each resource's own dependencies, not by its parent's.
        depends_on = opts.depends_on if opts else None
        self._inherited = pulumi.ResourceOptions(parent=self, depends_on=depends_on)

    def _child_options(self, after: Sequence[pulumi.Resource] = ()) -> pulumi.ResourceOptions:
        return pulumi.ResourceOptions.merge(
            self._inherited, pulumi.ResourceOptions(depends_on=list(after))
        )

    def _register_in_order(
        self, manifests: Iterable[Manifest], sources: Sources | None = None
    ) -> list[pulumi.CustomResource]:
        """Each object is created after those before it, and deleted before them."""
        registered: list[pulumi.CustomResource] = []
        for manifest in manifests:
            options = self._child_options(registered)
            registered += self._register_and_wait(self._instance, manifest, options, sources)
        return registered

    def _register_workload(
        self, objects: WorkloadObjects, sources: Sources
    ) -> pulumi.CustomResource:
        options = self._child_options(self._register_in_order(objects.prerequisites, sources))
        return register_object(self._instance, objects.workload, options, sources)

    def _register_and_wait(
        self,
        instance: str,
        manifest: Manifest,
        opts: pulumi.ResourceOptions,
        sources: Sources | None,
    ) -> list[pulumi.CustomResource]:
        """The object, and then the wait for it if it has one."""
        resource = register_object(instance, manifest, opts, sources)
        if not manifest.wait_seconds:
            return [resource]
        return [resource, self._wait_for(instance, manifest, resource, manifest.wait_seconds)]

    def _wait_for(
        self, instance: str, manifest: Manifest, resource: pulumi.CustomResource, seconds: int
    ) -> Readiness:
        name = f"{instance}.{manifest.name}"
        return Readiness(name, manifest, resource, seconds, self._child_options())

"""Registers rendered objects."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

import pulumi
from pydantic import TypeAdapter, ValidationError

from rayfleet.errors import RayfleetError
from rayfleet.kubernetes.revision import Revision
from rayfleet.render.bundle import Manifest, WorkloadObjects
from rayfleet.render.objects import REVISION_ANNOTATION
from rayfleet.resolve import Sources, resolve
from rayfleet.spec.problems import problems_in

Secrets = Mapping[str, pulumi.Input[str]]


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
    own = pulumi.ResourceOptions(
        version=_plugin_version(),
        replace_on_changes=list(manifest.replace_on),
        delete_before_replace=bool(manifest.replace_on) or None,
        additional_secret_outputs=["data", "stringData"] if manifest.kind == "Secret" else None,
    )
    body = resolve(manifest.body, sources or {})
    annotations = body["metadata"].get("annotations", {})
    if (revision := annotations.get(REVISION_ANNOTATION)) is not None:
        guard = Revision(f"{name}.{manifest.kind.lower()}", revision, opts.parent)
        annotations[REVISION_ANNOTATION] = guard.value
    return pulumi.CustomResource(
        type_token(manifest), name, body, pulumi.ResourceOptions.merge(own, opts)
    )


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
            registered.append(register_object(self._instance, manifest, options, sources))
        return registered

    def _register_workload(
        self, objects: WorkloadObjects, sources: Sources
    ) -> pulumi.CustomResource:
        options = self._child_options(self._register_in_order(objects.prerequisites, sources))
        return register_object(self._instance, objects.workload, options, sources)

"""The base class of the AWS components, and the AWS provider of a region."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from functools import cache
from importlib.metadata import version
from typing import Any, TypeVar

import pulumi

from rayfleet.render.aws import types
from rayfleet.render.aws.handles import ClusterHandle, NetworkHandle
from rayfleet.render.bundle import AwsResource
from rayfleet.render.karpenter.pool import KarpenterHandle
from rayfleet.resolve import resolve

Handle = TypeVar("Handle", ClusterHandle, NetworkHandle, KarpenterHandle)

_USUAL_OUTPUTS = ("arn", "name")
_FURTHER_OUTPUTS = {
    types.CLUSTER: ("certificateAuthority", "endpoint"),
    types.VPC: ("mainRouteTableId",),
    types.LAUNCH_TEMPLATE: ("latestVersion",),
    types.LUSTRE: ("dnsName", "mountName"),
}


@cache
def _plugin_version() -> str:
    return version("pulumi-aws")


def region_provider(region: str) -> pulumi.ProviderResource:
    """An AWS provider that takes its credentials from the environment, so none reach state."""
    options = pulumi.ResourceOptions(version=_plugin_version())
    return pulumi.ProviderResource("aws", region, {"region": region}, options)


class AwsComponent(pulumi.ComponentResource):
    """Registers rendered resources as children, which inherit its provider and dependencies."""

    resources: dict[str, pulumi.CustomResource]
    """The children by name. Their outputs have Pulumi's camelCase names."""

    def __init__(
        self, name: str, rendered: Iterable[AwsResource], opts: pulumi.ResourceOptions | None
    ) -> None:
        kind = next(c for c in type(self).__mro__ if c.__module__.startswith("rayfleet."))
        super().__init__(f"rayfleet:index:{kind.__name__}", name, None, opts)
        # The engine orders deletes by each resource's own dependencies, not by its parent's.
        self._inherited = pulumi.ResourceOptions(
            parent=self, depends_on=opts.depends_on if opts else None
        )
        self.resources = {}
        for resource in rendered:
            self.resources[resource.name] = self._register(resource)

    def _register(self, resource: AwsResource) -> pulumi.CustomResource:
        """One untyped class serves every type: the SDK's typed classes are slow to import."""
        after: Sequence[pulumi.Resource] = self._resolved(resource.after)
        minutes = resource.update_minutes
        own = pulumi.ResourceOptions(
            version=_plugin_version(),
            depends_on=after,
            protect=resource.protect or None,
            retain_on_delete=resource.retain or None,
            ignore_changes=list(resource.ignore_changes),
            delete_before_replace=resource.delete_before_replace or None,
            custom_timeouts=pulumi.CustomTimeouts(update=f"{minutes}m") if minutes else None,
        )
        outputs = dict.fromkeys((*_USUAL_OUTPUTS, *_FURTHER_OUTPUTS.get(resource.type, ())))
        return pulumi.CustomResource(
            resource.type,
            resource.name,
            outputs | self._resolved(resource.inputs),
            pulumi.ResourceOptions.merge(self._inherited, own),
        )

    def _resolved(self, data: Any) -> Any:
        return resolve(data, self.resources)

    def _resolved_handle(self, handle: Handle) -> Handle:
        values = {f.name: self._resolved(getattr(handle, f.name)) for f in fields(handle)}
        return replace(handle, **values)

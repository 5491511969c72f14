"""The component for a bucket or file system that rayfleet creates."""

import pulumi

from rayfleet.aws.resources import AwsComponent
from rayfleet.render.aws.handles import ClusterHandle, NetworkHandle
from rayfleet.render.aws.stores import StoreIds, render_store
from rayfleet.spec.storage import StoreSpec


class AwsStore(AwsComponent):
    """A bucket, or a file system in `network`. Unless `deleteData` is set, a destroy retains it."""

    ids: StoreIds
    """A new file system's ids, for `StoreVolumes`."""

    def __init__(
        self,
        name: str,
        spec: StoreSpec,
        *,
        cluster: ClusterHandle,
        network: NetworkHandle | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        resources, ids = render_store(name, spec, cluster, network)
        super().__init__(name, resources, opts)
        self.ids = self._resolved(ids)
        self.register_outputs(dict(self.ids))

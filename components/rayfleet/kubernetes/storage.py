"""A shared file system's volumes and claims."""

from collections.abc import Collection

import pulumi

from rayfleet.kubernetes.objects import KubernetesComponent, register_object
from rayfleet.render.aws.stores import StoreIds
from rayfleet.render.storage.volumes import render_volumes
from rayfleet.spec.storage import StoreSpec


class StoreVolumes(KubernetesComponent):
    """Lets workloads in `namespaces` mount the store, which they know as `store_name`, if not as
    `name`. `ids` are an `AwsStore`'s, for a file system that rayfleet creates. In the namespaces
    of `read_only_in`, no pod can mount it for writing.

    A claim cannot be deleted under pods that Pulumi does not know. So where others run pods, list
    the namespace in `claimed_later`, create it after its entry in `volumes`, and call `claim_in`.
    """

    volumes: dict[str, pulumi.Resource]
    """By namespace."""

    def __init__(
        self,
        name: str,
        spec: StoreSpec,
        *,
        namespaces: Collection[str],
        store_name: str | None = None,
        ids: StoreIds | None = None,
        read_only_in: Collection[str] = (),
        claimed_later: Collection[str] = (),
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        own_name = store_name or name
        manifests = render_volumes(own_name, spec, namespaces, ids or {}, (), read_only_in)
        super().__init__(name, opts)
        self._claims = {str(m.namespace): m for m in manifests if m.kind == "PersistentVolumeClaim"}
        volumes = {m.name: m for m in manifests if m.kind == "PersistentVolume"}
        self.volumes = {
            namespace: register_object(
                f"{name}.{namespace}",
                volumes[claim.body["spec"]["volumeName"]],
                self._child_options(),
            )
            for namespace, claim in self._claims.items()
        }
        for namespace in sorted(self._claims.keys() - set(claimed_later)):
            self.claim_in(namespace)
        self.register_outputs({})

    def claim_in(self, namespace: str, goes_with: pulumi.Resource | None = None) -> pulumi.Resource:
        """`goes_with` is the Namespace, which takes the claim along when both are deleted."""
        options = self._child_options([self.volumes[namespace], *filter(None, [goes_with])])
        options = options.merge(pulumi.ResourceOptions(deleted_with=goes_with))
        return register_object(f"{self._instance}.{namespace}", self._claims[namespace], options)

"""Backups of the control plane's etcd."""

import pulumi

from rayfleet.kubernetes.objects import KubernetesComponent, Secrets
from rayfleet.render.karmada.backup import EtcdBackup
from rayfleet.render.late import CONFIG_SECRETS
from rayfleet.spec.karmada.backup import BackupSpec
from rayfleet.spec.karmada.section import ControlPlaneSpec
from rayfleet.spec.problems import SpecError
from rayfleet.spec.storage import StoreSpec


class KarmadaBackup(KubernetesComponent):
    """The backup and restore CronJobs. Its provider is the host's, and it must depend on the
    `KarmadaControlPlane` of `plane`.

    `store` is the bucket that the spec names. `region` is the host's, on AWS, where the
    ServiceAccount `etcd-backup` needs a role for an `s3` store.
    """

    def __init__(
        self,
        name: str,
        spec: BackupSpec,
        *,
        store: StoreSpec,
        plane: ControlPlaneSpec,
        region: str | None = None,
        secrets: Secrets | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        backup = EtcdBackup(spec, store, plane, region)
        if problems := list(backup.problems()):
            raise SpecError(problems)
        manifests = backup.manifests()
        super().__init__(name, opts)
        self._register_in_order(manifests, {CONFIG_SECRETS: secrets or {}})
        self.register_outputs({})

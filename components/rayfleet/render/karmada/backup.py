"""CronJobs that back up Karmada's etcd to a bucket, and restore it.

Each etcd member has a suspended restore CronJob on the host, so a restore needs only kubectl.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rayfleet.conventions.images import ImageRef
from rayfleet.conventions.labels import APP_NAME_LABEL, OS_LABEL
from rayfleet.render.aws.iam import Identity, allow
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.containers import literal
from rayfleet.render.karmada.names import ETCD_PODS, SYSTEM_NAMESPACE
from rayfleet.render.late import config_secret
from rayfleet.render.objects import kubernetes_object, present
from rayfleet.render.patch import patched_object
from rayfleet.render.storage.attachments import Attachment
from rayfleet.render.storage.environment import store_environment
from rayfleet.spec.karmada.backup import BackupSpec
from rayfleet.spec.karmada.section import ControlPlaneSpec
from rayfleet.spec.problems import Problem
from rayfleet.spec.secret import SecretRef
from rayfleet.spec.storage import StoreSpec
from rayfleet.versions import AWS_CLI_IMAGE, KARMADA_ETCD_IMAGE

ORIGIN = ("karmada", "backup")

_BACKUP, _RESTORE = "etcd-backup", "etcd-restore"
_WORK, _CERTIFICATES, _DATA = "/scratch", "/etc/etcd", "/var/lib/etcd"
_SNAPSHOT, _RESTORING = f"{_WORK}/snapshot.db", f"{_DATA}/restoring"
_TLS_FILES = {"cacert": "server-ca.crt", "cert": "karmada.crt", "key": "karmada.key"}
_NOBODY = 65532
# More revisions than can have passed since the snapshot, so that no client trusts its cache.
_REVISION_BUMP = 1_000_000_000

_ADDRESSING = 'aws configure set s3.addressing_style "${STORE_BACKUP_ADDRESSING:-auto}"'
_NOW = "$(date -u +%Y%m%dT%H%M%SZ)"
_UPLOAD = (_ADDRESSING, f'aws s3 cp --no-progress {_SNAPSHOT} "$STORE_BACKUP/etcd-{_NOW}.db"')
_DOWNLOAD = (
    _ADDRESSING,
    f'aws s3 cp --no-progress "$STORE_BACKUP/$SNAPSHOT" {_SNAPSHOT}',
    f"rm -rf {_RESTORING}",
)
_SWAP = (
    f"if [ -e {_DATA}/member ]; then mv -T {_DATA}/member {_DATA}/replaced-{_NOW}; fi",
    f"mv -T {_RESTORING}/member {_DATA}/member",
    f"rmdir {_RESTORING}",
)


@dataclass(frozen=True)
class EtcdBackup:
    spec: BackupSpec
    store: StoreSpec
    plane: ControlPlaneSpec
    region: str | None = None
    """The host cluster's region, on AWS."""

    def problems(self) -> Iterator[Problem]:
        store, at = self.store, (*ORIGIN, "store")
        if not (store.s3 or store.s3_compatible) or store.read_only:
            message = f"{self.spec.store} is not a writable bucket."
            yield Problem(at, message, "Name an s3 or s3Compatible store without readOnly.")
        elif store.s3 and not (self.region or self.spec.service_account):
            yield Problem(
                at,
                "The host is not known to be on EKS, so nothing gives the backup credentials.",
                "Describe it under existing.eks, name a serviceAccount that has a role, or use "
                "s3Compatible with keys.",
            )
        if self._value("etcd", "mode") == "external":
            message = "The control plane's values name an external etcd."
            yield Problem(ORIGIN, message, "Remove backup, and back it up where it runs.")

    def identity(self, partition: str) -> Identity | None:
        """The backup's AWS role. It cannot delete, so an intruder cannot remove snapshots."""
        bucket = self.store.s3
        if not bucket or self.spec.service_account:
            return None
        prefix = f"{bucket.prefix.rstrip('/')}/" if bucket.prefix else ""
        objects = f"arn:{partition}:s3:::{bucket.bucket}/{prefix}etcd-*"
        statements = [allow(["s3:AbortMultipartUpload", "s3:GetObject", "s3:PutObject"], [objects])]
        if bucket.kms_key_arn:
            statements.append(allow(["kms:Decrypt", "kms:GenerateDataKey"], [bucket.kms_key_arn]))
        return Identity(SYSTEM_NAMESPACE, _BACKUP, statements, ORIGIN)

    def manifests(self) -> list[Manifest]:
        bodies = []
        if not self.spec.service_account:
            bodies.append(kubernetes_object("v1", "ServiceAccount", _BACKUP, SYSTEM_NAMESPACE))
        refs = (value for value in self._variables.values() if isinstance(value, SecretRef))
        if keys := {
            ref.from_config: config_secret(ref.from_config) for ref in refs if ref.from_config
        }:
            bodies.append(
                kubernetes_object("v1", "Secret", _BACKUP, SYSTEM_NAMESPACE, stringData=keys)
            )
        bodies.append(self._cron_job(_BACKUP, self._backup_pod(), schedule=self.spec.schedule))
        bodies += (
            self._cron_job(f"{_RESTORE}-{index}", self._restore_pod(member), schedule=None)
            for index, member in enumerate(self._peers)
        )
        return [Manifest(body, ORIGIN) for body in bodies]

    def _backup_pod(self) -> Data:
        save = [
            "/usr/local/bin/etcdctl",
            f"--endpoints=https://etcd-client.{self._domain}:2379",
            *(f"--{flag}={_CERTIFICATES}/{file}" for flag, file in _TLS_FILES.items()),
            *("snapshot", "save", _SNAPSHOT),
        ]
        items = [{"key": file, "path": file} for file in _TLS_FILES.values()]
        mounts = {"certificates": _CERTIFICATES}
        return {
            "initContainers": [_container("save", self._etcd_image, save, mounts)],
            "containers": [self._script("upload", _UPLOAD, {}, self._environment())],
            "volumes": [
                {"name": "certificates", "secret": {"secretName": "karmada-cert", "items": items}}
            ],
            "securityContext": {"runAsNonRoot": True, "runAsUser": _NOBODY, "fsGroup": _NOBODY},
        }

    def _restore_pod(self, member: str) -> Data:
        """The restore pod. It runs as root, like the chart's etcd, which owns the files."""
        restore = [
            *("/usr/local/bin/etcdutl", "snapshot", "restore", _SNAPSHOT),
            f"--data-dir={_RESTORING}",
            f"--name={member}",
            f"--initial-advertise-peer-urls={self._peers[member]}",
            f"--initial-cluster={','.join(map('='.join, self._peers.items()))}",
            # A member that was left out then belongs to another cluster, and is turned away.
            "--initial-cluster-token=$(SNAPSHOT)",
            f"--bump-revision={_REVISION_BUMP}",
            "--mark-compacted",
        ]
        chosen = {"configMapKeyRef": {"name": _RESTORE, "key": "snapshot"}}
        env, data = [{"name": "SNAPSHOT", "valueFrom": chosen}], {"data": _DATA}
        # Every node is in this one domain, so it and any member of etcd never run at one time.
        apart = {"labelSelector": ETCD_PODS, "topologyKey": OS_LABEL}
        claim = {"claimName": f"etcd-data-{member}"}
        return {
            "initContainers": [
                self._script("download", _DOWNLOAD, data, [*env, *self._environment()]),
                _container("restore", self._etcd_image, restore, data, env),
            ],
            "containers": [self._script("swap", _SWAP, data, [])],
            "volumes": [{"name": "data", "persistentVolumeClaim": claim}],
            "affinity": {
                "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}
            },
            "securityContext": {},
        }

    def _cron_job(self, name: str, pod: Data, *, schedule: str | None) -> Data:
        labels = {APP_NAME_LABEL: _BACKUP if schedule else _RESTORE}
        pod = pod | present(
            restartPolicy="Never",
            serviceAccountName=self.spec.service_account or _BACKUP,
            automountServiceAccountToken=False,
            volumes=[*pod["volumes"], {"name": "scratch", "emptyDir": {}}],
            securityContext=pod["securityContext"] | {"seccompProfile": {"type": "RuntimeDefault"}},
            nodeSelector=self._value("etcd", "internal", "nodeSelector"),
            tolerations=self._value("etcd", "internal", "tolerations"),
        )
        job = {
            "backoffLimit": 2,
            "activeDeadlineSeconds": 1800,
            "template": {"metadata": {"labels": labels}, "spec": pod},
        }
        spec = {
            "schedule": schedule or "@yearly",
            "timeZone": "Etc/UTC",
            "suspend": not schedule,
            "concurrencyPolicy": "Forbid",
            "jobTemplate": {"metadata": {"labels": labels}, "spec": job},
        }
        body = kubernetes_object("batch/v1", "CronJob", name, SYSTEM_NAMESPACE, spec=spec)
        return patched_object(body, self.spec.patch, ORIGIN)

    def _script(
        self, name: str, lines: tuple[str, ...], mounts: dict[str, str], env: list[Data]
    ) -> Data:
        command = ["bash", "-euc", literal("\n".join(lines))]
        return _container(name, self.spec.image or AWS_CLI_IMAGE, command, mounts, env)

    @cached_property
    def _variables(self) -> dict[str, str | SecretRef]:
        bucket = self.store.s3
        region = (bucket and bucket.region) or self.region
        return store_environment([Attachment("backup", self.store, False)], region)

    def _environment(self) -> list[Data]:
        return [
            {"name": name}
            | ({"value": literal(value)} if isinstance(value, str) else _secret_value(value))
            for name, value in sorted({**self._variables, "HOME": _WORK}.items())
        ]

    @property
    def _domain(self) -> str:
        return f"{SYSTEM_NAMESPACE}.svc.{self._value('clusterDomain') or 'cluster.local'}"

    @property
    def _peers(self) -> dict[str, str]:
        count = self._value("etcd", "internal", "replicaCount")
        names = (
            f"etcd-{n}"
            for n in range(count if type(count) is int and count < 10 else self.plane.replicas)
        )
        return {name: f"http://{name}.etcd.{self._domain}:2380" for name in names}

    @property
    def _etcd_image(self) -> str:
        """The chart's etcd image, with any registry or tag that the user's values set."""
        image = ImageRef.parse(KARMADA_ETCD_IMAGE)
        pinned = {"registry": image.registry, "repository": image.repository, "tag": image.tag}
        own = {key: self._value("etcd", "internal", "image", key) or pinned[key] for key in pinned}
        registry = self._value("global", "imageRegistry") or own["registry"]
        return f"{registry}/{own['repository']}:{own['tag']}"

    def _value(self, *path: str) -> Any:
        found: Any = self.plane.values
        for key in path:
            found = found.get(key) if isinstance(found, dict) else None
        return found


def _secret_value(ref: SecretRef) -> Data:
    source = {"name": ref.secret or _BACKUP, "key": ref.key or ref.from_config}
    return {"valueFrom": {"secretKeyRef": source}}


def _container(
    name: str, image: str, command: list[str], mounts: dict[str, str], env: list[Data] | None = None
) -> Data:
    return present(
        name=name,
        image=image,
        command=command,
        env=env,
        volumeMounts=[
            {"name": volume, "mountPath": path}
            for volume, path in {**mounts, "scratch": _WORK}.items()
        ],
        resources={"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "2Gi"}},
        securityContext={"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    )

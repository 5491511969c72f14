"""The rayfleet:storage section: named stores that workloads attach."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from rayfleet.spec.aws.values import KeyArn, id_of, is_lustre_size
from rayfleet.spec.aws.zones import Region, ZoneId
from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.problems import Problem
from rayfleet.spec.quantity import GI, parse_quantity
from rayfleet.spec.references import ClusterName
from rayfleet.spec.secret import SecretRef
from rayfleet.spec.values import Bytes, Count, ObjectName, Text, matching, name_of_at_most

StoreKey = Annotated[str, name_of_at_most(40)]
BucketName = Annotated[
    str,
    matching(
        r"(?!.*\.\.)[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]",
        "bucket name",
        "Use 3 to 63 lower-case letters, digits, '-' and '.', without s3://.",
    ),
]
# IAM would read *, ? and ${...} in a prefix as patterns.
Prefix = Annotated[
    str,
    matching(
        r"[\w.=@+-]+(/[\w.=@+-]+)*/?",
        "prefix",
        "Write it like team/data, in letters, digits and . _ = @ + -.",
    ),
]
AbsolutePath = Annotated[
    str, matching(r"/|(/(?!\.\.?(/|$))[\w.@+=-]+)+", "path", "Write it like /mnt/data.")
]
FileSystemId = Annotated[str, id_of("fs", "file system")]
HadoopSettings = dict[
    Annotated[str, matching(r"[\w.-]+", "property name", "Use Hadoop's, like dfs.replication.")],
    Annotated[str, matching(r"[^\x00-\x08\x0b-\x1f]*", "value", "Remove control characters.")],
]


class S3Spec(Spec):
    bucket: BucketName
    """The bucket's name."""
    prefix: Prefix | None = None
    """The part of the bucket that workloads may use. Left out, all of it."""
    create: bool = False
    """True creates the bucket: private, versioned and open only to TLS."""
    region: Region | None = None
    """An existing bucket's region. Left out, the cluster's."""
    kms_key_arn: KeyArn | None = None
    """The key that its objects are encrypted with. Left out, S3's own."""

    def problems(self) -> Iterator[Problem]:
        if self.create and self.region:
            yield Problem(("region",), "A new bucket goes in its cluster's region.", "Remove it.")


class S3CompatibleSpec(Spec):
    endpoint: Annotated[
        str,
        matching(
            r"https?://[\w.-]+(:\d{1,5})?/?",
            "endpoint",
            "Write it like https://cos.ap-guangzhou.myqcloud.com, with no path or credentials.",
        ),
    ]
    """The service's address, without the bucket."""
    bucket: BucketName
    """The bucket's name. On Tencent COS it ends in the APPID."""
    prefix: Prefix | None = None
    """Where in the bucket the store starts."""
    region: Text | None = None
    """The region that requests are signed for. Left out, that of a COS endpoint, or us-east-1."""
    addressing: Literal["path", "virtual"] | None = None
    """Whether the bucket goes in the path or the host name. Left out: virtual on COS, else path."""
    access_key_id: SecretRef
    """The access key."""
    secret_access_key: SecretRef
    """Its secret."""


class NfsSpec(Spec):
    server: Annotated[str, matching(r"[\w.-]+", "server", "Give a host name or an address.")]
    """The server, as nodes reach it."""
    path: AbsolutePath = "/"
    """The exported path."""
    mount_options: list[Text] = Field(default=["hard"])
    """Options of `mount`."""


class OwnedSpec(Spec):
    uid: Count = 1000
    """The user that owns a new file system. That of Ray's images is 1000."""
    gid: Count = 100
    """Its group. That of Ray's images is 100."""


class EfsSpec(OwnedSpec):
    id: FileSystemId | None = None
    """An existing file system that the nodes can reach. Left out, one is created."""
    access_point: Annotated[str, id_of("fsap", "access point")] | None = None
    """An access point of the existing file system."""

    def problems(self) -> Iterator[Problem]:
        if self.access_point and not self.id:
            yield Problem(("id",), "The access point's file system is not named.", "Add it.")


class LustreSpec(OwnedSpec):
    size: Bytes = "1200Gi"
    """1200Gi, or a multiple of 2400Gi."""
    throughput: Literal[125, 250, 500, 1000] = 250
    """MB/s for each TiB."""
    zone: ZoneId | None = None
    """Where a new file system goes: with the GPUs. Left out, the cluster's first zone."""
    id: FileSystemId | None = None
    """An existing file system that the nodes can reach. Left out, one is created."""
    dns_name: Text | None = None
    """The existing file system's DNS name."""
    mount_name: Text | None = None
    """The existing file system's mount name."""

    def problems(self) -> Iterator[Problem]:
        gib = parse_quantity(self.size) / GI
        if not self.id and (gib.denominator != 1 or not is_lustre_size(int(gib))):
            yield Problem(
                ("size",),
                f"FSx for Lustre has no size of {self.size}.",
                "Use 1200Gi, or a multiple of 2400Gi.",
            )
        if len({value is None for value in (self.id, self.dns_name, self.mount_name)}) > 1:
            yield Problem(
                ("id",),
                "An existing file system needs id, dnsName and mountName.",
                "Take them from `aws fsx describe-file-systems`, or leave out all three.",
            )


class HdfsSpec(Spec):
    uri: Annotated[
        str,
        matching(
            r"[a-z][a-z0-9]*://[\w.-]+(:\d{1,5})?(/[\w.=@+/-]*)?",
            "address",
            "Write it like hdfs://namenode:8020/data.",
        ),
    ]
    """The store's address. Its scheme and host become `fs.defaultFS`. Of a workload's several,
    the first `hdfs://` one by name gives that."""
    core_site: HadoopSettings = Field(default_factory=dict)
    """Further properties of core-site.xml. They are stored in plain text."""
    hdfs_site: HadoopSettings = Field(default_factory=dict)
    """Properties of hdfs-site.xml."""
    config_map: ObjectName | None = None
    """A ConfigMap in the workload's namespace that holds the XML files, instead."""
    user: Text | None = None
    """`HADOOP_USER_NAME`."""
    hadoop_home: AbsolutePath | None = None
    """`HADOOP_HOME`, where the image does not set it."""
    java_home: AbsolutePath | None = None
    """`JAVA_HOME`, where the image does not set it."""

    def problems(self) -> Iterator[Problem]:
        if self.config_map and (self.core_site or self.hdfs_site):
            yield Problem(("configMap",), "The files are given twice.", "Keep one way.")


class ScratchSpec(Spec):
    size: Bytes
    """Node disk that each worker reserves."""
    head_size: Bytes = "10Gi"
    """Node disk that a Ray head reserves."""


_KINDS = ("s3", "s3_compatible", "nfs", "efs", "lustre", "claim", "hdfs", "scratch")


class StoreSpec(Spec):
    s3: S3Spec | None = None
    """An S3 bucket, reached through Pod Identity."""
    s3_compatible: S3CompatibleSpec | None = None
    """A bucket of Tencent COS, MinIO or the like, reached with keys."""
    nfs: NfsSpec | None = None
    """An NFS export."""
    efs: EfsSpec | None = None
    """An EFS file system."""
    lustre: LustreSpec | None = None
    """An FSx for Lustre file system."""
    claim: ObjectName | None = None
    """A PersistentVolumeClaim that exists, in the namespace of each workload that uses it."""
    hdfs: HdfsSpec | None = None
    """A Hadoop client's configuration."""
    scratch: ScratchSpec | None = None
    """Node disk for Ray's spilled objects and logs, which goes with the pod."""
    read_only: bool = False
    """True lets no workload write."""
    mount_path: AbsolutePath | None = None
    """Where pods see it. Left out: `/mnt/<name>`, or `/tmp/ray` for scratch."""
    cluster: ClusterName | None = None
    """The cluster in whose region and VPC it is created. Optional while the stack has only one."""
    delete_data: bool = False
    """True lets removal of a store that rayfleet created delete all that is in it. Deploy the
    change before you destroy."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the inputs of the bucket or file system that rayfleet creates."""

    @property
    def is_created(self) -> bool:
        file_system = self.efs or self.lustre
        return bool((self.s3 and self.s3.create) or (file_system and not file_system.id))

    @property
    def is_file_system(self) -> bool:
        return bool(self.nfs or self.efs or self.lustre)

    @property
    def can_be_read_only(self) -> bool:
        return bool(self.s3 or self.claim or self.is_file_system)

    def problems(self) -> Iterator[Problem]:
        count = sum(getattr(self, kind) is not None for kind in _KINDS)
        if count != 1:
            yield Problem(
                (),
                f"A store is of one kind, and this names {count}.",
                "Give one of: s3, s3Compatible, nfs, efs, lustre, claim, hdfs, scratch.",
            )
            return
        if self.mount_path == "/" or (self.mount_path and (self.s3 or self.s3_compatible)):
            why = "That is the image's root." if self.mount_path == "/" else "It is not mounted."
            yield Problem(("mountPath",), why, "Remove it.")
        if self.read_only and not self.can_be_read_only:
            yield Problem(
                ("readOnly",), "rayfleet cannot stop writes to this kind of store.", "Remove it."
            )
        stated = {"deleteData": self.delete_data, "patch": self.patch, "cluster": self.cluster}
        for key, value in stated.items():
            if value and not self.is_created:
                yield Problem((key,), "rayfleet does not create this store.", "Remove it.")

"""The IAM statements that let pods use their buckets."""

import re
from collections.abc import Iterable, Iterator, Mapping

from rayfleet.render.aws.iam import allow
from rayfleet.render.bundle import Data
from rayfleet.render.storage.attachments import Attachment
from rayfleet.spec.storage import S3Spec, StoreSpec

_READ = ("s3:GetObject",)
_LIST = ("s3:GetBucketLocation", "s3:ListBucket")
_WRITE = (
    "s3:AbortMultipartUpload",
    "s3:DeleteObject",
    "s3:ListMultipartUploadParts",
    "s3:PutObject",
)


def bucket_statements(attached: Iterable[Attachment], partition: str = "aws") -> list[Data]:
    statements: list[Data] = []
    for one in sorted(attached, key=lambda one: (one.name, one.read_only)):
        for statement in _grants(one.store.s3, one.read_only, partition) if one.store.s3 else ():
            if statement not in statements:
                statements.append(statement)
    return statements


def code_statements(
    objects: Iterable[str], stores: Mapping[str, StoreSpec], partition: str = "aws"
) -> list[Data]:
    """Reading those objects and folders alone. A store in the same bucket gives its key."""
    if not (wanted := sorted(set(objects))):
        return []
    # IAM reads *, ? and $ as patterns, and ${*} as the character itself.
    exact = [re.sub(r"[*?$]", r"${\g<0>}", one) + "*" * one.endswith("/") for one in wanted]
    buckets = {one.partition("/")[0] for one in wanted}
    known = (one.s3 for one in stores.values() if one.s3 and one.s3.bucket in buckets)
    keys = sorted({one.kms_key_arn for one in known if one.kms_key_arn})
    with_folders = sorted({one.partition("/")[0] for one in wanted if one.endswith("/")})
    grants = (
        (_READ, [f"arn:{partition}:s3:::{one}" for one in exact]),
        (_LIST, [f"arn:{partition}:s3:::{one}" for one in with_folders]),
        (("kms:Decrypt",), keys),
    )
    return [allow(actions, resources) for actions, resources in grants if resources]


def _grants(spec: S3Spec, read_only: bool, partition: str) -> Iterator[Data]:
    bucket = f"arn:{partition}:s3:::{spec.bucket}"
    prefix = (spec.prefix or "").rstrip("/")
    # Listing is not tied to the prefix: S3 answers "no such key" and HeadBucket only to callers
    # that may list the bucket, and PyArrow relies on both.
    yield allow(_LIST, [bucket])
    objects = [f"{bucket}/{prefix}", f"{bucket}/{prefix}/*"] if prefix else [f"{bucket}/*"]
    yield allow(_READ if read_only else _READ + _WRITE, objects)
    if spec.kms_key_arn:
        yield allow(
            ["kms:Decrypt", *(() if read_only else ["kms:GenerateDataKey"])], [spec.kms_key_arn]
        )

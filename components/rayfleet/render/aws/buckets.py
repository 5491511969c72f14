"""Settings of every new S3 bucket: no public access, TLS only, and versions that expire."""

from rayfleet.render.aws import types
from rayfleet.render.aws.iam import policy
from rayfleet.render.aws.resources import Resources
from rayfleet.render.bundle import AwsResource, Data

# Checkpoints are rewritten all day, and each old version would be billed for ever.
_EXPIRY = {
    "id": "old-versions",
    "status": "Enabled",
    "filter": {"prefix": ""},
    "noncurrentVersionExpiration": {"noncurrentDays": 30},
    "abortIncompleteMultipartUpload": {"daysAfterInitiation": 7},
}
_ACCESS_BLOCKS = (
    "blockPublicAcls",
    "blockPublicPolicy",
    "ignorePublicAcls",
    "restrictPublicBuckets",
)


def add_bucket_settings(
    resources: Resources, bucket: AwsResource, partition: str, key_arn: str | None = None
) -> None:
    arn = f"arn:{partition}:s3:::{bucket.inputs['bucket']}"
    only_tls = {
        "Effect": "Deny",
        "Principal": "*",
        "Action": "s3:*",
        "Resource": [arn, f"{arn}/*"],
        "Condition": {"Bool": {"aws:SecureTransport": "false"}},
    }
    settings: list[tuple[str, str, Data]] = [
        (types.BUCKET_ACCESS_BLOCK, "private", dict.fromkeys(_ACCESS_BLOCKS, True)),
        (types.BUCKET_POLICY, "policy", {"policy": policy([only_tls])}),
        (
            types.BUCKET_VERSIONING,
            "versioning",
            {"versioningConfiguration": {"status": "Enabled"}},
        ),
        (types.BUCKET_LIFECYCLE, "lifecycle", {"rules": [_EXPIRY]}),
    ]
    if key_arn:
        key = {"sseAlgorithm": "aws:kms", "kmsMasterKeyId": key_arn}
        rule = {"applyServerSideEncryptionByDefault": key, "bucketKeyEnabled": True}
        settings.append((types.BUCKET_ENCRYPTION, "encryption", {"rules": [rule]}))
    previous = bucket
    for kind, role, inputs in settings:
        # One after another, because S3 refuses concurrent changes to a bucket.
        previous = resources.add(
            kind, role, {"bucket": bucket.ref(), **inputs}, after=[previous], retain=bucket.retain
        )

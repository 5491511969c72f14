"""The log shipper's script, and its destination in the log store."""

import posixpath
from collections.abc import Mapping

from rayfleet.render.storage.attachments import Attachment
from rayfleet.render.storage.environment import store_environment
from rayfleet.spec.monitoring.section import LogsSpec
from rayfleet.spec.problems import Problem, SpecError
from rayfleet.spec.secret import SecretRef
from rayfleet.spec.storage import StoreSpec

STORE_FOLDER = "/store"

# A store takes only whole files, so the larger one is, the less often it is sent. As the first
# process of its container, the shell must catch TERM itself. The kubelet sends it to a sidecar
# after Ray has ended, so the last pass finds all.
SCRIPT = """\
ship() {
  rclone copy --config "" "$LOG_SOURCE" "$LOG_DESTINATION/$POD_NAME" --max-size "$1" \\
    --include '/session_2*/logs/**' --skip-links --local-no-check-updated --size-only \\
    --transfers 2 --buffer-size 0 --retries 1 --low-level-retries 3
}
ending=
trap 'ending=yes' TERM INT
pass=0
while [ -z "$ending" ]; do
  pass=$((pass + 1))
  size=1M
  [ $((pass % 10)) = 0 ] && size=16M
  [ $((pass % 60)) = 0 ] && size=off
  { sleep "$LOG_INTERVAL" && ship $size; } &
  wait $!
done
kill $! 2>/dev/null
ship 1M
ship off
"""


def log_store(spec: LogsSpec, stores: Mapping[str, StoreSpec], *folders: str) -> Attachment:
    """The log store. A bucket, and so its AWS role, is limited to the prefix `folders`."""
    store = stores.get(spec.store)
    if store is None or store.read_only or store.scratch or store.hdfs:
        message = f"Logs cannot be written to {spec.store}."
        fix = "Name a bucket or a shared file system that is not readOnly."
        raise SpecError([Problem(("monitoring", "logs", "store"), message, fix)])
    for kind in ("s3", "s3_compatible"):
        if bucket := getattr(store, kind):
            prefix = posixpath.join(bucket.prefix or "", spec.prefix, *folders)
            store = store.model_copy(update={kind: bucket.model_copy(update={"prefix": prefix})})
    return Attachment(spec.store, store, read_only=False)


def destination(
    spec: LogsSpec, one: Attachment, namespace: str, workload: str, region: str | None
) -> dict[str, str | SecretRef]:
    """The environment variables that tell the script and rclone where the store is."""
    if one.store.is_file_system:
        return {"LOG_DESTINATION": posixpath.join(STORE_FOLDER, spec.prefix, namespace, workload)}
    known = store_environment([one], region)
    variables: dict[str, str | SecretRef] = {
        "LOG_DESTINATION": str(known[one.variable]).replace("s3://", ":s3:"),
        "RCLONE_S3_PROVIDER": "AWS" if one.store.s3 else "Other",
        "RCLONE_S3_NO_CHECK_BUCKET": "true",
    }
    settings = {
        "REGION": "REGION",
        "ENDPOINT_URL": "ENDPOINT",
        "ACCESS_KEY_ID": "ACCESS_KEY_ID",
        "SECRET_ACCESS_KEY": "SECRET_ACCESS_KEY",
    }
    for ours, theirs in settings.items():
        if value := known.get(f"{one.variable}_{ours}"):
            variables[f"RCLONE_S3_{theirs}"] = value
    if bucket := one.store.s3:
        # With a KMS key an object's ETag is no checksum, which rclone must be told.
        encryption = {"RCLONE_S3_SERVER_SIDE_ENCRYPTION": "aws:kms"} if bucket.kms_key_arn else {}
        key = {"RCLONE_S3_SSE_KMS_KEY_ID": bucket.kms_key_arn} if bucket.kms_key_arn else {}
        return variables | {"RCLONE_S3_ENV_AUTH": "true", **encryption, **key}
    by_path = known[f"{one.variable}_ADDRESSING"] == "path"
    return variables | {"RCLONE_S3_FORCE_PATH_STYLE": str(by_path).lower()}

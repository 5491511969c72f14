"""The bucket that the Ray examples name, on moto."""

import io
import zipfile

import boto3

BUCKET = "examples"
PORT = 9000
KEYS = {
    "apiVersion": "v1",
    "kind": "Secret",
    "metadata": {"name": "s3-keys", "namespace": "default"},
    "stringData": {"id": "made-up-id", "secret": "made-up-secret"},
}


def client(endpoint):
    return boto3.client(
        "s3",
        endpoint_url=endpoint,
        region_name="us-east-1",
        aws_access_key_id=KEYS["stringData"]["id"],
        aws_secret_access_key=KEYS["stringData"]["secret"],
    )


def keys(client, prefix):
    listing = client.list_objects_v2(Bucket=BUCKET, Prefix=prefix)
    return [item["Key"] for item in listing.get("Contents", ())]


def upload_code(client, example):
    """Ray wants one folder at the top of the archive."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.mkdir(example.name)
        files.write(example / "main.py", f"{example.name}/main.py")
    client.put_object(Bucket=BUCKET, Key=f"code/{example.name}.zip", Body=archive.getvalue())

"""Environment variables that tell a workload's code, and common clients, where its stores are."""

import re
from collections.abc import Iterator, Mapping, Sequence

from rayfleet.render.storage.attachments import Attachment, hadoop_stores
from rayfleet.spec.problems import Problem
from rayfleet.spec.secret import SecretRef
from rayfleet.spec.storage import HdfsSpec, S3CompatibleSpec, S3Spec

Variables = dict[str, str | SecretRef]

_COS_ENDPOINT = re.compile(
    r"https?://cos(?:-internal)?\.([a-z0-9-]+)\.(myqcloud\.com|tencentcos\.cn)"
)
_CLIENT_VARIABLES = ("ENDPOINT_URL", "REGION", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY")


def store_environment(attached: Sequence[Attachment], region: str | None) -> Variables:
    variables: Variables = {}
    for one in attached:
        variables |= {one.variable + suffix: value for suffix, value in _own(one, region).items()}
    for one in reversed(hadoop_stores(attached)):
        variables |= _hadoop(one.store.hdfs, one.mount_path) if one.store.hdfs else {}
    return variables | _aws_clients(attached, region)


def variable_clashes(attached: Sequence[Attachment], region: str | None) -> Iterator[Problem]:
    """A store's name can be another's plus a suffix, as in `data` and `data-region`."""
    owners: dict[str, str] = {}
    for one in attached:
        for variable in (one.variable + suffix for suffix in _own(one, region)):
            if (other := owners.setdefault(variable, one.name)) != one.name:
                message = f"The stores {other} and {one.name} would both set {variable}."
                yield Problem(("stores",), message, "Rename one of them.")


def _own(one: Attachment, region: str | None) -> Mapping[str, str | SecretRef]:
    store = one.store
    if store.s3:
        known = store.s3.region or region
        return {"": _uri(store.s3)} | ({"_REGION": known} if known else {})
    if store.s3_compatible:
        settings = {f"_{key}": value for key, value in _service(store.s3_compatible).items()}
        return {"": _uri(store.s3_compatible), **settings}
    return {"": store.hdfs.uri if store.hdfs else one.mount_path or ""}


def _uri(spec: S3Spec | S3CompatibleSpec) -> str:
    return f"s3://{spec.bucket}/{spec.prefix or ''}".rstrip("/")


def _service(spec: S3CompatibleSpec) -> Variables:
    cos = _COS_ENDPOINT.match(spec.endpoint)
    return {
        "ENDPOINT_URL": spec.endpoint.rstrip("/"),
        "REGION": spec.region or (cos[1] if cos else "us-east-1"),
        "ADDRESSING": spec.addressing or ("virtual" if cos else "path"),
        "ACCESS_KEY_ID": spec.access_key_id,
        "SECRET_ACCESS_KEY": spec.secret_access_key,
    }


def _aws_clients(attached: Sequence[Attachment], region: str | None) -> Variables:
    """AWS_* variables. They affect every client in the pod, so only a sole service gets them."""
    on_aws = [one.store.s3 for one in attached if one.store.s3]
    others = [_service(one.store.s3_compatible) for one in attached if one.store.s3_compatible]
    variables: Variables = {}
    if on_aws:
        # Pods cannot ask instance metadata for it.
        known = region or on_aws[0].region
        variables = {"AWS_REGION": known} if known else {}
    elif others and all(other == others[0] for other in others):
        variables = {f"AWS_{key}": others[0][key] for key in _CLIENT_VARIABLES}
        # Newer SDKs add checksums that other services refuse.
        variables["AWS_REQUEST_CHECKSUM_CALCULATION"] = "when_required"
        variables["AWS_RESPONSE_CHECKSUM_VALIDATION"] = "when_required"
    if "AWS_REGION" in variables:
        variables["AWS_DEFAULT_REGION"] = variables["AWS_REGION"]
    return variables


def _hadoop(spec: HdfsSpec, folder: str | None) -> Variables:
    variables = {
        "HADOOP_CONF_DIR": folder,
        "HADOOP_HOME": spec.hadoop_home,
        "HADOOP_USER_NAME": spec.user,
        "JAVA_HOME": spec.java_home,
    }
    return {name: value for name, value in variables.items() if value}

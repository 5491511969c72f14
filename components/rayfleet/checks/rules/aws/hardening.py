"""Instance metadata and encryption at rest."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.aws.links import is_true
from rayfleet.checks.model.aws.node_groups import node_group
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.aws import types

_INSTANCE = "aws:ec2/instance:Instance"
_VOLUME = "aws:ebs/volume:Volume"
_BY_DEFAULT = "aws:ebs/encryptionByDefault:EncryptionByDefault"


def _inputs(subject: Subject) -> Field:
    """An EC2NodeClass has a launch template's names, and safe defaults."""
    return subject.body["spec"] if subject.is_object else subject.body


@rule("aws/imds-v1", types.LAUNCH_TEMPLATE, _INSTANCE, kinds.EC2_NODE_CLASS)
def imds_v1(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Instances must require IMDSv2.

    With version 1, any request that a workload can be tricked into making reads the node's
    credentials. Left unset, it depends on the image and the account.
    """
    options = _inputs(subject)["metadataOptions"]
    tokens = options["httpTokens"].text() or ("required" if subject.is_object else None)
    if options["httpEndpoint"].text() != "disabled" and tokens != "required":
        yield error(
            options["httpTokens"],
            "IMDSv2 is not required.",
            "Set metadataOptions.httpTokens to required.",
        )


@rule("aws/imds-reaches-pods", types.LAUNCH_TEMPLATE, kinds.EC2_NODE_CLASS)
def imds_reaches_pods(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Instance metadata should have a hop limit of 1.

    With more, every pod on the node can take the node's role, and Ray runs its users' code.
    """
    options = _inputs(subject)["metadataOptions"]
    field = options["httpPutResponseHopLimit"]
    if (field.integer() or 1) > 1 and options["httpEndpoint"].text() != "disabled":
        yield warning(
            field,
            f"With a hop limit of {field.integer()}, pods can take the node's role.",
            "Set it to 1, and give pods roles through Pod Identity.",
        )


@rule(
    "aws/unencrypted",
    types.LAUNCH_TEMPLATE,
    types.EFS,
    _INSTANCE,
    _VOLUME,
    kinds.EC2_NODE_CLASS,
    defaults={"accountEncryptsEbs": False},
)
def unencrypted(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Disks and EFS file systems must be encrypted.

    It costs nothing, and cannot be turned on later. Set `accountEncryptsEbs` where the account
    encrypts every new volume.
    """
    body = _inputs(subject)
    if subject.kind != types.EFS and scope.settings["aws/unencrypted"]["accountEncryptsEbs"]:
        return
    if subject.kind in (types.LAUNCH_TEMPLATE, kinds.EC2_NODE_CLASS):
        disks = [one["ebs"] for one in body["blockDeviceMappings"] if one["ebs"]]
    elif subject.kind == _INSTANCE:
        disks = [body["rootBlockDevice"], *body["ebsBlockDevices"]]
    else:
        disks = [body]
    for disk in disks:
        # A volume from a snapshot is as encrypted as the snapshot.
        if not is_true(disk["encrypted"]) and not (disk["snapshotId"] or disk["snapshotID"]):
            yield error(
                disk["encrypted"], "The storage is not encrypted.", "Set encrypted to true."
            )


@rule("aws/default-disk", types.NODE_GROUP, needs_others=True)
def default_disk(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A node group should have a launch template that describes its root disk.

    The disk that EKS gives by default is encrypted only if the account says so, and a template
    cannot be added to a group later.
    """
    group = node_group(subject, scope)
    settings = scope.settings.get("aws/unencrypted", {})
    if settings.get("accountEncryptsEbs") or scope.of_kind(_BY_DEFAULT) or group.template_is_hidden:
        return
    if not [*group.template["blockDeviceMappings"]] and not group.template["imageId"]:
        yield warning(
            subject.body["launchTemplate"],
            "Nothing asks for the nodes' root disk to be encrypted.",
            "Give the group a launch template with an encrypted /dev/xvda.",
        )

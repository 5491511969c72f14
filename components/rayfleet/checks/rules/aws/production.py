"""Production requirements on AWS resources: zones, protection and tags."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.aws.links import control_plane_subnets, referrers
from rayfleet.checks.model.aws.node_groups import node_group, zone_of
from rayfleet.checks.rule import Fault, error, rule, unchecked
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.aws import types

_HOLD_DATA = (
    types.CLUSTER,
    types.KEY,
    types.BUCKET,
    types.EFS,
    types.LUSTRE,
    "aws:s3/bucketV2:BucketV2",
)
_BILLED = (
    *_HOLD_DATA,
    types.VPC,
    types.NAT_GATEWAY,
    types.NODE_GROUP,
    types.LAUNCH_TEMPLATE,
    types.LOG_GROUP,
    "aws:ec2/instance:Instance",
    "aws:ebs/volume:Volume",
    kinds.EC2_NODE_CLASS,
)


@rule("aws/unprotected", *_HOLD_DATA, pack="production")
def unprotected(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Clusters, keys, buckets and file systems must have Pulumi's `protect`.

    Otherwise a renamed or edited resource is deleted with all that it holds.
    """
    if subject.protected is False:
        yield error(
            subject.body,
            "Nothing stops Pulumi from deleting or replacing it.",
            "Set the protect option (eks.protect in a stack file).",
        )


@rule(
    "aws/too-few-zones",
    types.CLUSTER,
    needs_others=True,
    pack="production",
    defaults={"minZones": 3},
)
def too_few_zones(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A cluster must span `minZones` zones, and its steady nodes more than one.

    GPU groups may stay in one zone, but DNS and the operators must outlive the loss of any.
    """
    wanted = scope.settings["aws/too-few-zones"]["minZones"]
    field = subject.body["vpcConfig"]["subnetIds"]
    count = len([*field])
    zones = [subnet and zone_of(subnet) for subnet in control_plane_subnets(subject, scope)]
    most = len(set(filter(None, zones))) + zones.count(None)
    if most < wanted:
        message = f"The cluster spans at most {most} zones, and {wanted} are required."
        yield error(field, message, "Add subnets in more zones (eks.zones in a stack file).")
    elif None in zones:
        message = f"The zones of the {count} subnets are not known."
        yield unchecked(field, message, "Check them in the console.")
    groups = [
        node_group(one, scope) for one in referrers(scope, subject, types.NODE_GROUP, "clusterName")
    ]
    steady = [group for group in groups if not [*group.body["taints"]] and group.size("min")]
    reach = sum(min(group.size("min") or 0, len([*group.body["subnetIds"]])) for group in steady)
    all_known = all(len(group.subnets) == len([*group.body["subnetIds"]]) for group in steady)
    in_one = all_known and len({zone for group in steady for zone in group.zones}) == 1
    if steady and wanted > 1 and (reach < 2 or in_one):
        yield error(
            subject.body,
            "The nodes that take system pods can all be in one zone.",
            "Give their group subnets in several zones and a minSize of 2 or more.",
        )


@rule("aws/missing-tag", *_BILLED, pack="production", defaults={"tags": ["environment", "owner"]})
def missing_tag(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Whatever is billed must carry the `tags`.

    A node group's tags do not reach its instances, so a launch template needs them in its
    tagSpecifications.
    """
    body = subject.body["spec"] if subject.is_object else subject.body
    field = body["tags"]
    sources = [field, body["tagsAll"]]
    if subject.kind == types.LAUNCH_TEMPLATE:
        field = body["tagSpecifications"]
        sources = [one["tags"] for one in field if one["resourceType"].text() == "instance"]
    missing = list(scope.settings["aws/missing-tag"]["tags"])
    for source in sources:
        if missing:
            present = {key for key, value in source.entries() if value.raw not in (None, "")}
            missing = [key for key in missing if key not in present]
    if missing:
        message = f"These tags are missing: {', '.join(missing)}."
        yield error(field, message, "Add them (eks.tags in a stack file).")

"""The requirements of EFA on a node group and its launch template."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.faults import karpenter
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import mapping, minimum_pods
from rayfleet.checks.model.aws.links import known, referrers, target
from rayfleet.checks.model.aws.node_groups import node_group, zones_differ
from rayfleet.checks.model.aws.node_shapes import selected_pools
from rayfleet.checks.model.karpenter.node_pool import node_pool
from rayfleet.checks.model.ray.images import ray_image
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS, pod_templates
from rayfleet.render.allocatable import EFA, HUGEPAGES, efa_hugepages_mib
from rayfleet.render.aws import types
from rayfleet.render.aws.node_group_terms import RESOURCE_TAG
from rayfleet.spec.quantity import GPU, MI

_OLD_RULE = "aws:ec2/securityGroupRule:SecurityGroupRule"
_ALL_PROTOCOLS = ("-1", "all")


@rule("aws/efa-unsupported", types.NODE_GROUP, kinds.NODE_POOL, needs_others=True)
def efa_unsupported(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """EFA interfaces must be ones that the instance type has, on cards that take them.

    The group is created, and then no instance launches. Card 0 of p6-b300 takes no EFA.
    """
    if subject.kind == kinds.NODE_POOL:
        yield from karpenter.efa_unsupported(node_pool(subject, scope))
        return
    group = node_group(subject, scope)
    cards = [one["networkCardIndex"].integer() or 0 for one in group.efa_interfaces]
    for machine in group.machines if cards else ():
        first, count = machine.first_efa_card, machine.efa_interfaces
        if not count:
            yield error(group.types_field, f"{machine.name} has no EFA.", "Use a type that has.")
        elif len(cards) > count or min(cards) < first:
            yield error(
                subject.body["launchTemplate"],
                f"The template has {len(cards)} EFA interfaces from card {min(cards)}, and "
                f"{machine.name} takes {count} from card {first}.",
                f"Use cards {first} to {first + count - 1}.",
            )


@rule("aws/efa-group-not-uniform", types.NODE_GROUP, kinds.NODE_POOL, needs_others=True)
def efa_group_not_uniform(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A group with EFA must have one zone and one instance type.

    EFA traffic does not cross zones, so a job that spans them hangs.
    """
    if subject.kind == kinds.NODE_POOL:
        yield from karpenter.efa_not_uniform(node_pool(subject, scope))
        return
    group = node_group(subject, scope)
    if not group.efa_interfaces:
        return
    if zones_differ(group.zones):
        message = f"The group has EFA, and spans {', '.join(group.zones)}."
        yield error(subject.body["subnetIds"], message, "Keep one subnet.")
    if len(set(group.type_names)) > 1:
        message = f"The group has EFA, and mixes {', '.join(group.type_names)}."
        yield error(group.types_field, message, "Keep one type.")


@rule("aws/efa-blocked", types.NODE_GROUP, needs_others=True)
def efa_blocked(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """EFA needs a security group that allows all protocols in from itself and out to itself.

    A rule out to 0.0.0.0/0 is not enough, because EFA traffic has no IP addresses.
    """
    interfaces = node_group(subject, scope).efa_interfaces
    if not interfaces:
        return
    named = known(interfaces[0]["securityGroups"])
    groups = [target(scope, item, types.SECURITY_GROUP) for item in named]
    ours = [group for group in groups if group]
    for direction in ("ingress", "egress"):
        # A group from elsewhere may have the rules. The one that EKS makes has.
        if (
            groups
            and len(ours) == len(groups)
            and not any(_admits_itself(g, direction, scope) for g in ours)
        ):
            yield error(
                subject.body["launchTemplate"],
                f"No security group of the EFA interfaces has an {direction} rule for all "
                "protocols with itself as the peer.",
                f"Add one to {ours[0].name}.",
            )


def _admits_itself(group: Subject, direction: str, scope: Scope) -> bool:
    def names_it(field: Field) -> bool:
        return target(scope, field, types.SECURITY_GROUP) is group

    kind = types.INGRESS_RULE if direction == "ingress" else types.EGRESS_RULE
    older = [r.body for r in referrers(scope, group, _OLD_RULE, "securityGroupId")]
    older = [body for body in older if body["type"].text() == direction]
    return any(
        one.body["ipProtocol"].text() in _ALL_PROTOCOLS
        and names_it(one.body["referencedSecurityGroupId"])
        for one in referrers(scope, group, kind, "securityGroupId")
    ) or any(
        one["protocol"].text() in _ALL_PROTOCOLS
        and (one["self"].flag() or names_it(one["sourceSecurityGroupId"]))
        for one in (*group.body[direction], *older)
    )


@rule("aws/hugepages-overstated", types.NODE_GROUP, needs_others=True)
def hugepages_overstated(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An EFA group's tag should promise the autoscaler no more huge pages than its nodes reserve.

    EKS's image reserves 220 MiB for each vCPU. For a pod that asks for more, the autoscaler buys a
    node that it never fits. A group whose boot script or image reserves more can waive this.
    """
    group, tag = node_group(subject, scope), subject.body["tags"][RESOURCE_TAG + HUGEPAGES]
    for machine in group.machines[:1] if group.efa_interfaces else ():
        if (tag.quantity() or 0) > (reserved := efa_hugepages_mib(machine)) * MI:
            message = f"The tag says {tag.raw}, and a {machine.name} reserves {reserved}Mi."
            yield warning(tag, message, f"Write {reserved}Mi.")


@rule("aws/efa-not-requested", *kinds.RAY_KINDS, *kinds.VOLCANO_JOB_KINDS, needs_others=True)
def efa_not_requested(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Pods that take all the GPUs of several EFA nodes should request the EFA devices too.

    A pod sees only the devices that it requests. Without any, NCCL falls back to TCP between the
    nodes, and says so only in its debug log.
    """
    for template in pod_templates(subject):
        pools = selected_pools(template, scope)
        if not pools or any(EFA not in pool.allocatable for pool in pools):
            continue
        if (limits := _limits(template.spec["containers"][0]))[EFA]:
            continue
        most = max(minimum_pods(subject, template), template.owner["maxReplicas"].integer() or 0)
        gpus = limits[GPU].quantity()
        if most > 1 and gpus and all(gpus == pool.allocatable.get(GPU) for pool in pools):
            yield warning(
                limits,
                f"{template.name} takes whole nodes of pool {pools[0].pool} and none of their "
                f"{pools[0].allocatable[EFA]} EFA devices, so its pods talk over TCP.",
                f"Request {EFA} (efa: true on the group, in a stack file).",
            )


@rule("aws/efa-on-plain-image", *WORKLOAD_KINDS)
def efa_on_plain_image(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A container that requests EFA should have an image with libfabric and aws-ofi-nccl.

    Of the rayproject images, only those with `-extra` in the tag have them. With the others, NCCL
    falls back to TCP. No other image can be judged by its name.
    """
    for container in (one for template in pod_templates(subject) for one in template.containers()):
        image = ray_image(container) if EFA in mapping(_limits(container)) else None
        if image and image.lacks_efa:
            yield warning(
                container["image"],
                "The container requests EFA, and its image has no libfabric to use it with.",
                "Put -extra after the version in the tag. In a stack file, efa: true on the "
                "group selects that variant of the default image.",
            )


def _limits(container: Field) -> Field:
    return container["resources"]["limits"]

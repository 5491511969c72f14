"""Capacity reservations and Capacity Blocks."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.faults import karpenter
from rayfleet.checks.model.aws.links import target
from rayfleet.checks.model.aws.node_groups import node_group, zones_differ
from rayfleet.checks.model.karpenter.node_pool import node_pool
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.aws import types


@rule("aws/reservation-mismatch", types.NODE_GROUP, kinds.NODE_POOL, needs_others=True)
def reservation_mismatch(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A group in a reservation must be on demand, in one zone and of one type.

    A reservation is for one type in one zone, and spot cannot use it. A NodePool that asks for
    reserved capacity needs a node class that selects some.
    """
    if subject.kind == kinds.NODE_POOL:
        yield from karpenter.reservation_mismatch(node_pool(subject, scope))
        return
    group, body = node_group(subject, scope), subject.body
    if not group.reservation:
        return
    if group.is_spot:
        yield error(
            body["capacityType"], "Spot cannot launch into a reservation.", "Use ON_DEMAND."
        )
    if zones_differ(group.zones):
        message = f"A reservation is in one zone, and the group spans {', '.join(group.zones)}."
        yield error(body["subnetIds"], message, "Keep the subnet of the reservation's zone.")
    if len(set(group.type_names)) > 1:
        message = f"A reservation is for one type, and the group has {', '.join(group.type_names)}."
        yield error(group.types_field, message, "Keep the reservation's type.")


@rule("aws/invalid-capacity-block", types.NODE_GROUP, needs_others=True)
def invalid_capacity_block(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Capacity Block group needs a template with the block's id, market type and instance type.

    EKS refuses the group, or no instance launches.
    """
    field = subject.body["capacityType"]
    group = node_group(subject, scope)
    if field.text() != "CAPACITY_BLOCK" or group.template_is_hidden:
        return
    market = group.template["instanceMarketOptions"]["marketType"].text()
    needs = {
        "a capacityReservationId": bool(group.reservation),
        "marketType capacity-block": market == "capacity-block",
        "the instanceType": bool(group.template["instanceType"]),
    }
    if missing := [what for what, present in needs.items() if not present]:
        message = f"The launch template lacks {' and '.join(missing)}."
        yield error(field, message, "Set it there.")
    for machine in group.machines if group.template["instanceType"] else ():
        if not machine.capacity_block:
            message = f"{machine.name} is not sold as Capacity Blocks."
            yield error(field, message, "Use the block's type.")


@rule("aws/placement-on-reservation", types.NODE_GROUP, needs_others=True)
def placement_on_reservation(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A reserved group should not get a new placement group.

    Capacity that was reserved outside it fails with InsufficientInstanceCapacity, or arrives in
    part.
    """
    group = node_group(subject, scope)
    placement = target(scope, group.template["placement"]["groupName"], types.PLACEMENT_GROUP)
    reserved_here = target(
        scope, group.reservation, "aws:ec2/capacityReservation:CapacityReservation"
    )
    if group.reservation and placement and not reserved_here:
        yield warning(
            subject.body["launchTemplate"],
            f"The reservation was not made in {placement}, which this program creates.",
            "Name the reservation's own placement group, or none.",
        )


@rule("aws/reserved-pool-surges", types.NODE_GROUP, needs_others=True)
def reserved_pool_surges(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A reserved group should update with the strategy MINIMAL.

    The default adds nodes before it removes any, which a full reservation cannot give.
    """
    field = subject.body["updateConfig"]["updateStrategy"]
    if node_group(subject, scope).reservation and field.text() != "MINIMAL":
        yield warning(
            field,
            "An update would need more instances than the reservation may have.",
            "Set updateStrategy to MINIMAL, with maxUnavailable beside it.",
        )

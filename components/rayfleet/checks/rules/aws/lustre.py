"""FSx for Lustre."""

from collections.abc import Iterator

from rayfleet.checks.field import UnknownValueError
from rayfleet.checks.model.aws.links import target
from rayfleet.checks.model.aws.node_groups import node_group, zone_of, zones_differ
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.aws import types
from rayfleet.spec.aws.values import is_lustre_size


@rule("aws/invalid-lustre-size", types.LUSTRE)
def invalid_lustre_size(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An SSD Lustre file system must have 1200 GiB, or a multiple of 2400.

    FSx refuses other sizes, though the provider accepts them. SCRATCH_1 also takes multiples of
    3600.
    """
    body = subject.body
    size = body["storageCapacity"].integer()
    if size is None or body["storageType"].text() not in (None, "SSD"):
        return
    if body["deploymentType"].text() in (None, "SCRATCH_1"):
        valid, sizes = size in (1200, 2400) or size % 3600 == 0, "1200, 2400 or a multiple of 3600"
    else:
        valid, sizes = is_lustre_size(size), "1200 or a multiple of 2400"
    if not valid:
        yield error(body["storageCapacity"], f"FSx has no size of {size} GiB.", f"Use {sizes}.")


@rule("aws/lustre-far-from-gpus", types.LUSTRE, needs_others=True)
def lustre_far_from_gpus(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Lustre file system should be in a zone that has GPU nodes.

    From another zone every byte is slower, and is charged for.
    """
    subnet = target(scope, subject.body["subnetIds"], types.SUBNET)
    zone, gpu_zones = subnet and zone_of(subnet), scope.derived(_gpu_zones)
    if zone and gpu_zones and all(zones_differ(sorted({zone, other})) for other in gpu_zones):
        yield warning(
            subject.body["subnetIds"],
            f"The file system is in {zone}, and the GPUs are in {', '.join(gpu_zones)}.",
            "Put it in their zone.",
        )


def _gpu_zones(scope: Scope) -> list[str]:
    zones: set[str] = set()
    for subject in scope.of_kind(types.NODE_GROUP):
        group = node_group(subject, scope)
        try:
            if any(machine.accelerator_count for machine in group.machines):
                zones.update(group.zones)
        except UnknownValueError:
            return []
    return sorted(zones)

"""A node group's image, types, size and template."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.faults import karpenter
from rayfleet.checks.model.aws.links import has_unclear_link, known, referrers
from rayfleet.checks.model.aws.node_groups import node_group
from rayfleet.checks.model.karpenter.node_pool import node_pool
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.aws import types
from rayfleet.render.aws.node_group_terms import image_type
from rayfleet.spec.aws.mixtures import shape_of
from rayfleet.spec.quantity import GPU

_OTHER_NODES = ("aws:eks/fargateProfile:FargateProfile", "aws:autoscaling/group:Group")
_MIN_GPU_DISK_GIB = 100


@rule("aws/wrong-image", types.NODE_GROUP, needs_others=True)
def wrong_image(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A group's image must match its instances' architecture and accelerators.

    EKS refuses the wrong architecture. With the standard image, GPU nodes join with no driver
    and offer no GPU.
    """
    group, field = node_group(subject, scope), subject.body["amiType"]
    image = field.text() or "AL2023_x86_64_STANDARD"
    if image == "CUSTOM" or group.template["imageId"] or (not field and group.template_is_hidden):
        return
    for machine in group.machines:
        wanted = image_type(machine)
        accelerated = any(word in image for word in ("NVIDIA", "NEURON", "GPU"))
        flavour = wanted.rpartition("_")[2]
        if ("ARM_64" in image) != (machine.architecture == "arm64"):
            why = f"is {machine.architecture}"
        elif machine.accelerator_resource and flavour not in image and "GPU" not in image:
            why = f"needs the {flavour} drivers"
        elif accelerated and not machine.accelerator_resource:
            yield warning(field, f"{machine.name} has no use for {image}.", f"Use {wanted}.")
            return
        else:
            continue
        yield error(field, f"{machine.name} {why}, but the image is {image}.", f"Use {wanted}.")
        return


@rule("aws/mixed-shapes", types.NODE_GROUP)
def mixed_shapes(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The types of a group that can grow must have the same CPUs, memory and GPUs.

    Cluster Autoscaler plans with the first type alone, so it buys nodes that the pod does not fit.
    """
    group = node_group(subject, scope)
    if len([*subject.body["instanceTypes"]]) < 2 or group.size("min") == group.size("max"):
        return
    machines = group.machines
    for other in machines[1:]:
        first = machines[0]
        # Generations differ a little in memory, which the autoscaler's own guide accepts.
        near = abs(other.memory_mib - first.memory_mib) <= first.memory_mib / 10
        if not near or (other.vcpus, other.accelerator_count) != (
            first.vcpus,
            first.accelerator_count,
        ):
            yield error(
                subject.body["instanceTypes"],
                f"{other.name} has {shape_of(other)} and {first.name} has {shape_of(first)}.",
                "Give each shape a group of its own.",
            )
            return


@rule("aws/invalid-size", types.NODE_GROUP)
def invalid_size(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A group's sizes must meet 0 <= minSize <= desiredSize <= maxSize, with maxSize at least 1.

    EKS refuses any others.
    """
    least, desired, most = map(node_group(subject, scope).size, ("min", "desired", "max"))
    if least is None or desired is None or most is None:
        return
    if not (0 <= least <= desired <= most and most >= 1):
        yield error(
            subject.body["scalingConfig"],
            f"minSize is {least}, desiredSize {desired} and maxSize {most}.",
            "Put them in rising order, with maxSize at least 1.",
        )


@rule("aws/template-conflict", types.NODE_GROUP, needs_others=True)
def template_conflict(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A group and its launch template must not set what EKS allows only in the other.

    EKS refuses the group, though the template alone is valid.
    """
    body, template = subject.body, node_group(subject, scope).template
    at = body["launchTemplate"]
    for key in ("diskSize", "remoteAccess") if at else ():
        if body[key]:
            yield error(body[key], f"A group with a template takes no {key}.", "Set it there.")
    if not template:
        return
    if template["instanceType"] and [*body["instanceTypes"]]:
        yield error(at, "The instance type is in both the group and the template.", "Keep one.")
    for key in ("iamInstanceProfile", "instanceInitiatedShutdownBehavior"):
        if template[key]:
            yield error(at, f"EKS refuses a template with {key}.", "Remove it.")
    interfaces = [one for one in template["networkInterfaces"] if known(one)]
    if any(one["subnetId"] for one in interfaces):
        yield error(at, "EKS refuses a template with a subnetId.", "Use the group's subnetIds.")
    if interfaces and template["vpcSecurityGroupIds"].raw:
        message = "The template has security groups both for the instance and its interfaces."
        yield error(at, message, "Put them on the interfaces.")
    for key in ("amiType", "version", "releaseVersion") if template["imageId"] else ():
        if body[key] and body[key].raw != "CUSTOM":
            yield error(
                body[key], f"A group whose template has an imageId takes no {key}.", "Remove it."
            )


@rule("aws/small-gpu-disk", types.NODE_GROUP, kinds.NODE_POOL, needs_others=True)
def small_gpu_disk(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """GPU nodes should have 100 GiB of disk, or keep images on local NVMe.

    CUDA images take tens of GiB each, and the kubelet evicts pods when the disk fills.
    """
    if subject.kind == kinds.NODE_POOL:
        yield from karpenter.small_gpu_disk(node_pool(subject, scope), _MIN_GPU_DISK_GIB)
        return
    group = node_group(subject, scope)
    if any(machine.accelerator_resource == GPU for machine in group.machines):
        size = group.disk_gib
        if size and size < _MIN_GPU_DISK_GIB and not group.uses_raid:
            yield warning(
                subject.body["launchTemplate"] or subject.body["diskSize"],
                f"The GPU nodes have a disk of {size} GiB.",
                f"Give them {_MIN_GPU_DISK_GIB} GiB or more.",
            )


@rule("aws/raid-without-disks", types.NODE_GROUP, needs_others=True)
def raid_without_disks(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A group that asks for local NVMe should have types with local disks.

    Otherwise images and emptyDir volumes stay on the root disk, and nothing says so.
    """
    group = node_group(subject, scope)
    diskless = [machine.name for machine in group.machines if not machine.local_nvme_gb]
    if diskless and isinstance(group.template["userData"].raw, str) and group.uses_raid:
        yield warning(
            group.types_field,
            f"The user data asks for RAID, and {diskless[0]} has no local disk.",
            "Use a type with instance storage, or size the root disk instead.",
        )


@rule("aws/no-system-pool", types.CLUSTER, needs_others=True)
def no_system_pool(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A cluster needs an on-demand group that always has a node, and takes system pods.

    DNS and the autoscaler run there. Without one, nothing is left to start the first node; on
    spot alone, they can all go at once.
    """
    groups = referrers(scope, subject, types.NODE_GROUP, "clusterName")
    if not groups or subject.body["computeConfig"] or scope.of_kind(*_OTHER_NODES):
        return
    if has_unclear_link(scope, types.NODE_GROUP, "clusterName"):
        return
    standing = [
        group
        for group in (node_group(one, scope) for one in groups)
        if (group.size("min") or 0) > 0
        and all(
            taint["effect"].text() == "PREFER_NO_SCHEDULE"
            or taint["key"].text() == "CriticalAddonsOnly"
            for taint in group.body["taints"]
        )
    ]
    fix = "Add an on-demand group with no taints and a minSize of 1 or more."
    if not standing:
        yield error(subject.body, "Every node group is tainted or can shrink to zero.", fix)
    elif all(group.is_spot for group in standing):
        yield warning(subject.body, "System pods have only spot nodes to run on.", fix)

"""Whether the nodes of an EC2NodeClass boot and join: their image, user data and disks."""

import re
import tomllib
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import known, name_of
from rayfleet.checks.model.karpenter.node_pool import NodeClass, node_pool
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.quantity import GPU

# How the names of Amazon's images start.
_FAMILIES = {
    "al2023": r"amazon-eks-node-al2023-",
    "al2": r"amazon-eks-(gpu-|arm64-)?node-1\.",
    "bottlerocket": r"bottlerocket-aws-",
}
_FOR_ARM = re.compile("arm64|aarch64")
_WITH_DRIVER = re.compile("nvidia|-gpu-")
_TEMPLATED = re.compile(r"\$\{|\{\{|%\{")
_TOML_TABLE = re.compile(r"^\[settings[.\]]", re.MULTILINE)
# The CNI and kube-proxy take one each.
_PODS_OF_EVERY_NODE = 2
_GP3_IOPS, _IOPS_PER_MIB = 3000, 4


def _image_names(node_class: Field) -> list[str]:
    """Empty unless every term names one of Amazon's images."""
    names = [name_of(term) for term in node_class["amiSelectorTerms"]]
    return names if all(map(_family_of, names)) else []


def _family_of(name: str) -> str | None:
    return next((family for family, start in _FAMILIES.items() if re.match(start, name)), None)


@rule("karpenter/node-cannot-join", kinds.EC2_NODE_CLASS)
def node_cannot_join(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An EC2NodeClass's user data suits its image, and EC2 takes its disks.

    `amiFamily` decides what Karpenter writes to boot a node, and under `Custom` it writes nothing.
    Bottlerocket reads only TOML. Throughput is for gp3, at a quarter of its IOPS or less.
    """
    spec = subject.body["spec"]
    family, at = NodeClass(spec).image_family, spec["userData"]
    named = set(map(_family_of, _image_names(spec)))
    if family in _FAMILIES and named and family not in named:
        yield error(
            spec["amiFamily"],
            f"Karpenter boots these nodes as {family}, and their image is {named.pop()}.",
            "Set amiFamily to the image's own.",
        )
    text = at.text() or ""
    if family == "custom" and not text:
        message = "Under amiFamily Custom, nothing joins a node to the cluster without userData."
        yield warning(spec["amiFamily"], message, "Name the family that the image is built on.")
    elif family == "bottlerocket" and not _TEMPLATED.search(text):
        yield from _bottlerocket(at)
    elif family in ("al2", "al2023") and _TOML_TABLE.match(text.lstrip()):
        message = f"userData holds Bottlerocket's settings, and the image is {family}."
        yield warning(at, message, "Write a shell script or a NodeConfig.")
    elif family == "al2" and "node.eks.aws/" in text:
        message = "userData has a NodeConfig, which only Amazon Linux 2023 reads."
        yield warning(at, message, "Use that image, or the kubelet section.")
    yield from _settings(spec, family)


def _settings(spec: Field, family: str) -> Iterator[Fault]:
    at = spec["kubelet"]["maxPods"]
    if (pods := at.integer()) is not None and pods <= _PODS_OF_EVERY_NODE:
        message = f"maxPods is {pods}, and DaemonSets count too, so no workload fits on a node."
        yield warning(at, message, "Leave room for every DaemonSet's pod.")
    if (at := spec["metadataOptions"]["httpEndpoint"]).raw == "disabled" and family in _FAMILIES:
        message = "A node reads its user data and its role from the metadata service."
        yield error(at, f"{message} Without it, it never joins.", "Use a hop limit of 1 instead.")
    for disk in spec["blockDeviceMappings"]:
        yield from _disk(disk["ebs"])


def _bottlerocket(at: Field) -> Iterator[Fault]:
    try:
        settings = Field(tomllib.loads(known(at)))["settings"]
    except (ValueError, RecursionError) as refusal:
        message = f"Bottlerocket's userData is TOML, and this is not: {str(refusal)[:100]}."
        yield error(at, message, "Write its settings as TOML, in a | block.")
        return
    plugin = settings["kubelet-device-plugins"]["nvidia"]
    is_sliced = plugin["device-sharing-strategy"].raw == "time-slicing"
    if is_sliced and plugin["time-slicing"]["rename-by-default"].raw is not False:
        message = f"The nodes offer {GPU}.shared, and Karpenter launches and awaits {GPU}."
        yield warning(at, message, "Set rename-by-default = false.")


def _disk(ebs: Field) -> Iterator[Fault]:
    kind, iops, throughput = known(ebs["volumeType"]), ebs["iops"], ebs["throughput"]
    if throughput and kind not in ("", "gp3"):
        yield error(throughput, f"EC2 refuses a throughput on {kind}.", "Use gp3.")
    elif iops and kind not in ("", "gp3", "io1", "io2"):
        yield error(iops, f"EC2 refuses iops on {kind}.", "Use gp3.")
    elif kind in ("io1", "io2") and not iops:
        yield error(ebs, f"EC2 refuses {kind} without iops.", "Set iops.")
    elif (needed := _IOPS_PER_MIB * (throughput.integer() or 0)) > (iops.integer() or _GP3_IOPS):
        message = f"EC2 refuses a throughput of {throughput.raw} with fewer than {needed} IOPS."
        yield error(throughput, message, "Raise iops.")


@rule("karpenter/wrong-image", kinds.NODE_POOL, needs_others=True)
def wrong_image(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An image that is selected by name suits the NodePool's processors and GPUs.

    Only an alias picks an image for each type. With the standard one, GPU nodes join with no
    driver and are never initialized. GPU types with ARM processors run few images.
    """
    pool = node_pool(subject, scope)
    at, machines = pool.node["nodeClassRef"], pool.launchable
    with_gpus = [one for one in machines if one.accelerator_resource == GPU]
    is_for_gpus = bool(with_gpus) and len(with_gpus) == len(machines)
    names = _image_names(pool.node_class.spec) if pool.node_class else []
    # A wildcard before the Kubernetes version may stand for a processor or a driver.
    if not (names and machines) or any("*" in re.split(r"1\.\d", name)[0] for name in names):
        on_arm = [one.name for one in with_gpus if one.architecture == "arm64"]
        if is_for_gpus and 0 < len(on_arm) < len(with_gpus):
            message = f"The NodePool allows {on_arm[0]}, which is cheap and has an ARM processor."
            yield warning(pool.node["requirements"], message, "Require kubernetes.io/arch.")
        return
    if any(name.startswith("bottlerocket") and not re.search("_64|h64", name) for name in names):
        return
    built_for = {"arm64" if _FOR_ARM.search(name) else "amd64" for name in names}
    if not built_for & {one.architecture for one in machines}:
        message = f"{names[0]} is not for {machines[0].architecture}, so no node is launched."
        yield error(at, message, "Select an image for each processor, or use an alias.")
    elif is_for_gpus and not any(map(_WITH_DRIVER.search, names)):
        # The GPU operator can install a driver.
        message = f"{names[0]} has no NVIDIA driver, so these nodes offer no GPU."
        yield warning(at, message, "Select the nvidia image, or use an alias.")

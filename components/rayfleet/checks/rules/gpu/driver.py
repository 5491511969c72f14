"""The images that the GPU operator runs, and its driver."""

import re
from collections.abc import Iterator

from rayfleet.checks.model.accessors import known
from rayfleet.checks.model.gpu.agents import CLUSTER_POLICY, operator_settings
from rayfleet.checks.model.gpu.cards import BLACKWELL, TURING, gpu_in
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject

_LAST_BRANCH_FOR_VOLTA = 580
_CLOSED_SYSTEM = re.compile("Talos|Container-Optimized OS|Bottlerocket")
_NO_SUCH_TAG = re.compile(r"\d{3}|\d[\d.]+-(ubuntu|rhel|rhcos|rocky).*")


@rule("gpu/driver-cannot-install", CLUSTER_POLICY, HELM_RELEASE, needs_others=True)
def driver_cannot_install(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The GPU operator's driver has a published tag, and suits the GPUs and what rests on it.

    GPUs before Turing need the proprietary modules of branch 580 or older, and Blackwell the open
    ones. GPUDirect Storage, GDRCopy and RDMA are built in the driver's pod.
    """
    if (settings := operator_settings(subject)) is None:
        return
    driver, version = settings["driver"], known(settings["driver"]["version"])
    needing = [one for one in (settings["gds"], settings["gdrcopy"]) if one["enabled"].flag()]
    if driver["enabled"].flag() is False:
        for one in [*needing, *filter(lambda rdma: rdma["enabled"].flag(), [driver["rdma"]])]:
            message = f"{one.path[-1]} is a part of the driver's pod, and driver.enabled is off."
            yield warning(one["enabled"], message, "Install its module on the nodes yourself.")
        return
    systems = (known(node.body["status"]["nodeInfo"]["osImage"]) for node in scope.of_kind("Node"))
    closed = [_CLOSED_SYSTEM.match(system) for system in systems]
    if closed and all(closed) and closed[0]:
        message = f"The operator has no driver image for {closed[0][0]}, which brings its own."
        yield warning(driver["enabled"], message, "Set driver.enabled to false.")
    if driver["usePrecompiled"].flag():
        for one in needing:
            message = f"The operator refuses {one.path[-1]} with precompiled drivers."
            yield error(one["enabled"], message, "Turn one of them off.")
        if re.fullmatch(r"\d+(\.\d+)+", version):
            message = "NVIDIA tags its precompiled drivers by branch, and this is a whole version."
            yield warning(driver["version"], message, "Give only the first number.")
    elif known(driver["repository"]) in ("", "nvcr.io/nvidia") and _NO_SUCH_TAG.fullmatch(version):
        message = f"The operator appends the nodes' OS to {version}, and no image has that tag."
        yield warning(driver["version"], message, "Give a whole version, such as 580.65.06.")
    is_open = driver["kernelModuleType"].raw == "open" or driver["useOpenKernelModules"].raw is True
    branch = int(found[0]) if (found := re.match(r"\d{3}\b", version)) else 0
    for gpu in filter(None, map(gpu_in, known_pools(scope))):
        if (gpu.capability or TURING) < TURING and (is_open or branch > _LAST_BRANCH_FOR_VOLTA):
            what = "The open kernel modules do" if is_open else f"Driver {version} does"
            message = f"{what} not support a {gpu.model}."
            yield warning(driver, message, "Use the proprietary modules of branch 580 or older.")
        elif (gpu.capability or 0) >= BLACKWELL and driver["kernelModuleType"].raw == "proprietary":
            message = f"A {gpu.model} needs the open kernel modules."
            yield warning(driver["kernelModuleType"], message, "Use open or auto.")


@rule("gpu/operator-image-incomplete", CLUSTER_POLICY)
def operator_image_incomplete(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A section of a ClusterPolicy has repository, image and version together, or none of them.

    Only the chart fills in the others. Without them the operator deploys nothing for the section.
    """
    for key, section in subject.body["spec"].entries():
        repository, image, version = (section[part] for part in ("repository", "image", "version"))
        if type(version.raw) in (int, float):
            yield error(version, "version is not a string.", "Put it in quotes.")
        elif section["enabled"].raw is False or (repository.raw and image.raw and version.raw):
            continue
        elif repository.raw or version.raw:
            message = f"{key} has only a part of repository, image and version."
            yield warning(section, message, "Give all three.")

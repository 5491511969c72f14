"""Multi-Instance GPU: profiles, the GPUs that have them, and who creates the slices."""

import re
from collections.abc import Iterator, Mapping

from rayfleet.checks.model.accessors import known_texts, labels_of
from rayfleet.checks.model.embedded import parsed_yaml
from rayfleet.checks.model.gpu.agents import (
    INSTALLERS,
    operator_settings,
)
from rayfleet.checks.model.gpu.mig import CONFIG_LABEL, mig_strategy
from rayfleet.checks.model.gpu.plugin_config import plugin_settings
from rayfleet.checks.model.kubernetes.resources import resources_of
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.conventions.labels import INSTANCE_TYPE_LABEL
from rayfleet.spec.instance_types import instance_type, is_known_type
from rayfleet.wording import listed

_RESOURCE_PREFIX = "nvidia.com/mig"
_RESOURCE = re.compile(r"nvidia\.com/mig-(?:[1-7]c\.)?[12347]g\.[0-9]+gb(?:[.-][a-z.]+)?")
_PROFILE = re.compile(r"([1-7])g\.[0-9]+gb")
_WITHOUT_MIG = re.compile(
    r"\b(?:K80|M60|V100|T4g?|A10G?|A40|L4|L40S?|GeForce|P100|A6000)\b", re.IGNORECASE
)
_MAX_SLICES = 7
_EIGHTY_GB = "1g.10gb 1g.20gb 2g.20gb 3g.40gb 4g.40gb 7g.80gb"
_PROFILES = {
    ("A100", 40): "1g.5gb 1g.10gb 2g.10gb 3g.20gb 4g.20gb 7g.40gb",
    ("A100", 80): _EIGHTY_GB,
    ("A30", 24): "1g.6gb 2g.12gb 4g.24gb",
    ("H100", 80): _EIGHTY_GB,
    ("H200", 141): "1g.18gb 1g.35gb 2g.35gb 3g.71gb 4g.71gb 7g.141gb",
}


def _model(labels: Mapping[str, str], type_name: str | None) -> tuple[str, int | None]:
    """Its name and its memory in GB, as far as they are known."""
    if type_name and is_known_type(type_name):
        machine = instance_type(type_name)
        return machine.accelerator_model or "", (machine.accelerator_memory_mib or 0) // 1024
    product = labels.get("nvidia.com/gpu.product", "")
    if found := re.search(r"\b([AH][12]00)\b.*?\b([0-9]+)GB", product):
        return found[1], int(found[2])
    return ("A30", 24) if re.search(r"\bA30\b", product) else (product, None)


def _profile_problem(labels: Mapping[str, str], type_name: str | None) -> tuple[str, str] | None:
    config = labels.get(CONFIG_LABEL, "all-disabled")
    if config == "all-disabled":
        return None
    model, memory = _model(labels, type_name)
    if _WITHOUT_MIG.search(model) or labels.get("nvidia.com/mig.capable") == "false":
        return f"{config}, and its GPU {model} has no MIG", "Use time-slicing, or A100s or H100s."
    offered = _PROFILES.get((model, memory or 0), "").split()
    wanted = _PROFILE.match(config, len("all-")) if config.startswith("all-") else None
    if wanted and offered and wanted[0] not in offered:
        return (
            f"{config}, which an {model} with {memory} GB lacks",
            f"Use {listed(offered, empty='none')}.",
        )
    return None


@rule("gpu/mig-profile-not-on-gpu", "Node", *INSTALLERS[1:], needs_others=True)
def mig_profile_not_on_gpu(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The label nvidia.com/mig.config names a profile that the node's GPU has.

    T4, A10G, L4 and L40S have no MIG, and the profiles of the others depend on their memory.
    """
    if subject.kind == "Node":
        labels = labels_of(subject)
        if problem := _profile_problem(labels, labels.get(INSTANCE_TYPE_LABEL)):
            at = subject.body["metadata"]["labels"][CONFIG_LABEL]
            yield error(at, f"{CONFIG_LABEL} is {problem[0]}.", problem[1])
    elif plugin_settings(subject) is not None:
        for pool in known_pools(scope):
            if not pool.node_names and (
                problem := _profile_problem(pool.labels, pool.instance_type)
            ):
                message = f"{CONFIG_LABEL} of {pool} is {problem[0]}."
                yield error(subject.body, message, problem[1])


@rule("gpu/mig-without-manager", *INSTALLERS[1:], needs_others=True)
def mig_without_manager(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Nodes labelled for MIG have the GPU operator's MIG manager. The plugin creates no slices."""
    if plugin_settings(subject) is None:
        return
    operators = (operator_settings(each) for each in scope.of_kind(*INSTALLERS[1:]))
    managed = any(
        each is not None and each["migManager"]["enabled"].raw is not False for each in operators
    )
    pools = [
        p for p in known_pools(scope) if p.labels.get(CONFIG_LABEL) not in (None, "all-disabled")
    ]
    if pools and not managed:
        message = f"{listed(pools)} has the label {CONFIG_LABEL}, which only a MIG manager reads."
        yield warning(subject.body, message, "Install the GPU operator with migManager enabled.")


@rule("gpu/mig-resource-name", *WORKLOAD_KINDS, needs_others=True)
def mig_resource_name(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A MIG slice is `nvidia.com/mig-<n>g.<m>gb`, a name that only the strategy `mixed` offers."""
    for resources in resources_of(subject):
        for name, at, _ in resources.limits.values():
            if not name.startswith(_RESOURCE_PREFIX):
                continue
            if not _RESOURCE.fullmatch(name):
                message = f"{name} is not the name of a MIG profile's resource."
                yield warning(at, message, "Write it as nvidia.com/mig-1g.10gb.")
            elif (found := scope.derived(mig_strategy)) and found[1] != "mixed":
                message = f"{found[0]} has the MIG strategy {found[1]}, so no node offers {name}."
                yield error(at, message, "Set the strategy to mixed, or ask for nvidia.com/gpu.")


@rule("gpu/mig-layout-too-large", "ConfigMap")
def mig_layout_too_large(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A layout for the MIG manager uses at most the 7 compute slices that a GPU has."""
    data = subject.body["data"]
    for key, text in known_texts(data).items():
        layouts = parsed_yaml(text)["mig-configs"].entries() if "mig-configs" in text else ()
        for name, layout in layouts:
            for part in layout:
                counts = ((_PROFILE.match(str(p)), n) for p, n in part["mig-devices"].entries())
                used = sum(int(found[1]) * (n.integer() or 0) for found, n in counts if found)
                if used and part["mig-enabled"].raw is False:
                    message = f"'{name}' has mig-devices with mig-enabled false, which is refused."
                    yield error(data[key], message, "Turn it on, or remove them.")
                elif used > _MAX_SLICES:
                    message = f"mig-devices of '{name}' use {used} slices of a GPU's {_MAX_SLICES}."
                    yield error(data[key], message, "Ask for fewer or smaller instances.")

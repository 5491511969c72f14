"""Network topology: workloads' settings, HyperNodes, and their discovery from labels."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.volcano.gangs import GANG_KINDS, PLAIN_KINDS, gang_of
from rayfleet.checks.model.volcano.hypernodes import HYPER_NODE, controller_config
from rayfleet.checks.model.volcano.job import job_of
from rayfleet.checks.model.volcano.scheduler import CONFIG_KINDS
from rayfleet.checks.rule import Fault, error, rule, unchecked, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import HOSTNAME_LABEL
from rayfleet.conventions.operators import CONTROLLER_CONFIG_KEY
from rayfleet.spec.problems import choices, shown

_MAX_TYPE_NAME = 20
_SELECTORS = ("exactMatch", "regexMatch", "labelMatch")
_EC2_LAYER = re.compile(r"topology\.k8s\.aws/network-node-layer-([0-9])")


def _requests(subject: Subject) -> list[Field]:
    found = [gang_of(subject).topology]
    if subject.kind in kinds.VOLCANO_JOB_KINDS:
        found += (task.spec["partitionPolicy"]["networkTopology"] for task in job_of(subject).tasks)
    elif subject.kind == kinds.POD_GROUP:
        found += (item["networkTopology"] for item in subject.body["spec"]["subGroupPolicy"])
    return [at for at in found if at]


@rule("volcano/invalid-network-topology", *kinds.VOLCANO_JOB_KINDS, kinds.POD_GROUP)
def invalid_network_topology(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A networkTopology has highestTierAllowed or highestTierName, not both.

    The webhook refuses it otherwise.
    """
    for at in _requests(subject):
        if at["highestTierAllowed"] and at["highestTierName"].raw:
            yield error(
                at, "highestTierAllowed and highestTierName exclude each other.", "Keep one."
            )


@rule("volcano/topology-without-hypernodes", *GANG_KINDS, *PLAIN_KINDS, needs_others=True)
def topology_without_hypernodes(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A hard network topology has HyperNodes at or below its highest tier.

    They are written out or discovered by the controller. Without one the gang waits for ever.
    """
    for at in _requests(subject):
        if "soft" in (at.raw, at["mode"].raw) or scope.derived(_discovers):
            continue
        tiers = scope.derived(_tiers)
        highest, name = at["highestTierAllowed"].integer(), at["highestTierName"].text()
        fix = "Add HyperNodes or networkTopologyDiscovery, or use mode: soft."
        if not tiers:
            yield unchecked(
                at, "A hard networkTopology needs HyperNodes; none is in the input.", fix
            )
        elif highest is not None and highest < (lowest := min(tier for tier, _ in tiers)):
            message = (
                f"highestTierAllowed is {highest}, and the lowest HyperNode has tier {lowest}."
            )
            yield warning(at["highestTierAllowed"], message, f"Use {lowest} or more.")
        elif name and name not in (names := sorted({n for _, n in tiers if n})):
            message = f"No HyperNode has the tierName {shown(name)} of highestTierName."
            yield warning(at["highestTierName"], message, choices(name, names) if names else fix)


def _tiers(scope: Scope) -> set[tuple[int, str | None]]:
    specs = (node.body["spec"] for node in scope.of_kind(HYPER_NODE))
    return {(spec["tier"].integer() or 0, spec["tierName"].text()) for spec in specs}


def _discovers(scope: Scope) -> bool:
    configs = (controller_config(subject).root for subject in scope.of_kind(*CONFIG_KINDS))
    return any(s["enabled"].raw is True for c in configs for s in c["networkTopologyDiscovery"])


@rule("volcano/invalid-hypernode", HYPER_NODE, needs_others=True)
def invalid_hypernode(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A HyperNode has members, each with one selector, and its child HyperNodes are a tier lower.

    Children are found only by exact name.
    """
    spec = subject.body["spec"]
    if not spec["members"].raw:
        yield error(spec["members"], "The HyperNode has no member.", "Add one.")
    for member in spec["members"]:
        selector = member["selector"]
        used = [key for key in _SELECTORS if selector[key]]
        if len(used) != 1:
            yield error(
                selector, f"A member needs exactly one of {', '.join(_SELECTORS)}.", "Keep one."
            )
        elif member["type"].raw != "HyperNode":
            continue
        elif not selector["exactMatch"]:
            yield warning(
                selector, f"{used[0]} selects only nodes, not HyperNodes.", "Use exactMatch."
            )
        elif child := scope.find(HYPER_NODE, selector["exactMatch"]["name"].text() or ""):
            own, theirs = spec["tier"].integer(), child.body["spec"]["tier"].integer()
            if own is not None and theirs is not None and theirs >= own:
                yield error(
                    member,
                    f"The member '{child.name}' has tier {theirs}, not below this HyperNode's "
                    f"{own}.",
                    "Number tiers upwards from the nodes.",
                )


@rule("volcano/invalid-topology-discovery", *CONFIG_KINDS)
def invalid_topology_discovery(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Discovery lists node labels once each, widest first, and ends with the host name.

    The controller always discards the last entry. It drops a type with a repeated label or a name
    over 20 characters, with only a log line. On EC2, layer 1 is the widest.
    """
    config = controller_config(subject)
    if config.problem:
        yield error(
            config.root, f"{CONTROLLER_CONFIG_KEY} cannot be read: {config.problem}", "Correct it."
        )
    for source in config.root["networkTopologyDiscovery"]:
        if not source["enabled"]:
            yield warning(source, "A discovery source is off unless enabled.", "Add enabled: true.")
        if source["source"].raw == "label":
            for name, levels in source["config"]["networkTopologyTypes"].entries():
                yield from _levels(name, levels)


def _levels(name: str, levels: Field) -> Iterator[Fault]:
    labels = [level["nodeLabel"].text() or "" for level in levels]
    layers = [match[1] for match in map(_EC2_LAYER.fullmatch, labels) if match]
    if len(name) > _MAX_TYPE_NAME:
        message = (
            f"The topology type {shown(name)} is over {_MAX_TYPE_NAME} characters, and is dropped."
        )
        yield error(levels, message, "Shorten it.")
    elif len(set(labels)) < len(labels):
        yield error(
            levels, f"The topology type '{name}' repeats a nodeLabel, and is dropped.", "Keep one."
        )
    elif labels and labels[-1] != HOSTNAME_LABEL:
        yield error(
            levels,
            f"The last nodeLabel of '{name}', {shown(labels[-1])}, is discarded and gives no tier.",
            f"List the widest first, and end with {HOSTNAME_LABEL}.",
        )
    elif layers != sorted(layers):
        yield error(
            levels, f"The EC2 layers of '{name}' are not widest first.", "Start with layer-1."
        )

"""Rules on EKS's node monitoring agent and node repair."""

from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import is_chart, known
from rayfleet.checks.model.aws.links import link_key, target
from rayfleet.checks.model.aws.node_groups import NodeGroup, node_group
from rayfleet.checks.model.embedded import embedded_yaml
from rayfleet.checks.model.node_matching import tolerates
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.render.aws import types
from rayfleet.render.aws.node_health import DCGM_UNREACHABLE, MONITORING_AGENT
from rayfleet.render.late import Json


@rule("aws/gpu-nodes-declared-broken", types.ADDON, HELM_RELEASE, needs_others=True)
def gpu_nodes_declared_broken(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The node monitoring agent's `dcgm-server` must tolerate the taints of the GPU nodes.

    By default it tolerates none. The agent then reports DCGMError on each such node. With node
    repair on, EKS replaces the node after ten minutes, and the next one too.
    """
    if is_chart(subject, MONITORING_AGENT):
        at = settings = subject.body["values"]
    elif known(subject.body["addonName"]) == MONITORING_AGENT:
        at = subject.body["configurationValues"]
        settings = _parsed(at)
    else:
        return
    if settings["nodeAgent"]["monitors"]["nvidia"]["enabled"].flag() is False:
        return
    tolerations = [*settings["dcgmAgent"]["tolerations"]]
    for other in _groups_of(subject, scope):
        group = node_group(other, scope)
        if not group.has_amd64_gpus:
            continue
        blocking = (t for t in group.taints if t.effect != "PreferNoSchedule")
        if taint := next((t for t in blocking if not tolerates(tolerations, t)), None):
            repaired = _is_repaired(group)
            outcome = "replaces them after ten minutes" if repaired else "cannot check their GPUs"
            yield (error if repaired else warning)(
                at,
                f"dcgm-server does not tolerate the taint {taint.key} of {other.name}, so EKS "
                f"declares its nodes broken and {outcome}.",
                "Set dcgmAgent.tolerations to [{operator: Exists}].",
            )


def _parsed(configuration: Field) -> Field:
    """EKS takes JSON or YAML."""
    if isinstance(configuration.raw, Json):
        return Field(configuration.raw.data)
    return embedded_yaml(configuration).root


def _groups_of(agent: Subject, scope: Scope) -> list[Subject]:
    """A chart names no cluster, so it is judged only where there is one."""
    by_cluster = scope.derived(_groups_by_cluster)
    if agent.kind == HELM_RELEASE:
        return next(iter(by_cluster.values())) if len(by_cluster) == 1 else []
    cluster = _cluster_of(agent, scope)
    return by_cluster.get(cluster, []) if cluster else []


def _groups_by_cluster(scope: Scope) -> dict[object, list[Subject]]:
    found: dict[object, list[Subject]] = {}
    for group in scope.of_kind(types.NODE_GROUP):
        found.setdefault(_cluster_of(group, scope), []).append(group)
    return found


def _cluster_of(subject: Subject, scope: Scope) -> object:
    name = subject.body["clusterName"]
    return target(scope, name, types.CLUSTER) or link_key(name)


def _is_repaired(group: NodeGroup) -> bool:
    config = group.body["nodeRepairConfig"]
    return bool(config["enabled"].flag()) and not any(
        one["nodeUnhealthyReason"].text() == DCGM_UNREACHABLE
        and one["repairAction"].text() == "NoAction"
        for one in config["nodeRepairConfigOverrides"]
    )

"""The colocation agent's selector, tolerations and cgroup driver, against the nodes."""

from collections.abc import Iterable, Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.node_matching import can_schedule, tolerates
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.model.volcano.pods import agent_container
from rayfleet.checks.model.volcano.scheduler import chart_values
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.conventions.labels import COLOCATION_LABEL, EVICTING_TAINT_KEY, OVERSUBSCRIPTION_LABEL
from rayfleet.render.bundle import Taint
from rayfleet.render.volcano.agent import AGENT_ENVIRONMENT

_LABELS = (COLOCATION_LABEL, OVERSUBSCRIPTION_LABEL)


def _agent_pod(subject: Subject) -> tuple[Field, Field] | None:
    """The agent's pod spec, and where its tolerations are written."""
    values = chart_values(subject)
    if values["colocation_enable"].raw is True:
        tolerations = values["agent_tolerations"]
        spec = {
            "nodeSelector": (values["agent_ns"] or values["default_ns"]).raw,
            "affinity": (values["agent_affinity"] or values["default_affinity"]).raw,
            "tolerations": tolerations.raw
            if tolerations
            else [{"key": EVICTING_TAINT_KEY, "operator": "Exists"}],
        }
        return Field(spec), tolerations
    pod = subject.body["spec"]["template"]["spec"]
    return (pod, pod["tolerations"]) if agent_container(subject) else None


@rule("volcano/agent-misses-nodes", HELM_RELEASE, kinds.DAEMON_SET, needs_others=True)
def agent_misses_nodes(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The agent can run on every node labelled for colocation, also while it is evicting.

    `agent_tolerations` replaces the chart's list and never inherits `default_tolerations`.
    `default_ns` applies to the agent unless `agent_ns` is set.
    """
    agent = _agent_pod(subject)
    if agent is None:
        return
    pod, at = agent
    if not tolerates(
        pod["tolerations"], Taint(key=EVICTING_TAINT_KEY, value="", effect="NoSchedule")
    ):
        yield warning(
            at,
            f"The agent does not tolerate its own taint {EVICTING_TAINT_KEY}, so it cannot return "
            "to a node to lift it.",
            "Add that toleration.",
        )
    for pool in known_pools(scope):
        if any(pool.labels.get(label) == "true" for label in _LABELS) and not can_schedule(
            pod, pool
        ):
            yield warning(
                at,
                f"The agent's selector or tolerations exclude {pool}, which is labelled for "
                "colocation.",
                "Tolerate its taints (agent_tolerations), and select it (agent_ns).",
            )


@rule("volcano/agent-cgroup-driver", HELM_RELEASE, kinds.DAEMON_SET, needs_others=True)
def agent_cgroup_driver(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """On Amazon Linux 2023, the agent is told that the cgroup driver is systemd.

    It looks for the kubelet's configuration where that system has none, assumes cgroupfs, and then
    misses every pod's cgroup. This is deduced from the agent's source, not seen on a node.
    """
    container = agent_container(subject)
    if _agent_pod(subject) is None or _driver_in([container]):
        return
    environment = scope.find("ConfigMap", AGENT_ENVIRONMENT, subject.namespace)
    if not container and environment and environment.body["data"]["CGROUP_DRIVER"]:
        return
    for daemon in scope.of_kind(kinds.DAEMON_SET) if not container else ():
        containers = daemon.body["spec"]["template"]["spec"]["containers"]
        if daemon.name == f"{subject.name}-agent" and _driver_in(containers):
            return
    systems = (node.body["status"]["nodeInfo"]["osImage"].raw for node in scope.of_kind("Node"))
    on_aws = any(pool.instance_type for pool in scope.pools)
    if on_aws or any("Amazon Linux 2023" in str(system) for system in systems):
        yield warning(
            container or chart_values(subject)["colocation_enable"],
            "On Amazon Linux 2023 the agent is likely to take the cgroup driver for cgroupfs.",
            "Set CGROUP_DRIVER=systemd in its container; the chart has no value for that.",
        )


def _driver_in(containers: Iterable[Field]) -> bool:
    return any(v["name"].raw == "CGROUP_DRIVER" for c in containers for v in c["env"])

"""The placement of GPU agents: each GPU node needs exactly one of each."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.kinds import EC2_NODE_CLASS
from rayfleet.checks.model.accessors import namespace_of
from rayfleet.checks.model.gpu.agents import (
    DISCOVERY,
    EXPORTER,
    INSTALLERS,
    PLUGIN,
    Agent,
    agents,
    agents_of,
    is_essential,
    is_gpu_pool,
    is_on_eks,
    operator_settings,
    serves,
)
from rayfleet.checks.model.kubernetes.pod_security import enforced_level
from rayfleet.checks.model.node_matching import Obstacle, can_schedule, obstacles
from rayfleet.checks.model.nodes import Pool, known_pools
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.conventions.labels import GPU_PRESENT_LABEL, POD_SECURITY_LABEL
from rayfleet.wording import listed

_CONSEQUENCES = {
    PLUGIN: "no GPUs are offered there",
    EXPORTER: "there are no GPU metrics from there",
    DISCOVERY: "no GPU labels are set there",
}


def _own(subject: Subject, scope: Scope) -> list[Agent]:
    return [] if subject.implied else [a for a in scope.derived(agents) if a.owner is subject]


def _is_reached(scope: Scope, role: str, pool: Pool) -> bool:
    return any(can_schedule(one.spec, pool) for one in scope.derived(agents) if one.role == role)


def _gpu_pools_for(scope: Scope, agent_spec: Field) -> list[Pool]:
    pools = filter(is_gpu_pool, known_pools(scope))
    return [pool for pool in pools if not obstacles(agent_spec, pool)]


def _blocking(agent_spec: Field, pool: Pool) -> list[Obstacle]:
    return [obstacle for obstacle in obstacles(agent_spec, pool) if obstacle.certain]


def _worded(found: list[Obstacle]) -> str:
    return " and ".join(
        f"does not tolerate the taint {o.text}" if o.kind == "taint" else f"needs {o.text}"
        for o in found
    )


def _fix(found: list[Obstacle]) -> str:
    if all(obstacle.kind == "taint" for obstacle in found):
        return "Add a toleration for it; none is added to a pod that requests no GPU."
    return f"Label the nodes to match, as with {GPU_PRESENT_LABEL}=true, or change the selector."


@rule("gpu/agent-misses-gpu-nodes", *INSTALLERS, needs_others=True)
def agent_misses_gpu_nodes(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The device plugin, the exporter, feature discovery and node drivers reach every GPU node.

    A DaemonSet that lands nowhere is reported as ready. The exporter's chart tolerates no GPU
    taint, and the plugin's needs a label that few nodes have by themselves.
    """
    for agent in _own(subject, scope):
        pools = [pool for pool in known_pools(scope) if serves(agent, pool)]
        missed = [pool for pool in pools if not scope.derived(_is_reached, agent.role, pool)]
        nowhere = is_essential(agent) and len(missed) == len(pools)
        for pool in missed:
            found = _blocking(agent.spec, pool)
            # Some node images bring their own plugin, and a selector is how one leaves them out.
            deliberate = any(obstacle.kind == "selector" for obstacle in found)
            if deliberate and not nowhere and agent.role != EXPORTER:
                continue
            consequence = _CONSEQUENCES.get(agent.role, "it does not run there")
            yield (error if nowhere else warning)(
                agent.at[found[0].path[0]],
                f"The {agent.role} misses {pool}, with GPUs: it {_worded(found)}, so "
                f"{consequence}.",
                _fix(found),
            )


@rule(
    "gpu/daemon-set-lands-nowhere",
    kinds.DAEMON_SET,
    needs_others=True,
    superseded_by=("gpu/agent-misses-gpu-nodes",),
)
def daemon_set_lands_nowhere(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A DaemonSet can land on some node. One that cannot has zero pods and looks healthy."""
    pools, spec = known_pools(scope), subject.body["spec"]["template"]["spec"]
    essential = filter(is_essential, agents_of(subject))
    if subject.implied or not pools or any(serves(one, p) for one in essential for p in pools):
        return
    reasons = {pool: _blocking(spec, pool) for pool in pools}
    if all(reasons.values()):
        pool = min(pools, key=lambda each: sum(o.kind == "selector" for o in reasons[each]))
        message = f"It gets no pod on any node. For {pool} it {_worded(reasons[pool])}."
        fix = "Correct its selector or its tolerations."
        yield warning(spec[reasons[pool][0].path[0]], message, fix)


@rule("gpu/exporter-on-cpu-nodes", *INSTALLERS, needs_others=True)
def exporter_on_cpu_nodes(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """dcgm-exporter runs only on GPU nodes. Elsewhere it finds no driver and crashes in a loop."""
    for agent in _own(subject, scope) if operator_settings(subject) is None else ():
        others = (pool for pool in known_pools(scope) if not is_gpu_pool(pool))
        landed = [pool for pool in others if not obstacles(agent.spec, pool)]
        if agent.role == EXPORTER and landed:
            yield warning(
                agent.at["nodeSelector"],
                f"The exporter also lands on {listed(landed)}, with no NVIDIA GPU, and crashes.",
                f"Set nodeSelector to {GPU_PRESENT_LABEL}: 'true'.",
            )


@rule("gpu/agent-installed-twice", *INSTALLERS, needs_others=True)
def agent_installed_twice(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A GPU node gets one device plugin and one exporter.

    The GPU operator brings both. Two plugins take the resource from each other as they restart.
    """
    pools = [pool for pool in known_pools(scope) if is_gpu_pool(pool)]
    for agent in _own(subject, scope):
        if agent.role not in (PLUGIN, EXPORTER) or operator_settings(subject) is not None:
            continue
        for other in scope.derived(agents):
            if other.role != agent.role or str(other.owner) == str(subject):
                continue
            own = scope.derived(_gpu_pools_for, agent.spec)
            shared = [pool for pool in own if not obstacles(other.spec, pool)]
            if shared or (not pools and operator_settings(other.owner) is not None):
                where = listed(shared) if shared else "the GPU nodes"
                message = f"{other.owner} also puts a {agent.role} on {where}."
                yield warning(agent.at, message, "Keep one, or give them different nodes.")
                break


@rule("gpu/second-driver", *INSTALLERS[1:], needs_others=True)
def second_driver(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """On EKS the GPU operator installs no driver or toolkit, since the NVIDIA images have both."""
    settings = operator_settings(subject)
    if settings is None:
        return
    terms = (
        t for one in scope.of_kind(EC2_NODE_CLASS) for t in one.body["spec"]["amiSelectorTerms"]
    )
    if not (is_on_eks(scope) or any(term["alias"] for term in terms)):
        return
    if on := [key for key in ("driver", "toolkit") if settings[key]["enabled"].flag() is not False]:
        message = f"The operator installs its {' and '.join(on)} over that of EKS's NVIDIA images."
        yield warning(settings[on[0]], message, "Set driver.enabled and toolkit.enabled to false.")


@rule("gpu/namespace-not-privileged", HELM_RELEASE, needs_others=True)
def namespace_not_privileged(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """NVIDIA's charts go to a namespace that allows hostPath volumes."""
    level = enforced_level(scope, namespace_of(subject))
    if level and agents_of(subject):
        yield error(
            subject.body["chart"],
            f"Namespace {namespace_of(subject)} enforces PodSecurity {level}, which forbids this "
            "chart's hostPath volumes, so its DaemonSet gets no pods.",
            f"Use a namespace with {POD_SECURITY_LABEL}: privileged.",
        )

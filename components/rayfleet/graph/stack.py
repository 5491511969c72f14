"""The graph of a whole stack, or of a team's own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rayfleet.graph import primitives
from rayfleet.graph.cluster import ClusterNodes
from rayfleet.graph.cluster_view import ClusterView, cluster_views
from rayfleet.graph.facts import stack_facts
from rayfleet.graph.fleet import FleetNodes
from rayfleet.graph.fleet_view import fleet_view
from rayfleet.graph.infrastructure import Infrastructure, existing_provider
from rayfleet.graph.kueue import kueue_problems
from rayfleet.graph.manifests import manifest_nodes
from rayfleet.graph.monitoring import monitoring_nodes
from rayfleet.graph.monitoring_view import MonitoringView
from rayfleet.graph.namespaces import hand_back_problems
from rayfleet.graph.node import Dependency, Graph, Node, nested, present
from rayfleet.graph.storage import reach_problems
from rayfleet.graph.workloads import StackOutput, workloads_in
from rayfleet.render.aws.address_plan import address_problems
from rayfleet.render.aws.bootstrap import BOOTSTRAP
from rayfleet.render.bundle import ClusterBundle
from rayfleet.render.components import aws as render
from rayfleet.render.karmada.peering import peered_members
from rayfleet.render.node_terms import is_system_pool
from rayfleet.spec.aws.bootstrap import BootstrapSpec
from rayfleet.spec.cluster import ClusterSpec, ExistingClusterSpec
from rayfleet.spec.problems import Problem, SpecError
from rayfleet.spec.stack import StackSpec
from rayfleet.spec.teams.own_stack import Tenancy


def stack_graph(stack: StackSpec) -> Graph:
    """Raises SpecError on contradictions between the parts of the stack."""
    if stack.bootstrap:
        return _bootstrap_graph(stack.bootstrap)
    views = _checked_views(stack)
    guard = primitives.stack_guard(stack_facts(stack, views))
    karmada = fleet_view(stack, views)
    bases = _infrastructures(stack, views, guard)
    clusters = {view.name: ClusterNodes(view, bases[view.name]) for view in views}
    fleet = FleetNodes(karmada, clusters) if karmada else None
    monitoring = monitoring_nodes(MonitoringView(stack, views, karmada), clusters)
    entries = manifest_nodes(stack.manifests, clusters, monitoring, fleet)

    nodes: list[Node] = [guard]
    outputs: list[StackOutput] = []
    for name, cluster in clusters.items():
        base, view = cluster.infrastructure, cluster.view
        nodes += base.nodes()
        nodes += cluster.platform_nodes()
        outputs += base.outputs()
        own = [entries[key] for key, entry in view.manifests.items() if not entry.placement]
        nodes += own
        shared: list[Dependency] = [one.output("prerequisites") for one in own]
        shared += fleet.queues_on(name) if fleet else []
        for workload in workloads_in(view.ray, view.volcano):
            if not workload.spec.placement:
                depends_on = [*cluster.needs(workload), *shared]
                depends_on += workload.hosts_in(nodes, base.provider)
                nodes.append(node := workload.node(view.platform, base.provider, depends_on))
                outputs += workload.outputs(node)
        for section, one in (("monitoring", monitoring.get(name)), ("ingress", cluster.ingress)):
            nodes += present(one)
            if one and one.type != primitives.EXTERNAL:
                outputs.append(((section, name), one.output("access")))
    if fleet:
        nodes += fleet.nodes()
        nodes += (node for key, node in entries.items() if stack.manifests[key].placement)
        outputs += fleet.outputs()
    return Graph(nodes, nested(outputs), [_empty_bundle(view) for view in views])


def team_graph(stack: StackSpec, tenancy: Tenancy) -> Graph:
    """The workloads of `stack`, which is the platform's spec with only the team's workloads."""
    views = [view for view in _checked_views(stack) if view.name in tenancy.connections]
    nodes: list[Node] = []
    outputs: list[StackOutput] = []
    for view in views:
        connection = _team_connection(view.spec, tenancy.connections[view.name], tenancy.stack)
        nodes.append(provider := existing_provider(view, connection))
        for workload in workloads_in(view.ray, view.volcano):
            hosts = workload.hosts_in(nodes, provider)
            nodes.append(node := workload.node(view.platform, provider, hosts))
            outputs += workload.outputs(node)
    return Graph(nodes, nested(outputs), [_empty_bundle(view) for view in views])


def _infrastructures(
    stack: StackSpec, views: Sequence[ClusterView], guard: Node
) -> dict[str, Infrastructure]:
    bases = {view.name: Infrastructure(view, guard) for view in views}
    if (fleet := stack.karmada) and fleet.host:
        for name in peered_members(stack):
            is_pushed = fleet.members[name].mode == "push"
            bases[name] = replace(bases[name], host=bases[fleet.host], host_calls_api=is_pushed)
    return bases


def _bootstrap_graph(spec: BootstrapSpec) -> Graph:
    provider = primitives.aws_provider(spec.region)
    node = Node(
        "Bootstrap", BOOTSTRAP, {"spec": spec}, render.bootstrap, provider, (), (BOOTSTRAP,)
    )
    return Graph([node], node.output("outputs"))


def _checked_views(stack: StackSpec) -> Sequence[ClusterView]:
    views = cluster_views(stack)
    problems = [*address_problems(stack.clusters), *kueue_problems(views)]
    for view in views:
        problems += (*_system_pool_problems(view), *reach_problems(view), *hand_back_problems(view))
    if fleet := fleet_view(stack, views):
        problems += fleet.problems()
    problems += MonitoringView(stack, views, fleet).problems()
    if problems:
        raise SpecError(problems)
    return views


def _system_pool_problems(view: ClusterView) -> Iterator[Problem]:
    if view.spec.eks and not any(map(is_system_pool, view.platform.pools.values())):
        yield Problem(
            (*view.origin, "nodePools"),
            "No pool without taints has a min of 1 or more, so DNS, the autoscaler and the "
            "operators would have no node to start on.",
            "Add one, such as `system: {instanceType: m7i.xlarge, min: 2, max: 3}`.",
        )


def _empty_bundle(view: ClusterView) -> ClusterBundle:
    pools = tuple(view.platform.pools.values())
    version = view.spec.kubernetes_version
    return ClusterBundle(name=view.name, nodes=pools, kubernetes_version=version)


def _team_connection(
    cluster: ClusterSpec, own: ExistingClusterSpec, platform: str
) -> ExistingClusterSpec:
    """Always uses the caller's credentials: the kubeconfig of an EKS cluster holds none."""
    theirs = cluster.existing
    if own.context or (theirs and not theirs.stack):
        context = own.context or (theirs.context if theirs else None)
        return ExistingClusterSpec(context=context, kubeconfig=own.kubeconfig)
    source = theirs.stack if theirs and theirs.stack else platform
    if "/" not in source and platform.count("/") == 2:
        source = f"{platform.rpartition('/')[0]}/{source}"
    return ExistingClusterSpec(stack=source)

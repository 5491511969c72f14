"""The facts about a cluster that its workloads' pods and network policies depend on."""

from ipaddress import ip_network

from rayfleet.conventions.labels import POD_SECURITY_LABEL
from rayfleet.render.aws.layout import EKS_SERVICE_RANGES, service_range
from rayfleet.render.pod_specs import map_at
from rayfleet.spec.cluster import ClusterSpec
from rayfleet.spec.stack import StackSpec
from rayfleet.spec.teams.section import teams_on


def restricted_namespaces(stack: StackSpec, cluster: str) -> tuple[str, ...]:
    levels = {t.namespace_of(name): t.pod_security for name, t in teams_on(stack, cluster).items()}
    labels = {
        name: spec.labels | map_at(spec.patch, "metadata", "labels")
        for name, spec in stack.clusters[cluster].namespaces.items()
    }
    return tuple(
        name
        for name in sorted({*levels, *labels})
        if labels.get(name, {}).get(POD_SECURITY_LABEL, levels.get(name)) == "restricted"
    )


def api_service_addresses(name: str, cluster: ClusterSpec) -> tuple[str, ...]:
    """The Service `kubernetes` has the first address of the cluster's service range."""
    ranges: tuple[str, ...] = ()
    if cluster.eks:
        ranges = (service_range(name, cluster.eks),)
    elif cluster.existing and cluster.existing.service_cidr:
        ranges = (cluster.existing.service_cidr,)
    elif cluster.aws or cluster.has_own_nodes:
        ranges = EKS_SERVICE_RANGES
    return tuple(str(ip_network(cidr).network_address + 1) for cidr in ranges)

"""The AWS objects that get another Pulumi name when they move within the stack file."""

from collections.abc import Iterator

from rayfleet.graph.cluster_view import ClusterView
from rayfleet.render.aws.layout import vpc_range
from rayfleet.render.karmada.peering import peered_members
from rayfleet.spec.stack import StackSpec


def aws_owners(stack: StackSpec, view: ClusterView) -> Iterator[tuple[str, str]]:
    """Each object of a cluster, in words, with the part of the stack file that asks for it."""
    for team in view.teams.values() if view.spec.aws else ():
        yield from ((f"the access entry of {arn}", "a team") for arn in team.members.roles)
    for name, store in view.new_stores.items():
        if store.s3:
            yield f"the bucket {store.s3.bucket}", f"store {name}"
    if eks := view.spec.eks:
        for arn in (*eks.admin_roles, *eks.viewer_roles, *eks.preview_roles):
            yield f"the access entry of {arn}", "the cluster's roles"
        for name, peer in eks.network.peers.items():
            yield f"the peering with {peer.vpc_id}", f"peer {name}"
        ranges = dict.fromkeys(eks.endpoint.private_from, "privateFrom")
        ranges |= dict.fromkeys(_calling_hosts(stack, view.name), "the fleet's peering")
        yield from ((f"the API rule for {cidr}", owner) for cidr, owner in ranges.items())


def _calling_hosts(stack: StackSpec, name: str) -> list[str]:
    fleet = stack.karmada
    if not (fleet and fleet.host and name in peered_members(stack)):
        return []
    host = stack.clusters[fleet.host].eks
    return [vpc_range(fleet.host, host)] if host and fleet.members[name].mode == "push" else []

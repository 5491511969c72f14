"""Edits of a deployed EKS cluster that AWS would refuse half-way, or that would ruin it."""

from collections.abc import Iterator

from rayfleet.graph.facts import ClusterFacts

# By the first words of an object's name in `ClusterFacts.aws_owners`.
_WAYS_TO_MOVE = {
    "the access entry": "Remove the role in one deploy, and add it in the next.",
    "the API rule": "Write the range under privateFrom as its two halves, in a deploy of its own.",
    "the bucket": "Keep the store's name.",
    "the peering": "Keep the peer's name.",
}


def control_plane_problems(was: ClusterFacts, now: ClusterFacts) -> Iterator[str]:
    """Only for a cluster that is known to exist as `was` describes it."""
    if was.vpc and now.vpc and was.vpc != now.vpc:
        yield (
            f"EKS cannot move a cluster from the VPC {was.vpc} to {now.vpc}, so the deploy would "
            "fail half-way. Keep the network, or change eks.name too, which makes a new cluster."
        )
    elif now.zones and (dropped := sorted(set(was.zones) - set(now.zones))):
        yield (
            f"The control plane was created in {', '.join(was.zones)}, and EKS cannot take it out "
            f"of a zone. The deploy would delete its subnet in {', '.join(dropped)}. Keep that in "
            "eks.zones, and move pools out of it with their own zones."
        )
    if was.key and now.key and was.key != now.key:
        yield (
            f"The cluster's data is encrypted with {was.key}, and EKS cannot change to {now.key}. "
            "The cluster would go on using the old key, and be lost when that is deleted. Keep "
            "eks.kmsKeyArn as it was, or change eks.name too, which makes a new cluster."
        )


def moved_object_problems(was: ClusterFacts, now: ClusterFacts) -> Iterator[str]:
    """Pulumi creates the new resource before it deletes the old, and AWS allows only one."""
    for name, owner in sorted(now.aws_owners.items()):
        if (before := was.aws_owners.get(name, owner)) != owner:
            fix = next(fix for start, fix in _WAYS_TO_MOVE.items() if name.startswith(start))
            yield (
                f"{name} would move from {before} to {owner}, and AWS refuses to create it while "
                f"the old one is there. {fix}"
            )

"""The most that node groups and NodePools can hold or cost."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from math import inf
from typing import NamedTuple

from rayfleet.checks.field import UnknownValueError
from rayfleet.checks.model.aws.node_groups import node_group
from rayfleet.checks.model.karpenter.node_pool import NodePool, node_pools
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.aws import types
from rayfleet.render.karpenter.shapes import most_under_limits
from rayfleet.spec.instance_types import InstanceType, instance_type, is_known_type

Figure = Callable[[InstanceType], float | None]


class Term(NamedTuple):
    name: str
    subject: Subject | None
    amount: float | None
    """None if it is not known."""
    arithmetic: str = ""


def terms_of(scope: Scope, figure: Figure) -> Iterator[Term]:
    """Node groups are in a region's scope and NodePools in a cluster's. There, the stack's other
    pools stand for the node groups."""
    groups = scope.of_kind(types.NODE_GROUP)
    for subject in groups:
        group = node_group(subject, scope)
        try:
            is_whole = len(group.machines) == len(group.type_names)
            nodes, machines = group.size("max"), group.machines if is_whole else []
        except UnknownValueError:
            nodes, machines = None, []
        yield _of_identical_nodes(subject.name, subject, nodes, machines, figure)
    for subject, pool in scope.derived(node_pools).items():
        try:
            yield _of_node_pool(pool, figure)
        except UnknownValueError:
            yield Term(subject.name, subject, None)
    for shape in () if groups else scope.pools:
        name = shape.instance_type or ""
        if shape.all_labels_known and not shape.node_pool and is_known_type(name):
            machines = [instance_type(name)]
            yield _of_identical_nodes(shape.pool, None, shape.max_count, machines, figure)


def _of_identical_nodes(
    name: str,
    subject: Subject | None,
    nodes: int | None,
    machines: Sequence[InstanceType],
    figure: Figure,
) -> Term:
    figures = [figure(machine) for machine in machines]
    if not figures or None in figures or nodes is None:
        return Term(name, subject, None)
    each = max(one or 0 for one in figures)
    return Term(name, subject, nodes * each, f"{nodes} x {each:,.0f}")


def _of_node_pool(pool: NodePool, figure: Figure) -> Term:
    name, subject = pool.subject.name, pool.subject
    figures = {machine: figure(machine) for machine in pool.for_their_devices}
    known: Mapping[InstanceType, float] = {m: f for m, f in figures.items() if f is not None}
    if not pool.is_on_ec2 or pool.unknown_types or (figures and not known):
        return Term(name, subject, None)
    most = most_under_limits({m: Fraction(f) for m, f in known.items()}, pool.limits)
    if most is None:
        return Term(name, subject, inf, "no limit")
    return Term(name, subject, float(most), f"{float(most):,.0f}")

"""Ceilings on a stack's nodes, GPUs and monthly cost."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from math import inf

from rayfleet.checks import kinds
from rayfleet.checks.model.aws.ceilings import Term, terms_of
from rayfleet.checks.model.karpenter.node_pool import node_pool
from rayfleet.checks.rule import Fault, error, rule, unchecked
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.aws import types
from rayfleet.spec.prices import HOURS_IN_A_MONTH
from rayfleet.wording import listed

_TYPES_RULE = "aws/instance-type-not-allowed"


@rule(
    _TYPES_RULE,
    types.NODE_GROUP,
    types.LAUNCH_TEMPLATE,
    "aws:ec2/instance:Instance",
    kinds.NODE_POOL,
    pack="production",
    defaults={"patterns": ["[cmri]*", "[gp]*", "inf*", "trn*"]},
)
def instance_type_not_allowed(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Instance types must match one of `patterns`, such as `g6.*`.

    The default leaves out burstable types, which slow down when their credits run out.
    """
    patterns = scope.settings[_TYPES_RULE]["patterns"]
    if subject.kind == kinds.NODE_POOL:
        pool = node_pool(subject, scope)
        names = (
            *(machine.name for machine in pool.launchable),
            *pool.unknown_types * pool.is_on_ec2,
        )
        if others := [n for n in names if not any(fnmatchcase(n, p) for p in patterns)]:
            message = f"The NodePool can launch {listed(others, 4)}, which is not allowed."
            yield error(pool.node["requirements"], message, f"Keep to: {', '.join(patterns)}.")
    for item in (*subject.body["instanceTypes"], subject.body["instanceType"]):
        name = item.text()
        if name and not any(fnmatchcase(name, pattern) for pattern in patterns):
            yield error(item, f"{name} is not allowed.", f"Use one of: {', '.join(patterns)}.")


def _faults(
    terms: Sequence[Term], subject: Subject, ceiling: float, unit: str, missing: str
) -> Iterator[Fault]:
    """Of a sum over all pools at their maximum. The excess is reported on the largest of them."""
    body, is_group = subject.body, subject.kind == types.NODE_GROUP
    if any(term.subject is subject and term.amount is None for term in terms):
        message = f"The group's {missing} is not known, so it is left out of the total."
        at = body["instanceTypes"] if is_group else body["spec"]
        yield unchecked(at, message, "Count it yourself.")
    counted = [term for term in terms if term.amount]
    amount = sum(term.amount or 0 for term in counted)
    own = (term for term in counted if term.subject and not term.subject.implied)
    largest = max(own, key=lambda term: term.amount or 0, default=None)
    if largest and largest.subject is subject and amount > ceiling:
        arithmetic = " + ".join(f"{term.arithmetic} ({term.name})" for term in counted)
        total = "any number of" if amount == inf else f"{amount:,.0f}"
        yield error(
            body["scalingConfig"]["maxSize"] if is_group else body["spec"]["limits"],
            f"At their maximum the groups come to {arithmetic} = {total} {unit}, above "
            f"the ceiling of {ceiling:,.0f}.",
            f"Lower a maxSize{'' if is_group else ' or the limits'}, or raise the ceiling.",
        )


def _gpus(scope: Scope) -> list[Term]:
    return list(terms_of(scope, lambda machine: machine.accelerator_count))


def _monthly_cost(scope: Scope) -> list[Term]:
    return list(terms_of(scope, lambda m: m.usd_per_hour and m.usd_per_hour * HOURS_IN_A_MONTH))


@rule(
    "aws/too-many-gpus",
    types.NODE_GROUP,
    kinds.NODE_POOL,
    needs_others=True,
    pack="production",
    defaults={"maxGpus": 256},
)
def too_many_gpus(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A region's node groups at their maximum must hold no more than `maxGpus` accelerators.

    A mistyped maximum is otherwise found on the bill. A cluster's NodePools count at their limits,
    together with its node groups.
    """
    ceiling = scope.settings["aws/too-many-gpus"]["maxGpus"]
    return _faults(scope.derived(_gpus), subject, ceiling, "GPUs", "number of GPUs")


@rule(
    "aws/cost-above-ceiling",
    types.NODE_GROUP,
    kinds.NODE_POOL,
    needs_others=True,
    pack="production",
    defaults={"maxMonthlyUsd": 250_000},
)
def cost_above_ceiling(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A region's node groups at their maximum must cost no more than `maxMonthlyUsd`.

    It counts instances alone, for 730 hours at us-east-1's on-demand list price, also for spot
    and reserved groups. A type with no price is unchecked, never free. A cluster's NodePools
    count with the dearest mix of types that their limits allow, together with its node groups.
    """
    ceiling = scope.settings["aws/cost-above-ceiling"]["maxMonthlyUsd"]
    return _faults(scope.derived(_monthly_cost), subject, ceiling, "USD a month", "price")

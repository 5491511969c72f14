"""Ceilings on a stack's nodes, GPUs and monthly cost."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from rayfleet.checks.field import UnknownValueError
from rayfleet.checks.model.aws.node_groups import node_group
from rayfleet.checks.rule import Fault, error, rule, unchecked
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.aws import types
from rayfleet.spec.prices import HOURS_IN_A_MONTH

_TYPES_RULE = "aws/instance-type-not-allowed"


@rule(
    _TYPES_RULE,
    types.NODE_GROUP,
    types.LAUNCH_TEMPLATE,
    "aws:ec2/instance:Instance",
    pack="production",
    defaults={"patterns": ["[cmri]*", "[gp]*", "inf*", "trn*"]},
)
def instance_type_not_allowed(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Instance types must match one of `patterns`, such as `g6.*`.

    The default leaves out burstable types, which slow down when their credits run out.
    """
    patterns = scope.settings[_TYPES_RULE]["patterns"]
    for item in (*subject.body["instanceTypes"], subject.body["instanceType"]):
        name = item.text()
        if name and not any(fnmatchcase(name, pattern) for pattern in patterns):
            yield error(item, f"{name} is not allowed.", f"Use one of: {', '.join(patterns)}.")


@dataclass
class _Total:
    """A sum over all node groups at their maximum, each as its largest type."""

    terms: dict[Subject, tuple[int, float]] = field(default_factory=dict)
    unknown: set[Subject] = field(default_factory=set)
    amount: float = 0
    largest: Subject | None = None

    def faults(self, subject: Subject, ceiling: float, unit: str, missing: str) -> Iterator[Fault]:
        if subject in self.unknown:
            message = f"The group's {missing} is not known, so it is left out of the total."
            yield unchecked(subject.body["instanceTypes"], message, "Count it yourself.")
        if subject is self.largest and self.amount > ceiling:
            terms = " + ".join(
                f"{n} x {each:,.0f} ({g.name})" for g, (n, each) in self.terms.items()
            )
            yield error(
                subject.body["scalingConfig"]["maxSize"],
                f"At their maximum the groups come to {terms} = {self.amount:,.0f} {unit}, above "
                f"the ceiling of {ceiling:,.0f}.",
                "Lower a maxSize, or raise the ceiling.",
            )


def _total(scope: Scope, attribute: str, factor: int = 1) -> _Total:
    total = _Total()
    for subject in scope.of_kind(types.NODE_GROUP):
        group = node_group(subject, scope)
        try:
            amounts, most = [getattr(m, attribute) for m in group.machines], group.size("max")
            complete = amounts and len(amounts) == len(group.type_names) and None not in amounts
        except UnknownValueError:
            complete = False
        if not complete or most is None:
            total.unknown.add(subject)
        elif max(amounts):
            total.terms[subject] = most, factor * max(amounts)
    products = {subject: nodes * each for subject, (nodes, each) in total.terms.items()}
    total.amount = sum(products.values())
    total.largest = max(products, key=products.__getitem__, default=None)
    return total


def _gpus(scope: Scope) -> _Total:
    return _total(scope, "accelerator_count")


def _monthly_cost(scope: Scope) -> _Total:
    return _total(scope, "usd_per_hour", HOURS_IN_A_MONTH)


@rule(
    "aws/too-many-gpus",
    types.NODE_GROUP,
    needs_others=True,
    pack="production",
    defaults={"maxGpus": 256},
)
def too_many_gpus(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A region's node groups at their maximum must hold no more than `maxGpus` accelerators.

    A mistyped maximum is otherwise found on the bill.
    """
    ceiling = scope.settings["aws/too-many-gpus"]["maxGpus"]
    return scope.derived(_gpus).faults(subject, ceiling, "GPUs", "number of GPUs")


@rule(
    "aws/cost-above-ceiling",
    types.NODE_GROUP,
    needs_others=True,
    pack="production",
    defaults={"maxMonthlyUsd": 250_000},
)
def cost_above_ceiling(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A region's node groups at their maximum must cost no more than `maxMonthlyUsd`.

    It counts instances alone, for 730 hours at us-east-1's on-demand list price, also for spot
    and reserved groups. A type with no price is unchecked, never free.
    """
    ceiling = scope.settings["aws/cost-above-ceiling"]["maxMonthlyUsd"]
    return scope.derived(_monthly_cost).faults(subject, ceiling, "USD a month", "price")

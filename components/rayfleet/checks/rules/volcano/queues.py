"""The validation that Volcano's webhook applies to queues."""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction

from rayfleet.checks import kinds
from rayfleet.checks.faults.queues import absent_queue
from rayfleet.checks.field import Field
from rayfleet.checks.model.volcano.queue_tree import (
    BUILT_IN,
    MAX_DEPTH,
    ROOT,
    amounts,
    ancestors,
    children_in,
    parent_of,
)
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.problems import nearest, shown
from rayfleet.spec.quantity import format_quantity

_HIERARCHY, _WEIGHTS = "volcano.sh/hierarchy", "volcano.sh/hierarchy-weights"
_NATIVE = ("cpu", "memory", "pods", "ephemeral-storage")
_MEANT = {"mem": "memory", "gpu": "nvidia.com/gpu", "gpus": "nvidia.com/gpu"}


def _maps(queue: Subject) -> dict[str, Field]:
    spec = queue.body["spec"]
    return {
        "capability": spec["capability"],
        "deserved": spec["deserved"],
        "guarantee": spec["guarantee"]["resource"],
    }


@rule("volcano/invalid-queue-amount", kinds.QUEUE)
def invalid_queue_amount(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A queue's amounts are not negative, and devices are whole numbers.

    The webhook refuses the queue otherwise.
    """
    for key, resources in _maps(subject).items():
        for name, amount in amounts(resources).items():
            is_device = "/" in name and "kubernetes.io/" not in name
            if amount < 0 or (is_device and amount.denominator != 1):
                yield error(
                    resources[name],
                    f"{key} has {resources[name].raw} of {name}.",
                    "Use a whole number of 0 or more." if is_device else "Use 0 or more.",
                )


@rule("volcano/unknown-queue-resource", kinds.QUEUE)
def unknown_queue_resource(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A queue names resources as pods do.

    `mem`, `gpu` or a quota's `requests.cpu` is accepted and limits nothing.
    """
    for key, resources in _maps(subject).items():
        for name, at in resources.entries():
            plain = name.removeprefix("requests.").removeprefix("limits.")
            if plain == name and (name in _NATIVE or "/" in name or name.startswith("hugepages-")):
                continue
            meant = plain if "/" in plain else _MEANT.get(plain.lower()) or nearest(plain, _NATIVE)
            yield warning(
                at,
                f"No pod asks for {shown(name)}, so this {key} has no effect.",
                f"Write {meant}." if meant else "Use the name from the pods' requests.",
            )


@rule("volcano/queue-amounts-out-of-order", kinds.QUEUE)
def queue_amounts_out_of_order(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """guarantee <= deserved <= capability, for each resource.

    A guaranteed resource must be in `deserved` too, even under `proportion`. The webhook refuses
    the queue otherwise.
    """
    maps = _maps(subject)
    capability, deserved, guarantee = map(amounts, maps.values())
    for name, amount in guarantee.items():
        if name not in deserved or deserved[name] < amount:
            cap = f" (capability {maps['capability'][name].raw})" if name in capability else ""
            stated = maps["deserved"][name].raw if name in deserved else "not set"
            yield error(
                maps["guarantee"][name],
                f"guarantee of {name} is {maps['guarantee'][name].raw} and deserved is "
                f"{stated}{cap}.",
                "Keep guarantee <= deserved <= capability.",
            )
    for name, amount in deserved.items():
        if amount > capability.get(name, amount):
            yield error(
                maps["deserved"][name],
                f"deserved of {name} is {maps['deserved'][name].raw}, above the capability of "
                f"{maps['capability'][name].raw}.",
                "Keep guarantee <= deserved <= capability.",
            )


@rule("volcano/invalid-queue-parent", kinds.QUEUE, needs_others=True)
def invalid_queue_parent(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A queue's parent exists, is not the queue itself, and is at most 4 levels below the root.

    The webhook refuses the queue otherwise.
    """
    at, parent = subject.body["spec"]["parent"], parent_of(subject)
    if parent is None:
        return
    above = ancestors(subject, scope)
    if any(queue.name == subject.name for queue in above):
        yield error(
            at, f"The queue is its own ancestor through the parent '{parent}'.", "Break the cycle."
        )
    elif len(above) >= MAX_DEPTH:
        yield error(at, f"The queue's depth is over {MAX_DEPTH}.", "Give it a higher parent.")
    elif not above and parent not in BUILT_IN:
        yield absent_queue(at, parent, scope)


@rule("volcano/capability-above-parent", kinds.QUEUE, needs_others=True)
def capability_above_parent(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A queue's capability is within that of the nearest ancestor that limits the resource.

    The webhook refuses the queue otherwise.
    """
    resources = subject.body["spec"]["capability"]
    above = ancestors(subject, scope)
    for name, amount in amounts(resources).items() if above else ():
        limits = ((queue, queue.body["spec"]["capability"][name]) for queue in above)
        queue, limit = next(
            (pair for pair in limits if pair[1].quantity()), (subject, resources[name])
        )
        if amount > (limit.quantity() or 0):
            yield error(
                resources[name],
                f"capability of {name} is {resources[name].raw}, above the {limit.raw} of the "
                f"ancestor queue '{queue.name}'.",
                "Lower it, or raise the parent's.",
            )


@rule("volcano/children-exceed-parent", kinds.QUEUE, needs_others=True)
def children_exceed_parent(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The children's guarantees, and their deserved amounts, add up to no more than the parent's.

    A resource that the parent leaves out counts as zero. The webhook refuses the child that goes
    over, halfway through the apply.
    """
    children = scope.derived(children_in).get(subject.name, ())
    for key in ("guarantee", "deserved") if children else ():
        own = _maps(subject)[key]
        parts: dict[str, dict[str, Fraction]] = defaultdict(dict)
        for child in children:
            for name, amount in amounts(_maps(child)[key]).items():
                parts[name][child.name] = amount
        for name, by_child in parts.items():
            total, limit = sum(by_child.values()), own[name].quantity() or 0
            if total > limit:
                terms = [f"{child} {format_quantity(name, n)}" for child, n in by_child.items()]
                yield error(
                    own[name],
                    f"The children's {key} of {name} adds up to {format_quantity(name, total)} "
                    f"({' + '.join(terms[:6])}{' + ...' if terms[6:] else ''}), above this "
                    f"parent's {format_quantity(name, limit)}.",
                    f"Raise the parent's {key}, or lower the children's.",
                )


@rule("volcano/built-in-queue", kinds.QUEUE)
def built_in_queue(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The queue `root` is left to the scheduler.

    The scheduler creates it. The webhook refuses to change its amounts or to delete it.
    """
    if subject.name == ROOT and not subject.body["status"]:
        for key, resources in _maps(subject).items():
            if resources.raw:
                yield error(
                    resources,
                    f"The webhook refuses to change the {key} of the queue root.",
                    "Put the amounts on a queue below it.",
                )


@rule("volcano/invalid-hierarchy-annotation", kinds.QUEUE)
def invalid_hierarchy_annotation(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """`volcano.sh/hierarchy-weights` has one positive number for each step of the hierarchy.

    The webhook refuses the queue otherwise.
    """
    annotations = subject.body["metadata"]["annotations"]
    path, weights = annotations[_HIERARCHY].text(), annotations[_WEIGHTS].text()
    if path and weights:
        steps, numbers = path.split("/"), weights.split("/")
        if len(steps) != len(numbers) or not all((Field(n).quantity() or 0) > 0 for n in numbers):
            yield error(
                annotations[_WEIGHTS],
                f"{_WEIGHTS} is {shown(weights)} for the hierarchy {shown(path)}.",
                f"Write {len(steps)} numbers above 0, with slashes between.",
            )

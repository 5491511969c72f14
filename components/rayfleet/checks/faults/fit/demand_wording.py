"""Phrases that show the arithmetic behind a fault in Ray's demands."""

from collections.abc import Iterable, Sequence

from rayfleet.checks.fit.demands import ACCELERATOR_TYPE, UNIT, Demand, Request
from rayfleet.checks.fit.packing import shortfall
from rayfleet.checks.fit.ray_groups import RayGroup
from rayfleet.checks.fit.ray_packing import RayLayout
from rayfleet.checks.fit.search import fits
from rayfleet.checks.fit.workload import UNBOUNDED
from rayfleet.checks.model.amounts import ONE, figure
from rayfleet.wording import capital, counted, listed

_FOR_EVER = "It waits for ever."


def groups_in(groups: Iterable[RayGroup]) -> str:
    return listed((group.name + _size(group) for group in groups if group.most), joint=" and ")


def too_large(demand: Demand, request: Request, groups: Sequence[RayGroup]) -> tuple[str, str]:
    """The message and the fix, for a request that fits on no pod."""
    each = {None: f"each {demand.unit}", "STRICT_PACK": "one pod, by STRICT_PACK"}
    who, unit = capital(demand.name), each.get(demand.strategy, "one bundle")
    unit = "" if demand.unit == "driver" else f" for {unit}"
    running = [group for group in groups if group.most]
    selected = [group for group in running if group.matches(request.selector)]
    suitable = [g for g in running if all(n <= g.offers(r) for r, n in request.needs.items())]
    if request.selector and (suitable or not selected):
        labels = listed(f"{key}={value}" for key, value in request.selector.items())
        message = f"{who} has the label_selector {labels}, which no group with room for it matches."
        return f"{message} {_FOR_EVER}", "Add the label to a group's labels, or correct it."
    for name, need in request.needs.items():
        largest = max(running, key=lambda group: group.offers(name))
        if need <= largest.offers(name):
            continue
        if name.startswith(ACCELERATOR_TYPE):
            models = sorted({model for group in running for model in group.gpu_models or ()})
            has = f"its GPUs are {listed(models)}" if models else "no Ray pod has an accelerator"
            model = name.removeprefix(ACCELERATOR_TYPE)
            message = f"{who} asks for accelerator_type {model}, but {has}. {_FOR_EVER}"
            return message, "Name the type that the pods have, or add a group with this one."
        asks = f"{who} asks for {_asked(demand, name, need)}{unit}"
        if not largest.offers(name):
            idle = [group.name for group in groups if not group.most and group.offers(name)]
            but = f", and {listed(idle)} can have no pods" if idle else ""
            message = f"{asks}, but no Ray pod offers any {name}{but}. {_FOR_EVER}"
            return message, f"Give a worker group that has pods some {name}, or do not ask for it."
        has = f"{_figure(name, largest.offers(name))} {name} ({largest.name})"
        message = f"{asks}, but the largest Ray pod offers {has}, and Ray does not add pods up."
        return f"{message} {_FOR_EVER}", "Ask for at most that much, or add a group of larger pods."
    message = (
        f"{who} asks for {_all_asked(demand, request)}{unit}, and no one Ray pod has all that."
    )
    return f"{message} {_FOR_EVER}", "Ask for less, or add a group whose pods have all of it."


def too_many(layout: RayLayout, groups: Sequence[RayGroup]) -> str:
    """The message for demands that are proved not to fit together."""
    packing = layout.packing
    short = shortfall(packing.without_exclusions())
    involved = short.items if short else range(len(packing.items))
    reach = short.bins if short else frozenset[int]().union(*(i.bins for i in packing.items))
    where = groups_in(groups[b] for b in sorted(reach))
    parts = listed(
        (
            f"{packing.items[i].count} x ({_all_asked(*layout.owners[i])}) for "
            f"{layout.owners[i][0].name}"
            for i in involved
        ),
        joint=" and ",
    )
    if fits(packing.without_exclusions()):
        spread = any(demand.strategy == "STRICT_SPREAD" for demand, _ in layout.owners)
        rule = "STRICT_SPREAD" if spread else "max_replicas_per_node"
        why = f"{rule} needs more pods than there are in {where}"
    elif short is None:
        why = f"the totals suffice, but no arrangement fits on {where}"
    elif short.resource is None:
        why = f"at most {short.available} fit on {where}"
    elif short.resource >= len(layout.resources):
        why = f"a fraction comes from a single GPU, and there are too few on {where}"
    else:
        name = layout.resources[short.resource]
        why = (
            f"that is {_figure(name, short.needed)} {name}, and there is at most "
            f"{_figure(name, short.available)} on {where}"
        )
    return f"Ray must place {parts} at once; {why}. {_FOR_EVER}"


def _size(group: RayGroup) -> str:
    if group.name == "the head" or group.most >= UNBOUNDED:
        return ""
    limit = f", the most that {group.limited_by} can hold" if group.limited_by else ""
    return f" ({counted(group.most, 'pod')}{limit})"


def _figure(name: str, amount: int) -> str:
    if name == "memory":
        return figure(name, amount // UNIT * ONE)
    return f"{amount / UNIT:.4f}".rstrip("0").removesuffix(".")


def _asked(demand: Demand, name: str, amount: int) -> str:
    if name.startswith(ACCELERATOR_TYPE):
        return name.replace(":", " ", 1)
    if name in demand.spelling:
        return f"{demand.spelling[name]} {_figure(name, amount)}"
    return f"{_figure(name, amount)} {name}"


def _all_asked(demand: Demand, request: Request) -> str:
    return listed(_asked(demand, *need) for need in request.needs.items()) or "nothing"

"""Faults of Ray demands that the pods of their cluster cannot meet."""

from collections.abc import Iterator, Sequence

from pydantic import ValidationError

from rayfleet.checks import kinds
from rayfleet.checks.faults.fit.demand_wording import groups_in, too_large, too_many
from rayfleet.checks.faults.fit.diagnosis import Diagnosis, TaggedFault
from rayfleet.checks.field import Field
from rayfleet.checks.fit.demands import Demand, declared_demand, entrypoint_demand, serve_demands
from rayfleet.checks.fit.order import crowded_out
from rayfleet.checks.fit.ray_groups import RayGroup, ray_pods
from rayfleet.checks.fit.ray_packing import RayLayout, ray_layout
from rayfleet.checks.fit.search import first_true, fits
from rayfleet.checks.model.embedded import embedded_json
from rayfleet.checks.rule import Fault, error, unchecked, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import ray_job_spec
from rayfleet.conventions.labels import DEMANDS_ANNOTATION, RAY_CLUSTER_LABEL
from rayfleet.spec.problems import problems_in
from rayfleet.spec.ray.demand import DemandSpec
from rayfleet.wording import capital, listed

_Wanted = Sequence[tuple[Demand, int]]
_GROW = "Raise the groups' maxReplicas (max in a stack file), or ask for less."
_ASSUMED = " That is by Serve's defaults, and the code may ask for something else."


@Diagnosis
def demand_faults(subject: Subject, scope: Scope) -> Iterator[TaggedFault]:
    if subject.kind not in kinds.RAY_KINDS:
        return
    declared, _ = declared_demands(subject.body["metadata"]["annotations"][DEMANDS_ANNOTATION])
    long_lived = _long_lived(subject)
    if not declared and not long_lived:
        return
    cluster = _cluster_of(subject, scope)
    if cluster is None:
        message = "The RayCluster that it selects is not in the input, so demands are not checked."
        at = ray_job_spec(subject)["clusterSelector"]
        yield from [("size", unchecked(at, message, "Check both together."))] if at else ()
    elif groups := ray_pods(cluster, scope):
        yield from _judge(long_lived, declared, groups)


def declared_demands(at: Field) -> tuple[list[Demand], list[Fault]]:
    if at.text() is None:
        return [], []
    written = embedded_json(at).root.raw
    if written is None:
        fix = """Write it like '{"train": {"kind": "actor", "gpu": 1, "count": 4}}'."""
        return [], [error(at, "The demands are not a JSON map.", fix)]
    demands, faults = [], []
    for name, data in written.items():
        try:
            demands.append(declared_demand(name, DemandSpec.model_validate(data), at))
        except ValidationError as invalid:
            for problem in problems_in(invalid):
                where = ".".join(map(str, (name, *problem.path)))
                faults.append(error(at, f"{where}: {problem.message}", problem.fix))
    return demands, faults


def _long_lived(subject: Subject) -> list[Demand]:
    if subject.kind == kinds.RAY_SERVICE:
        return list(serve_demands(subject))
    return list(filter(None, [entrypoint_demand(ray_job_spec(subject))]))


def _cluster_of(subject: Subject, scope: Scope) -> Subject | None:
    name = ray_job_spec(subject)["clusterSelector"][RAY_CLUSTER_LABEL].text()
    return scope.find(kinds.RAY_CLUSTER, name, subject.namespace) if name else subject


def _judge(
    long_lived: list[Demand], declared: list[Demand], groups: list[RayGroup]
) -> Iterator[TaggedFault]:
    alone = ((d, shortage_of([(d, 1)], groups)) for d in (*long_lived, *declared))
    faults = {id(demand): fault for demand, fault in alone if fault}
    yield from faults.values()
    long_lived, declared = ([d for d in ds if id(d) not in faults] for ds in (long_lived, declared))
    held = [(demand, demand.least) for demand in long_lived if demand.least]
    if found := _together(held, groups):
        yield found
        return
    for demand in declared:
        found = _together([*held, (demand, demand.least)], groups)
        yield from [found] if found else _below_maximum(demand, held, groups)
    for demand in long_lived:
        yield from _below_maximum(demand, [pair for pair in held if pair[0] is not demand], groups)


def shortage_of(wanted: _Wanted, groups: list[RayGroup]) -> TaggedFault | None:
    """For demands that are proved not to fit, each as many times as it is paired with."""
    layout = ray_layout(wanted, groups)
    for item, (demand, request) in zip(layout.packing.items, layout.owners, strict=True):
        if not item.bins:
            return "size", _fault(demand.assumed, demand.at, *too_large(demand, request, groups))
    if wanted and fits(layout.packing) is False:
        demand = wanted[-1][0]
        return "together", _fault(demand.assumed, demand.at, too_many(layout, groups), _GROW)
    return None


def _together(wanted: _Wanted, groups: list[RayGroup]) -> TaggedFault | None:
    if not wanted:
        return None
    at = wanted[-1][0].at
    certain = [(demand, count) for demand, count in wanted if not demand.assumed]
    for some in (certain, wanted) if 0 < len(certain) < len(wanted) else (wanted,):
        layout = ray_layout(some, groups)
        if fits(layout.packing) is False:
            assumed = any(demand.assumed for demand, _ in some)
            return "together", _fault(assumed, at, too_many(layout, groups), _GROW)
    layout = layout if len(certain) == len(wanted) else ray_layout(certain, groups)
    if demand := layout.overbooked_gpus():
        message = (
            f"{capital(demand.name)} has bundles with a fraction of a GPU. A pod's total of GPUs "
            "suggests room for more of them than its single GPUs hold, and Ray may wait for ever."
        )
        return "wait", warning(demand.at, message, "Use a fraction that divides 1, such as 0.5.")
    index = crowded_out(layout.packing)
    return None if index is None else ("wait", _order_fault(at, layout, index, groups))


def _order_fault(at: Field, layout: RayLayout, index: int, groups: list[RayGroup]) -> Fault:
    demand = layout.owners[index][0]
    rivals = listed((d.name for d, _ in layout.owners if d is not demand)) or "its own bundles"
    where = groups_in(groups[b] for b in sorted(layout.packing.items[index].bins))
    return warning(
        at,
        f"{capital(demand.name)} fits only if Ray places things well: {rivals} "
        f"can take the room that a {'bundle' if demand.strategy else demand.unit} needs on "
        f"{where}. Ray moves nothing, so it may wait for ever.",
        "Leave more room, or tie each to its own group with a custom resource or a label.",
    )


def _below_maximum(
    demand: Demand, others: _Wanted, groups: list[RayGroup]
) -> Iterator[TaggedFault]:
    def is_too_many(count: int) -> bool:
        return fits(ray_layout([*others, (demand, count)], groups).packing) is False

    if demand.most > demand.least and not demand.assumed and is_too_many(demand.most):
        most = first_true(demand.least + 1, demand.most, is_too_many) - 1
        wanted = "max_replicas" if demand.unit == "replica" else "count"
        yield (
            "wait",
            warning(
                demand.at,
                f"{capital(demand.name)} has {wanted} {demand.most}, but at most {most} run at "
                f"once on {groups_in(groups)}.",
                _GROW,
            ),
        )


def _fault(assumed: bool, at: Field, message: str, fix: str) -> Fault:
    return warning(at, message + _ASSUMED, fix) if assumed else error(at, message, fix)

"""Faults of a workload that fits on empty nodes, but not beside the platform's own pods."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rayfleet.checks.faults.fit.diagnosis import Diagnosis, TaggedFault
from rayfleet.checks.faults.fit.gangs import gang_faults
from rayfleet.checks.faults.fit.platform import also_describe
from rayfleet.checks.faults.fit.pods import pod_faults
from rayfleet.checks.faults.fit.wording import breakdown, more_nodes, nodes_in
from rayfleet.checks.field import Field
from rayfleet.checks.fit.packing import Shortfall, first_fit
from rayfleet.checks.fit.platform import PlatformLoad, optimistic_platform, pessimistic_platform
from rayfleet.checks.fit.search import fits
from rayfleet.checks.fit.workload import Workload
from rayfleet.checks.fit.workloads import workload_of
from rayfleet.checks.model.amounts import ONE, figure, show
from rayfleet.checks.model.installed.pods import is_platform_server
from rayfleet.checks.rule import Fault, error, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.wording import counted, listed

_SEE_PLAN = "`rayfleet plan` shows what the platform takes."


@Diagnosis
def beside_platform_faults(subject: Subject, scope: Scope) -> Iterator[TaggedFault]:
    load, likely = scope.derived(optimistic_platform), scope.derived(pessimistic_platform)
    if not (load.sets or likely.sets) or load.is_short or is_platform_server(subject):
        return
    workload = workload_of(subject, scope)
    at_most = [max(pods.wanted, min(pods.most, 1)) for pods in workload.sets]
    if first_fit(likely.after(likely.nodes.layout(workload)).with_counts(at_most)):
        return
    # What does not fit on empty nodes has its finding already.
    reported = {tag for tag, _ in gang_faults.found(subject, scope) or ()}
    if pod_faults.found(subject, scope) or "gang" in reported:
        return
    fault = _proved(workload, load, "maximum" in reported)
    if fault is None and not likely.is_short:
        fault = _likely(workload, likely)
    if fault is None and load.sets and "maximum" not in reported:
        fault = _below_maximum(workload, load)
    yield from [("platform", fault)] if fault else ()


def _essential_counts(workload: Workload) -> Iterator[tuple[Field, list[int], bool]]:
    """One pod of each set, and then the minimum: each with whether nothing works without it."""
    for index, pods in enumerate(workload.sets):
        if pods.most:
            yield pods.spec, [int(other == index) for other in range(len(workload.sets))], True
    yield workload.at, [pods.least for pods in workload.sets], workload.all_or_nothing


def _proved(workload: Workload, load: PlatformLoad, is_too_large: bool) -> Fault | None:
    joint = load.beside(workload)
    for at, counts, is_fatal in _essential_counts(workload) if load.sets else ():
        if (is_fatal or not is_too_large) and (short := load.shortfall(joint, counts)):
            why, fix = _explained(workload, load, counts, short)
            if is_fatal:
                return error(at, f"{why} It can never start.", fix)
            return warning(at, f"{why} Some pods stay Pending.", fix)
    return None


def _explained(
    workload: Workload, load: PlatformLoad, counts: Sequence[int], short: Shortfall
) -> tuple[str, str]:
    """Each side fits alone, so the proof is a sum of one resource over both."""
    joint = load.beside(workload)
    resource = joint.resources[short.resource or 0]
    among = [count * (index in short.items) for index, count in enumerate(counts)]
    own = sum(among) * ONE if resource == "pods" else workload.needs(among).get(resource, 0)
    others = (load.sets[index - len(counts)] for index in short.items if index >= len(counts))
    largest = sorted(others, key=lambda pods: -pods.start * pods.requests.get(resource, 0))
    where = nodes_in((joint.rooms[b] for b in sorted(short.bins)), resource)
    why = (
        f"{workload.subject.name} needs {show(resource, own)} "
        f"({breakdown(workload.sets, among, resource)}), and the platform takes "
        f"{figure(resource, short.needed - own)} ({listed((s.name for s in largest), 3)}); there "
        f"is at most {figure(resource, short.available)} on {where}."
    )
    packing = joint.packing.with_counts([*counts, *(pods.least for pods in load.sets)])
    fix = more_nodes(replace(joint, packing=packing), "ask for less")
    return why, f"{fix}{also_describe(joint)} {_SEE_PLAN}"


def _likely(workload: Workload, load: PlatformLoad) -> Fault | None:
    layout = load.nodes.layout(workload)
    left = load.after(layout)
    for at, counts, is_fatal in _essential_counts(workload):
        fits_alone = is_fatal and fits(layout.packing.with_counts(counts))
        if fits_alone and fits(left.with_counts(counts)) is False:
            sets = [pods for pods, count in zip(workload.sets, counts, strict=True) if count]
            items = [item for item, count in zip(left.items, counts, strict=True) if count]
            reach = {b for item in items for b in item.bins if b < len(layout.rooms)}
            return warning(
                at,
                f"{workload.subject.name} depends on where the platform's pods go. Spread "
                f"over {nodes_in(layout.rooms[b] for b in sorted(reach))}, as the scheduler "
                f"prefers, they leave no room for {listed(pods.name for pods in sets)}. It may "
                "never start.",
                f"Raise the max of a pool, or ask for less.{also_describe(layout)} {_SEE_PLAN}",
            )
    return None


def _below_maximum(workload: Workload, load: PlatformLoad) -> Fault | None:
    joint = load.beside(workload)
    for index, pods in enumerate(workload.sets):
        counts = workload.with_count(index, pods.wanted)
        if pods.wanted > pods.least and (short := load.shortfall(joint, counts)):
            why, fix = _explained(workload, load, counts, short)
            most = load.most_beside(workload, index, pods.wanted)
            message = (
                f"At its maximum, {why} At most {counted(most, 'pod')} of {pods.name} can run."
            )
            return warning(pods.count_at, message, fix)
    return None

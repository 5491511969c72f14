"""The members that a placement selects, and a workload's spec on each of them."""

from collections.abc import Iterator
from typing import TypeVar

from pydantic import ValidationError

from rayfleet.fieldpath import FieldPath
from rayfleet.render.patch import merged
from rayfleet.spec.cluster import ClusterSpec
from rayfleet.spec.karmada.placement import PlacementSpec
from rayfleet.spec.manifests import ManifestsSpec
from rayfleet.spec.problems import Problem, SpecError, problems_in
from rayfleet.spec.ray.cluster import LongRunningSpec, RayWorkloadSpec
from rayfleet.spec.stack import StackSpec
from rayfleet.spec.target import TargetedSpec
from rayfleet.spec.volcano.job import VolcanoJobSpec
from rayfleet.spec.workload import PodSpec, WorkloadSpec

Workload = TypeVar("Workload", bound=WorkloadSpec)
Targeted = TypeVar("Targeted", bound=TargetedSpec)


def placed_workloads(stack: StackSpec) -> Iterator[tuple[FieldPath, WorkloadSpec]]:
    return ((origin, spec) for origin, spec in stack.workloads() if spec.placement)


def reaches(stack: StackSpec) -> dict[FieldPath, list[str]]:
    """The members of each placed workload. Raises SpecError with the problems of all."""
    found: dict[FieldPath, list[str]] = {}
    problems: list[Problem] = []
    for origin, spec in (one for one in stack.targeted() if one[1].placement):
        try:
            found[origin] = reachable_members(stack, spec, origin)
        except SpecError as error:
            problems += error.problems
    if problems:
        raise SpecError(problems)
    return found


def on_member(spec: Targeted, member: str, origin: FieldPath = ()) -> Targeted:
    """`spec` with the placement's overrides for `member` applied."""
    override = spec.placement.overrides.get(member) if spec.placement else None
    if not override:
        return spec
    try:
        written = spec.model_dump(by_alias=True, exclude_unset=True, warnings=False)
        return type(spec).model_validate(merged(written, override))
    except ValidationError as error:
        at = (*origin, "placement", "overrides", member)
        raise SpecError(problem.under(*at) for problem in problems_in(error)) from None


def member_region(stack: StackSpec, name: str) -> str | None:
    assert stack.karmada
    aws = stack.clusters[name].aws
    return stack.karmada.members[name].region or (aws.region if aws else None)


def reachable_members(stack: StackSpec, spec: TargetedSpec, origin: FieldPath) -> list[str]:
    """The members that can run the workload.

    Raises SpecError if there is none, or if one that the placement names cannot run it.
    """
    placement = spec.placement
    assert placement
    assert stack.karmada
    obstacles = {
        name: _why_unselected(stack, placement, name)
        or _missing_capacity(on_member(spec, name, origin), stack.clusters[name])
        for name in sorted(stack.karmada.members)
    }
    at = (*origin, "placement")
    wanted = {
        "members": [name for name in placement.members or () if name not in placement.exclude],
        "weights": placement.weights,
        "prefer": placement.prefer,
        "overrides": placement.overrides,
    }
    problems = [
        Problem((*at, key), f"Member {name} {why}.", f"Correct that, or remove {name} here.")
        for key, names in wanted.items()
        for name in names
        if (why := obstacles[name])
    ]
    reached = [name for name, why in obstacles.items() if not why]
    if not reached and not problems:
        reasons = "; ".join(f"{name} {why}" for name, why in obstacles.items())
        message = f"No member can take it: {reasons or 'the fleet has none'}."
        problems.append(Problem(at, message, "Widen the placement, or add the pool to a member."))
    if problems:
        raise SpecError(problems)
    return reached


def _why_unselected(stack: StackSpec, placement: PlacementSpec, name: str) -> str | None:
    assert stack.karmada
    if name in placement.exclude or name not in (placement.members or placement.weights or [name]):
        return "is left out by the placement"
    if placement.regions and member_region(stack, name) not in placement.regions:
        return f"is not in {' or '.join(placement.regions)}"
    missing = placement.labels.items() - stack.karmada.members[name].labels.items()
    return "lacks the label {}={}".format(*min(missing)) if missing else None


def _missing_capacity(spec: TargetedSpec, cluster: ClusterSpec) -> str | None:
    pools = cluster.node_pools
    has_no_gpus = pools and not any(pool.physical_gpus for pool in pools.values())
    for pod in _pods_of(spec):
        if missing := [name for name in pod.pool_names if name not in pools]:
            return f"has no pool {missing[0]}"
        if pod.gpu and has_no_gpus:
            return "has no GPUs"
    return None


def _pods_of(spec: TargetedSpec) -> list[PodSpec]:
    if isinstance(spec, ManifestsSpec):
        return [PodSpec(pool=spec.pool)]
    if isinstance(spec, RayWorkloadSpec):
        return [spec.head, *spec.workers.values()]
    return list(spec.tasks.values()) if isinstance(spec, VolcanoJobSpec) else []


def divisible_pods(spec: WorkloadSpec, origin: FieldPath = ()) -> tuple[str, int]:
    """The group that a divided workload splits, and its size. Raises SpecError on a gang."""
    if isinstance(spec, LongRunningSpec):
        if len(spec.workers) == 1 and not spec.autoscales:
            ((name, group),) = spec.workers.items()
            return name, spec.size_of(group)[0]
        why, fix = "Only one worker group of a fixed size can be divided.", "Give it one"
    elif isinstance(spec, VolcanoJobSpec):
        name, task = next(iter(spec.tasks.items()))
        if len(spec.tasks) == 1 and task.gang_size <= 1:
            return name, task.replicas
        why = "Its pods are a gang, and no gang spans clusters."
        fix = "For independent pods, give it one task with minAvailable: 1"
    else:
        why, fix = "Each share of a Ray job would run the whole entrypoint.", "Make it a cluster"
    at = (*origin, "placement", "strategy")
    raise SpecError([Problem(at, why, f"{fix}, or use strategy one or duplicated.")])


def largest_share(spec: Workload, member: str) -> Workload:
    """`spec` at the largest share that `member` can get."""
    placement = spec.placement
    if not placement or not placement.is_divided:
        return spec
    name, total = divisible_pods(spec)
    count = placement.largest_share(total, member)
    key = "tasks" if isinstance(spec, VolcanoJobSpec) else "workers"
    sizes = {"replicas": count} | ({} if key == "tasks" else {"min": None, "max": None})
    return spec.model_copy(update={key: {name: getattr(spec, key)[name].model_copy(update=sizes)}})

"""Placements against the members' minimum sizes.

Karmada sees only the nodes that a member has now, and never makes its autoscaler add one.
"""

import json
from collections.abc import Iterator
from typing import NamedTuple

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.fit.workloads import workload_of
from rayfleet.checks.model.amounts import Amounts, read_amounts, show
from rayfleet.checks.model.karmada import policies
from rayfleet.checks.model.karmada.members import CLUSTER
from rayfleet.checks.model.karmada.policies import PROPAGATION, claimed_by
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.karmada.names import CAPACITY_ANNOTATION, DIVIDED_ANNOTATION

_DISPATCHER_WEBHOOK = (
    "admissionregistration.k8s.io/MutatingWebhookConfiguration",
    "volcano-admission-service-resourcebindings-mutate",
)
_RAISE_MIN = "Raise the min of its pools"


class _Capacity(NamedTuple):
    least: Amounts
    most: Amounts


def _capacities(scope: Scope) -> dict[str, _Capacity]:
    found = {}
    for cluster in scope.of_kind(CLUSTER):
        text = cluster.body["metadata"]["annotations"][CAPACITY_ANNOTATION].raw
        try:
            sizes = Field(json.loads(text))
        except (TypeError, ValueError, RecursionError):
            continue
        found[cluster.name] = _Capacity(read_amounts(sizes["min"]), read_amounts(sizes["max"]))
    return found


def _placed(policy: Subject, scope: Scope) -> Iterator[tuple[Subject, Field, dict[str, _Capacity]]]:
    """Each workload with its selector and its members, where the size of all those is known."""
    known = scope.derived(_capacities)
    names = policies.destinations(policy, scope) if known else None
    if names and names <= known.keys():
        for workload, selector in claimed_by(policy, scope):
            if workload.kind in (*kinds.RAY_KINDS, kinds.VOLCANO_JOB):
                yield workload, selector, {name: known[name] for name in sorted(names)}


def _short_of(needs: Amounts, room: Amounts) -> str | None:
    """A resource that does not suffice.

    Devices come first, since a pool at zero nodes lacks them.
    """
    short = [name for name, need in needs.items() if need > room.get(name, 0)]
    return min(short, key=lambda name: ("/" not in name, name), default=None)


def _pods_in(room: Amounts, each: Amounts) -> int:
    return min((room.get(name, 0) // need for name, need in each.items() if need), default=0)


def _is_divided(workload: Subject) -> bool:
    return bool(workload.body["metadata"]["annotations"][DIVIDED_ANNOTATION].raw == "true")


@rule("fleet/idle-member-passed-over", *PROPAGATION, needs_others=True)
def idle_member_passed_over(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A member that competes for work by its free room has room while its pools are at their min.

    Karmada takes the member with the most room, and the first by name when none has any. So a
    member that is at zero nodes is passed over, and does not grow.
    """
    spread = policies.effective_spread(subject).get("cluster")
    if not spread or spread["maxGroups"].integer() != 1 or len(policies.affinities(subject)) > 1:
        return
    for workload, selector, members in _placed(subject, scope):
        needs = workload_of(workload, scope).least_needs()
        first, *others = members
        for name in members if others else ():
            room = members[name].least
            when = "until every other member is" if name == first else f"even when {first} is"
            if short := _short_of(needs, room):
                yield warning(
                    selector,
                    f"{workload} needs {show(short, needs[short])}, and member {name} has "
                    f"{show(short, room.get(short, 0))} with its pools at their min. While it is "
                    f"that small it will not get the work {when} full.",
                    f"{_RAISE_MIN}, or name it under placement.prefer.",
                )


@rule("fleet/divided-without-room", *PROPAGATION, needs_others=True)
def divided_without_room(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A workload that is divided by free room fits on the nodes that its members always have.

    Karmada holds it back until there is room for every pod, so no autoscaler sees one pending.
    """
    if policies.strategy(subject) not in ("Aggregated", "dynamic"):
        return
    fix = "use strategy weighted with weights, which sends work to a member with no nodes."
    for workload, selector, members in _placed(subject, scope):
        sets = [s for s in workload_of(workload, scope).sets if s.start and s.requests]
        if not sets or not _is_divided(workload):
            continue
        pods = sets[-1]
        least = {name: _pods_in(room.least, pods.requests) for name, room in members.items()}
        most = sum(_pods_in(room.most, pods.requests) for room in members.values())
        has = f"{workload} has {pods.start} pods in {pods.name}, and its members hold"
        if most < pods.start:
            yield error(selector, f"{has} at most {most}.", "Raise the max of their pools.")
        elif sum(least.values()) < pods.start:
            terms = " + ".join(f"{count} ({name})" for name, count in least.items())
            message = f"{has} {terms} with their pools at their min, so it will not be placed."
            yield warning(selector, message, f"Raise the min of their pools, or {fix}")
        elif idle := [name for name, count in least.items() if not count]:
            message = (
                f"With its pools at their min, member {idle[0]} holds no pod of {pods.name} of "
                f"{workload}, so it will not get any."
            )
            yield warning(selector, message, f"{_RAISE_MIN}, or {fix}")


@rule("fleet/never-dispatched", *PROPAGATION, needs_others=True)
def never_dispatched(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Under volcano-global, a Volcano Job fits on the nodes that the fleet always has.

    Its dispatcher releases a job only while the members' present nodes could hold it.
    """
    if not scope.find(*_DISPATCHER_WEBHOOK):
        return
    everyone = scope.derived(_capacities)
    for job, selector, _ in _placed(subject, scope):
        if job.kind != kinds.VOLCANO_JOB or len(everyone) < len(list(scope.of_kind(CLUSTER))):
            continue
        workload = workload_of(job, scope)
        needs = workload.needs([pods.start for pods in workload.sets])
        room = {name: sum(c.least.get(name, 0) for c in everyone.values()) for name in needs}
        if short := _short_of(needs, room):
            yield warning(
                selector,
                f"{job} needs {show(short, needs[short])}, and all members together have "
                f"{show(short, room[short])} with their pools at their min, so volcano-global "
                "will not release it.",
                "Raise the min of a member's pool, or remove volcanoGlobal.",
            )

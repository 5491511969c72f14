"""Why Kueue has not admitted a workload."""

import re
from collections import Counter
from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.fit.requests import pod_requests
from rayfleet.checks.model.amounts import figure, read_amounts, show, total
from rayfleet.conventions.labels import KUEUE_QUEUE_LABEL
from rayfleet.live.diagnosis.cause import Cause
from rayfleet.live.diagnosis.holders import owner_name, shares
from rayfleet.live.diagnosis.obstacle import Obstacle, because
from rayfleet.live.observation import Observation, at, condition, holds, is_suspended, name_of
from rayfleet.render.bundle import Data
from rayfleet.wording import counted, listed

_IN_USE = re.compile(r"insufficient unused quota for (\S+) in flavor (\S+), (\S+) more needed")
_TOO_SMALL = re.compile(r"insufficient quota for (\S+) in flavor (\S+),.*?capacity \((\S+?)\)")


def holds_back(workload: Data) -> bool:
    """Kueue owns `suspend` in what names one of its queues."""
    return is_suspended(workload) and bool(at(workload, "metadata", "labels", KUEUE_QUEUE_LABEL))


def admission_causes(seen: Observation) -> Iterator[Obstacle]:
    workload = _workload(seen)
    if workload and not holds(workload, "Admitted"):
        yield _not_admitted(seen, workload)
        if holds(workload, "Evicted") or holds(workload, "Requeued"):
            message = condition(workload, "Evicted").get("message", "")
            yield because(Cause.EVICTED, f"Kueue suspended it: {message}", "")
    elif not workload and holds_back(seen.subject):
        if seen.around.kueue_workloads is None:
            yield because(Cause.KUEUE_ADMISSION, "its Workload, which says why, was not read", "")
        else:
            text = "it names a queue of Kueue's, but Kueue has made no Workload for it"
            yield because(Cause.NO_CONTROLLER, text, "Kueue has to run, and to manage this kind.")


def _workload(seen: Observation) -> Data | None:
    uids = {at(one, "metadata", "uid") for one in (seen.subject, seen.cluster, *seen.pods)}
    own = [
        workload
        for workload in seen.around.kueue_workloads or ()
        if not holds(workload, "Finished")
        and any(owner["uid"] in uids for owner in at(workload, "metadata", "ownerReferences") or ())
    ]
    # An elastic cluster has a second one for the size that it is growing to.
    return min(own, key=lambda workload: holds(workload, "Admitted"), default=None)


def _not_admitted(seen: Observation, workload: Data) -> Obstacle:
    name, local_queues = workload["spec"].get("queueName"), seen.around.local_queues
    local = next((queue for queue in local_queues or () if name_of(queue) == name), None)
    message = condition(workload, "QuotaReserved").get("message", "")
    if local is None and local_queues is not None:
        others = listed(map(name_of, local_queues), empty="none")
        text = f"its namespace has no LocalQueue {name}; it has {others}"
        return because(Cause.NO_QUEUE, text, f"Correct its label {KUEUE_QUEUE_LABEL}.")
    if workload["spec"].get("active") is False:
        text = f"its Workload {name_of(workload)} is deactivated. {message}".strip()
        return because(Cause.KUEUE_ADMISSION, text, "Set the Workload's spec.active to true.")
    if holds(workload, "QuotaReserved"):
        checks = at(workload, "status", "admissionChecks") or ()
        states = (f"{c['name']} is {c['state']} ({c.get('message')})" for c in checks)
        text = f"it has its quota, and waits for admission checks: {listed(states)}"
        return because(Cause.KUEUE_ADMISSION, text, "The checks' controllers decide.")
    wanted = at(local, "spec", "clusterQueue")
    queue = next((one for one in seen.around.cluster_queues if name_of(one) == wanted), None)
    for one in (queue, local):
        if one and (active := condition(one, "Active")).get("status") == "False":
            text = f"{one['kind']} {name_of(one)} is not active: {active.get('message')}"
            return because(Cause.QUEUE_CLOSED, text, "Ask the platform's team to resume it.")
    if match := _IN_USE.search(message):
        return _in_use(seen, workload, queue, *match.groups())
    if match := _TOO_SMALL.search(message):
        resource, flavor, most = match.groups()
        need = _need(workload, resource)
        return because(
            Cause.QUEUE_TOO_SMALL,
            f"it needs {show(resource, need)} at once, and Kueue's queue {wanted or name} can have "
            f"at most {most} of flavor {flavor}, with all that it may borrow",
            f"Ask for at most {most}, or have the quota raised to {figure(resource, need)}.",
        )
    if not message and (pending := at(queue, "status", "pendingWorkloads") or 0) > 1:
        message = f"it is one of {counted(pending, 'workload')} in line in ClusterQueue {wanted}"
    return because(Cause.KUEUE_ADMISSION, message or "Kueue has not judged it yet", "")


def _in_use(
    seen: Observation, workload: Data, queue: Data | None, resource: str, flavor: str, short: str
) -> Obstacle:
    text = f"it needs {show(resource, _need(workload, resource))} of flavor {flavor}"
    fix = f"It is admitted once holders release {short}. Cancel a holder, or have the quota raised."
    if queue is None:
        return because(Cause.KUEUE_QUOTA, text, fix)
    groups = queue["spec"].get("resourceGroups", ())
    flavors = [one for group in groups for one in group["flavors"]]
    quota = _amount(flavors, flavor, resource, "nominalQuota")
    used = _amount(at(queue, "status", "flavorsReservation") or [], flavor, resource, "total")
    held = _holders(seen, name_of(queue), flavor, resource)
    held["other namespaces"] = used - held.total()
    text += (
        f"; ClusterQueue {name_of(queue)} has a quota of {figure(resource, quota)}, and holds "
        f"{figure(resource, used)}{': ' * bool(used)}{shares(resource, held)}"
    )
    cohort = queue["spec"].get("cohortName")
    siblings = {
        f"ClusterQueue {name_of(one)}": _amount(
            at(one, "status", "flavorsReservation") or [], flavor, resource, "total"
        )
        for one in seen.around.cluster_queues
        if cohort and one is not queue and one["spec"].get("cohortName") == cohort
    }
    if others := shares(resource, siblings):
        text += f". The rest of cohort {cohort} is held too: {others}"
    return because(Cause.KUEUE_QUOTA, text, fix)


def _holders(seen: Observation, queue: str, flavor: str, resource: str) -> Counter[str]:
    held: Counter[str] = Counter()
    for other in seen.around.kueue_workloads or ():
        admission = at(other, "status", "admission")
        if at(admission, "clusterQueue") == queue and not holds(other, "Finished"):
            for pods in admission["podSetAssignments"]:
                if at(pods, "flavors", resource) == flavor:
                    usage = read_amounts(Field(pods)["resourceUsage"])
                    held[owner_name(seen, other)] += usage.get(resource, 0)
    return held


def _amount(flavors: list[Data], flavor: str, resource: str, key: str) -> int:
    rows = (row for one in flavors if one["name"] == flavor for row in one["resources"])
    return read_amounts(Field({row["name"]: row.get(key) for row in rows})).get(resource, 0)


def _need(workload: Data, resource: str) -> int:
    sets = Field(workload)["spec"]["podSets"]
    needs = total((pod_requests(s["template"]["spec"]), s["count"].integer() or 0) for s in sets)
    return needs.get(resource, 0)

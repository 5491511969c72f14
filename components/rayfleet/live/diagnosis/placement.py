"""Why pods have no node: asks the queues, the fit model, the node autoscaler and the scheduler."""

from collections.abc import Iterator

from rayfleet.live.diagnosis import queues, shortage
from rayfleet.live.diagnosis.autoscalers import autoscaler_news
from rayfleet.live.diagnosis.cause import Cause
from rayfleet.live.diagnosis.nodes import Capacity
from rayfleet.live.diagnosis.obstacle import Obstacle, because
from rayfleet.live.diagnosis.step import Step, steps, workload_in
from rayfleet.live.diagnosis.verdicts import verdict_on
from rayfleet.live.observation import Observation, at, condition, is_suspended, is_unscheduled


def placement_causes(seen: Observation) -> Iterator[Obstacle]:
    workload = workload_in(seen)
    waiting = list(filter(is_unscheduled, seen.pods))
    if workload is None or is_suspended(seen.subject) or (seen.pods and not waiting):
        return
    queue = at(seen.gang, "spec", "queue") or workload.queue
    if queue and (unusable := queues.unusable(seen, queue)):
        yield unusable
        return
    is_gated = any(at(pod, "spec", "schedulingGates") for pod in waiting)
    capacity = Capacity(seen.around)
    for step in steps(seen, workload):
        news = autoscaler_news(seen, step, capacity)
        is_growing = news is not None and news.cause is Cause.NODES_COMING
        never = None if is_growing else capacity.never(step)
        limit = queues.over_limit(seen, step, queue) if queue and seen.gang else None
        # A node autoscaler also buys for pods that wait for their queue, so that comes first.
        if never or limit:
            yield from filter(None, (never, limit))
        elif not is_gated and (found := _for_now(seen, step, capacity, news)):
            yield found


def _for_now(
    seen: Observation, step: Step, capacity: Capacity, news: Obstacle | None
) -> Obstacle | None:
    told = [condition(pod, "PodScheduled").get("message", "") for pod in step.pods]
    if step.pods and not any(told):
        return None
    if told and all("once resource is released" in message for message in told):
        text = "Volcano has chosen its nodes, and waits for other pods to leave them"
        return because(Cause.STARTING, text, "")
    if news and news.cause is not Cause.NO_SCALE_UP:
        return news
    if any("persistentvolumeclaim" in message.lower() for message in told):
        return None
    verdict = verdict_on(step.pods)
    return (
        shortage.pools_exhausted(seen, step, capacity)
        or _outside_topology(seen, step)
        or capacity.unlike_their_pool(step)
        or (shortage.refused_by_nodes(step, verdict, capacity) if verdict else None)
        or news
        or shortage.no_room(seen, step, verdict, capacity)
    )


def _outside_topology(seen: Observation, step: Step) -> Obstacle | None:
    topology = at(seen.gang, "spec", "networkTopology")
    if not topology or topology.get("mode", "hard") != "hard":
        return None
    tier = topology.get("highestTierName") or topology.get("highestTierAllowed")
    return because(
        Cause.CONSTRAINT,
        f"its {sum(step.added)} pods must share one HyperNode of tier {tier} or below, and "
        "Volcano has found none with room for them",
        "Allow a higher tier, or use mode soft.",
    )
